"""All that follows the shown pictures as they scroll and change: the live screen, changes, maps and registration."""

from ...client.protocol.envelope import Rect
from ...drivers.part import Part
from ...models.snapshot import Snapshot
from ..config.settings import Config
from ..engine import Engine
from .borrowing import Borrower
from .changes import ChangeWatcher
from .composer import Composer
from .follower import Follower
from .library import Entry, Library
from .pixels import Pixels, Preview, ShownPixels
from .registration import RegistrationWorker
from .remapping import Remapper
from .saliency import SaliencyWorker
from .screen import ScreenFeed


class Following:
    """Keeps `pixels` true to what is shown, and tells the followers when that changes."""

    def __init__(
        self,
        config: Config,
        engine: Engine,
        library: Library,
        saliency: SaliencyWorker,
        registration: RegistrationWorker | None,
        *,
        live: bool,
    ) -> None:
        self._engine = engine
        self.pixels = pixels = ShownPixels()
        self.screen = ScreenFeed(config, engine, pixels, registration, self.poke)
        remapper = Remapper(engine, pixels, saliency, live=live)
        self._followers: list[Follower] = [ChangeWatcher(engine, pixels, remapper.poke, live=live), remapper]
        self._followers.append(Borrower(engine, pixels, library, saliency, is_shared=config.screen.share, live=live))
        if registration:
            self._followers.append(Composer(engine, pixels, registration))
        self.parts: list[Part] = [self.screen, *self._followers]

    def begin(self, entry: Entry, t_us: int, mapped: Rect | None) -> None:
        """A showing of this picture has begun. `mapped` is the part whose saliency has been asked for."""
        self.pixels.by_id.pop(entry.id, None)
        self.pixels.previews.pop(entry.id, None)
        if entry.digest:
            self.pixels.by_id[entry.id] = Pixels.of(entry, t_us, mapped)

    def update(self, before: Entry, entry: Entry, t_us: int, snapshot: Snapshot | None) -> None:
        """A shown picture has moved, or been repainted with `snapshot`."""
        shown = self.pixels.by_id
        # It was recognised, or has gained or lost its pixels.
        if (before.digest or entry.digest) and (entry.id not in shown or not entry.digest):
            self.begin(before if before.digest and entry.digest else entry, t_us, None)
        if pixels := shown.get(entry.id):
            pixels.is_updated, pixels.digest = True, entry.digest
            if snapshot:
                pixels.newest, self.pixels.previews[entry.id] = snapshot, Preview.of(entry.id, snapshot)
                layer, pixels.has_depth = self._engine.layer(entry.id), False
                if layer and layer.showing.saliency is None:  # The map that is under way is of other pixels.
                    pixels.mapped = None
        self.poke()

    def restart(self) -> None:
        """The clock has gone back, so compare the next repaints with the present pixels as if those were the first."""
        t_us = self._engine.now_us()
        self.pixels.by_id = {id: pixels.redated(t_us) for id, pixels in self.pixels.by_id.items()}

    def poke(self) -> None:
        """Say that the shown pictures or their pixels have changed."""
        pictures = {(layer.showing.picture.id, layer.showing.picture.digest) for layer in self._engine.layers}
        for id in [id for id, pixels in self.pixels.by_id.items() if (id, pixels.digest) not in pictures]:
            del self.pixels.by_id[id]
        self.screen.offer_pixels()
        for follower in self._followers:
            follower.poke()

    async def settle(self) -> None:
        """Wait until all that follows from the present pixels has been fed."""
        for follower in self._followers:
            await follower.settle()
