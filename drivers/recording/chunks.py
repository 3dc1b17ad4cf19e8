"""Finds the sound chunks of an MCAP file, however the bytes around them are damaged."""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

import zstandard
from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord
from mcap.stream_reader import breakup_chunk

# What precedes a zstd chunk's data. Of it we read the record's length, the contents' size and CRC, and the data's size.
_HEAD = struct.Struct("<xQ16xQI8xQ")
_RECORD_PREFIX_BYTES = 9  # The opcode and the length.
_MAX_CHUNK_BYTES = 256 * 2**20
_SEARCH_BYTES = 4096


class Chunks:
    """The records of each chunk that passes its checksum, from `offset` on. `offset` follows the last such chunk.

    No checksum covers the opcodes and lengths that lead from one chunk to the next, so one wrong byte there would
    mislead a reader for good. Chunks are found by the start of their zstd frames instead.
    """

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self.offset = offset
        self._rejected: tuple[bytes, int] = b"", 0
        self._descriptor = file.fileno()

    def __iter__(self) -> Iterator[list[McapRecord]]:
        position = self.offset + _HEAD.size
        while (start := self._next_frame(position)) is not None:
            length, size, crc, data_size = _HEAD.unpack(self._read(start - _HEAD.size, _HEAD.size))
            position = start + 1
            # Two fields give the data's size. The smaller goes first, as the decompressor ignores what is too much.
            for count in sorted({data_size, length + _RECORD_PREFIX_BYTES - _HEAD.size}):
                data = self._read(start, count) if 0 < count <= _MAX_CHUNK_BYTES else b""
                if records := _open(data, size, crc):
                    self.offset = position = start + count
                    yield records
                    break
                self._rejected = data, size

    def remains(self) -> list[McapRecord]:
        """Return what can be made of the last damaged chunk. Any byte of it may be wrong."""
        return _open(*self._rejected, crc=0)  # To MCAP, 0 means no checksum.

    def ends_in_damage(self) -> bool:
        """Whether a whole chunk follows the last sound one. A crash leaves only part of one, or zeros."""
        left = os.fstat(self._descriptor).st_size - self.offset
        if not self.offset or left < _HEAD.size:
            return False
        length, _, _, data_size = _HEAD.unpack(self._read(self.offset, _HEAD.size))
        return bool(0 < length <= left - _RECORD_PREFIX_BYTES or 0 < data_size <= left - _HEAD.size)

    def _next_frame(self, position: int) -> int | None:
        while len(block := self._read(position, _SEARCH_BYTES)) >= len(zstandard.FRAME_HEADER):
            if (found := block.find(zstandard.FRAME_HEADER)) >= 0:
                return position + found
            position += len(block) - len(zstandard.FRAME_HEADER) + 1
        return None

    def _read(self, position: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, position)


def _open(data: bytes, size: int, crc: int) -> list[McapRecord]:
    """Return the records in a chunk's data, or none if it is damaged."""
    chunk = Chunk(
        compression="zstd",
        data=data,
        message_start_time=0,
        message_end_time=0,
        uncompressed_crc=crc,
        uncompressed_size=size,
    )
    try:
        # The decompressor allocates whatever the frame asks for. -1 is a frame that does not say.
        if size > _MAX_CHUNK_BYTES or zstandard.frame_content_size(data) not in (size, -1):
            return []
        return breakup_chunk(chunk, validate_crc=True)
    except zstandard.ZstdError, McapError, ValueError, OverflowError, struct.error:
        return []
