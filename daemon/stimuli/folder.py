"""Keeps the library in step with the stimulus folder."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Problem
from ...drivers.folders import cache_folder
from ...drivers.part import Part
from ...drivers.stimuli import StimulusFiles, scan_folder
from ...models.images import decode_image
from ...models.registration import Reference
from ..config.settings import Config
from ..worker import Worker
from .library import Entry, Library
from .reference_cache import ReferenceCache
from .saliency import SaliencyWorker

_RESCAN_S = 1.0


class StimulusFolder(Part):
    """Live, it watches the folder and prepares every picture ahead. For a file, nothing is loaded before its use."""

    name = "stimuli"

    def __init__(self, path: Path, config: Config, library: Library, saliency: SaliencyWorker, *, live: bool) -> None:
        super().__init__()
        self.path = path
        self.files: dict[str, StimulusFiles] = {}
        self._config = config
        self._library = library
        self._saliency = saliency
        self._live = live
        self._cache = ReferenceCache(cache_folder() / "references")
        self._worker = Worker("folder")
        self._left_out: list[str] = []
        self._bad: dict[str, str] = {}

    async def start(self) -> None:
        """List the folder, so that a missing one refuses the start."""
        await self.scan()

    async def run(self) -> None:
        """Live, keep loading what is new."""
        while self._live:
            for entry in await self.load_all():
                await self._saliency.prepare(entry)
            await asyncio.sleep(_RESCAN_S + len(self.files) / 500)
            try:
                await self.scan()
            except GazedError as error:
                self._left_out = [str(error)]

    async def stop(self) -> None:
        """Load no more."""
        self._worker.abandon()

    def problems(self) -> Iterator[Problem]:
        """Yield the files that were left out, and why."""
        faults = [*self._left_out, *self._bad.values()]
        for fault in faults[:5]:
            yield Problem(self.name, fault)
        if len(faults) > 5:
            yield Problem(self.name, f"{len(faults) - 5} more files were left out")

    async def load_all(self) -> list[Entry]:
        """Load what is new, and return it."""
        loaded = []
        for id in list(self.files):
            if id not in self._bad and not self._library.get(id):
                try:
                    loaded.append(await self.load(id))
                except GazedError as error:
                    self._bad[id] = str(error)
        if loaded and self._library.registration:
            await self._worker.call(self._cache.prune)
        return loaded

    async def load(self, id: str) -> Entry:
        """Put one of `files` in the library. Raises GazedError if it cannot be used."""
        files = self.files[id]
        try:
            entry, reference = await self._worker.call(self._read, id, files)
        except GazedError as error:
            raise GazedError(f"{files.image.name}: {error}") from None
        self._library.file(entry, reference)
        return entry

    async def scan(self) -> None:
        """List the folder again, and have the library forget the pictures whose files have changed."""
        files, self._left_out = await self._worker.call(scan_folder, self.path)
        for id, before in self.files.items():
            if files.get(id) != before:
                self._bad.pop(id, None)
                if (entry := self._library.get(id)) and (entry.load or entry.is_filed_image):
                    self._library.forget(id)
        self.files = files
        self.counts["images"] = len(files)

    def _read(self, id: str, files: StimulusFiles) -> tuple[Entry, Reference | None]:
        read = partial(files.read, self._config.saliency.default_content, self._config.stimuli.focal_px)
        data, reference = read(), None
        self._saliency.check(data)
        digest = data.digest()
        if self._library.registration:
            size_px, reference = self._cache.get(id, digest, data.image)
        else:
            height, width, _ = decode_image(data.image).shape
            size_px = width, height
        return Entry(id, digest, size_px, files.read_regions(), load=read, content=data.content), reference
