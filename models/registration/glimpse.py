"""Follow a picture between its verifications by a tiny copy of how it last looked, at a fraction of their cost."""

import math

import cv2
import numpy as np

from .template import smooth
from .view import NODE_PX, Floats, Frame, Placement, grid

_COLUMNS, _ROWS = 4, 3  # Of cells, each of NODE_PX square samples.
_NODES = grid(np.linspace(-0.92, 0.92, _COLUMNS + 1), np.linspace(-0.92, 0.92, _ROWS + 1))
_SIZE = _COLUMNS * NODE_PX, _ROWS * NODE_PX
_X, _Y = grid(*((np.arange(side) + 0.5) * (1.84 / side) - 0.92 for side in _SIZE)).reshape(-1, 2).T
_ONE = np.ones_like(_X)
_UNEXPLAINED = 0.15  # Of the picture's contrast: what may be left over on the whole,
_UNEXPLAINED_LOCALLY = 0.6  # and in the worst sample.
_RANGE = 1 / 16  # Of the frame's width. Further on, perspective and the lens change a picture more than affinely.
_STRAIN = 0.025  # The most that it may be stretched or turned. Glare and a passing hand can feign that.
_SETTLED = 0.35  # Samples. After a longer step, the linear model is asked again.


class Glimpse:
    """How a verified picture looked, and the least-squares map from a later look to the affine motion between them."""

    def __init__(self, frame: Frame, place: Placement) -> None:
        self._step_px = math.sqrt(place.area_px / _X.size)
        self._origin, self._range_px = place.centre, _RANGE * frame.size_px[0] * place.in_view
        self._strain = 0j, 0j  # How its axes have changed since.
        look = self._look(frame, place)
        inside = np.ones(_X.size, np.bool_)
        if place.in_view < 1:
            inside = frame.contains(place.project(np.dstack([_X, _Y])), 2 * self._step_px).ravel()
        dx, dy = (
            cv2.Sobel(look, cv2.CV_32F, *axis, ksize=1, scale=side / 3.68).ravel()
            for axis, side in zip(((1, 0), (0, 1)), _SIZE, strict=True)
        )
        # An affine motion, the gain, and a ramp of light.
        terms = [dx * _X, dx * _Y, dx, dy * _X, dy * _Y, dy, look.ravel(), _ONE, _X, _Y]
        exact = np.array(terms, np.float64) * inside
        solvable, inverse = cv2.invert(exact @ exact.T, flags=cv2.DECOMP_CHOLESKY)
        self._terms, self._solver = exact.astype(np.float32), (inverse @ exact).astype(np.float32)
        self._mask = inside.view(np.uint8)
        contrast = float(look.ravel()[inside].std()) if solvable else 0.0
        self._most_left = _UNEXPLAINED * contrast * math.sqrt(inside.sum())
        self._most_left_locally = _UNEXPLAINED_LOCALLY * contrast

    def follow(self, frame: Frame, guess: Placement) -> Placement | None:
        """Return the picture's place, from a guess within a sample or two. None unless it looks just as it did."""
        if abs(guess.centre - self._origin) > self._range_px:
            return None
        for _ in range(3):
            look = self._look(frame, guess).ravel()
            found = self._solver @ look
            *motion, gain = found[:7].tolist()
            if not 0.7 < gain < 1.4:
                return None
            a, b, c, d, e, f = (each / -gain for each in motion)
            self._strain = self._strain[0] + complex(a, d), self._strain[1] + complex(b, e)
            guess = guess.adjusted(np.array([[1 + a, b, c], [d, 1 + e, f], [0, 0, 1]]))
            if max(abs(a) + abs(b) + abs(c), abs(d) + abs(e) + abs(f)) * _SIZE[0] / 2 < _SETTLED:
                explained = found @ self._terms
                alike = (
                    max(map(abs, self._strain)) < _STRAIN
                    and cv2.norm(look, explained, cv2.NORM_L2, self._mask) < self._most_left
                    and cv2.norm(look, explained, cv2.NORM_INF, self._mask) < self._most_left_locally
                )
                return guess if alike and guess.is_plausible else None
        return None

    def _look(self, frame: Frame, place: Placement) -> Floats:
        half = NODE_PX // 2
        return smooth(frame.rectify(place.project(_NODES), self._step_px)[half:-half, half:-half])
