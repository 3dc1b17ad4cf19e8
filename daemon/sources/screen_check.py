"""Notices when the screen that gazed works with is not the real one."""

from collections import deque
from collections.abc import Collection, Iterator

from ...client.protocol.envelope import Point
from ...client.protocol.messages import Problem
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Sample

TOLERANCE_PX = 4  # A browser rounds its sizes.
_WINDOW = 80  # Ten seconds of glimpses.
_MARGIN = 1.05  # A tracker's own error can put gaze this far beyond an edge.


def differ(one_px: Size, other_px: Size) -> bool:
    """Whether these cannot be the sizes of one screen."""
    return any(abs(one - other) > TOLERANCE_PX for one, other in zip(one_px, other_px, strict=True))


def is_too_small(size_px: Size, gaze: Collection[Point]) -> bool:
    """Whether this gaze is on a larger screen. People look past every edge now and then, not past two of them only."""
    beyond = sum(x > size_px[0] * _MARGIN or y > size_px[1] * _MARGIN for x, y in gaze)
    return beyond >= max(8, len(gaze) / 5, 3 * sum(min(x, y) < 0 for x, y in gaze))


class ScreenCheck:
    """Compares the screen's size with what a page or a tracker says of it, and with where the gaze goes."""

    def __init__(self) -> None:
        self.reported: tuple[str, Size] | None = None  # By whom.
        self._glimpses: deque[tuple[float, float]] = deque(maxlen=_WINDOW)

    def glimpse(self, gaze: Sample) -> None:
        """Take a remote tracker's sample. Several a second are enough."""
        if gaze.x is not None and gaze.y is not None:
            self._glimpses.append((gaze.x, gaze.y))

    def problems(self, size_px: Size | None) -> Iterator[Problem]:
        """Yield what speaks against a screen of this size."""
        if len(set(self._glimpses)) >= 8 and all(abs(x) < 2 and abs(y) < 2 for x, y in self._glimpses):
            yield Problem("screen", "all gaze lies within 2 pixels of its corner", "Give pixels, not fractions of it.")
        if size_px is None:
            return
        size, advice = "{} x {}".format(*size_px), "Positions on pictures are wrong until screen.size_px is right."
        if self.reported and differ(self.reported[1], size_px):
            witness, (width, height) = self.reported
            yield Problem(
                "screen", f"{witness} has a screen of {width} x {height}, but screen.size_px is {size}", advice
            )
        if is_too_small(size_px, self._glimpses):
            yield Problem("screen", f"much of the gaze lies beyond screen.size_px, which is {size}", advice)
