"""Where on the screen a scripted viewer must look to see a region."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from .protocol.attention import Region
from .protocol.envelope import Point, Rect
from .protocol.errors import GazedError
from .protocol.messages import Stimulus

_Box = tuple[float, float, float, float]  # Left, top, right and bottom, in screen pixels.
_HEIGHTS = sorted((step / 32 for step in range(1, 32)), key=lambda share: abs(share - 0.5))


def aim_at(name: str, shown: Stimulus, screen_px: Sequence[int] | None) -> Point:
    """Return a point well inside the visible part of a region, on the topmost picture where it has one."""
    shown = next((it for it in shown.others if it.announced), shown)  # Only the screen can be aimed at.
    pictures, covers, hidden_on = (shown, *shown.under), list[_Box](), None
    screen = (0, 0, screen_px[0], screen_px[1]) if screen_px else (0, 0, math.inf, math.inf)
    for picture in pictures:
        if not picture.rect:
            raise GazedError(f"the place of {picture.stimulus!r} on the screen is unknown; show it with a `rect`")
        window = _common(screen, _box(picture.rect), _box(picture.clip or picture.rect))
        for region in picture.regions:
            if region.name == name:
                for outline in _outlines(region, picture):
                    if point := next(_points(outline, window, covers), None):
                        return point
                hidden_on = hidden_on or picture.stimulus
        covers.append(window)
    if hidden_on:
        raise GazedError(
            f"the region {name!r} of {hidden_on!r} is not visible: it is off the screen, outside the picture or its "
            "`clip`, or covered"
        )
    ids = " over ".join(repr(picture.stimulus) for picture in pictures)
    names = ", ".join(region.name for picture in pictures for region in picture.regions) or "none"
    raise GazedError(f"{ids} has no region {name!r}; it has {names}")


def _box(rect: Rect) -> _Box:
    return rect[0], rect[1], rect[0] + rect[2], rect[1] + rect[3]


def _common(*boxes: _Box) -> _Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return max(lefts), max(tops), min(rights), min(bottoms)


def _outlines(region: Region, picture: Stimulus) -> Iterator[list[Point]]:
    """Yield the vertices of a region, or of each of its parts from the largest down, in screen pixels."""
    assert picture.rect and picture.size_px
    (x0, y0, width, height), (columns, rows) = picture.rect, picture.size_px
    rects = filter(None, [region.rect]) if region.parts is None else sorted(region.parts, key=lambda it: -it[2] * it[3])
    boxes = [
        ((left, top), (right, top), (right, bottom), (left, bottom)) for left, top, right, bottom in map(_box, rects)
    ]
    for vertices in [region.polygon] if region.polygon and region.parts is None else boxes:
        yield [(x0 + x * width / columns, y0 + y * height / rows) for x, y in vertices]


def _points(outline: list[Point], window: _Box, covers: list[_Box]) -> Iterator[Point]:
    """Yield the middles of the widest visible stretches across a polygon, best first. Its centroid may lie outside."""
    xs, ys = zip(*outline, strict=True)
    edges = list(pairwise([*outline, outline[0]]))
    for left, top, right, bottom in _uncovered(_common(window, (min(xs), min(ys), max(xs), max(ys))), covers):
        for y in (top + share * (bottom - top) for share in _HEIGHTS):
            cuts = (x0 + (y - y0) / (y1 - y0) * (x1 - x0) for (x0, y0), (x1, y1) in edges if (y0 > y) != (y1 > y))
            ends = sorted(min(max(x, left), right) for x in cuts)
            start, end = max(zip(ends[::2], ends[1::2], strict=True), key=lambda stretch: stretch[1] - stretch[0])
            if end > start:
                yield (start + end) / 2, y


def _uncovered(box: _Box, covers: list[_Box]) -> list[_Box]:
    """Cut a box along the edges of what covers it, and return the parts that stay visible, largest first."""

    def has_area(box: _Box) -> bool:
        return box[0] < box[2] and box[1] < box[3]

    covered = [part for cover in covers if has_area(part := _common(box, cover))]
    xs, ys = (sorted({edge for part in (box, *covered) for edge in part[axis::2]}) for axis in (0, 1))
    parts = [(left, top, right, bottom) for (left, right), (top, bottom) in product(pairwise(xs), pairwise(ys))]
    free = [part for part in parts if has_area(box) and not any(has_area(_common(part, it)) for it in covered)]
    return sorted(free, key=lambda part: (part[2] - part[0]) * (part[3] - part[1]), reverse=True)
