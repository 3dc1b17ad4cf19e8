"""Tells the engine which picture is displayed, and sees that it has the picture's description, pose and maps."""

import asyncio
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ...client.protocol.attention import Region
from ...client.protocol.commands import ReportedChange
from ...client.protocol.envelope import Rect
from ...client.protocol.errors import GazedError, RequestError
from ...models.changes.findings import Findings
from ...models.geometry.rects import whole
from ...models.images import Image
from ...models.pipeline import inputs
from ...models.pipeline.layer import Placement
from ...models.registration.latency import Latency
from ...models.snapshot import Snapshot
from ..engine import Engine
from .folder import StimulusFolder
from .following import Following
from .library import Entry, Library
from .registration import RegisteredFrame, RegistrationWorker
from .saliency import Computed, SaliencyWorker, blind_weights


class Presenter:
    """Commands and sources both change the display through it. There is no `registration` without scene frames."""

    def __init__(
        self,
        engine: Engine,
        library: Library,
        saliency: SaliencyWorker,
        registration: RegistrationWorker | None,
        folder: StimulusFolder | None,
        following: Following,
    ) -> None:
        self.lock = asyncio.Lock()  # Commands hold it, so that their changes stay in order while an image is decoded.
        self._engine = engine
        self._library = library
        self._saliency = saliency
        self._registration = registration
        self._folder = folder
        self._following = following

    async def find(self, id: str) -> Entry:
        """Return the picture that was sent or filed under this id, or raise RequestError."""
        if entry := self._library.get(id):
            return entry
        if self._folder and id in self._folder.files:
            return await self._folder.load(id)
        raise RequestError("unknown_stimulus", f"no picture is known as {id!r}; send its `image` too")

    async def fetch(self, id: str) -> Entry:
        """Find a picture in order to show it: as its file is now, and safe from what happens to that file later."""
        entry = await self.find(id)
        try:
            await self._library.hold(entry)
        except GazedError:
            assert self._folder
            await self._folder.scan()
            await self._library.hold(entry := await self.find(id))
        return entry

    def check_place(self, rect: Rect | None) -> None:
        """Refuse a picture whose place a remote tracker's gaze needs, and nobody has told."""
        setup = self._engine.setup
        if rect is None and setup.space == "screen" and setup.screen.size_px is None:
            raise RequestError(
                "not_available",
                "a picture with no `rect` is fitted to the screen, whose size nobody has given. "
                "Set screen.size_px, as with --set 'screen.size_px=[1920,1080]'",
            )

    def show(self, entry: Entry, show: inputs.Show, rgb: Image | None = None) -> None:
        """Say that a picture is on the screen. `rgb` saves decoding it again for its maps."""
        engine = self._engine
        if self._registration:
            self._registration.expect(entry.id if entry.digest else None)
        if not entry.digest:
            engine.add_blind_predictor(blind_weights())
        is_whole = (
            entry.has_depth or not Placement.of(show.t_us, entry.size_px, show, engine.setup.screen.size_px).is_partial
        )
        self._describe(entry, rgb, with_maps=is_whole)
        self._use(entry)
        before = engine.layer(entry.id)
        engine.feed(replace(show, arrival_us=engine.now_us()))
        self._saliency.keep_only(self._shown_digests)
        if engine.layer(entry.id) is not before or (entry.digest and entry.id not in self._following.pixels.by_id):
            self._following.begin(entry, show.t_us, whole(entry.size_px) if is_whole else None)
        self._following.poke()

    def update(self, entry: Entry, update: inputs.Update, snapshot: Snapshot | None) -> None:
        """Change a shown picture, which `entry` describes from now on. `snapshot` has its new pixels, if any."""
        layer = self._engine.layer(entry.id)
        before = layer and self._library.in_use(entry.id, layer.showing.picture.digest)
        if update.regions is not None:
            entry.regions = update.regions
        if not entry.digest:
            self._engine.add_blind_predictor(blind_weights())
        self._engine.feed(replace(update, arrival_us=self._engine.now_us()))
        if update.rect or update.clip or entry is not before:
            self._following.update(before or entry, entry, update.t_us, snapshot)
        self._use(entry)

    def report(self, id: str, t_us: int, changes: Sequence[ReportedChange]) -> None:
        """Say what a client knows to have changed in a shown picture."""
        self._engine.feed(inputs.Changed(t_us, self._engine.now_us(), id, Findings.reported(t_us, changes)))

    def hide(self, t_us: int, id: str | None = None) -> None:
        """Say that this picture has not been on the screen since `t_us`, or that none has."""
        self._engine.feed(inputs.Hide(t_us, self._engine.now_us(), id))
        if self._registration:
            top = self._engine.shown
            self._registration.expect(top.id if top and self._library.in_use(top.id, top.digest) else None)
        self._saliency.drop_retry()
        self._following.poke()

    def set_regions(self, id: str, regions: tuple[Region, ...]) -> None:
        """Replace the regions of the live screen or a known picture, whether or not it is shown."""
        if entry := self._library.get(id):
            entry.regions = regions
        self._engine.feed(inputs.SetRegions(self._engine.now_us(), self._engine.now_us(), id, regions))

    def recognise(self, frame: RegisteredFrame, latency: Latency) -> None:
        """Feed a frame's poses, and the pictures that they name. It shows the scene `latency` before its own time."""
        engine = self._engine
        showing = engine.showing_number
        # A picture that has passed to another surface goes first, or its successor would end its showing.
        poses = sorted(frame.poses.items(), key=lambda it: not (it[1].stimulus and engine.seen(it[1].stimulus)))
        for count, (surface, pose) in enumerate(poses, start=1):
            pixels = self._following.pixels.by_id.get(pose.stimulus or "")
            is_followed = pose.of_screen or (pixels and pixels.is_updated)
            if not is_followed and (entry := self._library.get(pose.stimulus)):
                self._describe(entry)
            pose = replace(pose, t_us=pose.t_us - latency.latency_us)
            engine.feed(inputs.Registered(pose.t_us, engine.now_us(), pose, *latency, surface, count < len(poses)))
        if engine.showing_number != showing:
            self._following.poke()

    @property
    def _shown_digests(self) -> tuple[str, ...]:
        return tuple(layer.showing.picture.digest for layer in self._engine.in_view)

    def _use(self, entry: Entry) -> None:
        """Have the library keep this picture's files, and those of the shown ones."""
        shown = (layer.showing.picture for layer in self._engine.in_view)
        self._library.use(*filter(None, (self._library.in_use(it.id, it.digest) for it in shown)), entry)

    def _describe(self, entry: Entry, rgb: Image | None = None, *, with_maps: bool = True) -> None:
        """Make sure that the pipeline knows the picture, and has or will get its maps."""
        engine = self._engine
        known, layer = engine.described(entry.id), engine.seen(entry.id)
        if not known or (known.digest, known.size_px, known.regions) != (entry.digest, entry.size_px, entry.regions):
            self._use(entry)
            t_us = engine.now_us()
            engine.feed(inputs.Picture(t_us, t_us, entry.id, entry.digest, entry.size_px, entry.regions))
        elif layer and known == layer.showing.picture:
            return  # Its maps were asked for when it came.
        if with_maps and entry.digest and engine.lacks_saliency(entry.id, entry.digest):
            self._saliency.keep_only((entry.digest, *self._shown_digests))
            self._saliency.request(entry, rgb, partial(self._deliver, entry.id))

    def _deliver(self, id: str, computed: Computed) -> None:
        if self._engine.lacks_saliency(id, computed.saliency.digest):
            self._engine.add_saliency(computed.predictor, computed.of(id, self._engine.now_us()))
