"""The reply to each command. They are plain dicts, whose keys and values a type checker knows."""

from typing import Any, Literal, NotRequired, TypedDict

from .calibration import Kind, Verdict
from .envelope import PupilUnit


class Reply(TypedDict, total=False):
    """What every reply has. The daemon adds both to a command's own fields."""

    ok: bool
    ignored: list[str]  # The arguments that gazed did not know.


class Error(TypedDict):
    """Why a request was refused. `code` is stable; `message` is for people."""

    code: str
    message: str


class Refusal(Reply):
    """The reply whose `ok` is false. The clients raise it as a RequestError."""

    error: Error


class HelloReply(Reply):
    """Which daemon this is, and the addresses of its sockets."""

    protocol: int
    station: str
    epoch: int
    simulated: bool
    replayed: bool
    control: str
    events: str
    maps: str
    web: NotRequired[str]
    pupil: NotRequired[str]


class ProblemFields(TypedDict):
    """A Problem in a reply."""

    part: str
    message: str
    advice: str


class PlaybackFields(TypedDict):
    """A Playback in a reply."""

    state: Literal["waiting", "playing", "paused", "seeking", "ended"]
    speed: float | Literal["max"]
    progress: float
    elapsed_us: int
    duration_us: int | None
    goal_us: int | None


class RunFields(TypedDict):
    """The fields of a Run."""

    kind: Kind
    start_us: int
    points: int
    point: int | None
    screen_x: float | None
    screen_y: float | None


class EndingFields(TypedDict):
    """The fields of an Ending."""

    kind: Kind
    state: Literal["done", "failed", "cancelled"]
    message: str | None


class ValidationFields(TypedDict):
    """The fields of a Validation."""

    participant: str | None
    verdict: Verdict
    advice: str
    is_estimate: bool
    px_per_degree: float | None
    accuracy_px: float
    worst_px: float
    uncorrected_px: float
    precision_rms_px: float | None
    loss: float
    offset_px: list[float] | None
    residual_px: float | None
    no_offset_reason: str | None


class StatusReply(Reply):
    """The fields of a Status message."""

    t_us: int
    seq: int
    epoch: int
    station: str
    source: str
    simulated: bool
    replayed: bool
    problems: list[ProblemFields]
    space: Literal["scene", "screen"]
    px_per_degree: float | None
    screen_size_px: list[int] | None
    frame_size_px: list[int] | None
    model: str
    stimulus: str | None
    rate_hz: float
    loss: float | None
    lock: float | None
    latency_us: int | None
    camera_latency_us: int | None
    camera_latency_doubt_us: int | None
    screen_delay_us: int | None
    calibrates: bool
    pupil_unit: PupilUnit | None
    participant: str | None
    participant_is_current: bool
    correction_px: list[float] | None
    run: RunFields | None
    last_run: EndingFields | None
    validation: ValidationFields | None
    recording: str | None
    replay: PlaybackFields | None
    subscribed: list[str]
    counts: dict[str, int]


class RunReply(Reply):
    """The reply to `calibrate` and `validate`. `start_us` names the run in `status`, and for `cancel`."""

    start_us: int


class TimedReply(Reply):
    """The time at which the command took effect."""

    t_us: int


class EpochReply(TimedReply):
    """Where a replay stands after the command."""

    epoch: int


class TimeReply(EpochReply):
    """The stream's clock, and what to add to it for UTC."""

    utc_offset_us: int | None


class ShowingFields(TypedDict):
    """The latest of an open showing. Each message is a dict of its fields."""

    showing: int | None
    stimulus: str
    stats: dict[str, Any] | None  # With its `regions` empty.
    fixations: list[dict[str, Any]]
    unseen: list[dict[str, Any]]  # The `change` messages of what has been neither seen nor has gone.
    changed: list[str]  # Names of regions.


class MarkerFields(TypedDict):
    """One of the latest markers. `stored` says whether a recording or the replayed file holds it."""

    t_us: int
    label: str
    stored: bool


class OverviewReply(TimeReply):
    """What has just happened. Lists have the newest last."""

    gaze: dict[str, Any] | None
    pose: dict[str, Any] | None
    showings: list[ShowingFields]
    changes: list[dict[str, Any]]
    markers: list[MarkerFields]
    saved: str | None  # The path of the latest recording, if it was finished whole.
    replay: PlaybackFields | None


class TimelineShowing(TypedDict):
    """A showing, with its start and end counted from the source's start."""

    stimulus: str
    elapsed_us: int
    until_us: int


class TimelineMarker(TypedDict):
    """A marker, with its time counted from the source's start."""

    label: str
    elapsed_us: int


class TimelineReply(Reply):
    """A replay's source as a whole. Until it has been read through, `duration_us` is None and the lists are empty."""

    start_us: int
    duration_us: int | None
    has_frames: bool
    showings: list[TimelineShowing]
    markers: list[TimelineMarker]


class LatestReply(Reply):
    """The fields of a topic's newest message, if there is one."""

    message: Any


class AppliedReply(Reply):
    """`applied` is false where the command succeeded without effect, as in the replay of a recording."""

    applied: bool


class HideReply(AppliedReply):
    """The reply to `hide`. `t_us` is the time from which nothing is shown."""

    t_us: NotRequired[int]


class ShowReply(HideReply):
    """The reply to `show` and `update`. Once applied, it has the showing's time and number, and the picture's size."""

    showing: NotRequired[int | None]
    size_px: NotRequired[list[int]]


class PictureReply(Reply):
    """A preview of the shown picture."""

    stimulus: str
    digest: str
    jpeg: bytes


class RecordReply(AppliedReply):
    """The reply to `record_start` and `record_stop`. `path` is the recording's file, once applied."""

    path: str | None
