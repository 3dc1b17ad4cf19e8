"""Inputs from a tracker, a scene camera and the screen."""

import asyncio
import statistics
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ...client.protocol.messages import Problem
from ...drivers.clock import now_us
from ...drivers.part import Part
from ...drivers.tracker import Tracker
from ...drivers.tracker_sink import GazeFacts, TrackerSink
from ...drivers.video.camera import Camera
from ...models.geometry.screen import ScreenFacts, Size, has_same_shape
from ...models.images import Image
from ...models.pipeline.inputs import Sample, Tick
from ...models.registration.latency import Latency
from ...models.snapshot import Snapshot
from ..config.rig import Rig
from ..config.settings import Config
from ..stimuli.registration import RegisteredFrame
from .camera_latency import CameraLatency
from .screen_check import ScreenCheck, differ
from .sink import LiveSink
from .source import Source

_TICK_S = 0.125
_TRACKER = "the tracker"


class LiveSource(Source):
    """The configured tracker and camera, on the daemon's own clock."""

    name = "camera"  # In `status`: its own problems are all about placing gaze.
    tracker: Tracker

    def __init__(self, config: Config, rig: Rig, sink: LiveSink) -> None:
        super().__init__()
        can, camera = rig.driver.capabilities, config.camera
        self.description, self.simulated = config.tracker.driver, can.simulated
        self.calibrates = can.calibrates and rig.geometry.space == "screen"
        self._rig = rig
        self._sink = sink
        self._latencies_us: deque[int] = deque(maxlen=50)
        self._newest: Sample | None = None  # Since the last tick.
        self._screen_check = ScreenCheck()
        self._area_is_given = camera.gaze_area_px is not None
        self._required_px = None if camera.gaze_area_px else can.gaze_area_px  # Of the camera's frames.
        self._misfit_px: Size | None = None  # Their size, while it is another.
        self._devices: list[Part] = []
        if camera.source is not None:
            device = Camera(camera.source, self._on_camera_frame, size_px=camera.gaze_area_px or can.gaze_area_px)
            self.replayed = device.is_file
            self._devices.append(device)
        self.has_screen = config.screen.source is not None
        if config.screen.source is not None:
            self._devices.append(self._open_screen(config.screen.source, config.screen.size_px))
        is_measured = rig.has_frames and not can.frames and not self.replayed
        self._camera_latency = CameraLatency(camera.latency_ms, measured=is_measured)
        tracker_sink = TrackerSink(
            self._on_sample,
            self._register,
            self._on_screen,
            self._frame_px,
            area_px=lambda: sink.setup.area_px,
            wants_colour=camera.share,
            on_facts=self._on_facts,
            on_marker=sink.mark,
        )
        self.tracker = rig.driver(rig.settings, tracker_sink)

    @property
    def parts(self) -> list[Part]:
        """Itself, the tracker, the camera and the screen."""
        return [self, self.tracker, *self._devices]

    async def run(self) -> None:
        """Let time pass while no samples come, and keep an eye on the rig. Samples and frames come in callbacks."""
        while True:
            await asyncio.sleep(_TICK_S)
            sample, self._newest = self._newest, None
            if sample is None:
                self._latencies_us.clear()
                self._sink.feed(Tick(now_us() - self.tracker.burst_us, now_us()))
            elif self._rig.geometry.space == "screen" and not self.simulated:
                self._screen_check.glimpse(sample)
            self._camera_latency.revise()

    def camera_latency(self) -> Latency | None:
        """Return the given or the measured latency, if there are frames."""
        return self._camera_latency.value if self._rig.has_frames else None

    def latency_us(self) -> int | None:
        """Return the median over the latest samples."""
        return statistics.median_low(self._latencies_us) if self._latencies_us else None

    def report_screen(self, size_px: Size, witness: str) -> bool:
        """Take the size, unless the user has given one. A simulated screen only grows, to hold all of a page."""
        if self.simulated:
            return self._outgrown_by(size_px)
        geometry, is_trackers = self._rig.geometry, witness == _TRACKER
        self._screen_check.reported = witness, size_px
        known_px, in_use = geometry.screen.size_px, self._sink.shown_id or self._sink.is_recorded
        # Of two witnesses that disagree, the later is believed only while that moves no picture and no recording.
        # The screen's own pixels give way to the tracker, since gaze is in that one's.
        overrules = is_trackers and self.has_screen
        if known_px is None or (differ(known_px, size_px) and (overrules or not in_use)):
            geometry.screen, geometry.screen_is_trackers = ScreenFacts(size_px), is_trackers
            self._sink.set_up()
        return geometry.given_screen.size_px is None and not differ(geometry.screen.size_px or size_px, size_px)

    def problems(self) -> Iterator[Problem]:
        """Yield what keeps gaze from its right place on the picture."""
        if self._rig.geometry.space == "scene" and not self._rig.has_frames and self._sink.shown_id:
            advice = self.tracker.camera_advice()
            yield Problem(self.name, "there is no scene camera, so gaze cannot be placed on the picture", advice)
        if self._misfit_px and self._required_px:
            message = "its frames are {} x {}, not the tracker's {} x {}, so gaze is not placed on them"
            advice = "Set camera.gaze_area_px to the frame size that the tracker's gaze refers to."
            yield Problem(self.name, message.format(*self._misfit_px, *self._required_px), advice)
        yield from self._camera_latency.problems()
        yield from self._screen_check.problems(self._sink.setup.screen.size_px)

    def _open_screen(self, source: str | int, size_px: Size | None) -> Part:
        from ...drivers.video.screen import open_screen

        loop = asyncio.get_running_loop()

        def hand_over(snapshot: Snapshot | None = None) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._sink.take_screen, snapshot)

        return open_screen(source, hand_over, size_px=size_px, on_lost=hand_over)

    def _on_sample(self, sample: Sample) -> None:
        self._sink.feed(sample)
        self._latencies_us.append(now_us() - sample.arrival_us)
        self._camera_latency.sample(sample)
        self._newest = sample

    def _on_camera_frame(self, pixels: Image, t_us: int) -> None:
        """Register a frame, unless its size says that it is scaled, cropped or padded, or another camera's."""
        size_px = pixels.shape[1], pixels.shape[0]
        self._misfit_px = None if self._required_px in (None, size_px) else size_px
        if not self._misfit_px:
            self._register(pixels, t_us)

    def _register(self, pixels: Image, t_us: int) -> None:
        self._sink.register(pixels, t_us, self._on_registered)

    def _on_registered(self, frame: RegisteredFrame) -> None:
        self._sink.take_frame(frame, self._camera_latency.value)
        locked = (pose for pose in frame.poses.values() if pose.state == "locked")
        self._camera_latency.pose(next(locked, frame.pose), frame.lens)

    def _on_screen(self, size_px: Size) -> None:
        given_px = self._rig.geometry.given_screen.size_px
        if given_px and self._rig.driver.capabilities.fractions and has_same_shape(given_px, size_px):
            size_px = given_px  # Such as a desktop that is scaled to 125%.
        if self._rig.geometry.space == "screen":
            self.report_screen(size_px, _TRACKER)

    def _on_facts(self, facts: GazeFacts) -> None:
        self._rig.geometry.take_facts(facts)
        self._required_px = None if self._area_is_given else facts.gaze_area_px
        self._sink.set_up()

    def _outgrown_by(self, size_px: Size) -> bool:
        geometry = self._rig.geometry
        is_larger = any(side > own for side, own in zip(size_px, geometry.screen.size_px or size_px, strict=True))
        if taken := is_larger and geometry.take_screen_pixels(size_px):
            self._sink.set_up()
        return taken

    def _frame_px(self) -> Size:
        lens = self._sink.setup.lens
        assert lens, "a remote tracker has no scene frames"
        return lens.size_px
