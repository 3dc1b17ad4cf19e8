"""All that a source may do to the rest of the daemon, or ask of it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from ...client.protocol.attention import Region
from ...client.protocol.envelope import Rect
from ...client.protocol.messages import Marker
from ...drivers.recording.file import StoredFrame
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import Size
from ...models.images import Image
from ...models.pipeline.inputs import Mark, Setup, Show, Update
from ...models.registration.latency import Latency
from ...models.snapshot import Snapshot
from ..core import Core
from ..stimuli.pixels import Preview
from ..stimuli.registration import RegisteredFrame


class Sink:
    """A source's way into the daemon.

    `feed` takes an input, and has published what follows from it when it returns.
    """

    def __init__(self, core: Core) -> None:
        self.feed = core.engine.feed
        self._core = core

    @property
    def setup(self) -> Setup:
        """The geometry in force."""
        return self._core.engine.setup

    @property
    def shown_id(self) -> str | None:
        """The picture on the screen."""
        shown = self._core.engine.shown
        return shown.id if shown else None

    async def add_picture(self, id: str, data: StimulusData, regions: tuple[Region, ...]) -> None:
        """Make a picture known, so that it can be shown or recognised."""
        entry, _ = await self._core.library.add(id, data)
        entry.regions = regions

    async def show(self, show: Show) -> bool:
        """Say that a picture is on the screen. If it is unknown, the screen counts as empty and this returns false."""
        presenter, folder = self._core.presenter, self._core.folder
        if not self._core.library.get(show.id) and not (folder and show.id in folder.files):
            presenter.hide(show.t_us)
            return False
        entry = await presenter.fetch(show.id)
        presenter.check_place(show.rect)
        presenter.show(entry, show)
        return True

    async def update(self, t_us: int, id: str, rect: Rect, image: bytes | None) -> None:
        """Move a picture, and repaint it if there is an `image`. Nothing happens unless it is shown."""
        core = self._core
        async with core.presenter.lock:
            if (layer := core.engine.layer(id)) and (entry := core.library.in_use(id, layer.showing.picture.digest)):
                entry, snapshot = await core.library.repaint(entry, image, t_us) if image else (entry, None)
                core.presenter.update(entry, Update(t_us, t_us, id, rect, None, entry.size_px, entry.digest), snapshot)

    def hide(self, t_us: int, id: str | None = None) -> None:
        """Say that this picture is not on the screen, or that none is."""
        self._core.presenter.hide(t_us, id)

    def take_screen(self, snapshot: Snapshot | None, *, settles: bool = True) -> None:
        """Give the screen's pixels, or None when they have ended. If they are the rig's, they `settle` its size."""
        self._core.following.screen.take(snapshot, settles=settles)

    def take_frame(self, frame: RegisteredFrame, latency: Latency) -> None:
        """Feed the pose of a registered frame, which shows the scene as it was `latency` before its own time."""
        core = self._core
        if frame.lens != self.setup.lens:
            core.engine.geometry.frame_px = frame.camera_px
            core.engine.set_up()
        if core.config.camera.share:
            core.hub.pass_frame(frame)
        core.presenter.recognise(frame, latency)


class LiveSink(Sink):
    """For a source that never waits."""

    @property
    def is_recorded(self) -> bool:
        """Whether a recording is running."""
        return self._core.hub.is_recorded

    def register(self, pixels: Image, t_us: int, deliver: Callable[[RegisteredFrame], None]) -> None:
        """Have a scene frame registered, from any thread. `deliver` gets it on the event loop, unless it is skipped."""
        if self._core.registration:
            self._core.registration.offer(pixels, t_us, self._core.engine.gaze_px, deliver)

    def mark(self, label: str, t_us: int) -> None:
        """Publish a marker that a device has sent."""
        self._core.engine.mark(label, t_us)

    def set_up(self) -> None:
        """Say that the rig's geometry has changed."""
        self._core.engine.set_up()
        self._core.following.screen.refit()


class ReplaySink(Sink):
    """For a source that waits for the workers, so that the result never depends on the machine's speed."""

    @property
    def showing_numbers(self) -> set[int]:
        """The numbers of the open showings."""
        return {layer.showing.number for layer in self._core.engine.in_view}

    async def prepare(self) -> Collection[str]:
        """Load the stimulus folder if frames are to be searched for its pictures, and return their ids."""
        folder = self._core.folder
        if folder and self._core.registration:
            await folder.load_all()
        return folder.files if folder else ()

    async def register(self, pixels: Image, t_us: int, latency: Latency) -> bool:
        """Register a scene frame, feed its poses, and return whether the screen's is locked."""
        assert self._core.registration
        await self._core.library.settled()
        frame = await self._core.registration.register(pixels, t_us, self._core.engine.gaze_px)
        self.take_frame(frame, latency)
        return frame.pose.state == "locked"

    def take_stored_frame(self, frame: StoredFrame) -> None:
        """Pass on a recording's scene frame, if the configuration shares frames."""
        if self._core.config.camera.share and (lens := self.setup.lens):
            self._core.hub.pass_stored_frame(frame, lens.size_px)

    def renumber_fixations(self, next_id: int) -> None:
        """Carry on from this id, after samples have been passed over."""
        self._core.engine.renumber_fixations(next_id)

    def mark(self, mark: Mark) -> None:
        """Feed a marker that the file holds."""
        hub = self._core.hub
        self.feed(mark)
        hub.recent.note_stored(hub.newest[Marker.topic])

    def add_blank(self, id: str, size_px: Size, regions: tuple[Region, ...]) -> None:
        """Make a picture known that has no pixels."""
        self._core.library.add_blank(id, size_px).regions = regions

    def set_regions(self, id: str, regions: tuple[Region, ...]) -> None:
        """Replace the regions of a picture."""
        self._core.presenter.set_regions(id, regions)

    def set_preview(self, id: str, preview: Preview | None) -> None:
        """Give the recorded pixels of a repainted picture or the live screen. None says that they are out of date."""
        previews = self._core.following.pixels.previews
        if preview:
            previews[id] = preview
        else:
            previews.pop(id, None)

    def unfollow(self, id: str) -> None:
        """Say that a recording has all that follows from this picture's changes."""
        self._core.following.pixels.by_id.pop(id, None)

    async def settle(self) -> None:
        """Wait until the changes and maps of what has been shown are fed."""
        await self._core.saliency.settled()
        await self._core.following.settle()

    async def drain(self) -> None:
        """Wait until the outputs have taken all that was published."""
        await self._core.hub.drain()

    def stop(self) -> None:
        """End the open fixation and showing."""
        self._core.engine.stop()

    def new_epoch(self) -> None:
        """Say that the inputs that follow start again by themselves, on a clock that has gone back."""
        self._core.hub.new_epoch()

    @contextmanager
    def restarted(self, *, renumber: bool) -> Iterator[None]:
        """Start afresh in a new epoch, with the same picture. Set the clock in the body."""
        if self._core.registration:
            self._core.registration.reset()
        with self._core.engine.restarted(new_epoch=True, renumber=renumber):
            yield
        self._core.following.restart()
