"""What `status` says of calibrations and validations, so that a client needs no memory of its own."""

from typing import Literal

import msgspec

from .envelope import Point

Kind = Literal["calibration", "validation"]
Verdict = Literal["good", "usable", "poor", "failed"]


class Run(msgspec.Struct, frozen=True):
    """The calibration or validation that is running, and its present target once it has one."""

    kind: Kind
    start_us: int  # Tells it from every other run.
    points: int
    point: int | None = None  # Counts from 1.
    screen_x: float | None = None
    screen_y: float | None = None
    accepts: bool = False  # The tracker may wait at a target for `accept`.


class Ending(msgspec.Struct, frozen=True):
    """How a run ended."""

    kind: Kind
    state: Literal["done", "failed", "cancelled"]
    message: str | None = None  # Why it failed.


class Validation(msgspec.Struct, frozen=True, kw_only=True):
    """A validation, judged under the correction that is in force now. Lengths are in the tracker's pixels."""

    participant: str | None  # None while it waits for whoever is named next.
    verdict: Verdict
    advice: str  # The reason, and the next step.
    is_estimate: bool  # The correction has changed since, so the errors are worked out and not measured.
    px_per_degree: float | None
    accuracy_px: float
    worst_px: float
    uncorrected_px: float  # The accuracy with no correction.
    precision_rms_px: float | None
    loss: float
    offset_px: Point | None  # For `correct`, if that is worth doing.
    residual_px: float | None  # The accuracy that it would leave.
    no_offset_reason: str | None
