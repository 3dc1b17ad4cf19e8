"""Every control request, on whichever transport it arrives."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from .attention import Region

MAX_REQUEST_BYTES = 96 * 2**20
MAX_LABEL_LENGTH = 1000
MAX_VALUES = 100
MAX_SCANPATH_MS = 600_000
MAX_CHANGES = 256
MAX_PARTS = 64

Name = Annotated[str, Meta(min_length=1, max_length=255)]
Label = Annotated[str, Meta(max_length=MAX_LABEL_LENGTH)]
Person = Annotated[str, Meta(pattern=r"\S", max_length=MAX_LABEL_LENGTH)]
# Bounds also keep out NaN and infinity.
Pixels = Annotated[float, Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, Meta(ge=1e-3, le=1e6)]
Extent = Annotated[float, Meta(ge=0, le=1e6)]
Side = Annotated[int, Meta(ge=16, le=100_000)]
PictureSide = Annotated[int, Meta(ge=1, le=1_000_000)]
Speed = Annotated[float, Meta(ge=1e-3, le=1e6)] | Literal["max"]


class Command(msgspec.Struct, frozen=True, tag_field="cmd", tag=str.lower):
    """The base of all requests. `cmd` is the class's name in lower case, unless it has a `tag`."""


class Hello(Command, frozen=True):
    """Asks which daemon this is, and where its sockets are."""


class Status(Command, frozen=True):
    """Asks for the fields of a `status` message, as they are now."""


class Time(Command, frozen=True):
    """Reads the clock that every `t_us` is on."""


class Latest(Command, frozen=True):
    """Asks for a topic's newest message."""

    topic: Name


class Overview(Command, frozen=True):
    """Asks what has just happened: in the open showings, and the latest changes and markers."""


class Show(Command, frozen=True):
    """Says that a picture is displayed, at `rect` in screen pixels. `image` and `depth` are the bytes of files."""

    id: Name
    image: bytes | None = None
    rect: tuple[Pixels, Pixels, Length, Length] | None = None
    depth: bytes | None = None
    focal_px: Length | None = None
    content: Literal["photo", "page"] | None = None
    regions: tuple[Region, ...] | None = None
    clip: tuple[Pixels, Pixels, Extent, Extent] | None = None  # The part of the screen in which it is visible.
    size_px: tuple[PictureSide, PictureSide] | None = None  # In place of `image`.
    keep: bool = False  # The pictures that are shown already stay, under this one.
    t_us: int | None = None  # When it really happened, on the clock of `time`.


class ReportedChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a client knows to have happened in a picture without pixels. Places are in image pixels.

    Something has `appeared`, and under the same `key` it may later have `moved` or be `gone`. What is `stirred`, as by
    a clock, gives no event and only makes its regions `changed`.
    """

    phase: Literal["appeared", "moved", "gone", "stirred"] = "appeared"
    key: Annotated[int, Meta(ge=0, le=2**53)] = 0
    rect: tuple[Pixels, Pixels, Length, Length] | None = None
    # Where it can be seen now, if that is not all of `rect`.
    parts: Annotated[tuple[tuple[Pixels, Pixels, Length, Length], ...], Meta(max_length=MAX_PARTS)] | None = None
    regions: tuple[Name, ...] | None = None  # Those that it belongs to, if not those that it touches.

    def __post_init__(self) -> None:
        if self.rect is None and self.phase != "gone" and (self.phase != "stirred" or self.regions is None):
            raise ValueError(f"a change that has {self.phase} needs a `rect`")


class Update(Command, frozen=True):
    """Changes a shown picture within its showing. What is left out stays as it is."""

    id: Name
    image: bytes | None = None
    size_px: tuple[PictureSide, PictureSide] | None = None
    rect: tuple[Pixels, Pixels, Length, Length] | None = None
    clip: tuple[Pixels, Pixels, Extent, Extent] | None = None
    regions: tuple[Region, ...] | None = None
    t_us: int | None = None
    changes: Annotated[tuple[ReportedChange, ...], Meta(max_length=MAX_CHANGES)] | None = None


class Hide(Command, frozen=True):
    """Says that no picture is displayed."""

    id: Name | None = None  # Only this one goes.
    t_us: int | None = None


class Forget(Command, frozen=True):
    """Drops a picture that a client sent."""

    id: Name


class Regions(Command, frozen=True):
    """Replaces a picture's regions."""

    regions: tuple[Region, ...]
    id: Name | None = None  # The picture being shown, unless given.


class Mark(Command, frozen=True):
    """Publishes and records a marker."""

    label: Label
    values: Annotated[dict[Name, bool | int | float | Label | None], Meta(max_length=MAX_VALUES)] | None = None
    t_us: int | None = None  # When it really happened, on the clock of `time`.


class Participant(Command, frozen=True):
    """Says who sits there now."""

    name: Person


class Sample(Command, frozen=True):
    """One sample for the `push` driver. A null or NaN position is a lost eye."""

    x: float | None
    y: float | None
    t_us: int | None = None  # When it was measured, on the clock of `time`.
    pupil: float | None = None


