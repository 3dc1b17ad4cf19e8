"""Range images: reading them, and the gap and surface-orientation discontinuities of Mohammed, Schwabe and Staadt."""

import io
import math
import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.errors import GazedError
from ..cells import centres, grid_shape
from ..grid import Map
from ..images import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, open_image

DEPTH_SUFFIXES = (".png", ".npy", ".mat")
DEPTH_CELLS = 305 * 55  # The paper's thresholds apply between neighbours on a grid of this many cells.
GAP_M = 0.5  # Neighbours that differ by more in depth have a gap between them.
CREASE_DEG = 20.0  # And less than 160 degrees.
ASSUMED_FOV_DEG = 60.0  # Across the longer side, where the focal length is not given.

_NEIGHBOURS = tuple((down, right) for down in range(3) for right in range(3))


@dataclass(frozen=True, eq=False)
class Depth:
    """A point cloud on a grid that covers the image."""

    points_m: NDArray[np.float32]  # (3, rows, columns): X, Y and Z along the optical axis. NaN where unknown.

    @classmethod
    def from_array(cls, array: NDArray[np.generic], focal_px: float | None = None) -> Depth:
        """Take float metres or integer millimetres, at any resolution. Zero, negative and non-finite are unknown.

        `focal_px` is in the array's pixels. An array of (rows, columns, 3) holds X, Y and Z, and needs none.
        """
        if array.dtype.kind not in "fiu" or array.itemsize < 2:
            raise GazedError(f"depth must be float metres or 16-bit millimetres, not {array.dtype}")
        if array.ndim == 3 and array.shape[2] == 1:
            array = array[..., 0]
        if array.ndim < 2 or array.shape[2:] not in ((), (3,)) or not array.size:
            raise GazedError(f"depth must have the shape (rows, columns) or (rows, columns, 3), not {array.shape}")
        if focal_px is not None and not 1 <= focal_px < 1e9:
            raise GazedError(f"the focal length must be a positive number of pixels, not {focal_px}")
        height, width = array.shape[:2]
        shape = (height, width) if height * width <= DEPTH_CELLS else grid_shape((width, height), DEPTH_CELLS)
        # Samples are picked, not averaged, which would invent surfaces across gaps and holes.
        rows = centres(min(shape[0], height), height).astype(np.intp)[:, None]
        columns = centres(min(shape[1], width), width).astype(np.intp)
        with np.errstate(over="ignore", invalid="ignore"):
            picked = array[rows, columns].astype(np.float32) * np.float32(1 if array.dtype.kind == "f" else 0.001)
            if array.ndim == 3:
                points = picked.transpose(2, 0, 1)
            else:
                focal_px = focal_px or max(width, height) / 2 / math.tan(math.radians(ASSUMED_FOV_DEG / 2))
                x, y = (columns - (width - 1) / 2) / focal_px, (rows - (height - 1) / 2) / focal_px
                points = np.stack([x * picked, y * picked, picked])
            known = (np.abs(points) < 1e6).all(axis=0) & (points[2] > 0)
        return cls(np.where(known, points, np.nan).astype(np.float32))

    @property
    def metres(self) -> Map:
        """Each cell's distance along the optical axis, or NaN where it is unknown."""
        return np.asarray(self.points_m[2])


def decode_depth(data: bytes, focal_px: float | None = None) -> Depth:
    """Read a 16-bit PNG in millimetres, a .npy array in metres, or a Make3D .mat file."""
    if len(data) > MAX_IMAGE_BYTES:
        raise GazedError(f"the depth file has {len(data):,} bytes; the limit is {MAX_IMAGE_BYTES:,}")
    for magic, read in ((b"\x89PNG", _read_png), (b"\x93NUMPY", _read_npy), (b"MATLAB", _read_make3d)):
        if data.startswith(magic):
            try:
                return Depth.from_array(read(data), focal_px)
            except GazedError:
                raise
            except Exception as error:  # NumPy's and SciPy's parsers raise a dozen kinds.
                raise GazedError(f"the depth file is damaged: {error}") from None
    raise GazedError("depth must be a 16-bit PNG in millimetres, a .npy array in metres or a Make3D .mat file")


def _read_png(data: bytes) -> NDArray[np.generic]:
    image = open_image(data)
    if not image.mode.startswith("I"):
        raise GazedError("a depth PNG must be 16-bit grey, in millimetres")
    return np.asarray(image)


def _read_npy(data: bytes) -> NDArray[np.generic]:
    file = io.BytesIO(data)
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    # A view of the bytes at hand: np.load would allocate whatever the header claims.
    return np.frombuffer(data, dtype, math.prod(shape), file.tell()).reshape(shape, order="F" if fortran_order else "C")


