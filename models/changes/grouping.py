"""Decides which of the changes in one snapshot are one thing."""

import cv2

from ..images import Image
from .boxes import Box, merge, union
from .pixels import edges, grey, is_blank, is_drawn

FILM_REACH = 160  # Snapshot pixels between the moving parts of one video, at most.


def group(boxes: list[Box], before: Image, after: Image) -> list[Box]:
    """Unite the parts of a new page, and those of a video. The largest thing comes first."""
    if len(boxes) < 2:
        return boxes
    if _is_new_page(boxes, before, after):
        return [union(boxes)]
    filmed = [box for box in boxes if is_filmed(box, before, after)]
    things = merge([*merge(filmed, FILM_REACH), *(box for box in boxes if box not in filmed)], 0)
    return sorted(things, key=lambda box: -box.area)


def is_filmed(box: Box, before: Image, after: Image) -> bool:
    """Whether the change in `box` could be a video's."""
    return not is_drawn(after, box) and not _is_pasted(box, before, after)


def _is_pasted(box: Box, before: Image, after: Image) -> bool:
    """Whether `box` has been covered by something mostly of one shade, as by a label on a photograph."""
    if min(box.width, box.height) < 6:
        return False
    old, new = grey(box.cut(before)), grey(box.cut(after))
    shade = cv2.calcHist([new], [0], None, [256], [0, 256])
    return float(shade.max()) > 0.5 * box.area and abs(float(shade.argmax()) - cv2.mean(old)[0]) > 12


def _is_new_page(boxes: list[Box], before: Image, after: Image) -> bool:
    """Whether the changes are spread widely, and have left little between them as it was."""
    extent, whole = union(boxes), Box.whole(after)
    covered = sum(box.area for box in boxes)
    if extent.area < 0.1 * whole.area or covered < 0.08 * extent.area:
        return False
    if covered < 0.25 * whole.area and (len(boxes) < 3 or all(is_blank(before, box) for box in boxes)):
        return False
    detail = edges(grey(extent.cut(after)))
    replaced = sum(cv2.countNonZero(box.within(extent).cut(detail)) for box in boxes)
    return replaced >= 0.75 * cv2.countNonZero(detail)
