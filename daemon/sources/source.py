"""Where inputs come from: live devices or a file."""

import time
from collections.abc import Sequence

from ...client.protocol.messages import Playback
from ...drivers.clock import now_us
from ...drivers.part import Part
from ...drivers.stimuli import StimulusData
from ...drivers.tracker import Tracker
from ...models.geometry.screen import Size
from ...models.pipeline.layer import Placement
from ...models.registration.latency import Latency
from ..stimuli.library import Entry


class Source(Part):
    """Gives inputs to the Sink that it was made with. The service ends when its `run` returns."""

    description: str  # For `status`: a driver's name, or a file's.
    simulated = False
    replayed = False
    is_exact = False  # A recording, whose messages no command may change.
    has_screen = False  # It gives the screen's pixels.
    tracker: Tracker | None = None
    calibrates = False  # Whether gazed can lead that tracker's calibration.

    @property
    def parts(self) -> list[Part]:
        """Itself and what it needs, in the order to start them."""
        return [self]

    def stored_picture(self, digest: str) -> StimulusData | None:
        """Return a picture's files, if the source itself holds them. It may read the disk."""
        return None

    def report_screen(self, size_px: Size, witness: str) -> bool:
        """Take the screen's size from `witness`, and say whether it is used. A file's screen is not this one."""
        return False

    def utc_offset_us(self) -> int | None:
        """Return what to add to a `t_us` for microseconds since 1970."""
        return time.time_ns() // 1000 - now_us()

    def latency_us(self) -> int | None:
        """Return how long a live sample takes from its arrival until it has been published and counted."""
        return None

    def camera_latency(self) -> Latency | None:
        """Return how late a live camera's frames are taken to be."""
        return None

    def playback(self) -> Playback | None:
        """Return where a paced replay stands."""
        return None

    # A real viewer sees the screen. A simulated one has to be told what clients do to it.

    def on_display(self, pictures: Sequence[tuple[Entry, Placement]]) -> None:
        """A client has shown, updated or hidden a picture. These are on the screen now, the top one first."""

    def on_forget(self, id: str) -> None:
        """A client has had this picture forgotten."""

    def presents(self, id: str) -> bool:
        """Whether this shown picture is the source's own, which it puts back by itself."""
        return False
