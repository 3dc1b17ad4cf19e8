"""What the phone's packets and its calibration hold. No I/O."""

from typing import NamedTuple

import numpy as np
from pupil_labs.neon_recording.calib import Calibration
from pupil_labs.realtime_api.streaming import RTSPData, gaze
from pupil_labs.realtime_api.streaming.nal_unit import extract_payload_from_nal_unit

from ....models.geometry.lens import Lens
from ..pupil.lenses import NEON_PX

_LAYOUTS: dict[int, type[gaze.GazeDataType]] = {
    9: gaze.GazeData,
    17: gaze.DualMonocularGazeData,
    25: gaze.BinoAndDualMonoGazeData,
    65: gaze.EyestateGazeData,
    89: gaze.EyestateEyelidGazeData,
    105: gaze.EyestateEyelidDualMonoGazeData,
}
_START_CODE = b"\0\0\0\1"
_SLICE, _KEY_SLICE, _PARAMETER_SETS = 1, 5, (7, 8)  # H.264's types of unit.
MAX_FRAME_BYTES = 4 * 2**20  # More than a frame has uncompressed.

EyeReading = tuple[float | None, float | None, float | None]  # x, y and the pupil's diameter in millimetres.


class Reading(NamedTuple):
    """A gaze packet, in the scene camera's distorted pixels. All is None while the glasses are not worn."""

    x: float | None = None
    y: float | None = None
    left: EyeReading | None = None
    right: EyeReading | None = None


def read_gaze(payload: bytes) -> Reading | None:
    """Return what a gaze packet says, or None if its layout is unknown."""
    if (layout := _LAYOUTS.get(len(payload))) is None:
        return None
    datum = layout.from_raw(RTSPData(payload, 0))
    if not datum.worn:
        return Reading()
    if isinstance(datum, gaze.DualMonocularGazeData):
        left, right = datum.left, datum.right
        return Reading((left.x + right.x) / 2, (left.y + right.y) / 2, (*left, None), (*right, None))
    return Reading(
        datum.x,
        datum.y,
        _eye(datum, "mono_left_x", "mono_left_y", "pupil_diameter_left"),
        _eye(datum, "mono_right_x", "mono_right_y", "pupil_diameter_right"),
    )


def _eye(datum: gaze.GazeDataType, x: str, y: str, pupil: str) -> EyeReading | None:
    eye = getattr(datum, x, None), getattr(datum, y, None), getattr(datum, pupil, None)
    return None if eye == (None, None, None) else eye


def lens_of(calibration: Calibration) -> Lens:
    """Return the scene camera's lens. Raises ValueError if the numbers cannot be a calibration of it."""
    matrix, distortion = np.asarray(calibration.scene_camera_matrix), calibration.scene_distortion_coefficients
    (fx, _, cx), (_, fy, cy), _ = matrix.reshape(3, 3).tolist()
    width, height = NEON_PX
    is_pinhole = 100 < fx < 10_000 and 100 < fy < 10_000 and 0 < cx < width and 0 < cy < height
    if not (is_pinhole and (np.abs(distortion) < 1000).all()):
        raise ValueError("its numbers are not those of a lens")
    return Lens(NEON_PX, (fx, fy), (cx, cy), tuple(np.ravel(distortion).tolist()))


class CodedFrame(NamedTuple):
    """One frame of H.264."""

    data: bytes
    ticks: int
    is_key: bool  # It can be decoded without those before it.


class FrameAssembler:
    """Joins packets into frames. After any loss it gives none until a key frame, since they would be smeared."""

    def __init__(self, parameter_sets: list[bytes]) -> None:
        self._sets = {unit[0] & 31: _START_CODE + unit for unit in parameter_sets if unit}
        self._data = bytearray()
        self._ticks = 0
        self._kind: int | None = None  # Of the present frame's slices.
        self._needs_key = True

    def lose(self) -> None:
        """Say that a packet or a frame went missing."""
        self._data.clear()
        self._kind, self._needs_key = None, True

    def add(self, payload: bytes, ticks: int, *, is_last: bool) -> list[CodedFrame]:
        """Take the next packet, and return the frames that it completes."""
        frames = self._finish() if ticks != self._ticks else []
        self._ticks = ticks
        if len(payload) < 2 or payload[0] & 128 or len(self._data) > MAX_FRAME_BYTES:
            self.lose()
            return frames
        piece = bytes(extract_payload_from_nal_unit(payload))
        kind = piece[4] & 31 if len(piece) > 5 and piece.startswith(_START_CODE) else None
        if kind in _PARAMETER_SETS:
            self._sets[kind] = piece
        elif kind in (_SLICE, _KEY_SLICE) and piece[5] & 128:  # A slice that begins at the frame's first block.
            self._kind, self._data = kind, bytearray(piece)
        elif self._kind:
            self._data += piece
        return frames + self._finish() if is_last else frames

    def _finish(self) -> list[CodedFrame]:
        data, kind, self._data, self._kind = self._data, self._kind, bytearray(), None
        if kind == _KEY_SLICE:
            self._needs_key = False
            return [CodedFrame(b"".join([*self._sets.values(), data]), self._ticks, is_key=True)]
        return [CodedFrame(bytes(data), self._ticks, is_key=False)] if kind and not self._needs_key else []
