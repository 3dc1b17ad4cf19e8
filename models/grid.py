"""A small two-dimensional array in a form that a recording can hold."""

import msgspec
import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]  # (rows, columns), covering a whole image


class Grid(msgspec.Struct, frozen=True):
    """A map as its shape and its bytes, which can be compared and serialised."""

    shape: tuple[int, int]
    cells: bytes  # Row-major, little-endian float32.

    @classmethod
    def pack(cls, array: NDArray[np.floating] | NDArray[np.bool_]) -> Grid:
        """Copy a two-dimensional array into a grid, as float32."""
        return cls((array.shape[0], array.shape[1]), array.astype("<f4").tobytes())

    def unpack(self) -> Map:
        """Return the cells as a read-only array, without copying them."""
        return np.frombuffer(self.cells, "<f4").reshape(self.shape)
