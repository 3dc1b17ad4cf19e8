"""NumPy arrays as the files that requests carry. NumPy is imported only once an array is given."""

import io
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from .protocol.errors import GazedError

if TYPE_CHECKING:
    from numpy.typing import NDArray

FileOrArray: TypeAlias = "bytes | NDArray[Any]"

_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # PNG's number for grey, RGB and RGBA, by their channels.
_UP = 2  # PNG's filter that takes the row above from each row.
_MAX_UNCOMPRESSED_BYTES = 16 * 2**20  # The daemon keeps the file, within 128 MiB for all pictures.
_MAX_COPIED_BYTES = 32 * 2**20  # A 4K screen. Copying a tall page would hold up an event loop.
_BAND_BYTES = 2**20


class Pixels:
    """An image array that is fit to send. A screenful is copied, so its owner may draw on while it is compressed."""

    def __init__(self, image: "NDArray[Any]") -> None:
        import numpy as np

        if image.dtype != np.uint8:
            hint = "; for values from 0 to 1, pass (image * 255).round().astype('uint8')" * (image.dtype.kind == "f")
            raise GazedError(f"an `image` array must be uint8, not {image.dtype}{hint}")
        shape = (*image.shape, 1) if image.ndim == 2 else image.shape
        if len(shape) != 3 or shape[2] not in _COLOUR_TYPES or not image.size:
            is_planar = len(shape) == 3 and shape[0] in _COLOUR_TYPES and image.size > 0
            raise GazedError(
                "an `image` array must have the shape (height, width), or (height, width, 3 or 4) for RGB or RGBA, "
                f"not {image.shape}" + "; if its channels come first, pass image.transpose(1, 2, 0)" * is_planar
            )
        height, width, channels = shape
        self._header = struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[channels])
        self._image = np.asarray(image).reshape(shape)
        self._copy = _scanlines(self._image) if image.nbytes <= _MAX_COPIED_BYTES else None

    def png(self, *, hurried: bool) -> bytes:
        """Return a PNG file. If `hurried`, a screenful is left uncompressed, which is far quicker for both sides."""
        image, compresses = self._image, not hurried or self._image.nbytes > _MAX_UNCOMPRESSED_BYTES
        deflate, step = zlib.compressobj(int(compresses)), max(_BAND_BYTES // image[0].nbytes, 1)
        parts = [b"\x89PNG\r\n\x1a\n", *_chunk(b"IHDR", self._header)]
        for top in range(0, len(image), step):
            band = rows = _scanlines(image[top : top + step]) if self._copy is None else self._copy[top : top + step]
            if compresses:
                band = rows.copy()
                band[1:] -= rows[:-1]
                band[1:, 0] = _UP
            parts += _chunk(b"IDAT", deflate.compress(band.data))
        return b"".join([*parts, *_chunk(b"IDAT", deflate.flush()), *_chunk(b"IEND", b"")])


def with_copies(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return a request's arguments with an `image` array as Pixels, and a `depth` array as a .npy file."""
    copied = dict(arguments)
    for name, copy in (("image", Pixels), ("depth", _npy)):
        if not isinstance(value := arguments.get(name), bytes | bytearray | memoryview | Pixels | None):
            copied[name] = copy(_checked_array(name, value))
    return copied


def _checked_array(name: str, value: object) -> "NDArray[Any]":
    import numpy as np

    if isinstance(value, str | Path):
        raise GazedError(f"`{name}` takes a file's bytes, not its name: use Path(name).read_bytes()")
    if not isinstance(value, np.ndarray):
        raise GazedError(f"cannot send a {type(value).__name__} as `{name}`; send a file's bytes or a NumPy array")
    return value


def _scanlines(image: "NDArray[Any]") -> "NDArray[Any]":
    """Copy (height, width, channels) into PNG's rows, each of which begins with its filter. 0 is none."""
    import numpy as np

    height, width, channels = image.shape
    rows = np.zeros((height, 1 + width * channels), np.uint8)
    target = rows[:, 1:].reshape(image.shape)
    if image.strides[1:] == (channels, 1):
        target[:] = image
    else:  # As for `bgr[..., ::-1]`, which NumPy would copy three bytes at a time.
        for channel in range(channels):
            target[..., channel] = image[..., channel]
    return rows


def _npy(depth: "NDArray[Any]") -> bytes:
    import numpy as np

    if depth.dtype.kind != "f":
        raise GazedError(f"a `depth` array holds float metres, not {depth.dtype}; divide millimetres by 1000")
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(depth, np.float32))
    return file.getvalue()


def _chunk(kind: bytes, data: bytes) -> tuple[bytes, ...]:
    return len(data).to_bytes(4), kind, data, zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)
