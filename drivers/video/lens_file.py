"""Read a camera's calibration: OpenCV's `FileStorage`, Pupil Capture's `.intrinsics`, or `scene_camera.json`."""

import math
from pathlib import Path

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from ...client.protocol.errors import GazedError
from ...models.geometry.lens import Lens
from ...models.geometry.screen import Size
from ..trackers.pupil.lenses import INVISIBLE_PX, NEON_PX

SCENE_CAMERA = "scene_camera.json"  # From Pupil Cloud, for Neon and Pupil Invisible.
# The first of each is what OpenCV's calibration sample writes; the others are its interactive tool's, and Pupil's.
_MATRIX = ("camera_matrix", "cameraMatrix")
_DISTORTION = ("distortion_coefficients", "dist_coeffs", "distCoeffs", "dist_coefs")

Numbers = NDArray[np.float64]


class _Intrinsics(msgspec.Struct):
    """One mode of a camera, as Pupil Capture saves it."""

    camera_matrix: list[list[float]]
    dist_coefs: list[list[float] | float]
    cam_type: str


def read_lens(path: Path, frame_px: Size | None = None) -> Lens:
    """Return the file's lens for frames of `frame_px`, or with None any of its lenses.

    It has the size that it was calibrated at, and may be scaled to `frame_px`. Raises GazedError if the file is
    unusable, or is Pupil's and has only other modes of the camera.
    """
    lenses = read_lenses(path)
    if frame_px is None:
        return lenses[0]
    if path.suffix == ".intrinsics":
        fitting = [lens for lens in lenses if lens.size_px == frame_px]
    else:
        fitting = [lens for lens in lenses if path.name != SCENE_CAMERA or same_shape(lens.size_px, frame_px)]
    if not fitting:
        wanted, *sizes = ("{} x {}".format(*size) for size in (frame_px, *(lens.size_px for lens in lenses)))
        raise GazedError(
            f"{path} has no lens for frames of {wanted}, only for {' and '.join(sizes)}. A camera's modes differ in "
            "field of view: use one of those, or calibrate this one"
        )
    return fitting[0]


def read_lenses(path: Path) -> list[Lens]:
    """Return all the lenses of a file, which are at least one."""
    try:
        return _pupil_lenses(path) if path.suffix == ".intrinsics" else [_stored_lens(path)]
    except OSError as error:
        raise GazedError(f"cannot read the calibration file {path}: {error.strerror}") from None


def same_shape(a_px: Size, b_px: Size) -> bool:
    """Whether frames of one size can be those of the other, resized."""
    return math.isclose(a_px[0] * b_px[1], a_px[1] * b_px[0], rel_tol=0.01)


def _pupil_lenses(path: Path) -> list[Lens]:
    """The file is a msgpack map from sizes, written as "(1280, 720)", to lenses."""
    try:
        modes = msgspec.msgpack.decode(path.read_bytes(), type=dict[str, _Intrinsics | int])  # The int is a version.
        lenses = [
            _checked(
                path,
                np.array(size.strip("()[]").split(","), np.float64),
                np.ravel(mode.camera_matrix),
                np.ravel(np.array(mode.dist_coefs)),
                fisheye=mode.cam_type == "fisheye",
            )
            for size, mode in modes.items()
            if isinstance(mode, _Intrinsics) and mode.cam_type in ("radial", "fisheye")  # A "dummy" is made up.
        ]
    except (ValueError, RecursionError) as error:
        raise GazedError(f"{path} is not one of Pupil Capture's intrinsics files: {error}") from None
    if not lenses:
        raise GazedError(f"{path} holds no measured lens; run Capture's Camera Intrinsics Estimation")
    return lenses


def _stored_lens(path: Path) -> Lens:
    """Read YAML, XML or JSON."""
    try:
        storage = cv2.FileStorage(path.read_text(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix, distortion = _first(storage, _MATRIX), _first(storage, _DISTORTION)
        size = _first(storage, ("cameraResolution",))
        if not size.size:
            size = np.concatenate([_first(storage, (key,)) for key in ("image_width", "image_height")])
        model = storage.getNode("distortion_model").string()
        fisheye = bool(_first(storage, ("fisheye_model",)).any()) or model in ("fisheye", "equidistant")
        from_cloud = path.name == SCENE_CAMERA or not storage.getNode("serial_number").empty()
    except cv2.error, SystemError, ValueError:  # The constructor's cv2.error arrives as a SystemError.
        raise GazedError(
            f"{path} is not an OpenCV calibration file (YAML, XML or JSON from FileStorage), "
            f"Pupil's {SCENE_CAMERA} or a file named *.intrinsics"
        ) from None
    if from_cloud and not size.size and matrix.size == 9:
        # It names no size, but comes from one of two cameras, whose centres are far apart.
        size = np.ravel([px for px in (INVISIBLE_PX, NEON_PX) if np.allclose(2 * matrix[[2, 5]], px, rtol=0.15)])
    return _checked(path, size, matrix, distortion, fisheye=fisheye)


def _checked(path: Path, size: Numbers, matrix: Numbers, distortion: Numbers, *, fisheye: bool) -> Lens:
    if matrix.size != 9 or not (np.isfinite(matrix).all() and matrix[0] > 0 and matrix[4] > 0):
        raise GazedError(f"{path} needs a 3 x 3 camera_matrix with positive focal lengths")
    if size.size != 2 or not ((size >= 1) & (size < 2**16)).all():
        raise GazedError(f"{path} needs image_width and image_height: the size of the calibration's frames")
    if not (distortion.size and np.isfinite(distortion).all()):
        raise GazedError(f"{path} needs distortion_coefficients")
    if fisheye and distortion[4:].any():
        raise GazedError(f"{path} has {distortion.size} distortion coefficients, but the fisheye model has 4")
    if distortion[8:].any():
        raise GazedError(f"{path} uses the thin-prism or tilted model; calibrate with up to 8 coefficients")
    fx, _, cx, _, fy, cy = matrix[:6].tolist()
    return Lens((int(size[0]), int(size[1])), (fx, fy), (cx, cy), tuple(distortion[:8].tolist()), fisheye)


def _first(storage: cv2.FileStorage, keys: tuple[str, ...]) -> Numbers:
    """Return the numbers under the first of `keys` that has any."""
    return np.array(next(filter(None, (_numbers(storage.getNode(key)) for key in keys)), []), np.float64)


def _numbers(node: cv2.FileNode) -> list[float]:
    """Flatten a matrix, a list, a list of lists or one value."""
    if node.isMap():
        return list(np.asarray(node.mat(), np.float64).ravel())
    if node.isSeq():
        return [number for i in range(node.size()) for number in _numbers(node.at(i)) or [math.nan]]
    return [node.real()] if node.isInt() or node.isReal() else []
