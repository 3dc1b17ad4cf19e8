"""The file of a recording in progress. Everything here blocks, and runs on the recorder's worker."""

import errno
import logging
import math
import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import BinaryIO

from ...client.protocol.errors import GazedError
from ...drivers.recording.file import Header, Record, RecordingWriter, StoredFrame, StoredImage
from ...drivers.recording.records import StoredPixels
from ...models.images import Image, encode_frame
from ..stimuli.library import Entry
from ..stimuli.pixels import Preview

log = logging.getLogger(__name__)


@dataclass
class RawFrame:
    """A scene frame that is yet to be compressed."""

    t_us: int
    arrival_us: int
    pixels: Image


Item = Record | Entry | RawFrame | Preview


@dataclass
class OpenRecording:
    """One recording. Only the worker touches its file."""

    path: Path  # Where the file is now.
    file: BinaryIO
    writer: RecordingWriter
    frames: bool
    home: Path  # Where it was created.
    backlog: list[Item] = field(default_factory=list)
    frame_bytes: int = 0
    keeps_screen: bool = False  # The live screen's pixels.
    previews: dict[str, tuple[int, int]] = field(default_factory=dict)  # By id: the latest one's time, and when kept.
    digests: set[str] = field(default_factory=set)
    free_bytes: float = math.inf  # On its disk.
    mishap: str | None = None  # What became of the file, if someone moved or deleted it.
    synced_s: float = 0.0

    @classmethod
    def create(cls, folder: Path, header: Header, t_us: int) -> OpenRecording:
        """Start a new file, named after the time and the participant."""
        label = re.sub(r"[^A-Za-z0-9]+", "-", header.participant or "")[:40].strip("-")
        stem = "_".join(filter(None, (time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), label)))
        path, file = _new_file(folder / f"{stem}.mcap")
        try:
            writer = RecordingWriter(file, header, t_us)
        except Exception:
            _discard(path, file)
            raise
        return cls(path, file, writer, header.frames, path)

    def write(self, batch: list[Item], *, last: bool) -> list[Exception]:
        """Return the errors of items that had to be left out. An OSError ends the recording, and is raised."""
        errors = []
        try:
            if os.fstat(self.file.fileno()).st_size < self.file.tell():
                raise OSError(errno.EIO, "another program has emptied or shortened it")
            for item in batch:
                try:
                    self._write(item)
                except OSError:
                    raise
                except Exception as error:
                    errors.append(error)
            self.writer.finish() if last else self.writer.flush()
            if last or time.monotonic() - self.synced_s > 0.7:
                os.fsync(self.file.fileno())
                self.synced_s = time.monotonic()
                disk = os.fstatvfs(self.file.fileno())
                self.free_bytes = disk.f_bavail * disk.f_frsize
            self._keep_named(last)
        except OSError:
            last = True
            raise
        finally:
            if last:
                with suppress(OSError):  # After a failed write, closing fails the same way.
                    self.file.close()
        return errors

    def _write(self, item: Item) -> None:
        if isinstance(item, Entry):
            try:
                self.writer.write(StoredImage(item.digest, item.read()))
            except GazedError as error:
                log.warning("a picture is missing from the recording: %s", error)
        elif isinstance(item, RawFrame):
            self.writer.write(StoredFrame(item.t_us, item.arrival_us, encode_frame(item.pixels, 90)))
        elif isinstance(item, Preview):
            self.writer.write(StoredPixels(item.id, item.t_us, item.t_us, item.size_px, item.jpeg()))
        else:
            self.writer.write(item)

    def _keep_named(self, last: bool) -> None:
        """Make `path` lead to the file: follow one that was moved, and write one that was deleted again."""
        if self._is_at(self.path):
            return
        if self._is_at(moved := Path(os.path.realpath(f"/proc/self/fd/{self.file.fileno()}"))):
            self.path, self.mishap = moved, f"the file was moved, and recording goes on in {moved}"
            return
        try:
            self._restore()
            self.mishap = f"the file was deleted, and has been written again in full as {self.path}"
        except OSError as error:  # The data lasts while the file is open, so each batch tries again.
            reason = f"the file was deleted, and cannot be written again in {self.home.parent}: {error.strerror}"
            self.mishap = reason
            if last:
                raise OSError(error.errno, reason) from None

    def _is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), os.fstat(self.file.fileno()))
        except OSError:
            return False

    def _restore(self) -> None:
        path, copy = _new_file(self.home)
        try:
            self.file.seek(0)
            shutil.copyfileobj(self.file, copy)
            copy.flush()
            os.fsync(copy.fileno())
        except OSError:
            self.file.seek(0, os.SEEK_END)
            _discard(path, copy)
            raise
        with copy:
            os.dup2(copy.fileno(), self.file.fileno(), inheritable=False)  # The writer carries on in the copy.
        self.path = path


def _new_file(wanted: Path) -> tuple[Path, BinaryIO]:
    """Create a private file of this name, or with a number added if it is taken."""
    wanted.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
    for number in count(1):
        path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}_{number}")
        with suppress(FileExistsError):
            file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o640), "r+b")
            break
    return path, file


def _discard(path: Path, file: BinaryIO) -> None:
    path.unlink()
    with suppress(OSError):
        file.close()
