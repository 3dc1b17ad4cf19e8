"""The life cycle that every driver, worker and output of a service shares."""

from collections import Counter
from collections.abc import Callable, Iterable

from ..client.messages import Problem
from ..models.images import Image
from ..models.inputs import Sample


class Part:
    """The service starts its parts in order, runs them together, and stops them in reverse."""

    name = ""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()  # Published in `status`.

    async def start(self) -> None:
        """Take ports and files. A GazedError here refuses the start; a fault that may pass belongs in `problems`."""

    async def run(self) -> None:
        """Work until cancelled. An exception ends the service."""

    async def stop(self) -> None:
        """Release everything, promptly."""

    def problems(self) -> Iterable[Problem]:
        """What is wrong right now."""
        return ()


class Tracker(Part):
    """Calls `on_sample` on the event loop, in time order, as soon as each sample arrives."""

    name = "tracker"
    simulated = False

    def __init__(self, on_sample: Callable[[Sample], None]) -> None:
        super().__init__()
        self.on_sample = on_sample

    def mark(self, label: str) -> None:
        """Put a marker in the tracker's own recording, if it keeps one."""


# Takes a BGR or grey frame and its capture time in microseconds. It may be called from any thread.
FrameSink = Callable[[Image, int], None]
