"""A picture at one resolution, cut into blocks, with everything that alignment can compute in advance."""

import functools
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from ..geometry.screen import Size
from .border import inside_border
from .reference import Reference, resized
from .view import NODE_PX, Floats, Grey, contrast, grid, unit

BLOCK = NODE_PX
MARGIN = 2  # Pixels left out at each edge, where the frame mixes in whatever surrounds the picture.
STEPS_PER_OCTAVE = 3  # Of resolution. A template of `step` has about 2**(step / 3) pixels on a side.

LENS_SIGMA = 0.7  # The blur expected of a camera, in template pixels.
_SMOOTHING = cv2.getGaussianKernel(5, 0.9, cv2.CV_32F)
_RAMP = np.tile(np.arange(BLOCK, dtype=np.float32) - (BLOCK - 1) / 2, (BLOCK, 1))
PLANE = unit(np.array([np.ones_like(_RAMP), _RAMP, _RAMP.T]).reshape(3, -1))  # An orthonormal basis of smooth light.
_FAINT = 2.0**2 * BLOCK**2  # The energy of texture that is about as strong as a camera's noise.


class Pattern:
    """Smoothed pixels, whole blocks and the margin, ready to be aligned. Arrays are indexed by block row and column."""

    def __init__(self, pixels: Floats) -> None:
        self.size: Size = pixels.shape[1], pixels.shape[0]
        self.nodes, self.moves = _lattice(self.size)

        values = blocks(pixels)
        self.levels = values @ PLANE[0] / BLOCK
        values = values - self.levels[..., None]
        self.norms = np.sqrt(np.vecdot(values, values)) + 1e-3
        pattern = values / self.norms[..., None]
        self.ramps = pattern @ PLANE[1:].T
        self.detail = np.maximum(1 - np.vecdot(self.ramps, self.ramps), 1e-4)  # The share that is not a ramp.
        energy = self.detail * self.norms**2
        self.texture = energy**2 / (energy**2 + _FAINT**2)  # From 0 for a plain block to 1.

        # What a small shift adds to each block, apart from what a change of gain or offset would explain.
        slopes = []
        for dx, dy, side in ((1, 0, self.size[0]), (0, 1, self.size[1])):
            slope = centred(blocks(np.asarray(cv2.Sobel(pixels, cv2.CV_32F, dx, dy, ksize=1, scale=side / 4))))
            slopes.append(slope - pattern * np.vecdot(slope, pattern)[..., None])
        along = unit(slopes[0])
        across = unit(slopes[1] - along * np.vecdot(slopes[1], along)[..., None])
        self.basis = np.stack([pattern, along, across], axis=2)
        # (2, 2): how far a block moves along each of those two directions for a shift of the picture in x and in y.
        response = [np.vecdot(self.basis[:, :, 1:], slope[:, :, None]) for slope in slopes]
        self.response = np.stack(response, axis=-1) / self.norms[..., None, None]


class Template(Pattern):
    """A picture at the resolution `step`, ready for `align`. `smear` is motion blur, in the picture's coordinates.

    One that `is_fine` is finer than tracking needs, so that words can be told apart.
    """

    def __init__(self, reference: Reference, step: int, smear: complex = 0j, is_fine: bool = False) -> None:
        super().__init__(appearance(reference, template_size(reference, step), smear))
        self.reference, self.smear, self.is_fine = reference, smear, is_fine
        if is_fine:  # It has enough else to go by.
            self.texture, self.response = self.texture * self.telling, self.response * self.telling[..., None, None]

    @functools.cached_property
    def telling(self) -> NDArray[np.bool_]:
        """The blocks that are clear of the picture's border."""
        reach = BLOCK + 2 * MARGIN
        return inside_border(self.reference, self.nodes[1:-1, 1:-1], (reach / self.size[0], reach / self.size[1]))


template = functools.lru_cache(32)(Template)


