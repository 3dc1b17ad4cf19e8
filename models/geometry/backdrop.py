"""The picture behind the targets of a calibration or validation."""

import random

import numpy as np

from ..images import Image
from .screen import Size, Space

BACKDROP = "gazed calibration"  # Its id. Gaze on it follows targets, and is no viewing.
_GREY = 128
_PATCHES = 700


def backdrop(space: Space, size_px: Size) -> Image:
    """Return plain grey, which keeps the pupil as it is in use, with patches for a scene camera to register to.

    Screens of one shape get the same pattern, so the simulator can display it without being sent it.
    """
    width, height = size_px
    rgb = np.full((height, width, 3), _GREY, np.uint8)
    draw = random.Random(0).uniform
    for _ in range(_PATCHES if space == "scene" else 0):
        x, y = draw(0, width), draw(0, height)
        across, down = draw(0.008, 0.042) * height, draw(0.008, 0.042) * height
        rows, columns = (slice(max(round(at - half), 0), round(at + half)) for at, half in ((y, down), (x, across)))
        rgb[rows, columns] = round(draw(_GREY - 64, _GREY + 64))
    return rgb
