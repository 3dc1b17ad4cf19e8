"""Pictures and data sets whose right answer is known, for the tests of saliency and registration."""

import csv

import cv2
import numpy as np

from gazed.models.images import encode_png


def spotted(size_px=(320, 240), at=(0.75, 0.3)):
    """A grey picture with one red target, at these fractions of its width and height."""
    rgb = np.full((size_px[1], size_px[0], 3), 128, np.uint8)
    centre, radius = (round(at[0] * size_px[0]), round(at[1] * size_px[1])), max(min(size_px) // 16, 1)
    cv2.circle(rgb, centre, radius, (255, 30, 30), -1)
    cv2.circle(rgb, centre, radius // 2, (20, 0, 0), -1)
    return rgb


def peak(attention):
    """Where a map is highest, as fractions of its width and height."""
    row, column = np.unravel_index(attention.argmax(), attention.shape)
    return (column + 0.5) / attention.shape[1], (row + 0.5) / attention.shape[0]


def sift_homography(picture, frame):
    """Where plain SIFT, which shares no code with gazed, finds the picture."""
    (points, ours), (seen, theirs) = (cv2.SIFT.create().detectAndCompute(image, None) for image in (picture, frame))
    good = [a for a, b in cv2.BFMatcher().knnMatch(ours, theirs, k=2) if a.distance < 0.75 * b.distance]
    pairs = np.float32([(points[match.queryIdx].pt, seen[match.trainIdx].pt) for match in good])
    return cv2.findHomography(pairs[:, 0], pairs[:, 1], cv2.RANSAC, 2)[0]


def write_data_set(folder, scene, images=9, viewers=3, fixations=8):
    """`scene(rng)` gives a picture, its depth or None, and the point that is looked at. Every third image is `val`."""
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    (folder / "depth").mkdir()
    with (folder / "fixations.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "subject", "index", "x", "y", "split"])
        for image in range(images):
            rgb, depth, target = scene(rng)
            (folder / "images" / f"{image}.png").write_bytes(encode_png(rgb))
            if depth is not None:
                np.save(folder / "depth" / f"{image}.npy", depth)
            for viewer, index in np.ndindex(viewers, fixations):
                split = "val" if image % 3 == 2 else "train"
                table.writerow([f"{image}.png", f"s{viewer}", index, *rng.normal(target, 5), split])
    return folder


def blue_is_preferred(rng):
    """A faint blue patch is looked at, and the loud red target beside it is not."""
    red_x, blue_x = rng.permutation([rng.uniform(0.15, 0.35), rng.uniform(0.65, 0.85)])
    rgb, target = spotted(at=(red_x, rng.uniform(0.2, 0.8))), (round(320 * blue_x), int(rng.integers(50, 190)))
    cv2.circle(rgb, target, 14, (110, 125, 175), -1)
    return rgb, None, target


def depth_edges_are_preferred(rng):
    """A near box is looked at, which only the depth shows. The picture's one feature is elsewhere."""
    x, y = int(rng.integers(40, 120)), int(rng.integers(40, 200))
    depth = np.full((120, 160), 5, np.float32)
    depth[y // 2 - 5 : y // 2 + 5, x // 2 - 5 : x // 2 + 5] = 2
    return spotted(at=(0.8, rng.uniform(0.2, 0.8))), depth, (x, y)
