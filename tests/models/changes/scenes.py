"""Drawn screens, and a viewer that plays them to a detector and checks that its findings are consistent."""

from functools import cache

import cv2
import numpy as np

from gazed.models.changes.detector import ChangeDetector
from gazed.models.snapshot import Snapshot

WIDTH, HEIGHT = 1440, 800  # The least that is halved, near enough.
FRAME_S = 1 / 30
RED, GREEN = (220, 40, 40), (0, 159, 0)  # Of one brightness.


def written(pixels, text, at, size=0.6, colour=(30, 30, 30)):
    return cv2.putText(pixels.copy(), text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


@cache
def page(seed=0, height=HEIGHT, width=WIDTH):
    """Lines of words, with a blank margin of 440 px at the right."""
    random = np.random.default_rng(seed)
    pixels = np.full((height, width, 3), 250, np.uint8)
    for y in range(30, height, 26):
        line = "".join(random.choice(list("abcdeghiklmnoprstuw    "), int(random.integers(width // 24, width // 8))))
        cv2.putText(pixels, line, (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (30, 30, 30), 1, cv2.LINE_AA)
    pixels[:, -440:] = 250
    return pixels


@cache
def photograph(seed, height, width):
    """Texture at every scale."""
    random = np.random.default_rng(seed)
    layers = (random.normal(0, 26, (height // n + 2, width // n + 2, 3)).astype(np.float32) for n in (6, 24, 90))
    return np.clip(128 + sum(cv2.resize(layer, (width, height)) for layer in layers), 0, 255).astype(np.uint8)


def pasted(pixels, rect, content):
    x, y, width, height = rect
    result = pixels.copy()
    result[y : y + height, x : x + width] = content
    return result


def alert(pixels, rect, colour=RED, text="Too hot"):
    return written(pasted(pixels, rect, colour), text, (rect[0] + 12, rect[1] + 30), colour=(255, 255, 255))


def pointer(pixels, x, y):
    outline = np.array([(0, 0), (0, 17), (4, 13), (7, 19), (10, 18), (7, 12), (12, 12)]) + np.array([x, y])
    return cv2.polylines(cv2.fillPoly(pixels.copy(), [outline], (255, 255, 255)), [outline], True, (0, 0, 0))


def jpeg(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


class Viewer:
    """Keeps the live spots as a user of the findings would."""

    def __init__(self, pixels):
        self.t_us = 0
        self.detector = ChangeDetector(Snapshot.of(0, pixels))
        self.findings, self.live, self.appeared, self.scrolls = [], {}, [], []

    def see(self, pixels, after_s=FRAME_S):
        self.wait(after_s)
        return self._note(self.detector.see(Snapshot.of(self.t_us, pixels)))

    def play(self, frames, every_s=FRAME_S):
        for pixels in frames:
            self.see(pixels, every_s)
        return self

    def wait(self, seconds):
        self.t_us += round(seconds * 1e6)
        while (due_us := self.detector.due_us) is not None and due_us < self.t_us:
            self._note(self.detector.tick(due_us))
            assert self.detector.due_us is None or self.detector.due_us > due_us
        return self

    def _note(self, found):
        if found:
            self.findings.append(found)
            self.scrolls += found.scrolls
            for key in found.gone:
                del self.live[key]
            assert all(spot.key in self.live for spot in found.moved)
            assert all(spot.key > len(self.appeared) for spot in found.appeared)
            self.live |= {spot.key: spot.rect for spot in found.moved + found.appeared}
            self.appeared += [spot.rect for spot in found.appeared]
        return found
