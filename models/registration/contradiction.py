"""Whether a frame shows detail that the fitted picture lacks, as an unknown page with the same header and menu does.

Such a page aligns perfectly and scores well. Blur and glare only take detail away, so they are not held against a fit.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from .align import Fit
from .template import BLOCK, PLANE
from .view import Floats

FOREIGN = 0.12  # More contradiction than this refuses a picture that is neither announced nor held.

_FLAWLESS = 0.95  # A fit that scores this needs no closer look.
_STRONG = 500.0  # The least energy of a block that is more than noise and compression.


class Lighting:
    """How bright the camera makes each of the picture's greys, and which blocks something hides.

    The light may be `uneven` by this share, as a projector's is.
    """

    def __init__(self, fit: Fit, uneven: float = 0.0) -> None:
        expected, self.seen = fit.template.levels[fit.window], fit.raw @ PLANE[0] / BLOCK
        powers = np.vander(expected.ravel() / 255, 3)
        weights = fit.visible.ravel() * (0.05 + fit.correlations.clip(0).ravel() ** 8) + 1e-6
        for _ in range(2):
            weighted = powers.T * weights
            self._curve = np.linalg.solve(weighted @ powers + 1e-4 * np.eye(3), weighted @ self.seen.ravel())
            errors = np.abs(self.seen.ravel() - powers @ self._curve)
            weights = weights / (1 + errors / 8)
        self._tolerance = 6 + 0.1 * float(np.ptp(powers @ self._curve)) + uneven * float(np.median(self.seen))
        # Patches of the wrong brightness that reach in from an edge, as a hand or a head does.
        wrong = (errors > self._tolerance).reshape(expected.shape).view(np.uint8)
        _, patches = cv2.connectedComponents(cv2.copyMakeBorder(wrong, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1))
        self.covered = cv2.dilate((patches[1:-1, 1:-1] == patches[0, 0]).view(np.uint8), np.ones((3, 3))) > 0

    def explains(self, levels: Floats, seen: Floats) -> NDArray[np.bool_]:
        """Return for each block whether the camera would show the picture's grey `levels` as bright as `seen`."""
        return np.abs(seen - np.polyval(self._curve, levels / 255)) < self._tolerance


def contradiction(fit: Fit) -> float:
    """Return the share of the detail in view that is not the picture's, leaving out whatever stands before it."""
    if fit.score > _FLAWLESS:
        return 0.0
    texture = fit.template.texture[fit.window]
    strong = fit.detail > max(0.1 * float(np.vdot(texture, fit.detail)) / fit.support, _STRONG)
    misfits = np.sort(1 - fit.correlations[strong])
    if len(misfits) < 8:
        return 0.0
    # The best blocks show how well this camera can do.
    foreign = strong & (1 - fit.correlations > 0.22 + 8 * misfits[len(misfits) // 7])
    if np.count_nonzero(foreign) > 0.05 * len(misfits):
        foreign &= ~Lighting(fit).covered
    return int(np.count_nonzero(foreign)) / len(misfits)
