"""Many sessions, regrouped by picture and by participant. Each picture's files are kept once."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.attention import Change, Region, Stats
from ...client.protocol.messages import Marker
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Saliency, Setup
from ...models.saliency.depth import Depth, decode_depth
from ..quality import Quality
from ..session import Session
from ..training.dataset import Points
from ..viewing import Glimpse, Kind, Mosaic, Viewing


@dataclass(frozen=True, eq=False)
class Look:
    """One participant's fixations on a picture during one showing."""

    participant: str
    points_xy: Points
    onsets_us: NDArray[np.float64]  # From the showing's start.
    durations_us: NDArray[np.float64]
    px_per_degree: float
    stats: Stats
    scale_is_rough: bool = False  # Then `px_per_degree` is a guess.
    is_comparable: bool = True  # As its Viewing has it.
    changes: tuple[Change, ...] = ()  # Each one's `seen` or `gone`.


@dataclass(eq=False)
class Picture:
    """Complete it before reading its properties, which are cached."""

    id: str
    version: str  # Tells it from others with its id.
    size_px: Size
    kind: Kind = "still"
    data: StimulusData | None = None
    saliencies: dict[str, Saliency] = field(default_factory=dict)  # By model: recordings may differ in theirs.
    regions: dict[str, Region] = field(default_factory=dict)  # By name, where each was last.
    looks: list[Look] = field(default_factory=list)
    mosaic: Mosaic | None = None  # Of the showing in which most of it came into view.
    glimpse: Glimpse | None = None

    @cached_property
    def comparable(self) -> Picture | None:
        """The picture with only those looks that maps may be scored on, if there are any."""
        looks = [look for look in self.looks if look.is_comparable]
        return replace(self, looks=looks) if looks else None

    @cached_property
    def by_participant(self) -> dict[str, list[Look]]:
        """Its looks, grouped in the participants' natural order."""
        grouped = defaultdict(list)
        for look in sorted(self.looks, key=lambda look: natural(look.participant)):
            grouped[look.participant].append(look)
        return dict(grouped)

    @cached_property
    def points_xy(self) -> Points:
        """Everybody's fixations on it."""
        return np.concatenate([look.points_xy for look in self.looks])

    @cached_property
    def px_per_degree(self) -> float:
        """The median over its looks, of those whose scale is known if any is."""
        known = [look for look in self.looks if not look.scale_is_rough]
        return float(np.median([look.px_per_degree for look in known or self.looks]))

    @cached_property
    def scale_is_rough(self) -> bool:
        """Whether `px_per_degree` is a guess, which serves to blur a heat map and is not reported."""
        return all(look.scale_is_rough for look in self.looks)

    def depth(self) -> Depth | None:
        """Decode its depth map, if it has one."""
        return decode_depth(self.data.depth, self.data.focal_px) if self.data and self.data.depth else None


@dataclass(frozen=True, eq=False)
class SourceSummary:
    """What is left of a session once its looks are with their pictures. Times count from its start."""

    name: str
    participant: str
    trial: str | None
    simulated: bool
    setup: Setup | None
    quality: Quality
    points_xy: Points  # Of all its fixations, in the tracker's pixels.
    durations_us: NDArray[np.float64]
    showings_us: list[tuple[int, int]]
    gaps_us: list[tuple[int, int]]
    markers: list[tuple[int, Marker]]
    warnings: list[str]


class Study:
    """Gathers sessions by picture, keeping only what the report needs of each."""

    def __init__(self) -> None:
        self._sources: list[SourceSummary] = []
        self._pictures: dict[tuple[str, str], Picture] = {}

    @property
    def sources(self) -> list[SourceSummary]:
        """Sorted by participant, and then by name."""
        return sorted(self._sources, key=lambda source: (natural(source.participant), natural(source.name)))

    @property
    def pictures(self) -> list[Picture]:
        """Two files under one id are two pictures. Pictures that are not still are told apart by kind and width."""
        return sorted(self._pictures.values(), key=lambda picture: natural(picture.id))

    def add(self, name: str, session: Session) -> None:
        """Take a session, under the name that the report gives its source."""
        for viewing in session.viewings:
            self._add_viewing(session.participant, viewing)
        fixations = np.array(session.fixations, float).reshape(-1, 3)
        self._sources.append(
            SourceSummary(
                name,
                session.participant,
                session.trial,
                session.simulated,
                session.setup,
                session.quality,
                fixations[:, :2],
                fixations[:, 2],
                [(seen.elapsed_us, seen.elapsed_us + seen.stats.duration_us) for seen in session.viewings],
                session.gaps_us,
                list(zip(session.markers_us, session.markers, strict=True)),
                session.warnings,
            )
        )

    def _add_viewing(self, participant: str, viewing: Viewing) -> None:
        shown, stats = viewing.stimulus, viewing.stats
        if not stats.samples:  # Replaced before any sample came: a look of no length would dilute every mean.
            return
        width, height = viewing.size_px
        version = str(shown.digest) if viewing.kind == "still" else f"{viewing.kind}, {width} wide"
        new = Picture(stats.stimulus, version, viewing.size_px, viewing.kind)
        picture = self._pictures.setdefault((stats.stimulus, version), new)
        picture.size_px = width, max(picture.size_px[1], height)  # A page grows further for some than for others.
        if viewing.glimpse and (not picture.glimpse or viewing.glimpse.size_px[1] > picture.glimpse.size_px[1]):
            picture.glimpse = viewing.glimpse
        if viewing.mosaic is not None and (picture.mosaic is None or _mapped(viewing.mosaic) > _mapped(picture.mosaic)):
            picture.mosaic = viewing.mosaic
        picture.data = picture.data or viewing.data
        picture.regions.update((region.name, region) for region in shown.regions)
        if viewing.saliency:
            picture.saliencies.setdefault(viewing.saliency.model, viewing.saliency)
        rows = [(f.image_x, f.image_y, f.start_us - stats.start_us, f.end_us - f.start_us) for f in viewing.fixations]
        table = np.array(rows, float).reshape(-1, 4)
        picture.looks.append(
            Look(
                participant,
                table[:, :2],
                table[:, 2],
                table[:, 3],
                viewing.px_per_degree,
                stats,
                viewing.scale_is_rough,
                viewing.is_comparable,
                tuple(viewing.changes),
            )
        )


def _mapped(mosaic: Mosaic) -> float:
    return float(np.mean(mosaic.map > 0)) * mosaic.size_px[1]


def natural(text: str) -> list[str]:
    """A key that sorts p2 before p10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), text.casefold()), text]
