"""RootSIFT features (Arandjelovic and Zisserman, 2012), compressed so that a thousand pictures' worth stay small."""

import functools
from importlib import resources
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .view import Floats, Grey, unit

DIMENSIONS = 48  # Of a code: the principal axes that are kept of SIFT's 128.
CODE_LENGTH = 160  # A code is a unit vector times this, which leaves its largest elements within 8 bits.


class Features(NamedTuple):
    """The keypoints of one image and their compressed descriptors, as parallel arrays."""

    points: NDArray[np.complex64]  # x + iy
    arms: NDArray[np.complex64]  # Size and direction. The ratio of two is the turn and zoom between them.
    codes: NDArray[np.int8]  # (n, DIMENSIONS)

    def take(self, which: NDArray[np.intp]) -> Features:
        """Return the features at these indices."""
        return Features(self.points[which], self.arms[which], self.codes[which])

    def unit_codes(self) -> Floats:
        """Return the descriptors as unit vectors, so that the product of two is their cosine."""
        return np.asarray(self.codes * np.float32(1 / CODE_LENGTH))


class Vocabulary(NamedTuple):
    """The projection that compresses descriptors to codes, and the words by which codes are indexed.

    tools/fit_vocabulary.py fits it. Stored references depend on it, so a change of it is a change of their format.
    """

    mean: Floats
    axes: Floats  # (128, DIMENSIONS)
    words: Floats  # Unit vectors that divide the codes into cells of similar ones.


@functools.cache
def vocabulary() -> Vocabulary:
    """Return the vocabulary that comes with gazed. The file is read once."""
    with resources.files(__package__).joinpath("vocabulary.npz").open("rb") as file, np.load(file) as arrays:
        return Vocabulary(*(arrays[name].astype(np.float32) for name in Vocabulary._fields))


def root_sift(grey: Grey, limit: int) -> tuple[list[cv2.KeyPoint], Floats]:
    """Return up to about `limit` keypoints, strongest first, and their descriptors."""
    # The default threshold leaves a small or dim picture with too few.
    sift = cv2.SIFT.create(limit, contrastThreshold=0.015, edgeThreshold=12, enable_precise_upscale=True)
    keypoints, descriptors = sift.detectAndCompute(grey, None)
    if not keypoints:
        return [], np.empty((0, 128), np.float32)
    # OpenCV's order depends on its threads.
    order = sorted(range(len(keypoints)), key=lambda i: (-keypoints[i].response, keypoints[i].pt, keypoints[i].angle))
    descriptors = descriptors[order]
    return [keypoints[i] for i in order], np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))


def detect(grey: Grey, limit: int) -> Features:
    """Return up to about `limit` features of a grey image, strongest first. A limit of 0 keeps them all."""
    keypoints, descriptors = root_sift(grey, limit)
    x, y, size, angle = np.array([(*point.pt, point.size, point.angle) for point in keypoints]).reshape(-1, 4).T
    reduced = (descriptors - vocabulary().mean) @ vocabulary().axes
    codes = np.rint(unit(reduced) * CODE_LENGTH)
    arms = size * np.exp(1j * np.radians(angle))
    return Features((x + 1j * y).astype(np.complex64), arms.astype(np.complex64), codes.clip(-127, 127).astype(np.int8))
