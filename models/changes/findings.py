"""What the change detector or a client reports. Recordings store it. Every rect is in the picture's own pixels."""

from collections.abc import Sequence

import msgspec

from ...client.protocol.commands import ReportedChange
from ...client.protocol.envelope import Point, Rect


class Scroll(msgspec.Struct, frozen=True, array_like=True):
    """Within `rect`, which stays where it is, the content has moved by `by_px`."""

    rect: Rect
    by_px: Point


class Spot(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A place where something has appeared or changed. Its `key` names it for as long as it lasts."""

    key: int
    rect: Rect
    parts: tuple[Rect, ...] | None = None  # Where it can be seen, if a client knows that this is not all of it.
    regions: tuple[str, ...] | None = None  # Those that it belongs to, if a client has said.


class Findings(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has happened to a picture's pixels since the previous findings, to be applied in the order of the fields."""

    t_us: int  # Of the snapshot that first showed the earliest of it.
    scrolls: tuple[Scroll, ...] = ()
    gone: tuple[int, ...] = ()  # The keys of spots that were taken away, replaced, or scrolled out of the picture.
    moved: tuple[Spot, ...] = ()  # Earlier spots that have scrolled, slid or grown.
    appeared: tuple[Spot, ...] = ()
    stirred: tuple[Rect, ...] = ()  # New content that is not worth an event: a clock's, say, or a video's.
    stirred_regions: tuple[str, ...] = ()  # The same, where a client has named the regions.

    @classmethod
    def reported(cls, t_us: int, changes: Sequence[ReportedChange]) -> Findings:
        """Return the findings that a client's changes stand for."""

        def spots(phase: str) -> tuple[Spot, ...]:
            return tuple(Spot(it.key, it.rect, it.parts, it.regions) for it in changes if it.phase == phase and it.rect)

        return cls(
            t_us,
            gone=tuple(it.key for it in changes if it.phase == "gone"),
            moved=spots("moved"),
            appeared=spots("appeared"),
            stirred=tuple(spot.rect for spot in spots("stirred") if spot.regions is None),
            stirred_regions=tuple(name for it in changes if it.phase == "stirred" for name in it.regions or ()),
        )
