"""Messages about attention within one showing of a picture: regions, statistics and predictions."""

from typing import ClassVar, Literal

import msgspec

from .envelope import Message, Point, Rect


class Region(msgspec.Struct, frozen=True, omit_defaults=True):
    """A named area in image pixels: a `rect` or a `polygon`."""

    name: str
    rect: Rect | None = None
    polygon: tuple[Point, ...] | None = None


class RegionEvent(Message, kw_only=True):
    topic: ClassVar[str] = "region"

    stimulus: str
    showing: int
    region: str
    phase: Literal["enter", "dwell", "leave"]
    dwell_us: int  # Since the visit began.


class Stats(Message, kw_only=True):
    topic: ClassVar[str] = "stats"

    stimulus: str
    showing: int
    final: bool
    start_us: int


class Prediction(Message, kw_only=True):
    topic: ClassVar[str] = "prediction"

    stimulus: str
    showing: int
    fixation: int
