"""A stand-in for Pupil Capture, from its documented network API."""

import itertools
import threading
import time

import msgpack
import zmq


class Capture:
    """Its clock starts at `clock_s`. `frames` are JPEG files, which it sends at 25 fps there and back again."""

    def __init__(self, port, frames, size_px, norm_pos, clock_s=5000.0):
        self._offset_s = clock_s - time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, args=(port, frames, size_px, norm_pos))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()

    def _serve(self, port, frames, size_px, norm_pos):
        context = zmq.Context()
        remote, bus = context.socket(zmq.REP), context.socket(zmq.PUB)
        remote.bind(f"tcp://127.0.0.1:{port}")
        bus_port, order = bus.bind_to_random_port("tcp://127.0.0.1"), itertools.cycle([*frames, *frames[::-1]])

        def publish(topic, *raw, **fields):
            fields |= {"topic": topic, "timestamp": time.monotonic() + self._offset_s - 0.01}
            bus.send_multipart([topic.encode(), msgpack.packb(fields), *raw])

        for tick in itertools.takewhile(lambda _: not self._stopping.is_set(), itertools.count()):
            if remote.poll(10):
                answers = {b"SUB_PORT": bus_port, b"t": time.monotonic() + self._offset_s}
                remote.send_string(str(answers.get(remote.recv(), "Unknown command.")))
            if tick % 4 == 0:
                publish("frame.world", next(order), width=size_px[0], height=size_px[1], index=tick, format="jpeg")
            publish("gaze.3d.01.", norm_pos=norm_pos, confidence=0.9, base_data=[])
        context.destroy(linger=0)
