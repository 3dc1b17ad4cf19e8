"""Tell look-alikes apart on just the blocks where they differ. Over the whole picture they score almost the same."""

import functools

import numpy as np

from .align import Fit
from .reference import Reference
from .template import BLOCK, PLANE, Template, appearance, blocks
from .view import Floats

_DIFFERENT = 1.0**2 * BLOCK**2  # The least energy of a difference that a camera could show.
_NOISE = 0.6**2 * BLOCK**2
_DECISIVE = 2.5  # A sum of log ratios of residuals.


class _Differences:
    """Every pair of a rival and a block in which it differs from the template."""

    def __init__(self, template: Template, rivals: tuple[Reference, ...]) -> None:
        self.own, *theirs = (
            _detail(blocks(appearance(reference, template.size, template.blur))).reshape(-1, BLOCK**2)
            for reference in (template.reference, *rivals)
        )
        stack = np.array(theirs)
        energy = np.square(stack - self.own).sum(axis=-1)
        self.rival, self.block = np.nonzero(energy > _DIFFERENT)
        self.theirs, self.energy = stack[self.rival, self.block], energy[self.rival, self.block]
        self.their_energy = np.vecdot(self.theirs, self.theirs)


_differences = functools.lru_cache(4)(_Differences)


def identify(fit: Fit, rivals: tuple[Reference, ...], hint: Reference | None) -> Reference | None:
    """Return the fit's own picture if it stands, a rival that explains the frame better, or None if undecided."""
    reference = fit.template.reference
    if not rivals:
        return reference
    pairs = _differences(fit.template, rivals)
    seen = np.zeros((*fit.template.norms.shape, BLOCK**2), np.float32)
    seen[fit.window] = _detail(fit.seen)
    seen = seen.reshape(-1, BLOCK**2)
    energy, own_energy, match = np.vecdot(seen, seen), np.vecdot(pairs.own, pairs.own), np.vecdot(seen, pairs.own)
    gain = float(np.vdot(match, match > 0) / (np.vdot(own_energy, match > 0) + 1e-6))
    own = _residual(energy, match, own_energy, gain)[pairs.block]
    theirs = _residual(energy[pairs.block], np.vecdot(seen[pairs.block], pairs.theirs), pairs.their_energy, gain)
    in_view = energy[pairs.block] > 0
    evidence = np.log(theirs / own) * in_view
    lead = np.bincount(pairs.rival, evidence, len(rivals))

    if hint in rivals and lead[rivals.index(hint)] < min(_DECISIVE, lead.min() + _DECISIVE):
        return hint
    if lead.min() < -_DECISIVE:
        return rivals[int(lead.argmin())]
    if reference is hint:
        return reference
    # A page that is not in the library also has a nearest look-alike. But then some of the places where the pages
    # differ fit a rival better, or fit nothing.
    unexplained = np.bincount(
        pairs.block, in_view & (own > 0.5 * gain**2 * pairs.energy + 2 * _NOISE + 0.1 * energy[pairs.block]), len(seen)
    )
    differing = np.bincount(pairs.block, in_view, len(seen))
    doubtful = np.count_nonzero(unexplained > 0.8 * differing)
    if lead.min() < _DECISIVE or evidence.min() < -1.2 or doubtful > 0.05 * np.count_nonzero(differing):
        return None
    return reference


def _detail(values: Floats) -> Floats:
    return values - values @ PLANE.T @ PLANE


def _residual(energy: Floats, match: Floats, expected: Floats, gain: float) -> Floats:
    """Return the energy left in each block by the best gain near the picture's overall one."""
    best = (match / (expected + 1e-6)).clip(0.6 * gain, 1.5 * gain)
    return np.asarray(np.maximum(energy - best * (2 * match - best * expected), 0) + _NOISE + 0.01 * energy)
