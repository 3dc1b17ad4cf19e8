"""From what Capture says of the eyes to the fields of gazed's samples. No I/O."""

import math

import msgspec

from ....models.geometry.screen import Size
from ....models.pipeline.inputs import Eye, Sample
from .merger import Measures, Merged
from .shapes import LEFT_EYE, MIN_CONFIDENCE, RIGHT_EYE, PupilGaze, to_pixels


class _Detection(msgspec.Struct):
    id: int
    confidence: float
    diameter_3d: float | None = None  # Only the 3D detector has it, and gives 0 when it fails.


def measures_of(gaze: PupilGaze) -> Measures:
    """Return a gaze message's confidence, and the diameters in millimetres of those of its pupils that are usable."""
    try:
        detections = msgspec.convert(gaze.base_data, list[_Detection])
    except msgspec.ValidationError:  # A custom gaze mapper may put anything there, and its gaze is still good.
        detections = []
    pupils_mm = {
        str(eye.id): eye.diameter_3d
        for eye in detections
        if eye.confidence >= MIN_CONFIDENCE and eye.diameter_3d and 0 < eye.diameter_3d < math.inf
    }
    return Measures(gaze.confidence if 0 <= gaze.confidence <= 1 else None, pupils_mm)


def to_sample(merged: Merged, frame_px: Size, arrival_us: int, device_us: int | None) -> Sample:
    """Return a merged sample in the pixels of a scene frame of this size, with pupil sizes in millimetres."""
    x, y = to_pixels(merged.point, frame_px) if merged.point else (None, None)
    left, right = _eye(merged, str(LEFT_EYE), frame_px), _eye(merged, str(RIGHT_EYE), frame_px)
    pupils_mm = [eye.pupil for eye in (left, right) if eye and eye.pupil]
    pupil_mm = sum(pupils_mm) / len(pupils_mm) if pupils_mm else None
    return Sample(merged.t_us, arrival_us, x, y, device_us, pupil_mm, merged.measures.confidence, left, right)


def _eye(merged: Merged, eye: str, frame_px: Size) -> Eye | None:
    point, pupil_mm = merged.eye_points.get(eye), merged.measures.pupils_mm.get(eye)
    if point:
        return Eye(*to_pixels(point, frame_px), pupil_mm)
    return Eye(pupil=pupil_mm) if pupil_mm else None
