"""The phone's scene video, received on one thread and decoded on another, so that gaze waits for neither."""

import asyncio
import base64
import queue
import threading
from contextlib import suppress
from typing import Any, cast

import av
import numpy as np

from ....models.images import Image
from ...clock import now_us
from ...tracker_sink import TrackerSink
from ..pupil.lenses import NEON_PX
from .clock import PhoneClock
from .payloads import FrameAssembler
from .stream import Stream

MAX_WAITING_FRAMES = 15
_POLL_S = 0.05


class SceneStream(Stream):
    """Gives frames to the sink, dated by their capture, between `start` and `stop`."""

    media_type = "video"
    lost_count = "frame_packets_missed"

    def __init__(self, phone: PhoneClock, sink: TrackerSink) -> None:
        super().__init__(phone, sink.counts)
        self.frame_us = now_us()  # When the last frame was given.
        self._sink = sink
        self._assembler = FrameAssembler([])
        self._waiting: queue.Queue[tuple[bytes, int | None]] = queue.Queue(MAX_WAITING_FRAMES)
        self._threads = [
            threading.Thread(target=lambda: asyncio.run(self._receive()), name="camera", daemon=True),
            threading.Thread(target=self._decode, name="decoding", daemon=True),
        ]

    def start(self) -> None:
        """Start the threads."""
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """End the threads, and wait a moment for the stream to be closed."""
        self._waiting.shutdown(immediate=True)
        for thread in self._threads:
            thread.join(0.5)

    def begin(self, attributes: dict[str, Any]) -> None:
        """Start at a key frame, with this session's parameters."""
        sets = attributes.get("fmtp", {}).get("sprop-parameter-sets", "")
        self._assembler = FrameAssembler([base64.b64decode(unit) for unit in sets.split(",")])

    def take(self, payload: bytes, ticks: int, *, is_last: bool, follows_loss: bool) -> None:
        """Queue the frames that a packet completes. If decoding is too far behind, skip to the next key frame."""
        if follows_loss:
            self._assembler.lose()
            self.fault = "the network loses its packets"
        for frame in self._assembler.add(payload, ticks, is_last=is_last):
            times_us = self.date(frame.ticks)  # Even without a time, later frames build on it.
            try:
                self._waiting.put_nowait((frame.data, times_us[0] if times_us else None))
            except queue.Full, queue.ShutDown:
                self.counts["frames_skipped"] += 1
                self.fault = "this machine decodes it too slowly"
                self._assembler.lose()
                return

    async def _receive(self) -> None:
        playing = asyncio.create_task(self.run())
        while not self._waiting.is_shutdown:
            await asyncio.sleep(_POLL_S)
        playing.cancel()

    def _decode(self) -> None:
        decoder = new_decoder()
        with suppress(queue.ShutDown):
            while True:
                data, t_us = self._waiting.get()
                packet = av.Packet(data)
                packet.pts = t_us
                try:
                    for frame in decoder.decode(packet):
                        self._give(frame)
                except av.FFmpegError:
                    self.counts["garbled"] += 1
                    self.fault = "it cannot be decoded"

    def _give(self, frame: av.VideoFrame) -> None:
        if (frame.width, frame.height) != NEON_PX:  # Gaze would be in other pixels than gazed says.
            self.fault = f"its frames are {frame.width} x {frame.height}, which is not a Neon's size"
        elif frame.pts is not None:
            self.frame_us, self.fault = now_us(), None
            self._sink.frame(pixels_of(frame, colour=self._sink.wants_colour), frame.pts)


def new_decoder() -> av.VideoCodecContext:
    """Return an H.264 decoder that works on the calling thread alone, and so holds no frame back."""
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    return decoder


def pixels_of(frame: av.VideoFrame, *, colour: bool) -> Image:
    """Return a frame in BGR, or else its luma plane, which needs no conversion and is all that registration uses."""
    if colour or frame.format.name not in ("yuv420p", "yuvj420p"):
        return cast(Image, frame.to_ndarray(format="bgr24"))
    plane = frame.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    return rows[: frame.height, : frame.width].copy()  # The decoder predicts the next frame from its own.
