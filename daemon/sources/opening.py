"""Opens a SOURCE, whichever kind it is."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from msgspec import convert

from ...client.protocol.errors import GazedError
from ...drivers.readers import Selection, open_source
from ...drivers.readers.gaze_file import GazeFile
from ...drivers.readers.xdf import Wanted, is_xdf, open_xdf
from ...drivers.recording.file import Recording, is_recording
from ...drivers.registry import find_tracker
from ...drivers.stimuli import scan_folder
from ...drivers.trackers.lsl.choice import LslSettings
from ...drivers.video.file import Video
from ...models.geometry.screen import Size, is_inside
from ...models.images import displayed_size
from ...models.pipeline.inputs import Sample
from ..config.rig import tracker_settings
from ..config.settings import Config
from .recorded_file import RecordedFile
from .replay_file import ReplayFile
from .tracker_file import TrackerFile

_JUDGED_SAMPLES = 2000
_TELLING_SAMPLES = 100


def open_file(
    path: Path,
    config: Config,
    video: Path | None = None,
    select: Selection | None = None,
    screen_video: Path | None = None,
    columns: str | None = None,
) -> ReplayFile:
    """Open a gazed recording, or the selected recording of a tracker's file with its scene video."""
    file = _open(path, config, video, select, screen_video, columns)
    if screen_video is None:
        return file
    if file.geometry.space == "scene" and not file.has_frames:
        advice = "it was recorded without them" if file.is_recording else "give their video with --video"
        raise GazedError(f"--screen-video needs the scene camera's frames to find the screen in {path}; {advice}")
    from .screen_video import WithScreenVideo

    return WithScreenVideo(file, screen_video, config.screen.offset_ms)


def _open(
    path: Path,
    config: Config,
    video: Path | None,
    select: Selection | None,
    screen_video: Path | None,
    columns: str | None,
) -> ReplayFile:
    if not is_recording(path):
        sizes, screen_px = _picture_sizes(config.stimuli.folder), _screen_size(config, screen_video)
        reopen: Callable[[], GazeFile]
        if not is_xdf(path):
            reopen = partial(open_source, path, video, select, sizes, columns=columns, screen_px=screen_px)
        elif columns is None:
            reopen = partial(open_xdf, path, video, select, _wanted_of_xdf(config))
        else:
            raise GazedError(f"{path} is no table; in place of --columns, set tracker.driver=lsl and tracker.channels")
        source = reopen()
        if video and not (source.area_px or config.camera.gaze_area_px):
            _check_frame_size(source, video)
        return TrackerFile(source, config, video, reopen)
    if video:
        raise GazedError(f"{path} is a gazed recording, which holds its own poses or frames; leave out --video")
    if columns is not None:
        raise GazedError(f"{path} is a gazed recording, and no table; leave out --columns")
    if select and select.keys() != {"participant"}:
        raise GazedError(f"{path} is a gazed recording, of which --select takes only a participant")
    participant = select["participant"] if select else None
    return RecordedFile(Recording(path), config, participant, has_screen=screen_video is not None)


def _screen_size(config: Config, screen_video: Path | None) -> Size | None:
    """Return the size of what a file's fractions refer to, unless that is a scene video."""
    if config.tracker.space == "scene":
        return config.camera.gaze_area_px
    if config.screen.size_px or screen_video is None:
        return config.screen.size_px
    return Video(screen_video, advice="give a recording of the screen with --screen-video").size_px


def _wanted_of_xdf(config: Config) -> Wanted:
    """The settings that read a stream live also read its recording."""
    settings = LslSettings(space=config.tracker.space)
    if config.tracker.driver == "lsl":
        settings = convert(tracker_settings(config, find_tracker("lsl")), LslSettings)
    return Wanted(settings, config.screen.size_px, config.camera.gaze_area_px)


def _picture_sizes(folder: Path | None) -> Callable[[str], Size | None]:
    """Return a function that looks a picture's size up by its id. The folder is read only if it is called."""
    files = cache(lambda: scan_folder(folder)[0] if folder else {})

    @cache
    def size_px(id: str) -> Size | None:
        with suppress(KeyError, OSError, GazedError):  # Showing the picture reports what is wrong with it.
            return displayed_size(files()[id].image.read_bytes())
        return None

    return size_px


def _check_frame_size(source: GazeFile, video: Path) -> None:
    """Gaze is about to be read as the video's pixels, which it cannot be if most of it lies outside them."""
    size_px = Video(video).size_px
    samples = islice((item for item in source.items() if isinstance(item, Sample)), _JUDGED_SAMPLES)
    inside = [is_inside(s.x, s.y, size_px) for s in samples if s.x is not None and s.y is not None]
    if len(inside) >= _TELLING_SAMPLES and sum(inside) < len(inside) / 3:
        raise GazedError(
            f"most gaze in {source.path} lies outside the {size_px[0]} x {size_px[1]} pixels of {video}. If this is "
            "its video, give the size that the gaze refers to with --set camera.gaze_area_px=[W,H]"
        )
