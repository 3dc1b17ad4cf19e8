"""A small two-dimensional array in a form that a recording can hold."""

import msgspec
import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]  # (rows, columns), covering a whole image


class Grid(msgspec.Struct, frozen=True):
    shape: tuple[int, int]
    cells: bytes  # Row-major, little-endian float32.

    @classmethod
    def pack(cls, array: NDArray[np.floating] | NDArray[np.bool_]) -> "Grid":
        return cls((array.shape[0], array.shape[1]), array.astype("<f4").tobytes())

    def unpack(self) -> Map:
        return np.frombuffer(self.cells, "<f4").reshape(self.shape)
