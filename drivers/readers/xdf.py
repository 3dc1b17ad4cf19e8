"""An XDF file, as LabRecorder writes it: one gaze stream and the marker streams."""

import gzip
import heapq
import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import BufferedIOBase
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Mark, Sample
from ..trackers.lsl.choice import LslSettings, check_area, check_space, choose
from ..trackers.lsl.decoder import decoder_for
from ..trackers.lsl.layouts import Layout
from ..trackers.lsl.streams import Onsets, Stream, marker_label, read_stream
from ..video.file import Video
from .gaze_file import GazeFile, Item
from .recordings import Selection
from .rows import Row
from .units import check_positions, check_times

_MAGIC = b"XDF:"
_BULKY_TYPES = ("eeg", "meg", "audio", "video", "videoraw", "videocompressed")  # Not loaded unless they are named.
_MAX_STAMP_S = 1e12
_OTHER_CLOCK_US = 3_600_000_000  # Markers that all lie this far from the gaze are on another clock.
_JUDGED_SAMPLES = 2000
_LEFT_OUT = {"repeated": "repeated samples left out", "out_of_order": "samples left out because they are out of order"}


class Wanted(NamedTuple):
    """What the configuration says."""

    settings: LslSettings = LslSettings()
    screen_px: Size | None = None
    frame_px: Size | None = None


class _Recorded(NamedTuple):
    """A stream's samples, in the order of their times on the recorder's clock."""

    times_us: NDArray[np.int64]
    values: NDArray[Any]
    undated: int  # How many were left out.


def is_xdf(path: Path) -> bool:
    """Whether this is an XDF file, gzipped or not."""
    if path.is_file():
        with suppress(OSError, EOFError, zlib.error), _open(path) as file:
            return file.read(len(_MAGIC)) == _MAGIC
    return False


def open_xdf(path: Path, video: Path | None, select: Selection | None, wanted: Wanted | None = None) -> GazeFile:
    """Open the gaze stream that the settings mean. It is held in memory. Raises GazedError."""
    settings, screen_px, frame_px = wanted or Wanted()
    if select:
        raise GazedError(f"{path} is an XDF file, which holds one recording; leave out --select")
    streams, remarks = _load(path, settings)
    video_px = Video(video).size_px if video else None
    try:
        stream, layout = choose(list(streams), replace(settings, space="scene") if video else settings)
        if video and layout.format.space == "screen":
            raise GazedError(f"the stream {stream.name!r} has gaze on the screen; give --screen-video, not --video")
        space = "scene" if video else settings.space or layout.format.space
        check_space(stream, layout, space)
        area_px = frame_px or layout.format.frame_px or video_px if space == "scene" else screen_px
        check_area(stream, layout, space, area_px)
    except GazedError as error:
        needs_driver = "tracker.address" in str(error) and not settings.address
        raise GazedError(f"{path}: {error}" + ", along with tracker.driver = lsl" * needs_driver) from None
    gaze = streams[stream]
    streams |= {it: _onsets(streams[it]) for it in streams if it.holds_values and it.has_markers(settings.markers)}
    if gaze.undated:
        remarks.append(f"{gaze.undated:,} samples left out because they have no time")
    marks = _marks(streams, settings, gaze, remarks)
    done = 0

    def samples(counts: Counter[str]) -> Iterator[Sample]:
        nonlocal done
        decoder, t_us = decoder_for(layout, counts), 0
        for done, t_us in enumerate(map(int, gaze.times_us), 1):
            yield from map(_on_file, decoder.take(gaze.values[done - 1].tolist(), t_us, t_us, area_px))
        yield from map(_on_file, decoder.release(_OTHER_CLOCK_US, t_us))

    def items() -> Iterator[Item]:
        counts: Counter[str] = Counter()
        both: tuple[Iterable[Item], ...] = marks, samples(counts)
        yield from heapq.merge(*both, key=attrgetter("t_us"))
        source.warnings[:] = remarks + [f"{counts[key]:,} {words}" for key, words in _LEFT_OUT.items() if counts[key]]

    _check_units(path, layout, samples(Counter()))
    source = GazeFile(path, "XDF file", items, lambda: done / len(gaze.times_us), space, video=video)
    source.pupil_unit, source.warnings = layout.pupil_unit, list(remarks)
    if space == "scene":
        source.area_px = area_px if layout.needs_area else layout.format.frame_px
        if layout.format.lens and (mode_px := video_px or area_px):
            source.lens = layout.format.lens(mode_px)
    return source


def _open(path: Path) -> BufferedIOBase:
    with path.open("rb") as file:
        is_plain = file.read(len(_MAGIC)) == _MAGIC
    return path.open("rb") if is_plain else gzip.open(path)


def _on_file(sample: Sample) -> Sample:
    return sample if sample.arrival_us == sample.t_us else replace(sample, arrival_us=sample.t_us)


