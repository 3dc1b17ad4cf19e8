"""A projection in a lit lecture room. The levels follow real camera frames of projected slides."""

import math
from dataclasses import replace

import cv2
import numpy as np
from cv2.typing import MatLike

from ...models.geometry.rects import whole
from ...models.geometry.screen import Size
from .display import Slide

# In BGR. The room's light makes black a light brown, and text keeps under a third of its contrast.
_BLACK, _WHITE = np.array([105, 140, 150]), np.array([230, 226, 200])
_CLIPPED = 225  # Lighter tints are as white as the ground.
_FALL_OFF = 0.16  # Of the brightness, from the hot spot to the far corners.
_RESPONSE = (_BLACK + np.minimum(np.arange(256) / _CLIPPED, 1)[:, None, None] ** 1.6 * (_WHITE - _BLACK)).astype(
    np.uint8
)


def projected(slide: Slide | None, screen_px: Size, shrink: int, margin_px: int) -> MatLike:
    """Return the canvas as BGRA, `shrink` times smaller, with `margin_px` screen pixels around the projection.

    A picture's black border looks like the canvas around it, and the canvas's own crooked edge runs through it.
    """
    dark = Slide("", np.zeros((8, 8, 3), np.uint8), whole(screen_px), clip=whole(screen_px))
    rgb = (replace(slide, under=slide.under or dark) if slide else dark).paint(screen_px, shrink)
    side = margin_px // shrink
    bgr = cv2.copyMakeBorder(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), side, side, side, side, cv2.BORDER_CONSTANT, value=0)
    height, width = bgr.shape[:2]
    y, x = np.ogrid[-0.8 : 1.2 : height * 1j, -1.2 : 0.8 : width * 1j]
    light = 1 - _FALL_OFF * (x * x + y * y) / 2.9
    canvas = cv2.cvtColor((cv2.LUT(bgr, _RESPONSE) * light[..., None]).astype(np.uint8), cv2.COLOR_BGR2BGRA)
    edge = np.array([(width - side, 0), (width, 0), (width, height), (width - side - width // 30, height)])
    cv2.fillConvexPoly(canvas, edge, (30, 32, 36, 255), cv2.LINE_AA)
    canvas[[0, -1]] = canvas[:, [0, -1]] = 0  # Transparent, so that the room shows beyond it.
    return np.asarray(canvas, np.uint8)


def presenter_at(phase: float) -> tuple[float, float]:
    """Return where the head of a presenter who paces before the lower left is, as shares of the screen."""
    return 0.14 + 0.2 * math.sin(0.5 * phase), 0.68 + 0.03 * math.sin(1.3 * phase)


def draw_presenter(frame: MatLike, head: tuple[float, float], screen_width: float) -> None:
    """Draw a head and shoulders, and their shadow, before a screen that is `screen_width` scene pixels wide."""

    def body(dx: float, coat: tuple[int, ...], skin: tuple[int, ...]) -> None:
        for dy, axes, colour in ((0.36, (0.12, 0.31), coat), (0, (0.045, 0.06), skin)):
            centre = head[0] + dx * screen_width, head[1] + dy * screen_width
            cv2.ellipse(
                frame, (centre, np.multiply(axes, 2 * screen_width).tolist(), 0), colour, cv2.FILLED, cv2.LINE_AA
            )

    shadow = tuple(int(0.85 * level) for level in _BLACK)
    body(0.09, shadow, shadow)
    body(0, (28, 26, 30), (84, 108, 160))
