"""What is read from a showing's maps: the likeliest targets, and what has not been seen."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...client.protocol.attention import Target
from ...client.protocol.envelope import Rect
from ..cells import cover
from ..geometry.screen import Size
from ..grid import Map
from .scanpath import FOVEA_DEG

MAX_TARGETS = 5
_SEEN_SIGMA_DEG = 1.5  # The width of the Gaussian in which a fixation fades the saliency.
_SEEN_STRENGTH = 3.0  # One fixation leaves exp(-3), or 5%, of the saliency under it.
_OLDER_NEWS = 0.8  # The peak of each change, beside that of the next.
_MOST_BESIDE_NEWS = 0.5  # What is not new gets at most this much of the mass that the news gets, and of its peak.


def likeliest_targets(density: Map, size_px: Size, px_per_degree: float) -> tuple[Target, ...]:
    """Return a distribution's peaks, each with the mass in a square around it. The squares do not overlap."""
    cell_px = size_px[0] / density.shape[1], size_px[1] / density.shape[0]
    across, down = (min(round(FOVEA_DEG * px_per_degree / side), max(density.shape)) for side in cell_px)
    highest = cv2.dilate(density, np.ones((4 * down + 1, 4 * across + 1), np.uint8))
    window = 2 * across + 1, 2 * down + 1
    mass = cv2.boxFilter(density, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)
    peaks = np.flatnonzero((density == highest) & (density > 0))
    chosen: list[tuple[int, int]] = []
    for peak in peaks[np.argsort(-mass.take(peaks), kind="stable")].tolist():  # On a plateau, every cell is a peak.
        row, column = divmod(peak, density.shape[1])
        if all(abs(row - other[0]) > 2 * down or abs(column - other[1]) > 2 * across for other in chosen):
            chosen.append((row, column))
            if len(chosen) == MAX_TARGETS:
                break
    return tuple(
        Target((column + 0.5) * cell_px[0] - 0.5, (row + 0.5) * cell_px[1] - 0.5, min(1.0, mass.item(row, column)))
        for row, column in chosen
    )


def unseen(saliency: Map, counts: Map, size_px: Size, px_per_degree: float) -> Map:
    """Return saliency, faded around each fixation. `counts` holds the fixations, on a grid of any shape."""
    sigma_px = _SEEN_SIGMA_DEG * px_per_degree
    down = _falloff(saliency.shape[0], counts.shape[0], size_px[1] / sigma_px)
    across = _falloff(saliency.shape[1], counts.shape[1], size_px[0] / sigma_px)
    # In logarithms, so that after hours, when everything has faded, the least seen places still stand out.
    with np.errstate(divide="ignore"):
        log_left = np.log(saliency) - _SEEN_STRENGTH * (down @ counts @ across.T)
    left = np.exp(log_left - log_left.max())
    return np.asarray(left / left.sum(), np.float32)


def led_by(news: Sequence[Rect], unseen: Map, saliency: Map, size_px: Size) -> Map:
    """Return the map of what is unseen, with changes ahead of all else. The last of `news` leads."""
    # The mean is added since the saliency may be older than the change.
    texture, lead = saliency + saliency.mean(), np.zeros_like(unseen)
    for rect in news:
        part = texture * cover(rect, size_px, unseen.shape) ** 2  # Squared, so that the peak is on it and not beside.
        lead = np.maximum(lead * _OLDER_NEWS, part / (part.max() or 1))
    if not lead.any():
        return unseen
    mixed = lead + unseen * _MOST_BESIDE_NEWS * min(lead.sum(), lead.max() / unseen.max())
    return np.asarray(mixed / mixed.sum(), np.float32)


def _falloff(to_cells: int, from_cells: int, length_sigmas: float) -> Map:
    apart = (np.arange(to_cells)[:, None] + 0.5) / to_cells - (np.arange(from_cells) + 0.5) / from_cells
    return np.asarray(np.exp(-0.5 * np.minimum((apart * length_sigmas) ** 2, 100)), np.float32)
