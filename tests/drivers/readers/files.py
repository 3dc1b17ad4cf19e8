"""Small files to read, and ways to look at what was read."""

from statistics import fmean

import cv2
import numpy as np

from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Sample

SMI_HEADER = """\
## [iView]
## Sample Rate:\t50
## Subject:\tP07\x20\x20
## Calibration Area:\t1280\t1024
## Stimulus Dimension [mm]:\t376\t301
## Head Distance [mm]:\t650
## Format:\tLEFT, RAW, DIAMETER, CR, POR, MSG
##
"""
SMI_NAMES = "Time\tType\tTrial\tL POR X [px]\tL POR Y [px]"


def read(folder, content, name="gaze.csv", video=None, **options):
    """Return the source and all its items."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    source = open_source(path, video, **options)
    return source, list(source.items())


def samples(items):
    return [(item.t_us, item.x, item.y) for item in items if isinstance(item, Sample)]


def eye_summary(eyes):
    """How many of these eyes were found, their mean x and their mean pupil size; or None if none was."""
    found = list(filter(None, eyes))
    return (len(found), fmean(e.x for e in found), fmean(e.pupil for e in found if e.pupil)) if found else None


def story(items):
    """Each item as its kind and time, with its id, label or index."""
    details = ("id", "label", "index")
    return [
        (type(i).__name__, i.t_us, *(it for name in details if (it := getattr(i, name, None)) is not None))
        for i in items
    ]


def write_video(path, size_px, frames, rate_hz=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), rate_hz, size_px)
    for _ in range(frames):
        writer.write(np.zeros((size_px[1], size_px[0], 3), np.uint8))
    writer.release()
    return path
