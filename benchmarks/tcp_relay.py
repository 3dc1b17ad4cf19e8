"""The floor for a Gazepoint's latency: a blocking loop from the given TCP port to a ZeroMQ PUB socket."""

import socket
import sys

import msgpack
import zmq

from gazed.drivers.trackers.gazepoint.protocol import GREETING

if __name__ == "__main__":
    publisher = zmq.Context().socket(zmq.PUB)
    print(f"tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}", flush=True)
    tcp = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
    tcp.sendall("".join(f"{command}\r\n" for command in GREETING).encode())  # For records of the same size.
    for line in tcp.makefile("rb"):
        if line.startswith(b"<REC"):
            tick, x, y = (line.partition(name)[2].partition(b'"')[0] for name in (b'TICK="', b'BPOGX="', b'BPOGY="'))
            publisher.send_multipart([b"gaze", msgpack.packb({"t_us": int(tick), "x": float(x), "y": float(y)})])
