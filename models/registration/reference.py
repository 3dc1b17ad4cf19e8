"""What is kept of a picture in order to find it: about 60 kB, however large the picture."""

import functools
import math
import zlib
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from ..geometry.screen import Size
from ..images import Image
from .features import DIMENSIONS, Features, detect, vocabulary
from .view import Floats, Grey, contrast, unit

THUMBNAIL_SIZE = (24, 18)

_MAGIC = b"gazed reference 2\n"
_KEPT_AREA = 640 * 480  # The most pixels of the grey copy.
_FEATURE_AREA = 320 * 240  # The pixels at which features are detected.
_COARSE_PX = 4.0  # Features at least this large can still be seen when the picture is half as wide.
_FEATURES_PER_KIND = 200  # The two kinds are coarse and fine.
_ALL_FEATURES = 8000


class _Stored(msgspec.Struct, array_like=True):
    size_px: Size
    kept_size: Size
    jpeg: bytes
    signature: bytes
    points: bytes
    arms: bytes
    codes: bytes
    words: bytes


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """A picture prepared for registration: a small grey copy, a thumbnail's signature, and its features."""

    id: str
    size_px: Size
    kept_size: Size
    jpeg: bytes  # In grey, at `kept_size`.
    signature: Floats  # The thumbnail's contrast, without its border, as a unit vector.
    features: Features  # In the picture's own pixels.
    words: NDArray[np.uint16]  # The vocabulary's nearest to each feature.

    @classmethod
    def build(cls, id: str, rgb: Image) -> Reference:
        """Prepare an RGB picture. This detects features, so it is worth storing the result with `to_bytes`."""
        grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        size_px = grey.shape[1], grey.shape[0]
        kept_size = size_with_area(size_px, min(_KEPT_AREA, grey.size))
        kept = resized(grey, kept_size)
        _, jpeg = cv2.imencode(".jpg", kept, (cv2.IMWRITE_JPEG_QUALITY, 68, cv2.IMWRITE_JPEG_OPTIMIZE, 1))
        features = _features(kept, size_px)
        words = (features.unit_codes() @ vocabulary().words.T).argmax(axis=1).astype(np.uint16)
        signature = unit(contrast(resized(kept, THUMBNAIL_SIZE))[1:-1, 1:-1].ravel())
        return cls(id, size_px, kept_size, jpeg.tobytes(), signature, features, words)

    def to_bytes(self) -> bytes:
        """Return everything but the id, behind a header with the format's version and a checksum."""
        arrays = (array.tobytes() for array in (self.signature, *self.features, self.words))
        body = msgspec.msgpack.encode(_Stored(self.size_px, self.kept_size, self.jpeg, *arrays))
        return _header(body) + body

    @classmethod
    def from_bytes(cls, id: str, data: bytes) -> Reference:
        """Restore a reference under this id. Raises ValueError unless this version's `to_bytes` wrote `data`."""
        body = data[len(_MAGIC) + 4 :]
        if not (body and data.startswith(_header(body))):
            raise ValueError("the stored reference is damaged or of another version")
        stored = msgspec.msgpack.decode(body, type=_Stored)
        features = Features(
            np.frombuffer(stored.points, np.complex64),
            np.frombuffer(stored.arms, np.complex64),
            np.frombuffer(stored.codes, np.int8).reshape(-1, DIMENSIONS),
        )
        signature = np.frombuffer(stored.signature, np.float32)
        words = np.frombuffer(stored.words, np.uint16)
        return cls(id, stored.size_px, stored.kept_size, stored.jpeg, signature, features, words)

    @property
    def aspect(self) -> float:
        """The picture's width over its height."""
        return self.size_px[0] / self.size_px[1]

    def grey(self) -> Grey:
        """Decode the grey copy, which has `kept_size`."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)


@functools.lru_cache(4)
def all_features(reference: Reference) -> Features:
    """Return every feature of the grey copy, of which a small part of the picture still has enough to be found by.

    They would take ten times the room of the stored ones, so they are detected when a likely picture needs them.
    """
    return _enlarged(detect(reference.grey(), _ALL_FEATURES), reference.kept_size, reference.size_px)


def size_with_area(size: Size, area: float) -> Size:
    """Return a size of about `area` pixels and the same shape. A very thin shape is made less so."""
    scale = math.sqrt(area / (size[0] * size[1]))
    width, height = (min(max(round(side * scale), 8), round(4 * math.sqrt(area)) + 8) for side in size)
    return width, height


def resized(grey: Grey, size: Size) -> Grey:
    """Return a grey image at another size, averaged when it shrinks and interpolated when it grows."""
    method = cv2.INTER_AREA if size[0] * size[1] < grey.size else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, size, interpolation=method), np.uint8)


def _header(body: bytes) -> bytes:
    return _MAGIC + zlib.crc32(body).to_bytes(4)


def _features(kept: Grey, size_px: Size) -> Features:
    """Keep the strongest coarse features, for a distant view, and the strongest fine ones, for a close one."""
    size = size_with_area(size_px, _FEATURE_AREA)
    found = detect(resized(kept, size), limit=0)
    coarse = np.abs(found.arms) >= _COARSE_PX
    chosen = np.flatnonzero(coarse)[: _FEATURES_PER_KIND * 5 // 4]
    return _enlarged(found.take(np.append(chosen, np.flatnonzero(~coarse))[: 2 * _FEATURES_PER_KIND]), size, size_px)


def _enlarged(features: Features, size: Size, size_px: Size) -> Features:
    """Return features that were detected at `size` in the picture's own pixels."""
    points, arms, codes = features
    zoom_x, zoom_y = size_px[0] / size[0], size_px[1] / size[1]
    points = (points.real + 0.5) * zoom_x - 0.5 + 1j * ((points.imag + 0.5) * zoom_y - 0.5)
    return Features(points.astype(np.complex64), arms * np.float32(zoom_x), codes)
