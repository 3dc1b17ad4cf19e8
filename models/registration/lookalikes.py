"""Tell look-alikes apart on just the blocks where they differ. Over the whole picture they score almost the same."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .align import Fit
from .contradiction import Lighting
from .reference import Reference
from .template import BLOCK, PLANE, Template, appearance, blocks, template
from .view import Floats, unit

_DIFFERENT = 1.0**2 * BLOCK**2  # The least energy of a difference that a camera could show.
_NOISE = 0.6**2 * BLOCK**2  # The least energy that a block's residual is believed to have.
_DECISIVE = 2.5  # A sum of log ratios of residuals.
_KIN_STEP = 20  # The resolution at which pictures are compared with each other.
_ALIKE = 0.8  # The correlation of two blocks that show the same.
_CLEAR, _OVERRULING = 0.8, 0.5  # Log ratios of summed residuals: to be named unaided, and to outweigh the hint.


class _Differences:
    """Every pair of a rival and a block in which it differs from the template."""

    def __init__(self, template: Template, rivals: tuple[Reference, ...]) -> None:
        pictures = (template.reference, *rivals)
        stack = np.array([blocks(appearance(each, template.size, template.smear)) for each in pictures])
        stack = stack.reshape(len(pictures), -1, BLOCK**2)
        details = _detail(stack)
        self.own = details[0].copy()
        self.own_energy = np.vecdot(self.own, self.own)
        energy = np.square(details[1:] - self.own).sum(axis=-1)
        self.rival, self.block = np.nonzero((energy > _DIFFERENT) & template.telling.ravel())
        self.theirs = details[self.rival + 1, self.block]
        self.their_energy = np.vecdot(self.theirs, self.theirs)
        self.their_levels = stack[self.rival + 1, self.block].mean(axis=-1)


_differences = functools.lru_cache(8)(_Differences)


def kin(reference: Reference, rivals: Iterable[Reference], least_shared: float) -> tuple[Reference, ...]:
    """Return the rivals that have this share of the picture's detail too. Thumbnails may share just a border."""
    own = template(reference, _KIN_STEP)
    texture, detail = own.texture * own.telling, unit(_detail(own.basis[:, :, 0]))

    def shared(rival: Reference) -> float:
        theirs = unit(_detail(blocks(appearance(rival, own.size, 0j))))
        return float(texture[np.vecdot(detail, theirs) > _ALIKE].sum())

    return tuple(rival for rival in rivals if shared(rival) >= least_shared * texture.sum())


def identify(fit: Fit, rivals: tuple[Reference, ...], hint: Reference | None) -> Reference | None:
    """Return the fit's own picture if it stands, a rival that explains the frame better, or None if undecided."""
    reference = fit.template.reference
    if not rivals:
        return reference
    pairs = _differences(fit.template, rivals)
    block, lighting = pairs.block, Lighting(fit)
    seen, levels, covered, visible = (
        _in_full(fit, values) for values in (_detail(fit.seen), lighting.seen, lighting.covered, fit.visible)
    )
    usable = visible[block] & (~covered[block] | lighting.explains(pairs.their_levels, levels[block]))
    energy, match = np.vecdot(seen, seen), np.vecdot(seen, pairs.own)
    gain = _gains(fit.template.levels.ravel(), match, pairs.own_energy * (visible & ~covered & (match > 0)))
    own = _residual(energy, match, pairs.own_energy, gain)[block]
    their_match = np.vecdot(seen[block], pairs.theirs)
    theirs = _residual(energy[block], their_match, pairs.their_energy, gain[block])
    evidence = np.log(theirs / own) * usable
    per_rival = functools.partial(np.bincount, pairs.rival, minlength=len(rivals))
    lead = per_rival(evidence)
    margin = np.log((per_rival(theirs * usable) + 1) / (per_rival(own * usable) + 1))

    # A page that has changed a little may be nearer to a rival by chance, but is not explained much better by it.
    if reference is hint:
        better = (lead < -_DECISIVE) & (margin < -_OVERRULING)
        return rivals[int((lead * better).argmin())] if better.any() else reference
    if lead.min() < -_DECISIVE and not (hint in rivals and lead[rivals.index(hint)] < lead.min() + _DECISIVE):
        return rivals[int(lead.argmin())]
    if hint in rivals and (lead[at := rivals.index(hint)] <= _DECISIVE or margin[at] <= _OVERRULING):
        return hint
    # A page that is not in the index also has a nearest look-alike. But that one wins narrowly, and some places
    # show a rival's detail.
    against = -np.minimum(evidence, 0) * (np.maximum(their_match, 0) ** 2 > 0.6 * pairs.their_energy * energy[block])
    mixed = against.max(initial=0) > _DECISIVE or (per_rival(against) > 0.1 * (1 + lead + per_rival(against))).any()
    return reference if lead.min() > _DECISIVE and margin.min() > _CLEAR and not mixed else None


def _in_full(fit: Fit, values: NDArray[Any]) -> NDArray[Any]:
    """Return a row for each of the template's blocks, from those of the fit's window."""
    full = np.zeros(fit.template.levels.shape + values.shape[2:], values.dtype)
    full[fit.window] = values
    return full.reshape(-1, *values.shape[2:])


def _gains(levels: Floats, match: Floats, expected: Floats) -> Floats:
    """Return each block's gain, from the blocks about as bright. An overexposed page loses its faint detail."""
    band = (levels / 24).astype(np.intp)
    matches, energies = (np.bincount(band, each * (expected > 0)) for each in (match, expected))
    prior = 0.02 * energies.sum() + 1e-6
    return np.asarray(((matches + 0.02 * matches.sum()) / (energies + prior))[band], np.float32)


def _detail(values: Floats) -> Floats:
    return np.asarray(values - values @ PLANE.T @ PLANE)


def _residual(energy: Floats, match: Floats, expected: Floats, gain: Floats) -> Floats:
    """Return the energy left in each block by the best gain near the expected one."""
    best = (match / (expected + 1e-6)).clip(0.6 * gain, 1.5 * gain)
    return np.asarray(np.maximum(energy - best * (2 * match - best * expected), 0) + _NOISE + 0.01 * energy)
