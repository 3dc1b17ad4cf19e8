"""Read the camera calibration that OpenCV's `FileStorage` writes as YAML, XML or JSON."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from ..client.errors import GazedError
from ..models.lens import Lens

# The first of each is what OpenCV's calibration sample writes; the others are its interactive tool's.
_MATRIX = ("camera_matrix", "cameraMatrix")
_DISTORTION = ("distortion_coefficients", "dist_coeffs", "distCoeffs")


def read_lens(path: Path) -> Lens:
    """Return the lens for frames of the size that it was calibrated at."""
    try:
        storage = cv2.FileStorage(path.read_text(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        matrix, distortion = _numbers(storage, _MATRIX), _numbers(storage, _DISTORTION)
        size = _numbers(storage, ("cameraResolution",))
        if not size.size:
            size = np.concatenate([_numbers(storage, (key,)) for key in ("image_width", "image_height")])
        fisheye = _numbers(storage, ("fisheye_model",)).any()
    except OSError as error:
        raise GazedError(f"cannot read the calibration file {path}: {error.strerror}") from None
    except (cv2.error, SystemError, ValueError):  # The constructor's cv2.error arrives as a SystemError.
        raise GazedError(f"{path} is not an OpenCV calibration file (YAML, XML or JSON from FileStorage)") from None

    if matrix.size != 9 or not (np.isfinite(matrix).all() and matrix[0] > 0 and matrix[4] > 0):
        raise GazedError(f"{path} needs a 3 x 3 camera_matrix with positive focal lengths")
    if size.size != 2 or not ((size >= 1) & (size < 2**16)).all():
        raise GazedError(f"{path} needs image_width and image_height: the size of the calibration's frames")
    if not (distortion.size and np.isfinite(distortion).all()):
        raise GazedError(f"{path} needs distortion_coefficients")
    if fisheye or distortion[8:].any():
        raise GazedError(f"{path} uses the fisheye, thin-prism or tilted model; calibrate with up to 8 coefficients")
    fx, _, cx, _, fy, cy = matrix[:6].tolist()
    return Lens((int(size[0]), int(size[1])), (fx, fy), (cx, cy), tuple(distortion[:8].tolist()))


def _numbers(storage: cv2.FileStorage, keys: tuple[str, ...]) -> NDArray[np.float64]:
    """Return the numbers under the first of `keys` that is there, whether a matrix, a list or one value."""
    for node in map(storage.getNode, keys):
        if node.isMap():
            return np.asarray(node.mat(), np.float64).ravel()
        if node.isSeq():
            return np.array([node.at(i).real() for i in range(node.size())])
        if node.isInt() or node.isReal():
            return np.array([node.real()])
    return np.empty(0)
