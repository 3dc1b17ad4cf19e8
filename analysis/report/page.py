"""Turns a study into the page."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...client.protocol.messages import Marker
from ...models.attention.metrics import fixation_counts
from ...models.cells import grid_shape
from ...models.images import Image
from ...models.pipeline.inputs import Content
from ...models.saliency import Model
from ...models.saliency.depth import Depth
from ..overlay import overlay
from ..playback import Progress
from ..quality import Quality
from . import charts, figures, formats
from .changes import change_row
from .depth import CAP_M, FEATURES, NEIGHBOURHOODS_DEG, DepthTally, compare
from .estimates import estimate, participant_means
from .regions import region_rows
from .scores import CentreBias, Maps, Score, heat, score_picture, summarise
from .study import Picture, SourceSummary, Study

Context = dict[str, Any]
Rival = Callable[[Content], Model]  # Another model to score, with its weights for photographs or for pages.


def render(
    study: Study, title: str, rivals: Sequence[Rival] = (), progress: Progress = lambda _: None
) -> Iterator[str]:
    """Return the HTML in pieces."""
    pictures, sources = study.pictures, study.sources
    centre_bias, tally = CentreBias([it.comparable for it in pictures if it.comparable]), DepthTally()
    versions = Counter(picture.id for picture in pictures)
    scores: list[Score] = []
    cards = []
    for done, picture in enumerate(pictures, start=1):
        rgb, depth = figures.original(picture), picture.depth()
        maps, own = _maps(picture, rgb, depth, rivals if picture.comparable else ()), []
        if scored := picture.comparable:
            own = list(score_picture(scored, maps, centre_bias.map(scored)))
            if depth:
                tally.add(scored, depth)
        scores += own
        version_name = picture.version[:8] if picture.kind == "still" else picture.version
        name = picture.id if versions[picture.id] == 1 else f"{picture.id} ({version_name})"
        cards.append(_card(picture, rgb, depth, maps) | {"name": name, "scores": summarise(own)})
        progress(done / len(pictures))
    participants = _participants(sources, pictures, scores)
    return _template().generate(
        title=title,
        version=version("gazed"),
        sources=sources,
        participants=participants,
        colours={participant["name"]: number % 8 for number, participant in enumerate(participants)},
        quality=Quality.total(source.quality for source in sources),
        durations=_durations(sources),
        bare=[source for source in sources if not source.showings_us and len(source.points_xy)],
        validations=_validations(sources),
        cards=cards,
        scores=summarise(scores),
        depth=_depth(tally) if tally.pictures else None,
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(formats.FILTERS)
    environment.globals["figures"] = figures
    return environment.get_template("report.html")


def _maps(picture: Picture, rgb: Image | None, depth: Depth | None, rivals: Sequence[Rival]) -> dict[str, Maps]:
    maps = {
        Path(name).name: (saliency.map.unpack(), saliency.raw.unpack() if saliency.raw else None)
        for name, saliency in picture.saliencies.items()
    }
    if picture.data and rgb is not None:
        for model in (rival(picture.data.content) for rival in rivals):
            if Path(model.name).name not in maps and (depth or not model.needs_depth):
                maps[Path(model.name).name] = model.maps(rgb, depth)
    return maps


def _card(picture: Picture, rgb: Image | None, depth: Depth | None, maps: dict[str, Maps]) -> Context:
    size = figures.panel_size(picture.size_px)
    under, model = figures.backdrop(rgb, size), next(iter(maps), None)
    predicted, glimpse = maps[model][0] if model else figures.mosaic_map(picture), figures.glimpse_panel(picture)
    counts = fixation_counts(picture.points_xy, picture.size_px, grid_shape(picture.size_px, 160 * 120))
    first_looks = (next((look for look in own if len(look.points_xy)), None) for own in picture.by_participant.values())
    return {
        "picture": picture,
        "size": size,
        "plain": figures.jpeg(under),
        "heat": figures.jpeg(overlay(under, heat(picture, counts))),
        "model": model or next((Path(look.stats.model).name for look in picture.looks if look.stats.model), None),
        "is_mosaic": model is None,
        "prediction": None if predicted is None else figures.jpeg(overlay(under, predicted)),
        "glimpse": None if glimpse is None else figures.jpeg(glimpse),
        "partial": sum(not look.is_comparable for look in picture.looks),
        "changes": change_row(picture),
        "depth": figures.jpeg(figures.depth_panel(depth, under)) if depth else None,
        "scanpaths": [look for look in first_looks if look],
        "regions": region_rows(picture),
        "measures": {
            name: estimate((look.participant, getattr(look.stats, name)) for look in picture.looks)
            for name in ("duration_us", "fixations", "fixation_mean_us", "coverage", "nss")
        },
    }


def _participants(
    sources: Sequence[SourceSummary], pictures: Sequence[Picture], scores: Sequence[Score]
) -> list[Context]:
    own_sources, own_scores = defaultdict(list), defaultdict(list)
    for source in sources:
        own_sources[source.participant].append(source)
    for score in scores:
        own_scores[score.participant].append(score)
    looks = [look for picture in pictures for look in picture.looks]
    showings = Counter(look.participant for look in looks)
    saccades_deg = participant_means((look.participant, look.stats.saccade_mean_deg) for look in looks)
    rows = []
    for name, own in own_sources.items():
        durations_us = np.concatenate([source.durations_us for source in own])
        rows.append(
            {
                "name": name,
                "simulated": any(source.simulated for source in own),
                "quality": Quality.total(source.quality for source in own),
                "showings": showings[name],
                "durations_us": durations_us,
                "median_us": float(np.median(durations_us)) if durations_us.size else None,
                "saccade_deg": saccades_deg.get(name),
                "scores": {summary.predictor: summary.values for summary in summarise(own_scores[name])},
            }
        )
    return rows


def _validations(sources: Sequence[SourceSummary]) -> dict[tuple[str, ...], list[tuple[SourceSummary, int, Marker]]]:
    """Return the markers that hold results: a table for each set of names."""
    tables = defaultdict(list)
    for source in sources:
        for t_us, marker in source.markers:
            if marker.label in ("calibration", "validation") and marker.values:
                tables[tuple(dict.fromkeys([*marker.values, "age_s"]))].append((source, t_us, marker))
    return tables


def _durations(sources: Sequence[SourceSummary]) -> str | None:
    parts = defaultdict(list)
    for source in sources:
        if source.durations_us.size:
            parts[source.participant].append(source.durations_us / 1000)
    if not parts:
        return None
    durations_ms = {participant: np.concatenate(own) for participant, own in parts.items()}
    # Bins of 40 ms hold the same number of possible durations at 50 Hz.
    return charts.distributions({"": durations_ms}, np.linspace(0, 1000, 26), "Fixation duration (ms)")


def _depth(tally: DepthTally) -> Context:
    gaze, random, early, late = map(tally.samples, ("gaze", "random", "early", "late"))
    near_m, far_m = np.quantile(np.concatenate([*gaze.values(), *random.values()]), (0, 0.995))
    edges_m, near = np.linspace(near_m * 0.95, far_m * 1.05, 25), tally.near_features()
    pairs = {"Gaze against random points": (gaze, random), "First 3 s against the rest": (early, late)}
    return {
        "pictures": tally.pictures,
        "against_random": charts.distributions(
            {"At gaze": gaze, "At random": random}, edges_m, "Depth (m)", chance=True
        ),
        "over_time": charts.distributions({"First 3 s": early, "The rest": late}, edges_m, "Depth (m)"),
        "tests": [(name, compare(*pair), compare(*pair, CAP_M)) for name, pair in pairs.items()],
        "features": {
            name: charts.neighbourhoods([shares[:, index] for shares in near.values()])
            for index, name in enumerate(FEATURES if near else ())
        },
        "sides_deg": NEIGHBOURHOODS_DEG,
        "near": {participant: shares[:, -1].T.tolist() for participant, shares in near.items()},
    }
