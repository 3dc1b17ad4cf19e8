"""Keeps the folder's registration features on disk by content, so that a restart need not compute them again."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import diskcache
import msgspec

from ...models.geometry.screen import Size
from ...models.images import decode_image
from ...models.registration import Reference

log = logging.getLogger(__name__)
MAX_CACHED_BYTES = 2**30


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """The library would unpickle an entry that says it is a pickle, which lets a file run code."""

    def fetch(self, mode: int, *entry: Any) -> Any:
        return b"" if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, *entry)


class _Store(diskcache.Cache):  # type: ignore[misc]
    """Each thread connects when it needs to, and must `close`. The library's `with` would not, if connecting fails."""

    def __init__(self, folder: Path) -> None:
        with closing(self):  # Also if the index turns out to be damaged.
            super().__init__(folder, timeout=1, disk=_BytesOnly, size_limit=MAX_CACHED_BYTES)


class ReferenceCache:
    """It is only a cache: a folder that cannot be read or written costs time, and nothing else."""

    def __init__(self, folder: Path) -> None:
        """`folder` is the cache's alone, and is made on first use."""
        self._folder = folder

    def get(self, id: str, digest: str, image: bytes) -> tuple[Size, Reference]:
        """Return an image file's size in pixels and its features. They are computed unless `digest` is cached."""
        with self._forgiving(), closing(self._store) as store, suppress(ValueError):
            size_px, stored = msgspec.msgpack.decode(store.get(digest, b""), type=tuple[Size, bytes])
            return size_px, Reference.from_bytes(id, stored)
        rgb = decode_image(image)
        size_px, stored = (rgb.shape[1], rgb.shape[0]), Reference.build(id, rgb).to_bytes()
        with self._forgiving(), closing(self._store) as store:
            store.set(digest, msgspec.msgpack.encode((size_px, stored)))
        return size_px, Reference.from_bytes(id, stored)  # The same poses, whether or not it was cached.

    def prune(self) -> None:
        """Delete the oldest entries past the limit. Storing one does so too, but deletes only a few."""
        with self._forgiving(), closing(self._store) as store:
            store.cull()

    @cached_property
    def _store(self) -> _Store:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _Store(self._folder)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError, diskcache.Timeout) as error:
            log.debug("cannot use the cache: %s", error)
        except sqlite3.DatabaseError as error:
            log.debug("starting the cache afresh: %s", error)
            shutil.rmtree(self._folder, ignore_errors=True)
            vars(self).pop("_store", None)
