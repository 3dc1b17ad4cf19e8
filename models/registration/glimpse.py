"""Follow a picture between its verifications by a tiny copy of how it last looked, at a fraction of their cost."""

import math

import cv2
import numpy as np

from .view import NODE_PX, Floats, Frame, Placement, grid

_COLUMNS, _ROWS = 4, 3  # Of cells, each of NODE_PX square samples.
_NODES = grid(np.linspace(-0.92, 0.92, _COLUMNS + 1), np.linspace(-0.92, 0.92, _ROWS + 1))
_SIZE = _COLUMNS * NODE_PX, _ROWS * NODE_PX
_X, _Y = grid(*((np.arange(side) + 0.5) * (1.84 / side) - 0.92 for side in _SIZE)).reshape(-1, 2).T
_ONE = np.ones_like(_X)
_UNEXPLAINED = 0.15  # Of the picture's contrast: what may be left over on the whole,
_UNEXPLAINED_LOCALLY = 0.6  # and in the worst sample.
_SETTLED = 0.35  # Samples. After a longer step, the linear model is asked again.


class Glimpse:
    """How a verified picture looked, and the least-squares map from a later look to the affine motion between them."""

    def __init__(self, frame: Frame, place: Placement) -> None:
        self._step_px = math.sqrt(place.area_px / _X.size)
        look = self._look(frame, place)
        self._inside = np.ones(_X.size, np.bool_)
        if place.in_view < 1:
            self._inside = frame.contains(place.project(np.dstack([_X, _Y])), 2 * self._step_px).ravel()
        dx, dy = (
            cv2.Sobel(look, cv2.CV_32F, *axis, ksize=1, scale=side / 3.68).ravel()
            for axis, side in zip(((1, 0), (0, 1)), _SIZE, strict=True)
        )
        # An affine motion, the gain, and a ramp of light.
        terms = [dx * _X, dx * _Y, dx, dy * _X, dy * _Y, dy, look.ravel(), _ONE, _X, _Y]
        self._terms = np.array(terms, np.float64) * self._inside
        solvable, inverse = cv2.invert(self._terms @ self._terms.T, flags=cv2.DECOMP_CHOLESKY)
        self._solver = inverse @ self._terms
        self._contrast = float(look.ravel()[self._inside].std()) if solvable else 0.0

    def follow(self, frame: Frame, guess: Placement) -> Placement | None:
        """Return the picture's place, from a guess within a sample or two. None unless it looks just as it did."""
        for _ in range(3):
            look = self._look(frame, guess).ravel() * self._inside
            found = self._solver @ look
            if not 0.7 < (gain := found[6]) < 1.4:
                return None
            step = np.eye(3)
            step[:2] -= (motion := found[:6].reshape(2, 3) / gain)
            guess = guess.adjusted(step)
            if np.abs(motion).sum(axis=1).max() * _SIZE[0] / 2 < _SETTLED:
                left = np.abs(look - found @ self._terms) / self._contrast
                alike = left @ left < _UNEXPLAINED**2 * self._inside.sum() and left.max() < _UNEXPLAINED_LOCALLY
                return guess if alike and guess.is_plausible else None
        return None

    def _look(self, frame: Frame, place: Placement) -> Floats:
        half = NODE_PX // 2
        pixels = frame.rectify(place.project(_NODES), self._step_px)[half:-half, half:-half]
        return np.asarray(cv2.GaussianBlur(pixels.astype(np.float32), (5, 5), 0.9), np.float32)
