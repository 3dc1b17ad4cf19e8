"""A running screen reader, and what it has told."""

import asyncio
from contextlib import contextmanager

import numpy as np

from gazed.client.testing import wait_until
from gazed.drivers.video.screen import open_screen


class Watched:
    def __init__(self, source, size_px):
        self.snapshots, self.losses = [], []
        self.part = open_screen(
            source, self.snapshots.append, size_px=size_px, on_lost=lambda: self.losses.append(len(self.snapshots))
        )

    def shows(self, rgb, tolerance=0):
        def matches():
            last = self.snapshots[-1].rgb.astype(int) if self.snapshots else np.empty(0)
            return last.shape == rgb.shape and np.abs(last - rgb).max() <= tolerance

        wait_until(matches, what="the picture")

    def reports(self, words):
        wait_until(lambda: any(words in str(problem) for problem in self.part.problems()), what=words)
        (problem,) = self.part.problems()
        assert problem.part == "screen" and "screen.source" in problem.advice
        return str(problem)


@contextmanager
def watching(source, size_px=None):
    watched = Watched(source, size_px)
    asyncio.run(watched.part.start())
    try:
        yield watched
    finally:
        asyncio.run(watched.part.stop())
    assert not watched.part.counts["failed"]
