"""Messages about attention within one showing of a picture: regions, changes, statistics and predictions."""

from typing import ClassVar, Literal

import msgspec

from .envelope import Message, Point, Rect


class Region(msgspec.Struct, frozen=True, omit_defaults=True):
    """A named area in image pixels: a `rect` or a `polygon`."""

    name: str
    rect: Rect | None = None
    polygon: tuple[Point, ...] | None = None
    parts: tuple[Rect, ...] | None = None  # Where it can be looked at now, if that is not its whole shape.
    dwell_ms: float | None = None  # In place of `regions.dwell_ms`.


class RegionEvent(Message, kw_only=True):
    """A visit to a region began, has lasted for the dwell time, or ended."""

    topic: ClassVar[str] = "region"

    stimulus: str
    showing: int
    region: str
    phase: Literal["enter", "dwell", "leave"]
    start_us: int  # The visit's first sample.
    dwell_us: int  # From that to its latest sample; for `leave`, its last.
    changed: bool = False  # Its content had changed since the visit before.


class Change(Message, kw_only=True):
    """Something `appeared` or changed. Later, with the same `id`, it was `seen`, or was `gone` before that."""

    topic: ClassVar[str] = "change"

    phase: Literal["appeared", "seen", "gone"]
    id: int
    stimulus: str
    showing: int
    rect: Rect  # In image pixels, where it lies now.
    start_us: int  # When it appeared.
    regions: tuple[str, ...] = ()  # Those that it touches.
    key: int | None = None  # The client's own name for a change that it reported.


class RegionStats(msgspec.Struct, frozen=True, gc=False):
    """The visits and fixations that one region has had in a showing."""

    name: str
    dwell_us: int = 0  # All visits together.
    visits: int = 0
    fixations: int = 0
    fixation_us: int = 0
    time_to_first_fixation_us: int | None = None
    predicted_share: float | None = None  # Of the saliency map.
    actual_share: float | None = None  # Of the fixations.
    changed: bool = False  # Since it was last looked at.


class Stats(Message, kw_only=True):
    """One showing so far. docs/statistics.md defines each field; it is None until there is something to measure."""

    topic: ClassVar[str] = "stats"

    stimulus: str
    showing: int
    final: bool
    start_us: int
    duration_us: int = 0

    fixations: int = 0
    fixation_us: int = 0
    fixation_mean_us: int | None = None
    fixation_sd_us: int | None = None
    time_to_first_fixation_us: int | None = None

    saccades: int = 0
    saccade_mean_deg: float | None = None
    saccade_sd_deg: float | None = None
    scanpath_deg: float | None = None
    coverage: float | None = None

    samples: int = 0
    data_loss: float | None = None
    on_picture: float | None = None
    precision_rms_deg: float | None = None

    model: str | None = None  # The saliency model that the next five describe.
    nss: float | None = None
    auc: float | None = None
    kl: float | None = None
    score_s: float | None = None
    saliency_seen: float | None = None

    depth_m: float | None = None  # At the latest fixation.
    depth_mean_m: float | None = None
    near_depth_edge: float | None = None

    regions: tuple[RegionStats, ...] = ()


class Target(msgspec.Struct, frozen=True, gc=False):
    """A peak of the predicted distribution."""

    image_x: float
    image_y: float
    probability: float  # That the next fixation lands within about a degree of it, across and down.


class Prediction(Message, kw_only=True):
    """Where the fixation after the one that has just started will land."""

    topic: ClassVar[str] = "prediction"

    stimulus: str
    showing: int
    fixation: int  # The id of the one that has just started.
    targets: tuple[Target, ...] = ()  # Likeliest first.
    regions: dict[str, float] = msgspec.field(default_factory=dict)  # Each region's probability of holding it.
