"""The floor for a Neon's gaze: the vendor's SDK into a ZeroMQ PUB socket. It takes an RTSP URL, and prints its own."""

import asyncio
import sys

import msgpack
import zmq
from pupil_labs.realtime_api import receive_gaze_data


async def relay(url: str) -> None:
    publisher = zmq.Context().socket(zmq.PUB)
    print(f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}", flush=True)
    async for gaze in receive_gaze_data(url, timeout=60):
        publisher.send_multipart([b"gaze", msgpack.packb({"t": gaze.timestamp_unix_seconds, "x": gaze.x, "y": gaze.y})])


if __name__ == "__main__":
    asyncio.run(relay(sys.argv[1]))
