"""What the screen displays, as far as that follows from the pictures that clients have placed on it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..client.protocol.envelope import Rect
from .geometry.screen import Size
from .snapshot import Snapshot, scale_for

UNKNOWN_GREY = 128


class Sheet(NamedTuple):
    """A picture that fills `rect` on the screen, and is visible in `window`. It has no snapshot if it has no pixels."""

    snapshot: Snapshot | None
    rect: Rect
    window: Rect


def compose(t_us: int, size_px: Size, sheets: Sequence[Sheet]) -> Snapshot:
    """Return a snapshot of a screen with these pictures on it, the top one first. What is unknown is grey."""
    scale = scale_for(size_px)
    canvas = np.full((max(size_px[1] // scale, 1), max(size_px[0] // scale, 1), 3), UNKNOWN_GREY, np.uint8)
    for snapshot, rect, (x, y, width, height) in reversed(sheets):
        left, top, right, bottom = (max(round(edge / scale), 0) for edge in (x, y, x + width, y + height))
        target = canvas[top:bottom, left:right]
        if snapshot is None or not target.size:
            target[:] = UNKNOWN_GREY
            continue
        # From the target's pixels to the snapshot's, by their centres.
        across, down = (side / shown / snapshot.scale for side, shown in zip(snapshot.size_px, rect[2:], strict=True))
        x0, y0 = ((left + 0.5) * scale - rect[0]) * across - 0.5, ((top + 0.5) * scale - rect[1]) * down - 0.5
        first_row = min(max(int(y0), 0), snapshot.rgb.shape[0] - 1)  # OpenCV warps at most 32,767 rows.
        rows = snapshot.rgb[first_row : first_row + int(target.shape[0] * scale * down) + 3]
        matrix = np.array([[scale * across, 0, x0], [0, scale * down, y0 - first_row]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        target[:] = cv2.warpAffine(rows, matrix, target.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Snapshot(t_us, size_px, canvas, scale)