def step_for(area: float) -> int:
    """Return the resolution of a template with about this many pixels."""
    return math.floor(math.log2(area) / 2 * STEPS_PER_OCTAVE + 0.3)


def template_size(reference: Reference, step: int) -> Size:
    """Return the size of a picture's template at the resolution `step`: whole blocks, and the margin."""
    side, stretch = 2 ** (step / STEPS_PER_OCTAVE), math.sqrt(min(max(reference.aspect, 1 / 16), 16))
    columns, rows = (max(round((length - 2 * MARGIN) / BLOCK), 1) for length in (side * stretch, side / stretch))
    return columns * BLOCK + 2 * MARGIN, rows * BLOCK + 2 * MARGIN


@functools.lru_cache(256)
def shrunk(reference: Reference, size: Size) -> Grey:
    """Return the picture in grey at `size`. The array is cached, so do not change it."""
    return resized(_decoded(reference), size)


@functools.lru_cache(8)
def outline(reference: Reference, size: Size) -> Floats:
    """Return the picture's local contrast at `size`, as a pattern to correlate with a frame's."""
    return contrast(shrunk(reference, size))


def appearance(reference: Reference, size: Size, smear: complex) -> Floats:
    """Return what `smooth` would make of a camera's view of the picture."""
    pixels = cv2.GaussianBlur(shrunk(reference, size).astype(np.float32), (0, 0), LENS_SIGMA)
    if smear:
        pixels = cv2.filter2D(pixels, -1, smear_kernel(smear.real * size[0] / 2, smear.imag * size[1] / 2))
    return smooth(np.asarray(pixels, np.float32))


def smear_kernel(dx: float, dy: float) -> Floats:
    """Return the blur of a straight movement by (dx, dy) pixels, centred on its middle."""
    reach = math.ceil(max(abs(dx), abs(dy)) / 2) + 1
    path = np.linspace(-0.5, 0.5, 4 * reach)[:, None]
    across, down = (np.maximum(1 - abs(np.arange(-reach, reach + 1) - path * length), 0) for length in (dx, dy))
    return np.asarray(down.T @ across / len(path), np.float32)


def smooth(pixels: Grey | Floats) -> Floats:
    """Return the pixels as floats, under the slight blur that both template and frame get before they are compared."""
    return np.asarray(cv2.sepFilter2D(pixels, cv2.CV_32F, _SMOOTHING, _SMOOTHING), np.float32)


def blocks(pixels: Floats) -> Floats:
    """Drop the margin and return (rows, columns, BLOCK**2)."""
    rows, columns = pixels.shape[0] // BLOCK, pixels.shape[1] // BLOCK
    inner = pixels[MARGIN:-MARGIN, MARGIN:-MARGIN].reshape(rows, BLOCK, columns, BLOCK)
    return inner.swapaxes(1, 2).reshape(rows, columns, BLOCK**2)


def centred(values: Floats) -> Floats:
    """Subtract from each of (..., BLOCK**2) blocks its own mean."""
    return np.asarray(values - (values @ PLANE[0] / BLOCK)[..., None], np.float32)


_decoded = functools.lru_cache(4)(Reference.grey)


@functools.lru_cache(32)
def _lattice(size: Size) -> tuple[Floats, Floats]:
    """Return the centres of the blocks and of one more all round, and how a homography moves the blocks."""
    xs, ys = (np.arange(MARGIN - BLOCK // 2, side + BLOCK // 2, BLOCK) * (2 / side) - 1 for side in size)
    nodes = grid(xs, ys)
    return nodes, _homography_jacobian(nodes[1:-1, 1:-1])


def _homography_jacobian(points: Floats) -> Floats:
    """Return (..., 2, 8): how points move with the first eight elements of a homography near the identity."""
    x, y = points[..., 0], points[..., 1]
    one, zero = np.ones_like(x), np.zeros_like(x)
    rows = [[x, y, one, zero, zero, zero, -x * x, -x * y], [zero, zero, zero, x, y, one, -x * y, -y * y]]
    return np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (2, 3)))
