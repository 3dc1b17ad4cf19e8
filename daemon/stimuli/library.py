"""The stimuli that the daemon knows: those that clients sent, and those in the stimulus folder."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache

from ...client.protocol.attention import Region
from ...client.protocol.errors import GazedError
from ...drivers.part import Part
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import Size
from ...models.images import Image, decode_image
from ...models.pipeline.inputs import NO_PIXELS, Content
from ...models.registration import Reference
from ...models.saliency.depth import decode_depth
from ...models.snapshot import Snapshot
from ..worker import Worker
from .registration import RegistrationWorker

log = logging.getLogger(__name__)
# Past either limit, the picture that was used longest ago is forgotten.
MAX_SENT_STIMULI = 1000
MAX_SENT_BYTES = 128 * 2**20


@dataclass
class Entry:
    """A known picture. Its digest always describes what `read` returns."""

    id: str
    digest: str
    size_px: Size
    regions: tuple[Region, ...]
    data: StimulusData | None = None  # A sent picture's files. Those in the folder are kept only while in use.
    load: Callable[[], StimulusData] | None = None  # Reads them from the folder.
    is_filed_image: bool = False  # A client has changed only its content or depth, so it still follows its file.
    content: Content = "photo"
    lacks_reference: bool = False  # It is a repaint, which registration was not told of.

    @property
    def held_bytes(self) -> int:
        """What it takes of the memory for sent pictures."""
        return len(self.data.image) + len(self.data.depth or b"") if self.data and not self.load else 0

    @property
    def has_depth(self) -> bool:
        """Whether a picture that is in use has a depth map."""
        return self.data is not None and self.data.depth is not None

    def read(self) -> StimulusData:
        """Return the picture's files. It may touch the disk, so call it on a worker.

        Raises GazedError if it has none, or they are in the folder and have been replaced or removed.
        """
        data = self.data
        if data is None:
            if self.load is None:
                raise GazedError(f"the picture {self.id!r} has no pixels; send its `image`")
            if (data := self.load()).digest() != self.digest:
                raise GazedError(f"the file of {self.id!r} has just been replaced")
        return data


class _SentPictures(LRUCache[str, Entry]):
    """Holds pictures within both limits, and tells `on_evicted` of each that has to go."""

    def __init__(self, on_evicted: Callable[[str], None]) -> None:
        super().__init__(MAX_SENT_BYTES, getsizeof=lambda entry: min(entry.held_bytes, MAX_SENT_BYTES))
        self._on_evicted = on_evicted

    def __setitem__(self, id: str, entry: Entry) -> None:
        if len(self) >= MAX_SENT_STIMULI:
            self.popitem()
        super().__setitem__(id, entry)

    def popitem(self) -> tuple[str, Entry]:
        id, entry = super().popitem()
        self._on_evicted(id)
        return id, entry


class Library(Part):
    """Holds the known pictures by id, and keeps registration told of them.

    A sent picture hides one of the same id in the folder.
    """

    name = "library"

    def __init__(self, registration: RegistrationWorker | None, blank_content: Content = "page") -> None:
        super().__init__()
        self._blank_content = blank_content
        self.registration = registration
        self.filed: dict[str, Entry] = {}
        self.sent = _SentPictures(self._evicted)
        self._in_use: dict[tuple[str, str], Entry] = {}  # By id and digest.
        self._decoder = Worker("decoding")
        self._builder = Worker("references")
        self._building: asyncio.Future[Reference] | None = None

    async def stop(self) -> None:
        """Drop the pictures that wait to be decoded."""
        self._decoder.abandon()
        self._builder.abandon()

    def get(self, id: str | None) -> Entry | None:
        """Return the picture of this id, if it has been sent or loaded."""
        return None if id is None else self.sent.get(id) or self.filed.get(id)

    def in_use(self, id: str, digest: str) -> Entry | None:
        """Return a picture that was given to `use`, whatever has become of its id or its file since."""
        return self._in_use.get((id, digest))

    def read(self, id: str, digest: str) -> StimulusData | None:
        """Return the files of a picture that is in use. It may read the disk."""
        entry = self.in_use(id, digest)
        return entry.read() if entry and digest != NO_PIXELS else None

    def use(self, *entries: Entry) -> None:
        """Keep these pictures, with their files, until the next call. The pipeline may name them meanwhile."""
        before, self._in_use = self._in_use, {(entry.id, entry.digest): entry for entry in entries}
        for key, entry in before.items():
            if entry.load and self._in_use.get(key) is not entry:
                entry.data = None
        for entry in entries:
            if entry.data is None and entry.load:
                self._decoder.call(entry.read).add_done_callback(partial(self._keep, entry))

    async def hold(self, entry: Entry) -> None:
        """Read a picture's files before it is given to `use`. Raises GazedError if they are no longer the same."""
        if entry.load:
            entry.data = entry.data or await self._decoder.call(entry.read)

    async def add(self, id: str, data: StimulusData) -> tuple[Entry, Image | None]:
        """Return the entry, and the pixels if they had to be decoded.

        A known picture keeps its regions. Nothing changes if the data is bad.
        """
        known = self.get(id)
        same = known.digest if known and not known.lacks_reference else None
        digest, rgb = await self._decoder.call(_decode, data, same)
        if rgb is None:
            assert known
            known.data = data
            return known, None
        await self.settled()  # So that decoded pictures cannot pile up.
        entry = Entry(
            id, digest, (rgb.shape[1], rgb.shape[0]), known.regions if known else (), data, content=data.content
        )
        if known and known.data and known.data.image == data.image:
            entry.is_filed_image = known.is_filed_image or known.load is not None
        self.forget(id)
        self.sent[id] = entry
        if self.registration:
            self._building = self._builder.call(Reference.build, id, rgb)
            self._building.add_done_callback(lambda job: self._built(entry, job))
        return entry, rgb

    def add_blank(self, id: str, size_px: Size, content: Content | None = None) -> Entry:
        """Return the entry for a picture without pixels. A known picture keeps its regions and its content."""
        known = self.get(id)
        self.forget(id)
        entry = self.sent[id] = Entry(id, NO_PIXELS, size_px, known.regions if known else ())
        entry.content = content or (known.content if known else self._blank_content)
        return entry

    def blank_content(self, id: str) -> Content:
        """Return the kind of saliency weights for a shown picture without pixels."""
        entry = self.in_use(id, NO_PIXELS)
        return entry.content if entry else self._blank_content

    async def repaint(self, shown: Entry, image: bytes, t_us: int) -> tuple[Entry, Snapshot | None]:
        """Return the entry for a shown picture's new pixels, and their snapshot unless they are the same as before."""
        data = StimulusData(image, shown.content)
        digest, rgb = await self._decoder.call(_decode, data, shown.digest)
        if rgb is None:
            return shown, None
        snapshot = await self._decoder.call(Snapshot.of, t_us, rgb)
        entry = Entry(shown.id, digest, snapshot.size_px, shown.regions, data, content=data.content)
        entry.lacks_reference = self.registration is not None  # It takes far longer to build than a repaint may.
        if shown.id in self.sent:  # One from the folder is its file again in its next showing.
            self.forget(shown.id)
            self.sent[shown.id] = entry
        return entry, snapshot

    async def settled(self) -> None:
        """Wait until registration knows every sent picture."""
        if self._building:
            await asyncio.wait([self._building])

    def file(self, entry: Entry, reference: Reference | None) -> None:
        """Take a picture from the folder."""
        if entry.id not in self.sent:
            self.filed[entry.id] = entry
            if self.registration and reference:
                self.registration.add(reference)

    def forget(self, id: str) -> None:
        """Drop a picture. One that is still in the folder comes back with the next scan."""
        if (self.sent.pop(id, None) or self.filed.pop(id, None)) and self.registration:
            self.registration.remove(id)

    def _evicted(self, id: str) -> None:
        self.counts["forgotten"] += 1
        if self.registration:
            self.registration.remove(id)

    def _keep(self, entry: Entry, job: asyncio.Future[StimulusData]) -> None:
        if not job.cancelled() and not job.exception() and self.in_use(entry.id, entry.digest) is entry:
            entry.data = job.result()

    def _built(self, entry: Entry, job: asyncio.Future[Reference]) -> None:
        if job.cancelled():
            return
        if error := job.exception():
            log.error("cannot prepare a picture for registration", exc_info=error)
            self.counts["failed"] += 1
        elif self.registration and self.sent.get(entry.id) is entry:
            self.registration.add(job.result())


def _decode(data: StimulusData, known_digest: str | None) -> tuple[str, Image | None]:
    digest = data.digest()
    if digest == known_digest:
        return digest, None
    if data.depth is not None:
        decode_depth(data.depth, data.focal_px)
    return digest, decode_image(data.image)