def _read_make3d(data: bytes) -> NDArray[np.generic]:
    from scipy.io import loadmat

    if data.startswith(b"MATLAB 7.3"):
        raise GazedError("MATLAB 7.3 files are not read; save the depth with -v7")
    _check_inflated_size(data)
    variables = loadmat(io.BytesIO(data), variable_names=["Position3DGrid"])
    grid = variables.get("Position3DGrid")
    if grid is None or grid.ndim != 3 or grid.shape[2] < 3:
        raise GazedError("a Make3D file must hold Position3DGrid, of (rows, columns, 3 or 4)")
    return np.asarray(grid[..., :3])


def _check_inflated_size(mat: bytes) -> None:
    """Walk a version 5 file's top-level elements, because SciPy inflates them without a limit."""
    order, offset, allowance = mat[126:128], 128, MAX_IMAGE_PIXELS
    while offset + 8 <= len(mat):
        kind, length = map(int, np.frombuffer(mat, "<u4" if order == b"IM" else ">u4", 2, offset))
        offset += 8 + length
        inflated = zlib.decompressobj().decompress(mat[offset - length : offset], allowance) if kind == 15 else b""
        allowance -= len(inflated) + 4096  # The constant bounds the number of elements.
        if allowance <= 0:
            raise GazedError(f"the .mat file unpacks to more than the limit of {MAX_IMAGE_PIXELS:,} bytes")


def gap_m(depth: Depth) -> Map:
    """Equation 1: the largest difference in depth from a known neighbour. 0 where depth is unknown."""
    z = depth.metres
    kernel = np.ones((3, 3), np.uint8)
    farthest = cv2.dilate(np.nan_to_num(z, nan=-np.inf), kernel)
    nearest = cv2.erode(np.nan_to_num(z, nan=np.inf), kernel)
    return np.asarray(np.nan_to_num(np.maximum(farthest - z, z - nearest)), np.float32)


def surface_normals(depth: Depth) -> NDArray[np.float64]:
    """Return (3, rows, columns) unit normals of the planes fitted to 3 x 3 patches; NaN if a patch is incomplete.

    The last singular vector of a patch is the least eigenvector of its scatter matrix. That has a closed form, which is
    many times faster than one LAPACK call a cell.
    """
    patches = np.stack(_shifted(depth.points_m.astype(np.float64)))
    patches -= patches.mean(axis=0)
    scatter = np.einsum("nirc,njrc->ijrc", patches, patches)
    identity = np.eye(3)[..., None, None]
    centred = scatter - identity * np.trace(scatter) / 3
    with np.errstate(invalid="ignore", divide="ignore"):
        centred /= np.sqrt((centred**2).sum(axis=(0, 1)) / 6)
        determinant = (centred[0] * np.cross(centred[1], centred[2], axis=0)).sum(axis=0)
        least = 2 * np.cos((np.arccos(np.clip(determinant / 2, -1, 1)) + 2 * np.pi) / 3)
        rows = centred - identity * least
        # The rows span the fitted plane. The longest of their cross products is the best conditioned.
        crosses = np.cross(rows, np.roll(rows, 1, axis=0), axis=1)
        lengths = np.linalg.norm(crosses, axis=1, keepdims=True)
        return np.asarray(np.take_along_axis(crosses / lengths, lengths.argmax(axis=0)[None], axis=0)[0])


def discontinuities(
    depth: Depth, gap_threshold_m: float = GAP_M, crease_deg: float = CREASE_DEG
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the masks of gap and of surface-orientation discontinuities. Unknown depth is never an edge."""
    gaps = gap_m(depth) > gap_threshold_m
    normals = surface_normals(depth)
    normals[:, gaps] = np.nan  # A patch that straddles a gap is no surface.
    # A fitted normal has no sign, so an angle counts as its supplement does.
    least_cosine = np.fmin.reduce([np.abs((normals * other).sum(axis=0)) for other in _shifted(normals)])
    return gaps, least_cosine < math.cos(math.radians(crease_deg))


def depth_grids(depth: Depth) -> tuple[Map, Map]:
    """Return metres (NaN where unknown), and 1 at each gap or orientation discontinuity, on one grid."""
    gaps, creases = discontinuities(depth)
    return depth.metres, (gaps | creases).astype(np.float32)


def _shifted(planes: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    rows, columns = planes.shape[1:]
    padded = np.pad(planes, ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    return [padded[:, down : down + rows, right : right + columns] for down, right in _NEIGHBOURS]
