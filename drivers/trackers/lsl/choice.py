"""The user's settings, and which of some streams they mean."""

import json
from collections.abc import Sequence

from ....client.protocol.errors import GazedError
from ....models.geometry.screen import Size, Space
from ...tracker import Settings
from .layouts import Layout, list_channels, named_layout, parse_channels, recognise, suggest_channels
from .streams import OWN_GAZE, OWN_MARKERS, Stream

_PREFIX = "lsl://"


class LslSettings(Settings, frozen=True):
    """Which streams to read, live or from an XDF file, and how."""

    address: str = ""
    channels: str = ""
    markers: tuple[str, ...] | None = None
    space: Space | None = None

    def __post_init__(self) -> None:
        if self.address and not self.address.startswith(_PREFIX):
            raise GazedError(f"tracker.address must be lsl://NAME for LSL, or empty, not {self.address!r}")
        if self.channels:
            parse_channels(self.channels)
            if not self.stream_name:
                raise GazedError("tracker.channels needs the stream that has them, as tracker.address = lsl://NAME")

    @property
    def stream_name(self) -> str:
        """It may end in `@HOST`. An empty one means the only stream that is recognised."""
        return self.address.removeprefix(_PREFIX)


def choose(streams: Sequence[Stream], settings: LslSettings) -> tuple[Stream, Layout]:
    """Return the gaze stream and its layout. Raises GazedError, which names the setting that would help."""
    wanted = settings.stream_name
    named = [it for it in streams if (wanted in (it.name, it.full_name) if wanted else it.name != OWN_GAZE)]
    fitting = named if settings.channels else [stream for stream in named if recognise(stream)]
    if len(fitting) > 1:
        if len({stream.full_name for stream in fitting}) == 1:
            raise GazedError(f"{len(fitting)} different streams are named {fitting[0].full_name!r}; rename one")
        choices = " or ".join(sorted({_address(stream, streams) for stream in fitting}))
        raise GazedError(f"{len(fitting)} streams could be the tracker's; set tracker.address to {choices}")
    if fitting and settings.channels:
        return fitting[0], named_layout(fitting[0], parse_channels(settings.channels), settings.space or "screen")
    if fitting and (layout := recognise(fitting[0])):
        return fitting[0], layout
    if wanted and named:
        advice = f"name them as in tracker.channels = {suggest_channels(named[0])}"
        raise GazedError(f"the stream {wanted!r} is of no known connector; {list_channels(named[0])}; {advice}")
    absence = f"no stream is named {wanted!r}" if wanted else "no stream is of a known connector"
    if names := ", ".join(sorted({repr(stream.name) for stream in streams if could_be_gaze(stream, settings)})):
        raise GazedError(f"{absence}; choose among {names} with tracker.address = lsl://NAME")
    if streams:
        raise GazedError(f"{absence}, and none could be a tracker's gaze")
    raise GazedError(f"no stream is named {wanted!r}, and there is no other" if wanted else "there is no stream")


def could_be_gaze(stream: Stream, settings: LslSettings) -> bool:
    """Whether it has numbers enough for a position, and is neither markers nor gazed's own."""
    is_markers = stream.is_text or stream.has_markers(None) or stream.has_markers(settings.markers)
    return stream.channel_count > 1 and not is_markers and stream.name != OWN_GAZE


def check_space(stream: Stream, layout: Layout, space: Space | None) -> None:
    """Raise GazedError unless the stream's gaze is in the space that is in force. None is the default, the screen."""
    own, what = layout.format.space, f"the stream {stream.name!r}, of {layout.format.connector},"
    if own is None and space is None:
        raise GazedError(
            f'{what} may be a remote or a head-mounted tracker\'s; set tracker.space to "screen" or "scene"'
        )
    if own not in (None, space or "screen"):
        where = "a scene camera's frames" if own == "scene" else "the screen"
        raise GazedError(f'{what} has gaze on {where}; set tracker.space = "{own}"')


def check_area(stream: Stream, layout: Layout, space: Space | None, area_px: Size | None) -> None:
    """Raise GazedError unless the stream's positions can be read, with this size of the screen or scene frame."""
    if area_px is None and layout.needs_area:
        what, setting = ("scene frame", "camera.gaze_area_px") if space == "scene" else ("screen", "screen.size_px")
        raise GazedError(f"the stream {stream.name!r} has positions that need the {what}'s size; set {setting}")
    if (own_px := layout.format.frame_px) and not layout.format.is_fraction and area_px not in (None, own_px):
        size = list(own_px)
        raise GazedError(
            f"the stream {stream.name!r} has gaze in frames of its own size; set camera.gaze_area_px = {size}"
        )


def describe(stream: Stream, streams: Sequence[Stream], settings: LslSettings) -> str:
    """Return what a stream is, and the configuration that reads it, for `gazed doctor`."""
    what = f"{stream.name!r} on {stream.host}, of type {stream.type!r}"
    address = f"tracker.address = {json.dumps(_address(stream, streams), ensure_ascii=False)}"
    if stream.name in (OWN_GAZE, OWN_MARKERS):
        return f"{what}: gazed's own outlet"
    if stream.has_markers(settings.markers):
        return f"{what}: becomes markers"
    if stream.has_markers([stream.name]) and (stream.is_text or stream.has_markers(None)):
        return f"{what}: for markers, add it to tracker.markers"
    if settings.channels and settings.stream_name in (stream.name, stream.full_name):
        return f"{what}: the tracker's, as tracker.channels says; {list_channels(stream)}"
    if (layout := recognise(stream)) is None:
        needs = [address, f"tracker.channels like {suggest_channels(stream)}"]
        return f"{what}: unknown; {list_channels(stream)}. If it is gaze: {', '.join(needs)}"
    space = layout.format.space
    needs = [address, f'tracker.space = "{space}"' if space else 'tracker.space = "screen" or "scene"']
    if space == "scene":
        needs.append("camera.source")
    elif layout.needs_area:
        needs.append("screen.size_px = [W, H]")
    return f"{what}: {layout.format.connector}. Set {', '.join(needs)}{_other_driver(layout)}"


def camera_advice(stream: Stream) -> str | None:
    """Return what to do for want of a scene camera, if the stream's connector leaves no doubt of its space."""
    if (layout := recognise(stream)) is None or layout.format.space is None:
        return None
    if layout.format.space == "screen":
        return 'Set tracker.space = "screen".'
    return f"LSL brings no scene frames. Set camera.source{_other_driver(layout)}."


def _other_driver(layout: Layout) -> str:
    driver = layout.format.driver
    return f'; or, in place of LSL, tracker.driver = "{driver}", which brings the frames' if driver else ""


def _address(stream: Stream, streams: Sequence[Stream]) -> str:
    is_unique = sum(other.name == stream.name for other in streams) == 1
    return _PREFIX + (stream.name if is_unique else stream.full_name)
