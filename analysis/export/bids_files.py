"""One run's files, as BIDS 1.11 lays out eye tracking. Times are seconds from the source's start."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...client.protocol.envelope import Message
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Blink, Fixation, Gaze, Marker, Saccade
from ...daemon.sources.recorded_file import NOBODY
from ...models.images import open_image
from ...models.pipeline.inputs import Setup
from ..playback import Job, Progress
from ..session import Session, read_session
from ..viewing import Viewing
from .tables import as_text

Row = Iterable[Any]
SOURCE_KEY = "SourceSHA256"
_PIXELS = {
    "x_coordinate": "Gaze, from the left, with the offset correction that was in force",
    "y_coordinate": "Likewise, from the top",
    "image_x": "Gaze in the displayed picture's own pixels, from the left. n/a unless it is known to be on the picture",
    "image_y": "Likewise, from the top",
}
_SAMPLE_COLUMNS = ("timestamp", *_PIXELS, "pupil_size", "showing")
_PUPIL_SIZES = {
    "mm": {"Description": "The pupil's diameter, as the mean of the eyes that have one", "Units": "mm"},
    "px": {"Description": "The pupil's diameter in the eye camera, as the mean of the eyes", "Units": "pixel"},
}
_ANY_PUPIL_SIZE = {"Description": "The tracker's own measure of the pupil's diameter or area", "Units": "arbitrary"}
_EVENT_COLUMNS = ("onset", "duration", "trial_type", "message", *_PIXELS)
_TRIAL_COLUMNS = ("onset", "duration", "trial_type", "stim_file", "width_px", "height_px", "showing")


def cell(value: Any) -> Any:
    """Return a value as BIDS writes it: on one line, and n/a where it is missing."""
    if value is None or value == "":
        return "n/a"
    if isinstance(value, str):
        return as_text(re.sub(r"[\x00-\x1f\x85\u2028\u2029]", " ", value))
    return f"{value:.6f}".rstrip("0").rstrip(".") if isinstance(value, float) else value


@contextmanager
def table(path: Path) -> Iterator[Callable[[Row], object]]:
    """Open a TSV file, compressed if its name says so, and give the function that writes a row."""
    with path.open("wb") as file:
        # A name or a time in gzip's header would say who exported it and when.
        stream = gzip.GzipFile("", "wb", 3, file, mtime=0) if path.suffix == ".gz" else file
        with io.TextIOWrapper(stream, "utf-8", newline="") as text:
            write = csv.writer(text, delimiter="\t", lineterminator="\n").writerow
            yield lambda row: write(map(cell, row))


def write_json(path: Path, fields: dict[str, Any]) -> None:
    """Write a sidecar, indented for people to read."""
    path.write_text(json.dumps(fields, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_run(job: Job, folder: Path, *, task: str, eye: str, source_digest: str, progress: Progress) -> Session:
    """Write files whose names are what follows a run's own entities, and its pictures into `stimuli`."""
    events: list[tuple[Any, ...]] = []
    with table(folder / "recording-eye1_physio.tsv.gz") as write:

        def take(m: Message, elapsed_us: int, showing: int | None) -> None:
            if type(m) is Gaze:
                write((elapsed_us / 1e6, m.x, m.y, m.image_x, m.image_y, m.pupil, showing))
            elif isinstance(m, Saccade | Blink) or (isinstance(m, Fixation) and m.phase == "end"):
                onset_s, duration_s = max(elapsed_us - m.t_us + m.start_us, 0) / 1e6, (m.end_us - m.start_us) / 1e6
                place = (m.x, m.y, m.image_x, m.image_y) if isinstance(m, Fixation) else (None,) * len(_PIXELS)
                events.append((onset_s, duration_s, m.topic, None, *place))
            elif type(m) is Marker:
                text = f"{m.label} {json.dumps(m.values)}" if m.values else m.label
                dated_us = (m.values or {}).get("dated_us")  # Its own time, if that is before an earlier marker's.
                onset_us = elapsed_us - (m.t_us - dated_us if isinstance(dated_us, int) else 0)
                events.append((max(onset_us, 0) / 1e6, 0, "marker", text, *[None] * len(_PIXELS)))

        session = read_session(job, progress, take)
    if len(session.participants) > 1:
        names = ", ".join(repr(name or NOBODY) for name in session.participants)
        raise GazedError(f"{job.path} has several participants: {names}. Choose one with --select participant=NAME")
    if session.setup is None or session.quality.rate_hz is None:
        raise GazedError(f"{job.path} has too few samples for a sampling frequency, which BIDS requires")
    if session.setup.space == "screen" and (unknown := session.setup.screen.unknown):
        raise GazedError(f"BIDS requires the screen's geometry, and {job.path} does not say. Set {', '.join(unknown)}")
    sidecar = _sample_sidecar(session, session.setup, eye) | {"TaskName": task, SOURCE_KEY: source_digest}
    write_json(folder / "recording-eye1_physio.json", sidecar)
    if events:
        with table(folder / "recording-eye1_physioevents.tsv.gz") as write:
            for event in sorted(events, key=lambda event: event[0]):
                write(event)
        write_json(folder / "recording-eye1_physioevents.json", _event_sidecar(task))
    with table(folder / "events.tsv") as write:
        for row in (_TRIAL_COLUMNS, *_trials(session, folder / "stimuli")):
            write(row)
    write_json(folder / "events.json", _trial_sidecar(session.setup, task))
    return session