class Correct(Command, frozen=True):
    """Adds an offset to later samples. (0, 0) ends that."""

    offset_px: tuple[Pixels, Pixels]


class Screen(Command, frozen=True):
    """A page or a program says how large the viewer's screen is, or sends what it displays now as an `image`."""

    size_px: tuple[Side, Side] | None = None
    image: bytes | None = None
    t_us: int | None = None  # When the image was captured.
    stop: bool = False  # No more images follow.
    rect: tuple[Pixels, Pixels, Length, Length] | None = None  # The image is only of this part, such as a tab.
    lasts_ms: Annotated[int, Meta(ge=1, le=3_600_000)] | None = None  # As `stop`, unless an image follows by then.

    def __post_init__(self) -> None:
        if not (self.size_px or self.image or self.stop):
            raise ValueError("`screen` needs `size_px`, `image` or `stop`")
        if (self.rect or self.lasts_ms) and not self.image:
            raise ValueError("`rect` and `lasts_ms` need an `image`")
        if self.rect and self.size_px:
            raise ValueError("an `image` is of a `rect`, or of a whole screen of `size_px`; give only one of them")


class Calibrate(Command, frozen=True):
    """Starts the tracker's own calibration, with this many targets."""

    points: Literal[2, 5, 9, 13] = 9
    backdrop: bool = False  # gazed shows the targets' own picture meanwhile. The run ends with its WebSocket.
    participant: Person | None = None  # As the `participant` and `screen` commands, but only if no run is under way.
    screen_px: tuple[Side, Side] | None = None


class Validate(Command, frozen=True):
    """Starts measuring the tracker's accuracy, with this many targets."""

    points: Annotated[int, Meta(ge=1, le=9)] = 5
    backdrop: bool = False  # These three are as for `calibrate`.
    participant: Person | None = None
    screen_px: tuple[Side, Side] | None = None


class Accept(Command, frozen=True):
    """Accepts the calibration's current target."""


class Cancel(Command, frozen=True):
    """Ends a calibration or validation early."""

    start_us: int | None = None  # Only the run that started then.


class Picture(Command, frozen=True):
    """Asks for a JPEG preview of a shown picture."""

    id: Name | None = None  # The top one, unless given.


class RecordStart(Command, frozen=True, tag="record_start"):
    """Starts a recording. `frames` says whether it keeps the scene camera's and the screen's."""

    participant: Label | None = None
    trial: Label | None = None
    frames: bool | None = None


class RecordStop(Command, frozen=True, tag="record_stop"):
    """Finishes the recording."""


class PointAt(Command, frozen=True, tag="point"):
    """Moves the gaze of the `pointer` driver."""

    at: tuple[Pixels, Pixels] | None = None  # Screen pixels. None shuts the eye.


class Look(msgspec.Struct, frozen=True, array_like=True):
    """One step of a scanpath: a point in screen pixels, or None for a shut eye, and how long it lasts."""

    at: tuple[Pixels, Pixels] | None
    ms: Annotated[float, Meta(gt=0, le=MAX_SCANPATH_MS)]


class Scanpath(Command, frozen=True):
    """Moves the gaze of the `pointer` driver along a script, in real time. The reply comes at its end."""

    looks: Annotated[tuple[Look, ...], Meta(max_length=10_000)]

    def __post_init__(self) -> None:
        if sum(look.ms for look in self.looks) > MAX_SCANPATH_MS:
            raise ValueError(f"a scanpath may last {MAX_SCANPATH_MS:,} ms at most")


class Pause(Command, frozen=True):
    """Holds a replay where it is."""


class Resume(Command, frozen=True):
    """Continues a replay that is held."""


class Seek(Command, frozen=True):
    """Takes a replay to the start of a showing, or to a time. Showing 0 is the source's start."""

    showing: Annotated[int, Meta(ge=0)] | None = None  # As numbered in `stimulus` messages.
    nth: Annotated[int, Meta(ge=0)] | None = None  # The source's first showing is 1, whatever its number.
    t_us: int | None = None  # On the source's clock.
    elapsed_us: Annotated[int, Meta(ge=0)] | None = None  # Since the source's start.
    wait: bool = True  # Otherwise the reply comes at once, and another seek may replace this one.

    def __post_init__(self) -> None:
        if (self.showing, self.nth, self.t_us, self.elapsed_us).count(None) != 3:
            raise ValueError("`seek` needs exactly one of `showing`, `nth`, `t_us` and `elapsed_us`")


class Timeline(Command, frozen=True):
    """Asks for the length, the showings and the markers of a replay's source."""


class SetSpeed(Command, frozen=True, tag="speed"):
    """Sets a replay's multiple of real time. "max" is as fast as the subscribers read."""

    speed: Speed


COMMANDS: dict[str, type[Command]] = {str(kind.__struct_config__.tag): kind for kind in Command.__subclasses__()}
