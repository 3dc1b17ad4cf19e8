"""The floor for LSL: a blocking loop from the named stream to a ZeroMQ PUB socket. It prints its address."""

import sys

import msgpack
import pylsl
import zmq

if __name__ == "__main__":
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", sys.argv[1])[0], max_chunklen=1)
    inlet.open_stream()
    publisher = zmq.Context().socket(zmq.PUB)
    print(f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}", flush=True)
    while True:
        (x, y, *_), stamp_s = inlet.pull_sample()
        publisher.send_multipart([b"gaze", msgpack.packb({"t_us": round(stamp_s * 1e6), "x": x, "y": y})])
