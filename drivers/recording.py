"""The recording format: an MCAP file of msgpack messages. docs/recordings.md specifies it."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import zstandard
from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel
from mcap.records import Message as McapMessage
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, IndexType, Writer

from ..client.envelope import Message
from ..client.errors import GazedError
from ..client.messages import EVENTS
from ..models.inputs import Input
from .stimuli import StimulusData

FORMAT_VERSION = 1
_MAX_RECORD_BYTES = 256 * 2**20
_EVENT = "event/"


class Header(msgspec.Struct, frozen=True):
    format_version: int = FORMAT_VERSION
    gazed_version: str = ""
    utc_offset_us: int | None = None  # Added to a `t_us`, it gives microseconds since 1970.
    participant: str | None = None
    trial: str | None = None
    simulated: bool = False
    frames: bool = False
    config: dict[str, Any] = {}


class StoredImage(msgspec.Struct, frozen=True):
    """Precedes the first Picture input with this digest."""

    digest: str
    data: StimulusData


class StoredFrame(msgspec.Struct, frozen=True):
    """Precedes the pose that was found in it."""

    t_us: int
    arrival_us: int
    jpeg: bytes


class End(msgspec.Struct, frozen=True):
    """The last message of a finished recording."""


Record = Header | StoredImage | StoredFrame | End | Input | Message
_CHANNELS: dict[type, str] = {Header: "header", StoredImage: "image", StoredFrame: "frame", End: "end"}
_DECODERS: dict[str, msgspec.msgpack.Decoder[Any]] = {
    "input": msgspec.msgpack.Decoder(Input),
    **{name: msgspec.msgpack.Decoder(kind) for kind, name in _CHANNELS.items()},
    **{_EVENT + topic: msgspec.msgpack.Decoder(kind) for topic, kind in EVENTS.items()},
}


class DamagedRecording(GazedError):
    """Everything read before this was raised is sound."""


class RecordingWriter:
    def __init__(self, file: BinaryIO, header: Header, t_us: int) -> None:
        self._file = file
        # A message index would double the size of chunks this small.
        self._writer = Writer(file, index_types=IndexType.CHUNK)
        self._writer.start(profile="gazed")
        self._encode = msgspec.msgpack.Encoder().encode
        self._channels: dict[str, int] = {}
        self._count = 0
        self._t_us = t_us
        self.write(header)
        self.flush()

    def write(self, record: Record) -> None:
        name = _EVENT + record.topic if isinstance(record, Message) else _CHANNELS.get(type(record), "input")
        if name not in self._channels:
            self._channels[name] = self._writer.register_channel(name, "msgpack", schema_id=0)
        self._t_us = max(self._t_us, getattr(record, "arrival_us", self._t_us))
        t_ns = self._t_us * 1000 % 2**64
        # One count across all channels lets a reader notice a chunk that is missing whole.
        self._writer.add_message(self._channels[name], t_ns, self._encode(record), t_ns, self._count % 2**32)
        self._count += 1

    def flush(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        self.write(End())
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".mcap" or file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


class Recording:
    """A recording on disk, finished or not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.progress = 0.0  # Of the latest reading.
        self._size = path.stat().st_size
        with path.open("rb") as file:
            file.seek(max(len(MCAP0_MAGIC), self._size - len(MCAP0_MAGIC)), os.SEEK_SET)
            self.finished = file.read() == MCAP0_MAGIC
        header = next(self.records(), Header())  # A file cut within its header holds nothing else either.
        if not isinstance(header, Header):
            raise GazedError(f"{path} is an MCAP file, but not a gazed recording")
        if header.format_version > FORMAT_VERSION:
            raise GazedError(f"{path} has format version {header.format_version}; upgrade gazed to read it")
        self.header = header

    def records(self, *, events: bool = False) -> Iterator[Record]:
        """Yield the records in order, with or without the events that were published at the time."""
        decoders: dict[int, msgspec.msgpack.Decoder[Any] | None] = {}
        count = 0
        with self.path.open("rb") as file:
            try:
                for record in StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records:
                    if isinstance(record, Channel):
                        if not decoders and record.topic != "header":
                            raise GazedError(f"{self.path} is not a gazed recording, or is damaged at its start")
                        wanted = events or not record.topic.startswith(_EVENT)
                        decoders[record.id] = _DECODERS.get(record.topic) if wanted else None
                    elif isinstance(record, McapMessage):
                        if record.sequence != count % 2**32:
                            raise self._damage(file)
                        count += 1
                        if count % 1024 == 0:
                            self.progress = file.tell() / self._size
                        if decoder := decoders[record.channel_id]:
                            decoded = decoder.decode(record.data)
                            if isinstance(decoded, End):
                                return
                            yield decoded
            except (EndOfFile, struct.error):
                pass
            except (McapError, zstandard.ZstdError, ValueError, KeyError, OverflowError, MemoryError):
                # A cut inside a chunk can look like any of these, but only at the very end of an unfinished file.
                if self.finished or file.tell() < self._size:
                    raise self._damage(file) from None
            if self.finished:
                raise self._damage(file)

    def _damage(self, file: BinaryIO) -> DamagedRecording:
        return DamagedRecording(f"{self.path} is damaged before byte {file.tell():,}; nothing after that was read")