def _check_units(path: Path, layout: Layout, samples: Iterator[Sample]) -> None:
    rows = [Row(it.t_us, number, it.x, it.y) for number, it in zip(range(_JUDGED_SAMPLES), samples, strict=False)]
    check_times(path, rows)
    try:
        check_positions(path, () if layout.format.is_fraction else rows)
    except GazedError:
        raise GazedError(f"{path}: the positions look like fractions; say unit=fraction in tracker.channels") from None


def _marks(
    streams: Mapping[Stream, _Recorded], settings: LslSettings, gaze: _Recorded, remarks: list[str]
) -> list[Mark]:
    marks: list[Mark] = []
    earliest_us, latest_us = gaze.times_us[0] - _OTHER_CLOCK_US, gaze.times_us[-1] + _OTHER_CLOCK_US
    for stream, (times_us, values, undated) in streams.items():
        if stream.has_markers(settings.markers):
            near = (earliest_us <= times_us) & (times_us <= latest_us)
            dated = zip(times_us[near].tolist(), map(marker_label, values[near]), strict=True)
            marks += [Mark(t_us, t_us, label) for t_us, label in dated if label]
            if far := int((~near).sum()) + undated:
                remarks.append(f"{far:,} markers of {stream.name!r} left out because they are not on the gaze's clock")
    return sorted(marks, key=attrgetter("t_us"))


class _Damage(logging.Handler):
    """pyxdf skips what it cannot read, and says so only in its log."""

    found = False

    def emit(self, record: logging.LogRecord) -> None:
        self.found |= record.levelno >= logging.ERROR


def _load(path: Path, settings: LslSettings) -> tuple[dict[Stream, _Recorded], list[str]]:
    """Return the streams that have samples, and what the user should know of them."""
    try:
        import pyxdf
    except ImportError:
        raise GazedError(f"{path} is XDF, which needs pyxdf: run `pip install '.[lsl]'` in gazed's checkout") from None

    def is_needed(header: Mapping[str, Any]) -> bool:
        is_named = settings.stream_name.startswith(header["name"] or "\0")
        return is_named or (header["type"] or "").lower() not in _BULKY_TYPES

    log, damage = logging.getLogger("pyxdf"), _Damage()
    log.propagate = False
    log.addHandler(damage)
    try:
        ids = None
        with suppress(Exception), _open(path) as file:  # This quick pass does not survive damage, as loading does.
            ids = [header["stream_id"] for header in pyxdf.resolve_streams(file) if is_needed(header)]
        with _open(path) as file, np.errstate(all="ignore"):
            loaded, _ = pyxdf.load_xdf(file, ids, dejitter_timestamps=False)
        streams = [(read_stream(_element("info", it["info"])), _in_order(it)) for it in loaded]
    except Exception as error:  # pyxdf raises whatever its parsers do.
        raise GazedError(f"{path} is a damaged XDF file ({type(error).__name__}: {error})") from None
    finally:
        log.removeHandler(damage)
    remarks = ["the file is damaged or cut short; what could not be read is left out"] * damage.found
    return _joined([(stream, recorded) for stream, recorded in streams if len(recorded.times_us)]), remarks


def _joined(parts: Iterable[tuple[Stream, _Recorded]]) -> dict[Stream, _Recorded]:
    """Join the streams of a connector that restarted. Those that ran at once are different sources, and stay apart."""
    streams: dict[Stream, _Recorded] = {}
    for stream, part in sorted(parts, key=lambda it: it[1].times_us[0]):
        kind = stream._replace(uid="")
        if (before := streams.get(kind)) is None:
            streams[kind] = part
        elif before.times_us[-1] < part.times_us[0]:
            times_us, values = np.append(before.times_us, part.times_us), np.vstack([before.values, part.values])
            streams[kind] = _Recorded(times_us, values, before.undated + part.undated)
        else:
            streams[stream] = part
    return streams


def _in_order(loaded: Mapping[str, Any]) -> _Recorded:
    stamps_s = loaded["time_stamps"]
    dated = np.flatnonzero(np.abs(stamps_s) < _MAX_STAMP_S)
    order = dated[np.argsort(stamps_s[dated], kind="stable")]
    series = loaded["time_series"]
    values = series if isinstance(series, np.ndarray) else np.array(series, object)
    return _Recorded(np.rint(stamps_s[order] * 1e6).astype(np.int64), values[order], len(stamps_s) - len(dated))


def _onsets(held: _Recorded) -> _Recorded:
    kept = np.fromiter(map(Onsets().take, held.values), bool)
    return held._replace(times_us=held.times_us[kept], values=held.values[kept])


def _element(tag: str, content: object) -> Element:
    """Return the XML that pyxdf has made into dictionaries of lists."""
    element = Element(tag)
    if isinstance(content, dict):
        element.extend(
            [_element(name, it) for name, items in content.items() if isinstance(items, list) for it in items]
        )
    elif isinstance(content, str):
        element.text = content
    return element
