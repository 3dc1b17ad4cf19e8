"""Runs registration on its own thread."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

import cv2
from msgspec.structs import replace

from ...client.protocol.envelope import Point, Rect
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Problem
from ...drivers.clock import now_us
from ...drivers.part import Part
from ...models.geometry.lens import Lens
from ...models.geometry.screen import Size
from ...models.images import Image
from ...models.pipeline.inputs import SCREEN
from ...models.registration import Reference
from ...models.registration.pose import Pose
from ...models.registration.scene import SceneRegistrar
from ...models.snapshot import Snapshot
from ..config.geometry import Geometry
from ..config.settings import Config
from ..worker import Worker

if TYPE_CHECKING:
    from ...models.registration.screen import ScreenRegistrar

log = logging.getLogger(__name__)
_SLOW_US = 500_000
_REMEMBER_US = 1_000_000
_LOST_US = 3_000_000
_MAX_WAITING_SNAPSHOTS = 16
_ADVICE = "If it lasts, free some CPU or use smaller frames."


class RegisteredFrame(NamedTuple):
    """A registered frame, scaled to the size that gaze refers to."""

    pixels: Image
    lens: Lens
    pose: Pose  # The screen's.
    camera_px: Size | None = None  # The size in which it came.
    others: tuple[tuple[str, Pose], ...] = ()  # The other surfaces' names and poses.

    @property
    def poses(self) -> dict[str, Pose]:
        """Every surface's pose by its name, the screen's first."""
        return {SCREEN: self.pose, **dict(self.others)}


class _Followed(NamedTuple):
    snapshot: Snapshot
    known: Rect | None
    picture_id: str | None


class RegistrationWorker(Part):
    """Looks for the known pictures in scene frames, or after `follow` for a screen that changes.

    Live frames go to `offer`, which skips to the newest. A file's go to `register`, in step.
    """

    name = "registration"

    def __init__(self, config: Config, geometry: Geometry, *, live: bool) -> None:
        super().__init__()
        self._geometry = geometry
        self._worker = Worker("registration")
        self._searcher = Worker("acquisition")
        self._lens = geometry.lens(geometry.frame_px)
        self._submit = self._searcher.submit if live else None
        self._registrar = SceneRegistrar(self._lens, method=config.registration.method, submit=self._submit)
        self._screen: ScreenRegistrar | None = None
        self._picture_id: str | None = None  # Whose poses the screen's stand for.
        self._followed: deque[_Followed | None] = deque(maxlen=_MAX_WAITING_SNAPSHOTS if live else None)
        self._expected: str | None = None
        self._lost_since_us: int | None = None  # On the frames' clock.
        self._is_lost = False
        self.screen_delay_us: int | None = None  # How much later the frames show what the snapshots do.
        self._loop: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._waiting: tuple[Image, int, Point | None, Callable[[RegisteredFrame], None]] | None = None
        self._busy_since_us: int | None = None
        self._fault = -(2**62), "", ""  # When, what, and what to do.

    async def stop(self) -> None:
        """Deliver nothing more."""
        with self._lock:
            self._loop = None
        self._worker.abandon()
        self._searcher.abandon()

    def problems(self) -> Iterator[Problem]:
        """Yield a recent failure, or that frames come faster than they are registered."""
        if (since_us := self._busy_since_us) is not None and now_us() - since_us > _SLOW_US:
            self._fault = now_us(), "it is slower than the camera, and skips frames", _ADVICE
        if now_us() - self._fault[0] < _REMEMBER_US:
            yield Problem(self.name, *self._fault[1:])
        if self._is_lost and self._submit:
            advice = "If the viewer faces it, and it scrolls or changes, send `update` or set screen.source."
            message = "the screen is not found" if self._screen else "the shown picture is not found"
            yield Problem(self.name, message + " in the scene camera's frames", "" if self._screen else advice)

    def add(self, reference: Reference) -> None:
        """Look for this picture from now on."""
        self._worker.submit(self._registrar.add, reference)

    def remove(self, id: str) -> None:
        """Look for this picture no longer."""
        self._worker.submit(self._registrar.remove, id)

    def expect(self, id: str | None) -> None:
        """Say which picture a client has put on the screen, or None."""
        self._expected, self._lost_since_us, self._is_lost = id, None, False
        self._worker.submit(self._registrar.expect, id)

    def follow(self, snapshot: Snapshot, known: Rect | None = None, picture_id: str | None = None) -> None:
        """Look for a screen that displays this, of which only the part `known` may be real, and no longer for pictures.

        With `picture_id`, the snapshot is of that picture alone, and the poses are given as its own.
        """
        self._followed.append(_Followed(snapshot, known, picture_id))
        self._worker.submit(self._look_at_snapshots)

    def unfollow(self) -> None:
        """Look for the known pictures again."""
        self._followed.append(None)
        self._worker.submit(self._look_at_snapshots)

    def reset(self) -> None:
        """The clock starts again, so forget all but the pictures."""
        self._worker.submit(self._reset)

    async def register(self, frame: Image, t_us: int, gaze_px: Point | None) -> RegisteredFrame:
        """Return a file's frame with its poses. The picture near `gaze_px` gets the most care."""
        return await self._worker.call(self._register, frame, t_us, gaze_px)

    def offer(self, frame: Image, t_us: int, gaze_px: Point | None, deliver: Callable[[RegisteredFrame], None]) -> None:
        """Take a live frame, from any thread. Unless a newer one overtakes it, `deliver` gets it on the event loop."""
        with self._lock:
            if self._waiting:
                self.counts["skipped"] += 1
            elif self._loop:
                self._worker.submit(self._take)
            self._waiting = frame, t_us, gaze_px, deliver

    def _reset(self) -> None:
        self._registrar.reset()
        if self._screen:
            self._screen.reset()

    def _look_at_snapshots(self) -> None:
        from ...models.registration.screen import ScreenRegistrar

        while self._followed:
            if (followed := self._followed.popleft()) is None:
                self._screen = self.screen_delay_us = None
                continue
            if self._screen is None or followed.picture_id != self._picture_id:
                self._screen, self._picture_id = ScreenRegistrar(self._lens, submit=self._submit), followed.picture_id
            try:
                self._screen.see(followed.snapshot, followed.known)
            except Exception as error:
                self._note_failure(error)

    def _note_failure(self, error: Exception) -> None:
        if now_us() - self._fault[0] > _REMEMBER_US:
            log.error("registration failed", exc_info=error)
        self.counts["failed"] += 1
        self._fault = now_us(), f"it failed on a frame ({type(error).__name__})", _ADVICE

    def _take(self) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, None
        assert waiting
        self._busy_since_us = now_us()
        try:
            registered = self._register(*waiting[:3])
        except GazedError as error:  # The calibration has no lens for these frames.
            self._fault = now_us(), str(error), ""
        except Exception as error:
            self._note_failure(error)
        else:
            if loop := self._loop:
                loop.call_soon_threadsafe(self._deliver, registered, waiting[3])
        self._busy_since_us = None

    def _deliver(self, registered: RegisteredFrame, deliver: Callable[[RegisteredFrame], None]) -> None:
        if self._loop:
            deliver(registered)

    def _register(self, frame: Image, t_us: int, gaze_px: Point | None) -> RegisteredFrame:
        camera_px = frame.shape[1], frame.shape[0]
        if (lens := self._geometry.lens(camera_px)) != self._lens:
            self._lens = lens
            self._registrar.set_lens(lens)
            if self._screen:
                self._screen.set_lens(lens)
        if lens.size_px != camera_px:
            frame = cast(Image, cv2.resize(frame, lens.size_px, interpolation=cv2.INTER_AREA))
        if screen := self._screen:
            poses = {SCREEN: self._screen_pose(screen, frame, t_us)}
            is_missing = poses[SCREEN].state != "locked"
        else:
            poses = self._registrar.process(frame, t_us, gaze_px)
            is_missing = self._expected not in (None, *(pose.stimulus for pose in poses.values()))
        self._lost_since_us = since_us = min(self._lost_since_us or t_us, t_us) if is_missing else None
        self._is_lost = since_us is not None and t_us - since_us > _LOST_US
        return RegisteredFrame(frame, lens, poses[SCREEN], camera_px, tuple(poses.items())[1:])

    def _screen_pose(self, screen: ScreenRegistrar, frame: Image, t_us: int) -> Pose:
        pose = screen.process(frame, t_us)
        self.screen_delay_us = delay.latency_us if (delay := screen.delay) else None
        return (
            replace(pose, stimulus=self._picture_id, of_screen=False) if self._picture_id and pose.of_screen else pose
        )
