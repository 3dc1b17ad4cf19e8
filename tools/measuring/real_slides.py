"""Register real camera frames of projected slides, and judge the poses against SIFT that is told the slide."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np

from gazed.models.geometry.lens import Lens
from gazed.models.images import decode_image
from gazed.models.registration import Reference, SceneRegistrar
from gazed.models.registration.optics import Optics
from gazed.models.registration.pose import Pose

FALSE_PX = 8.0  # About 0.7 degrees, at nine in ten of SIFT's matches. Those are themselves up to 2.5 px off.


def slide_references(folder: Path) -> dict[str, Reference]:
    """Return the slides of the data set in `folder`, by id."""
    paths = sorted((folder / "pictures").iterdir())
    return {path.stem: Reference.build(path.stem, decode_image(path.read_bytes())) for path in paths}


def judge_slides(
    folder: Path, references: Mapping[str, Reference], ids: Iterable[str], *, show: bool, frames: int = 30
) -> Counter[str]:
    """Hold each slide's frame as video from a cold start. Count it as `right`, `refused`, `wrong` or `misplaced`."""
    outcomes: Counter[str] = Counter()
    registrar = SceneRegistrar(Lens.from_fov((700, 540), (62, 44)))
    for reference in references.values():
        registrar.add(reference)
    for id in ids:
        frame = cv2.imread(folder / f"frames/{id}.jpg")
        registrar.set_lens(lens := Lens.from_fov(frame.shape[1::-1], (62, 44)))
        registrar.expect(id if show else None)
        poses = [pose for index in range(frames) for pose in registrar.process(frame, 40_000 * index).values()]
        locked = [pose for pose in poses if pose.stimulus]
        if not locked:
            outcomes["refused"] += 1
        elif any(pose.stimulus != id for pose in locked):
            outcomes["wrong"] += 1
        else:
            matches = _sift_matches(folder, id)
            outcomes[
                "right" if max(_error_px(pose, lens, *matches) for pose in locked) < FALSE_PX else "misplaced"
            ] += 1
    return outcomes


@functools.cache
def _sift_matches(folder: Path, id: str) -> tuple[np.ndarray, np.ndarray]:
    """Return points of the slide, and where the frame shows them."""
    slide = cv2.imread(folder / f"pictures/{id}.jpg", cv2.IMREAD_GRAYSCALE)
    frame = cv2.imread(folder / f"frames/{id}.jpg")
    sift, grey = cv2.SIFT.create(contrastThreshold=0.02), cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    own, own_codes = sift.detectAndCompute(cv2.resize(slide, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), None)
    seen, seen_codes = sift.detectAndCompute(cv2.createCLAHE(2, (4, 4)).apply(grey), None)
    pairs = [a for a, b in cv2.BFMatcher().knnMatch(own_codes, seen_codes, 2) if a.distance < 0.75 * b.distance]
    source = np.array([own[pair.queryIdx].pt for pair in pairs]) * 2 + 0.5
    target = np.array([seen[pair.trainIdx].pt for pair in pairs])
    inliers = cv2.findHomography(source, target, cv2.RANSAC, 2.5)[1].ravel() > 0
    return source[inliers], target[inliers]


def _error_px(pose: Pose, lens: Lens, source: np.ndarray, target: np.ndarray) -> float:
    flat = cv2.perspectiveTransform(source[None], np.reshape(pose.homography, (3, 3)))[0]
    return float(
        np.percentile(np.linalg.norm(np.transpose(Optics.of(pose, lens).distort(*flat.T)) - target, axis=1), 90)
    )
