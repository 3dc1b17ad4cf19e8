"""Decides which of the changes in one snapshot are one thing."""

import cv2

from ..images import Image
from .boxes import Box, merge, union
from .pixels import distance, edges, grey, is_blank, is_drawn

_FILM_REACH = 160  # Snapshot pixels between the moving parts of one video, at most.
_CRUMB_REACH = 32  # And between a large thing and a speck that is part of it.


def group(boxes: list[Box], before: Image, after: Image) -> list[Box]:
    """Unite the parts of a new page, and those of a video. The largest thing comes first."""
    if len(boxes) < 2:
        return boxes
    if _is_new_page(boxes, before, after):
        return [union(boxes)]
    filmed = [box for box in boxes if is_filmed(box, before, after)]
    films = merge(filmed, _FILM_REACH)
    if len(films) > 1 and all(is_one_film(films[0], box, before, after) for box in films[1:]):
        films = [union(films)]
    things = merge([*films, *(box for box in boxes if box not in filmed)], 0)
    largest, *others = sorted(things, key=lambda box: -box.area)
    crumbs = [box for box in others if box.area < 0.001 * largest.area and box.gap(largest) <= _CRUMB_REACH]
    return [union([largest, *crumbs]), *(box for box in others if box not in crumbs)]


def is_filmed(box: Box, before: Image, after: Image) -> bool:
    """Whether the change in `box` could be a video's."""
    if is_drawn(after, box):
        return is_soft(box, before, after) and not is_drawn(after, box.pad(48))  # A plain wall, say.
    return not _is_pasted(box, before, after)


def is_one_film(film: Box, box: Box, before: Image, after: Image) -> bool:
    """Whether a change in `box` belongs to the video in `film`: it is near, or only photograph lies between."""
    return film.gap(box) <= _FILM_REACH or (is_soft(box, before, after) and not is_drawn(after, union([film, box])))


def is_soft(box: Box, before: Image, after: Image) -> bool:
    """Whether the change is as slight as that of something that moves a little."""
    return distance(box.cut(before), box.cut(after)) < 22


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
