"""What has been looked at in a picture whose content moves and changes."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Point, Rect
from ..changes.findings import Scroll
from ..geometry.screen import Size
from ..grid import Map
from .metrics import fixation_counts
from .scanpath import KEPT_FIXATIONS


class SeenContent:
    """The latest fixations, pinned to the content that they fell on: they scroll with it, and go when it is replaced.

    They are kept as points, since a map would blur a little more with each step of a scroll.
    """

    def __init__(self, points: Iterable[Point]) -> None:
        self._points = np.array(list(points), float).reshape(-1, 2)
        # Where each is reached by scrolls and changes: itself, or the middle of the pane that it has scrolled out of.
        self._handles = self._points.copy()

    def add(self, x: float, y: float) -> None:
        """Take a fixation."""
        self._points, self._handles = (np.vstack([it[1 - KEPT_FIXATIONS :], (x, y)]) for it in self._both)

    def scroll(self, scroll: Scroll) -> None:
        """Move what is in a pane. What leaves it is remembered, for when it is scrolled back."""
        x, y, width, height = scroll.rect
        moved = _within(self._handles, scroll.rect)
        self._points[moved] += scroll.by_px
        stays = _within(self._points[moved], scroll.rect)
        self._handles[moved] = np.where(stays[:, None], self._points[moved], (x + width / 2, y + height / 2))

    def forget(self, rect: Rect, margin_px: float) -> None:
        """Drop the fixations on and around content that has been replaced."""
        gone = _within(self._points, rect, margin_px) & self._in_view
        self._points, self._handles = (it[~gone] for it in self._both)

    def counts(self, size_px: Size, shape: tuple[int, int]) -> Map:
        """Return the fixations in each cell of a grid over the picture."""
        return fixation_counts(self._points[self._in_view], size_px, shape)

    def looked(self, size_px: Size, shape: tuple[int, int], radius_px: float) -> NDArray[np.bool_]:
        """Return the cells within this distance of a fixation."""
        distances = cv2.distanceTransform((self.counts(size_px, shape) == 0).astype(np.uint8), cv2.DIST_L2, 5)
        return np.asarray(distances <= radius_px * shape[1] / size_px[0])

    @property
    def _both(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self._points, self._handles

    @property
    def _in_view(self) -> NDArray[np.bool_]:
        return np.asarray((self._points == self._handles).all(axis=1))


def _within(points: NDArray[np.float64], rect: Rect, margin_px: float = 0) -> NDArray[np.bool_]:
    inside = (points >= np.subtract(rect[:2], margin_px)) & (points < np.add(rect[:2], rect[2:]) + margin_px)
    return np.asarray(inside.all(axis=1))
