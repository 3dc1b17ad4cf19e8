"""Join a screen's snapshots and a camera's frames: the screen's pose in each frame, and the delay between the two."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from ....client.protocol.envelope import Rect
from ...geometry.lens import Lens
from ...snapshot import Snapshot
from ..latency import Latency
from ..pose import Pose
from ..registrar import Submit
from ..view import Floats, Frame, from_pixels
from .delay import DelayEvidence
from .follower import Follower
from .reel import Reel, Still, When

_REACH_US = 620_000  # Of the delay, either way.
_KEPT_US = 2 * _REACH_US + 200_000  # Of snapshots, before the newest frame.
_MAX_STILLS = 240  # Bounds the memory while no frames come.
_KEEP = 0.94  # Of the evidence for the delay, with each view: it follows a change within a few seconds.
_CHECK_US = 190_000  # Between the views that check a delay once it is settled.
_UNLIKE = 0.6  # Content of less likeness may have changed before its snapshot has come.
_BETWEEN_US = 70_000  # The screen may have moved this long before a snapshot tells of it.


class ScreenRegistrar:
    """Finds a screen, whatever it shows, in each scene frame. Call every method from one thread.

    Searches run on `submit`, an executor's, and never hold up `process`. Without it they run in step, and the same
    calls always give the same poses.
    """

    def __init__(self, lens: Lens, *, submit: Submit | None = None) -> None:
        self._submit, self._reel = submit, Reel()
        self.set_lens(lens)

    def set_lens(self, lens: Lens) -> None:
        """Start afresh, for frames of `lens.size_px`. What the screen shows is kept."""
        self._lens, self._follower = lens, Follower(lens, self._submit)
        self._evidence = DelayEvidence(_REACH_US, _KEEP)
        self._views: deque[tuple[int, Floats]] = deque()  # Those that wait for the snapshots after them.
        self._delay: Latency | None = None
        self._t_us: int | None = None

    def reset(self) -> None:
        """Start afresh, as when the camera's clock restarts. What the screen shows is kept: it is not sent again."""
        self.set_lens(self._lens)

    @property
    def delay(self) -> Latency | None:
        """How much later the frames' times are than the snapshots' for the same content. None until that is settled."""
        return self._delay

    def see(self, snapshot: Snapshot, known: Rect | None = None) -> None:
        """Take the screen's next snapshot. With `known`, only that rect of it holds what the screen shows."""
        stills = self._reel.stills[-_MAX_STILLS:]
        if stills and stills[-1].size_px != snapshot.size_px:
            stills = ()
            self.reset()
        elif stills and snapshot.t_us < stills[-1].t_us:
            stills = ()
        self._reel = Reel((*stills, Still(snapshot, known)))

    def process(self, frame: NDArray[np.uint8], t_us: int) -> Pose:
        """Register a BGR or grey frame that was captured at `t_us`."""
        now = Frame(frame, t_us)
        if now.size_px != self._lens.size_px or (self._t_us is not None and t_us < self._t_us):
            self.set_lens(self._lens.scaled(now.size_px))
        self._t_us = t_us
        if not self._reel.stills:
            return Pose(t_us, "searching")
        self._weigh_views(t_us)
        self._reel = self._reel.since(t_us - _KEPT_US)
        when = When(t_us, _REACH_US)
        if self._delay:
            when = When(
                t_us - self._delay.latency_us, self._delay.doubt_us + _BETWEEN_US, self._delay.latency_us < -60_000
            )
        if not (found := self._follower.follow(now, self._reel, when)):
            return Pose(t_us, "searching")
        screen, size_px = found.screen, self._reel.stills[-1].size_px
        changing = self._reel.times_us[-1] > t_us - _REACH_US or (found.likeness or 1) < _UNLIKE
        if changing and not (self._delay and self._views and t_us < self._views[-1][0] + _CHECK_US):
            self._views.append((t_us, self._reel.view(now, screen)))
        return Pose(
            t_us,
            "locked",
            "screen",
            size_px,
            tuple((screen.matrix @ from_pixels(size_px)).ravel().tolist()),
            min(found.agreement, 1.0),
            screen.optics.bend,
            found.error_px,
            without_lens=screen.optics.lens != self._lens,
            of_screen=True,
        )

    def _weigh_views(self, now_us: int) -> None:
        while self._views and self._views[0][0] <= now_us - _REACH_US:
            t_us, view = self._views.popleft()
            if self._evidence.add(t_us, self._reel.signatures @ view, self._reel.times_us):
                self._follower.confirm()
                self._delay = self._evidence.settled() or self._delay
