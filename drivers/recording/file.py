"""Writes and reads recordings: MCAP files of msgpack messages. docs/recordings.md specifies them."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec
from mcap.records import Channel, McapRecord
from mcap.records import Message as McapMessage
from mcap.writer import MCAP0_MAGIC, IndexType, Writer
from msgspec.structs import replace

from ...client.protocol.envelope import Message
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import EVENTS, Status, Stimulus
from ...models.pipeline.inputs import Participant, Saliency, Setup
from .chunks import Chunks
from .mending import FOLLOWED_EVENTS, Evidence, Hole, Mender
from .records import (
    DECODERS,
    EVENT_PREFIX,
    FORMAT_VERSION,
    End,
    Header,
    Record,
    Spare,
    StoredFrame,
    StoredImage,
    channel_of,
    discreet,
    recognise_channel,
    refuse_later_input,
    upgraded,
)

__all__ = [
    "DamagedRecording", "Header", "Record", "Recording", "RecordingWriter", "StoredFrame", "StoredImage",
    "is_recording",
]  # fmt: skip

_PROFILE = "gazed"
_PROFILE_OFFSET = 21  # After the magic, the first record's opcode and length, and the profile's length.
_CHUNK_BYTES = 2**20
_MAX_NAMED_HOLES = 5
_SPARED: dict[type, str] = {Setup: "setup", Stimulus: "stimulus", Participant: "participant"}


class DamagedRecording(GazedError):
    """Raised after the last record that could be read. Its message says what was lost."""


class RecordingWriter:
    """Writes the header at once. Each `flush` ends a chunk, which is what damage can cost."""

    def __init__(self, file: BinaryIO, header: Header, t_us: int) -> None:
        self._file = file
        # A message index would double the size of chunks this small. We end them ourselves, to place each Spare.
        self._writer = Writer(file, chunk_size=2**62, index_types=IndexType.CHUNK)
        self._writer.start(profile=_PROFILE)
        self._encode = msgspec.msgpack.Encoder().encode
        self._channels: dict[str, int] = {}
        self._count = self._chunk_bytes = 0
        self._t_us = t_us
        self._spare = self._written_spare = Spare()
        self.write(header)
        self.flush()

    def write(self, record: Record) -> None:
        """A record that cannot be encoded raises, and readers find a hole in its place."""
        if self._chunk_bytes > _CHUNK_BYTES:
            self.flush()
        if not self._chunk_bytes and self._spare is not self._written_spare:
            self._written_spare = self._spare
            self._add(self._spare)
        elif not self._chunk_bytes and self._spare.participant:  # Damage may take the whole Spare as well.
            self._add(Spare(participant=self._spare.participant))
        self._add(discreet(record))
        if spared := _SPARED.get(type(record)):
            self._spare = replace(self._spare, **{spared: record})

    def flush(self) -> None:
        """End the chunk, and hand it to the operating system."""
        self._chunk_bytes = 0
        self._writer.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        """Write the end and the index. The file stays open."""
        self.write(End())
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()

    def _add(self, record: Record) -> None:
        # One count across all channels lets a reader notice whatever is missing.
        sequence, self._count = self._count % 2**32, self._count + 1
        name, data = channel_of(record), self._encode(record)
        if name not in self._channels:
            self._channels[name] = self._writer.register_channel(name, "msgpack", schema_id=0)
        self._t_us = max(self._t_us, getattr(record, "arrival_us", self._t_us))
        t_ns = self._t_us * 1000 % 2**64
        self._writer.add_message(self._channels[name], t_ns, data, t_ns, sequence)
        self._chunk_bytes += len(data)


def is_recording(path: Path) -> bool:
    """Whether this is an MCAP file, by its name or its first bytes."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".mcap" or file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC


@dataclass
class _Reader:
    """A place in a recording's messages, which can be forked to look ahead."""

    file: BinaryIO
    chunks: Chunks
    channels: dict[int, str] = field(default_factory=dict)
    unread: list[McapRecord] = field(default_factory=list)  # The rest of the chunk, last first.
    sequence: int = 0  # The one that is due.
    first_us: int | None = None
    last_us: int | None = None
    ended: bool = False

    def fork(self) -> _Reader:
        chunks = Chunks(self.file, self.chunks.offset)
        return _Reader(self.file, chunks, dict(self.channels), list(self.unread), self.sequence)

    def read(self, topics: Collection[str]) -> Iterator[Record | Hole]:
        """Yield the records and the holes between them. Of the events, only those with these topics."""
        skipped = {EVENT_PREFIX + topic for topic in EVENTS if topic not in topics}
        decoders = {name: decoder for name, decoder in DECODERS.items() if name not in skipped}
        chunks = iter(self.chunks)
        while self.unread or self._refill(chunks):
            message = self.unread[-1]
            if isinstance(message, McapMessage):
                missing = (message.sequence - self.sequence) % 2**32
                t_us = ((message.log_time + 2**63) % 2**64 - 2**63) // 1000  # A file's clock may be negative.
                if 0 < missing < 2**31:
                    self.sequence = message.sequence
                    yield Hole(self.last_us, t_us)
                    continue
            self.unread.pop()
            if isinstance(message, Channel):
                self.channels[message.id] = message.topic
            elif isinstance(message, McapMessage) and not missing:  # Or it is a stray copy of an earlier one.
                try:
                    if message.channel_id not in self.channels:
                        self.channels[message.channel_id] = recognise_channel(message.data)
                    decoder = decoders.get(self.channels[message.channel_id])
                    record = decoder.decode(message.data) if decoder else None
                except ValueError:
                    if self.channels.get(message.channel_id) == "input":
                        refuse_later_input(message.data)
                    continue  # The next message shows it to be missing.
                self.sequence, self.last_us = self.sequence + 1, t_us
                self.first_us = t_us if self.first_us is None else self.first_us
                if isinstance(record, End):
                    self.ended = True
                    return
                if isinstance(record, Saliency):
                    yield from upgraded(record, message.data)
                elif record is not None:
                    yield record

    def hints(self) -> list[Stimulus]:
        """Return the `stimulus` events that seem to be in the chunk before a hole's end. They prove nothing."""
        found = []
        for message in self.chunks.remains():
            if isinstance(message, McapMessage) and b"announced" in message.data:
                with suppress(ValueError):
                    found.append(DECODERS[EVENT_PREFIX + Stimulus.topic].decode(message.data))
        return found

    def _refill(self, chunks: Iterator[list[McapRecord]]) -> bool:
        self.unread = next(chunks, [])[::-1]
        return bool(self.unread)


class Recording:
    """A recording on disk, finished or not, and damaged or not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.progress = 0.0  # Of the latest reading.
        self._holes: list[Hole] = []  # Likewise.
        self._size = path.stat().st_size
        with path.open("rb") as file:
            opening = file.read(_PROFILE_OFFSET + len(_PROFILE))
            file.seek(max(len(MCAP0_MAGIC), self._size - len(MCAP0_MAGIC)), os.SEEK_SET)
            self.finished = file.read() == MCAP0_MAGIC
            records = _Reader(file, Chunks(file)).read([Status.topic])
            if not isinstance(header := next(records, None), Header):
                magic, profile = opening[: len(MCAP0_MAGIC)], opening[_PROFILE_OFFSET:]
                if not (MCAP0_MAGIC.startswith(magic) and _PROFILE.encode().startswith(profile)):
                    raise GazedError(f"{path} is not a gazed recording, or is damaged at its start")
                statuses = (record for record in records if isinstance(record, Status))
                header = Header(simulated=any(status.simulated for status in islice(statuses, 1)))
        if header.format_version > FORMAT_VERSION:
            raise GazedError(f"{path} has format version {header.format_version}; upgrade gazed to read it")
        self.header = header

    def is_intact(self, from_us: int, to_us: int) -> bool:
        """Whether the latest reading has met no hole within this time."""
        return not any((hole.from_us or from_us) <= to_us and from_us <= (hole.to_us or to_us) for hole in self._holes)

    def records(self, *, events: bool = False, topics: Collection[str] = ()) -> Iterator[Record]:
        """Yield the records in order, with or without the events that were published at the time, or some `topics`.

        Where some are lost, inputs that restore the state stand in for them, and DamagedRecording is raised at the end.
        """
        mender, self._holes = Mender(self.header), []
        holes = self._holes
        with self.path.open("rb") as file:
            reader = _Reader(file, Chunks(file))
            for item in reader.read(EVENTS if events else {*FOLLOWED_EVENTS, *topics}):
                self.progress = reader.chunks.offset / self._size
                if isinstance(item, Hole):
                    holes.append(item)
                    yield from mender.bridge(Evidence.gather(reader.fork().read(EVENTS)), reader.hints())
                    continue
                for record in mender.follow(item):
                    if not isinstance(record, Message):
                        yield record
                    elif events or record.topic in topics:
                        yield discreet(record)  # The first release stored them as they were.
            if not reader.ended and (self.finished or reader.chunks.ends_in_damage()):
                holes.append(Hole(reader.last_us, None))
        if holes:
            spans = [_span(hole, reader.first_us or 0) for hole in holes[:_MAX_NAMED_HOLES]]
            spans += [f"in {len(holes) - len(spans):,} more places"] * (len(holes) > len(spans))
            lost = "; ".join([f"what it held {' and '.join(spans)} is lost", *sorted(mender.unknown)])
            raise DamagedRecording(f"{self.path} is damaged: {lost}. The rest was read")


def _span(hole: Hole, start_us: int) -> str:
    def moment(t_us: int) -> str:
        return f"{(t_us - start_us) / 1e6:.2f} s (t_us {t_us})"

    start = "its header" if hole.from_us is None else moment(hole.from_us)
    return f"from {start} to {'its end' if hole.to_us is None else moment(hole.to_us)}"
