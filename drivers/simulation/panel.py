"""What a camera makes of a monitor's pixels from close by: moire and banding."""

import math

import cv2
import numpy as np
from cv2.typing import MatLike

_TILE = 24  # Samples across one screen pixel.
_APERTURE_PX = 0.36  # The blur of a sharp lens and of a sensor pixel's own area, as a sigma in scene pixels.
_GAMMA = 2.2
_BANDS = 4.3  # Flickers of the backlight while the shutter rolls down one frame.
_BAND_DRIFT_HZ = 1.7


class PixelGrid:
    """Red, green and blue stripes in a black matrix, sampled by a sensor behind a Bayer filter.

    Nothing draws the moire: it is the beat of the two grids, so it changes with distance, tilt and roll.
    """

    def __init__(self, scale: float) -> None:
        """`scale` is screen pixels to a scene pixel."""
        tile = np.zeros((_TILE, _TILE, 3), np.float32)
        for stripe in range(3):
            tile[2:-2, stripe * _TILE // 3 + 1 : (stripe + 1) * _TILE // 3 - 1, 2 - stripe] = 1
        blurred = cv2.GaussianBlur(np.tile(tile, (7, 7, 1)), (0, 0), _APERTURE_PX * scale * _TILE)
        middle = blurred[3 * _TILE : 4 * _TILE, 3 * _TILE : 4 * _TILE]
        self._tile = (middle / middle.mean(axis=(0, 1))) ** (1 / _GAMMA)

    def film(self, bgr: MatLike, on_screen: MatLike) -> MatLike:
        """Return a smooth view of the screen as the sensor records it. `on_screen` has each pixel's screen position."""
        within = (on_screen + 0.5) % 1 * _TILE - 0.5
        gain = cv2.remap(self._tile, within, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        light = cv2.multiply(bgr, gain, scale=0.9, dtype=cv2.CV_8U)
        mosaic = light[..., 1].copy()
        mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 2], light[1::2, 1::2, 0]
        return cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2BGR)


def banded(frame: MatLike, depth: float, t_us: int) -> MatLike:
    """Return a frame with the drifting dark bands of a flickering backlight, which take `depth` of the brightness."""
    phase = math.tau * (np.linspace(0, _BANDS, len(frame)) + _BAND_DRIFT_HZ * t_us * 1e-6)
    gain = 1 - depth * (0.5 + np.sin(phase)).clip(0, 1)
    return np.asarray(frame * gain[:, None, None].astype(np.float32), np.uint8)
