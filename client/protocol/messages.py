"""Every published message, by topic. docs/protocol.md describes them for other languages."""

from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from .attention import Change, Prediction, Region, RegionEvent, Stats
from .calibration import Ending, Kind, Run, Validation, Verdict
from .envelope import Message, Point, PupilUnit, Rect, Values
from .errors import GazedError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Position(Message, kw_only=True):
    """Where gaze is: as the tracker measures it, on the picture, and on the screen. What is unknown is None.

    `stimulus`, `image_x` and `image_y` are set together, and only on a picture that is known to be there.
    """

    x: float | None = None  # Scene or screen pixels, as the tracker measures.
    y: float | None = None
    stimulus: str | None = None
    image_x: float | None = None
    image_y: float | None = None
    beside_x: float | None = None  # Image pixels beyond the picture's edge.
    beside_y: float | None = None
    screen_x: float | None = None
    screen_y: float | None = None


class Gaze(Position, kw_only=True):
    """One sample from the tracker. `valid` is false while it has lost the eye."""

    topic: ClassVar[str] = "gaze"

    valid: bool
    raw_x: float | None = None  # Before the offset correction, while there is one.
    raw_y: float | None = None
    pupil: float | None = None  # The mean of the eyes, in the `pupil_unit` of `status`.
    confidence: float | None = None  # The tracker's own, from 0 to 1.
    left_x: float | None = None  # Each eye's own, in the pixels of `x` and `y` and with their correction.
    left_y: float | None = None
    left_pupil: float | None = None
    right_x: float | None = None
    right_y: float | None = None
    right_pupil: float | None = None


class Fixation(Position, kw_only=True):
    """The eye has come to rest (`start`) or moved on (`end`). The two messages share an `id`."""

    topic: ClassVar[str] = "fixation"

    phase: Literal["start", "end"]
    id: int
    start_us: int
    end_us: int  # The last sample so far, in a `start`.


class Saccade(Message, kw_only=True):
    """The jump from one fixation to the next, published once the next has started."""

    topic: ClassVar[str] = "saccade"
    start_us: int  # The last sample of the fixation before it.
    end_us: int  # The first sample of the one after.
    from_fixation: int  # Their ids.
    to_fixation: int
    from_x: float  # Their positions, in the pixels of `gaze`.
    from_y: float
    to_x: float
    to_y: float
    amplitude_deg: float | None = None


class Blink(Message, kw_only=True):
    """A loss of the eye that was as long as a blink is, published once the eye is back."""

    topic: ClassVar[str] = "blink"
    start_us: int  # The first sample with no eye.
    end_us: int  # The first with one again.


LIVE_DIGEST = "live"  # Of the live screen, whose pixels change without notice.


class Stimulus(Message, kw_only=True):
    """What is displayed from `t_us` on. `stimulus` is None when nothing is.

    Of several pictures in view it is the one that was last looked at or announced, and of a stack the top one.
    """

    topic: ClassVar[str] = "stimulus"

    stimulus: str | None = None
    showing: int | None = None
    announced: bool = False  # By a client or the file, rather than recognised in the scene.
    digest: str | None = None  # None if gazed was not given the pixels.
    size_px: tuple[int, int] | None = None
    rect: Rect | None = None
    regions: tuple[Region, ...] = ()
    clip: Rect | None = None
    under: tuple["Stimulus", ...] = ()  # The pictures that were kept beneath this one, from the top down.
    others: tuple["Stimulus", ...] = ()  # Those that are in view elsewhere in the scene.

    @property
    def in_view(self) -> tuple["Stimulus", ...]:
        """Every picture that the message lists, this one first."""
        return tuple(it for top in (self, *self.others) for it in (top, *top.under) if it.stimulus is not None)


class ScenePose(Message, kw_only=True):
    """Where the picture is in the scene frame captured at `t_us`."""

    topic: ClassVar[str] = "pose"

    state: Literal["locked", "absent", "ambiguous", "searching"]
    stimulus: str | None = None
    corners: tuple[Point, ...] | None = None  # Clockwise from the image's top left.
    confidence: float = 0.0
    px_per_degree: float | None = None  # Image pixels.
    others: tuple["ScenePose", ...] = ()  # Of the other pictures that were found in this frame.


class Marker(Message, kw_only=True):
    """A labelled moment in the stream, such as one that a client's `mark` sent."""

    topic: ClassVar[str] = "marker"

    label: str
    values: Values | None = None