def _trials(session: Session, stimuli: Path) -> Iterator[Row]:
    if not session.viewings:
        yield 0, session.quality.duration_us / 1e6, None, None, None, None, None
    for viewing in sorted(session.viewings, key=lambda viewing: viewing.elapsed_us):
        times_s = viewing.elapsed_us / 1e6, viewing.stats.duration_us / 1e6
        yield (
            *times_s,
            viewing.stats.stimulus,
            _stimulus_file(viewing, stimuli),
            *viewing.size_px,
            viewing.stats.showing,
        )


def _stimulus_file(viewing: Viewing, stimuli: Path) -> str | None:
    if viewing.data is None:
        return None
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", viewing.stats.stimulus).strip("-")[:60].lower()
    suffix = str(open_image(viewing.data.image).format).lower().replace("jpeg", "jpg").replace("mpo", "jpg")
    path = stimuli / f"{stem}_{str(viewing.stimulus.digest)[:12]}.{suffix}"
    if not path.exists():
        stimuli.mkdir(exist_ok=True)
        path.write_bytes(viewing.data.image)
    return path.name


def _pixel_columns() -> dict[str, Any]:
    return {name: {"Description": text, "Units": "pixel"} for name, text in _PIXELS.items()}


def _sample_sidecar(session: Session, setup: Setup, eye: str) -> dict[str, Any]:
    area = "the scene camera's frame" if setup.lens else "the screen"
    area += " of {} x {}".format(*setup.area_px) if setup.area_px else ""
    sidecar = {
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "SampleCoordinateSystem": "eye-in-head" if setup.lens else "gaze-on-screen",
        "SampleCoordinateSystemDescription": f"Pixels of {area}; (0, 0) is the centre of the top left one",
        "SamplingFrequency": round(session.quality.rate_hz or 0, 3),
        "StartTime": 0,
        "SoftwareVersions": f"gazed {version('gazed')}",
        "Simulated": session.simulated,
        "Columns": _SAMPLE_COLUMNS,
        "timestamp": {"Description": "From the start. Steps are uneven, as the tracker measured them", "Units": "s"},
        "pupil_size": _PUPIL_SIZES.get(setup.pupil_unit or "", _ANY_PUPIL_SIZE),
        "showing": {"Description": "The showing in events.tsv whose picture image_x and image_y are on"},
    }
    validation = next((m.values for m in reversed(session.markers) if m.label == "validation" and m.values), {})
    names = {"AverageCalibrationError": "accuracy_deg", "MaximalCalibrationError": "worst_deg"}
    errors = {key: validation[name] for key, name in names.items() if isinstance(validation.get(name), float)}
    return sidecar | errors | _pixel_columns()


def _event_sidecar(task: str) -> dict[str, Any]:
    return {
        "TaskName": task,
        "Description": "Markers, and eye movements as gazed detected them. A fixation has its mean position",
        "Columns": _EVENT_COLUMNS,
        "OnsetSource": "timestamp",
        "trial_type": {
            "Levels": {
                "fixation": "From its first sample to its last",
                "saccade": "From the last sample of one fixation to the first of the next",
                "blink": "From the first sample with no eye to the first with one again",
                "marker": "The message is its label",
            }
        },
        **_pixel_columns(),
    }


def _trial_sidecar(setup: Setup, task: str) -> dict[str, Any]:
    screen = setup.screen
    presentation = {
        "ScreenDistance": screen.distance_mm and screen.distance_mm / 1000,
        "ScreenSize": screen.size_mm and [side_mm / 1000 for side_mm in screen.size_mm],
        "ScreenResolution": screen.size_px,
        "ScreenOrigin": ["top", "left"],
    }
    return {
        "TaskName": task,
        "trial_type": {"Description": "The id of the displayed picture"},
        "width_px": {"Description": "The picture's own width", "Units": "pixel"},
        "height_px": {"Description": "The picture's own height", "Units": "pixel"},
        "showing": {"Description": "The number of this showing. Those of stacked pictures overlap in time"},
        "StimulusPresentation": {key: value for key, value in presentation.items() if value},
    }
