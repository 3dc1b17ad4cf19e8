"""Follow a picture between its verifications by a tiny copy of how it last looked, at a fraction of their cost."""

import math

import cv2
import numpy as np

from .lock import apply
from .template import smooth
from .view import Floats, Frame, Placement, grid

_SIZE = 32, 24  # In samples, which leave out the picture's very edge.
_ANCHORS = (-0.65, -0.65), (0.65, -0.65), (0.65, 0.65), (-0.65, 0.65)  # Between these, the lens is taken to be flat.
_ANCHOR_SAMPLES = ((np.array(_ANCHORS) + 0.92) / 1.84 * _SIZE - 0.5).astype(np.float32)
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
        step_px = math.sqrt(place.area_px / _X.size)
        self._level = max(math.floor(math.log2(step_px / 0.75)), 0)
        self._origin, self._range_px = place.centre, _RANGE * frame.size_px[0] * place.in_view
        self._strain = 0j, 0j  # How its axes have changed since.
        look = self._look(frame, place)
        inside = np.ones(_X.size, np.bool_)
        if place.in_view < 1:
            inside = frame.contains(place.project(np.dstack([_X, _Y])), 2 * step_px).ravel()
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
        """Sample the frame as `Frame.rectify` would, in half the time."""
        matrix, distort = tuple(place.matrix.ravel().tolist()), place.optics.distort
        anchors = np.array([distort(*apply(matrix, x, y)) for x, y in _ANCHORS], np.float32)
        warp = cv2.getPerspectiveTransform(_ANCHOR_SAMPLES, anchors * 0.5**self._level)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpPerspective(frame.level(self._level), warp, _SIZE, None, flags, cv2.BORDER_REPLICATE)
        return smooth(np.asarray(pixels, np.uint8))