class Calibration(Message, kw_only=True):
    """The target to draw during a calibration or validation, and then how it ended."""

    topic: ClassVar[str] = "calibration"

    kind: Kind
    state: Literal["target", "done", "failed", "cancelled"]
    points: int
    point: int | None = None  # Counts from 1.
    screen_x: float | None = None
    screen_y: float | None = None
    message: str | None = None  # Why it failed.
    results: dict[str, float | None] | None = None
    verdict: Verdict | None = None  # Of a validation.
    advice: str | None = None  # Its reason, and the next step.


class Problem(msgspec.Struct, frozen=True):
    """Something that is wrong with a part of the daemon now, and what to do about it."""

    part: str
    message: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.part}: {self.message}" + (f". {self.advice}" if self.advice else "")


class Playback(msgspec.Struct, frozen=True):
    """Where a replay stands."""

    state: Literal["waiting", "playing", "paused", "seeking", "ended"]
    speed: float | Literal["max"]
    progress: float  # The share of its duration, from 0 to 1. It is 0 while that is unknown.
    elapsed_us: int = 0  # Since the source's start.
    duration_us: int | None = None  # None until the source has been read through once.
    goal_us: int | None = None  # The `elapsed_us` that a seek by time is on its way to.


class Status(Message, kw_only=True):
    """The daemon's source, geometry, health and recording, published regularly and when they change."""

    topic: ClassVar[str] = "status"

    station: str
    source: str
    simulated: bool
    replayed: bool
    problems: tuple[Problem, ...]
    space: Literal["scene", "screen"]
    px_per_degree: float | None  # These three are None while nobody has said.
    screen_size_px: tuple[int, int] | None
    frame_size_px: tuple[int, int] | None
    model: str
    stimulus: str | None
    # These cover the last second or so.
    rate_hz: float
    loss: float | None  # The share of samples with no eye.
    lock: float | None  # The share of frames with a verified picture.
    latency_us: int | None  # The median time spent on a sample, which is published in the first part of it.
    camera_latency_us: int | None = None  # How late a live camera's frames are taken to be,
    camera_latency_doubt_us: int | None = None  # give or take this much.
    screen_delay_us: int | None = None  # How much later the camera's frames show what the screen's pixels do.
    calibrates: bool = False  # Whether `calibrate` works with this tracker.
    pupil_unit: PupilUnit | None = None
    participant: str | None = None  # Who was named last.
    participant_is_current: bool = False  # False once a recording has stopped, until somebody is named.
    correction_px: Point | None
    run: Run | None = None  # The calibration or validation that is under way.
    last_run: Ending | None = None  # These two are the present participant's.
    validation: Validation | None = None
    recording: str | None
    replay: Playback | None
    subscribed: tuple[str, ...]  # The topics that someone subscribes to.
    counts: dict[str, int]  # Since the start, named `part.what`.


class Map(Message, kw_only=True):
    """A distribution over the whole image: row-major, not negative, and summing to 1."""

    stimulus: str
    showing: int
    shape: tuple[int, int]
    dtype: str = "float32"
    pixels: bytes = b""  # Little-endian. ZeroMQ carries them in a frame of their own.

    @property
    def array(self) -> "NDArray[np.float32]":
        """The pixels as a read-only array of (rows, columns)."""
        import numpy as np  # Takes longer to import than the rest of the client.

        return np.frombuffer(self.pixels, np.dtype(self.dtype).newbyteorder("<")).reshape(self.shape)


class SaliencyMap(Map, kw_only=True):
    """Where the model expects people to look on this picture."""

    topic: ClassVar[str] = "map.saliency"


class FixationMap(Map, kw_only=True):
    """Where this viewer's fixations have fallen in this showing."""

    topic: ClassVar[str] = "map.fixations"


class PredictionMap(Map, kw_only=True):
    """Where the next fixation is expected to land."""

    topic: ClassVar[str] = "map.prediction"


class UnseenMap(Map, kw_only=True):
    """What is salient, and has not been looked at in this showing."""

    topic: ClassVar[str] = "map.unseen"


_EVENTS: tuple[type[Message], ...] = (
    Gaze, Fixation, Saccade, Blink, Stimulus, ScenePose, RegionEvent, Change, Stats, Prediction, Marker, Calibration,
    Status,
)  # fmt: skip
EVENTS = {kind.topic: kind for kind in _EVENTS}
MAPS: dict[str, type[Map]] = {kind.topic: kind for kind in (SaliencyMap, FixationMap, PredictionMap, UnseenMap)}
TOPICS: dict[str, type[Message]] = {**EVENTS, **MAPS}


def check_topic(topic: str) -> str:
    """Return the topic, or raise a GazedError that lists the real ones."""
    if not isinstance(topic, str) or topic not in TOPICS:
        raise GazedError(f"there is no topic {topic!r}; the topics are {', '.join(TOPICS)}")
    return topic
