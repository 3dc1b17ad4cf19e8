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
_BAND_BYTES = 2**20


class Pixels:
    """A copy of an image array, so that its owner may draw on while this is compressed."""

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
        self._rows = np.zeros((height, 1 + width * channels), np.uint8)  # Each begins with its filter; 0 is none.
        target, source = self._rows[:, 1:].reshape(shape), np.asarray(image).reshape(shape)
        if source.strides[1:] == (channels, 1):
            target[:] = source
        else:  # As for `bgr[..., ::-1]`, which NumPy would copy three bytes at a time.
            for channel in range(channels):
                target[..., channel] = source[..., channel]

    def png(self, *, hurried: bool) -> bytes:
        """Return a PNG file. If `hurried`, a screenful is left uncompressed, which is far quicker for both sides."""
        rows, compresses = self._rows, not hurried or self._rows.nbytes > _MAX_UNCOMPRESSED_BYTES
        deflate, step = zlib.compressobj(int(compresses)), max(_BAND_BYTES // rows.shape[1], 1)
        parts = [b"\x89PNG\r\n\x1a\n", *_chunk(b"IHDR", self._header)]
        for top in range(0, len(rows), step):
            band = rows[top : top + step]
            if compresses:
                band = band.copy()
                band[1:] -= rows[top : top + len(band) - 1]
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


def _npy(depth: "NDArray[Any]") -> bytes:
    import numpy as np

    if depth.dtype.kind != "f":
        raise GazedError(f"a `depth` array holds float metres, not {depth.dtype}; divide millimetres by 1000")
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(depth, np.float32))
    return file.getvalue()


def _chunk(kind: bytes, data: bytes) -> tuple[bytes, ...]:
    return len(data).to_bytes(4), kind, data, zlib.crc32(data, zlib.crc32(kind)).to_bytes(4)
