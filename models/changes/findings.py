"""What the change detector reports. Recordings store it. Every rect is in the picture's own pixels."""

import msgspec

from ...client.protocol.envelope import Point, Rect


class Scroll(msgspec.Struct, frozen=True, array_like=True):
    """Within `rect`, which stays where it is, the content has moved by `by_px`."""

    rect: Rect
    by_px: Point


class Spot(msgspec.Struct, frozen=True, array_like=True):
    """A place where something has appeared or changed. Its `key` names it for as long as it lasts."""

    key: int
    rect: Rect


class Findings(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has happened to a picture's pixels since the previous findings, to be applied in the order of the fields."""

    t_us: int  # Of the snapshot that first showed the earliest of it.
    scrolls: tuple[Scroll, ...] = ()
    gone: tuple[int, ...] = ()  # The keys of spots that were taken away, replaced, or scrolled out of the picture.
    moved: tuple[Spot, ...] = ()  # Earlier spots that have scrolled, slid or grown.
    appeared: tuple[Spot, ...] = ()
    stirred: tuple[Rect, ...] = ()  # New content that is not worth an event: a clock's, say, or a video's.
