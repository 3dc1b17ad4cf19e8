"""What surrounds a still, as a camera sees it: learnt from a frame, or supposed to be a dark bezel before a wall."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ..template import LENS_SIGMA, blocks, centred, smooth
from ..view import Floats, Frame, Placement, canvas
from .layout import Layout
from .reel import Still

BEZELS = (
    0.003,
    0.006,
    0.009,
    0.013,
    0.019,
    0.028,
    0.042,
    0.07,
)  # The widths that are tried, as shares of the screen's.

_DARK = 18.0  # The grey of a bezel that has not been seen.
_LEVELS = (np.linspace(0, 1, 256) ** 1.1 * 215 + 15).astype(np.float32)  # How a camera roughly sees a screen's greys.
_CLEAR = 2  # This many pixels from an edge, none of the other side's light is left.
_WALL = 7  # This many pixels from the edge lies what shows beside a thin bezel.
_SPILL = 0.3  # The light that blur takes across an edge, as a share of what stays.


@dataclass(frozen=True, eq=False)
class Keyframe:
    """A frame with the screen's place in it, which tells what surrounds the screen."""

    frame: Frame
    screen: Placement
    gain: float  # How much brighter than usual the camera saw the screen.
    bezel: float  # Its width, of BEZELS.
    sure: bool = True  # If not, the place is only near, and the frame gives just the brightness beside the bezel.


def painted(still: Still, layout: Layout, keyframe: Keyframe | None) -> Floats:
    """Return a still amid its surroundings, as a camera at rest would see them."""
    inner = np.asarray(cv2.LUT(still.at(layout.inner), _LEVELS), np.float32)
    if still.has_edge or (keyframe and keyframe.sure):
        return _lit(inner, layout) + surround(layout, keyframe)[0]
    return _blurred(_padded(inner, layout, cv2.BORDER_REPLICATE))


@functools.lru_cache(8)
def surround(layout: Layout, keyframe: Keyframe | None) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the light that comes from around a still, and the blocks for which that has been learnt."""
    (left, top, right, bottom), outside = layout.borders, 1 - _padded(np.ones(layout.inner[::-1], np.float32), layout)
    unlearnt = np.zeros_like(layout.regions[0])
    if keyframe is None:
        return _blurred(outside * _DARK), unlearnt
    seen, inside = canvas(keyframe.frame, keyframe.screen.adjusted(layout.to_screen), layout.size, 0)
    pixels = np.where(inside, seen / np.float32(keyframe.gain), _DARK).astype(np.float32, copy=False)
    if not keyframe.sure:
        _spread_inwards(pixels[top - _WALL : _WALL - bottom, left - _WALL : _WALL - right], _WALL)
        distances = cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_C, 3)
        wall = (distances - keyframe.bezel * layout.inner[0]).clip(0, 1)
        return _blurred((_DARK + wall * (pixels - _DARK)) * outside), unlearnt
    # Take out the light of what the screen showed then.
    shown = pixels[top + _CLEAR : -bottom - _CLEAR, left + _CLEAR : -right - _CLEAR]
    pixels = (pixels - _lit(np.pad(shown, _CLEAR, "edge"), layout)).clip(0) * outside
    _spread_inwards(pixels[top - 1 : 1 - bottom, left - 1 : 1 - right], 2, _SPILL)
    return pixels, np.asarray(blocks(inside.astype(np.float32)).all(axis=-1))


@functools.lru_cache(8)
def own_contrast(layout: Layout, keyframe: Keyframe | None) -> Floats:
    """Return each block's norm, if the screen were as dark as a bezel."""
    pixels = surround(layout, keyframe)[0] + _lit(np.full(layout.inner[::-1], _DARK, np.float32), layout)
    return np.asarray(np.linalg.norm(centred(blocks(smooth(pixels))), axis=-1), np.float32)


def _spread_inwards(pixels: Floats, depth: int, share: float = 1) -> None:
    """Copy the outermost pixels over those within `depth` of them."""
    for side in (pixels, pixels[::-1], pixels.T, pixels.T[::-1]):
        side[1:depth, 1:-1] = side[0, 1:-1] * share


def _lit(inner: Floats, layout: Layout) -> Floats:
    return _blurred(_padded(inner, layout))


def _padded(inner: Floats, layout: Layout, kind: int = cv2.BORDER_CONSTANT) -> Floats:
    left, top, right, bottom = layout.borders
    return np.asarray(cv2.copyMakeBorder(inner, top, bottom, left, right, kind), np.float32)


def _blurred(pixels: NDArray[np.floating]) -> Floats:
    return np.asarray(cv2.GaussianBlur(pixels, (5, 5), LENS_SIGMA), np.float32)
