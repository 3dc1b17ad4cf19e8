"""Simulated glasses that film an X display, and speak Pupil Capture's network API.

Unlike an MJPEG stream's, their frames bear the time of their capture, so the truth holds however busy the machine is.
"""

import threading
from collections import deque
from contextlib import closing

import cv2
import msgpack
import zmq

from gazed.drivers.clock import now_us
from gazed.drivers.simulation.iview import FRAME_US
from gazed.drivers.video.screen_names import x_display
from gazed.drivers.video.x11 import XConnection
from gazed.models.images import encode_frame
from gazed.models.snapshot import Snapshot

SAMPLE_US = 20_000


class Glasses:
    """The world's screen shows what the display did `delay_us` earlier. Its time counts from `zero_us`."""

    def __init__(self, world, display, delay_us):
        self.zero_us = now_us()
        self._world, self._display, self._delay_us = world, display, delay_us
        self._context = zmq.Context()
        self._remote, self._bus = self._context.socket(zmq.REP), self._context.socket(zmq.PUB)
        self.address = f"tcp://127.0.0.1:{self._remote.bind_to_random_port('tcp://127.0.0.1')}"
        self._bus_port = self._bus.bind_to_random_port("tcp://127.0.0.1")
        self._frames, self._stopping = deque(), threading.Event()
        self._threads = threading.Thread(target=self._film), threading.Thread(target=self._serve)

    def __enter__(self):
        self._cv2_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self._context.destroy(linger=0)
        cv2.setNumThreads(self._cv2_threads)

    def _now_us(self):
        return now_us() - self.zero_us

    def _film(self):
        """Each frame is rendered during the delay, from a grab of its own."""
        with closing(XConnection(x_display(self._display))) as connection:
            connection.prepare()
            grabbed_us = 0
            while not self._stopping.wait((grabbed_us + FRAME_US - self._now_us()) / 1e6):
                grabbed_us = self._now_us()
                t_us = grabbed_us + self._delay_us
                self._world.display(t_us, "screen", Snapshot.of(t_us, connection.grab(), cv2.COLOR_BGRA2RGB).rgb)
                self._frames.append((t_us, encode_frame(self._world.frame(t_us), 90)))

    def _serve(self):
        (width, height), sample_us = self._world.lens.size_px, 0
        while not self._stopping.is_set():
            if self._remote.poll(5):
                answers = {b"SUB_PORT": self._bus_port, b"t": self._now_us() / 1e6}
                self._remote.send_string(str(answers[self._remote.recv()]))
            while self._frames and self._frames[0][0] <= self._now_us():
                t_us, jpeg = self._frames.popleft()
                self._publish("frame.world", t_us, jpeg, width=width, height=height, format="jpeg")
            while sample_us <= self._now_us():
                x, y = (point := self._world.gaze(sample_us)) or (0, 0)
                norm_pos = (x + 0.5) / width, 1 - (y + 0.5) / height
                self._publish("gaze.3d.01.", sample_us, norm_pos=norm_pos, confidence=0.95 if point else 0.0)
                sample_us += SAMPLE_US

    def _publish(self, topic, t_us, *raw, **fields):
        self._bus.send_multipart(
            [topic.encode(), msgpack.packb({"topic": topic, "timestamp": t_us / 1e6, **fields}), *raw]
        )
