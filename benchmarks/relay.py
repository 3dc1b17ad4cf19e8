"""The floor for gaze latency: a blocking loop from UDP to a ZeroMQ PUB socket. It prints its two addresses."""

import socket

import msgpack
import zmq

if __name__ == "__main__":
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    publisher = zmq.Context().socket(zmq.PUB)
    port = publisher.bind_to_random_port("tcp://127.0.0.1")
    print(udp.getsockname()[1], f"tcp://127.0.0.1:{port}", flush=True)
    while True:
        _, _, t_us, x, y, *_ = udp.recv(65535).split()
        publisher.send_multipart([b"gaze", msgpack.packb({"t_us": int(t_us), "x": float(x), "y": float(y)})])
