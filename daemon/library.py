"""The stimuli that the daemon knows: those that clients sent, and those in the stimulus folder."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from ..client.attention import Region
from ..drivers.part import Part
from ..drivers.stimuli import StimulusData
from ..models.depth import decode_depth
from ..models.geometry import Size
from ..models.images import Image, decode_image
from ..models.registration import Reference
from .vision import Vision
from .worker import Worker

log = logging.getLogger(__name__)
# Past either limit, the picture that was shown longest ago is forgotten.
MAX_SENT_STIMULI = 1000
MAX_SENT_BYTES = 128 * 2**20


@dataclass
class Entry:
    id: str
    digest: str
    size_px: Size
    regions: tuple[Region, ...]
    read: Callable[[], StimulusData]  # May touch the disk, so call it on a worker.
    held_bytes: int = 0


class Library(Part):
    """A sent picture hides one of the same id in the folder."""

    name = "library"

    def __init__(self, vision: Vision | None) -> None:
        super().__init__()
        self.vision = vision
        self.filed: dict[str, Entry] = {}
        self.sent: dict[str, Entry] = {}  # Least recently shown first.
        self._sent_bytes = 0
        self._decoder = Worker("decoding")
        self._builder = Worker("references")
        self._building: asyncio.Future[Reference] | None = None

    async def stop(self) -> None:
        self._decoder.abandon()
        self._builder.abandon()

    def get(self, id: str | None) -> Entry | None:
        return None if id is None else self.sent.get(id) or self.filed.get(id)

    def touch(self, id: str) -> None:
        if entry := self.sent.pop(id, None):
            self.sent[id] = entry

    async def add(self, id: str, data: StimulusData) -> tuple[Entry, Image | None]:
        """Return the entry, and the pixels if they had to be decoded. Nothing changes if the data is bad."""
        known = self.get(id)
        digest, rgb = await self._decoder.call(_decode, data, known.digest if known else None)
        if rgb is None:
            assert known
            return known, None
        await self.settled()  # So that decoded pictures cannot pile up.
        size_px, held_bytes = (rgb.shape[1], rgb.shape[0]), len(data.image) + len(data.depth or b"")
        entry = Entry(id, digest, size_px, (), lambda: data, held_bytes)
        self.forget(id)
        self.sent[id] = entry
        self._sent_bytes += held_bytes
        while len(self.sent) > 1 and (len(self.sent) > MAX_SENT_STIMULI or self._sent_bytes > MAX_SENT_BYTES):
            self.forget(next(iter(self.sent)))
            self.counts["forgotten"] += 1
        if self.vision:
            self._building = self._builder.call(Reference.build, id, rgb)
            self._building.add_done_callback(lambda job: self._built(entry, job))
        return entry, rgb

    async def settled(self) -> None:
        """Wait until registration knows every sent picture."""
        if self._building:
            await asyncio.wait([self._building])

    def file(self, entry: Entry, reference: Reference | None) -> None:
        if entry.id not in self.sent:
            self.filed[entry.id] = entry
            if self.vision and reference:
                self.vision.add(reference)

    def forget(self, id: str) -> None:
        """A picture that is still in the folder comes back with the next scan."""
        entry = self.sent.pop(id, None) or self.filed.pop(id, None)
        if entry:
            self._sent_bytes -= entry.held_bytes
            if self.vision:
                self.vision.remove(id)

    def _built(self, entry: Entry, job: asyncio.Future[Reference]) -> None:
        if job.cancelled():
            return
        if error := job.exception():
            log.error("cannot prepare a picture for registration", exc_info=error)
            self.counts["failed"] += 1
        elif self.vision and self.sent.get(entry.id) is entry:
            self.vision.add(job.result())


def _decode(data: StimulusData, known_digest: str | None) -> tuple[str, Image | None]:
    digest = data.digest()
    if digest == known_digest:
        return digest, None
    if data.depth is not None:
        decode_depth(data.depth, data.focal_px)
    return digest, decode_image(data.image)
