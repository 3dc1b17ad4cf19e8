"""Print where on the picture each fixation lands, with only pyzmq and msgpack. Start `gazed demo` first."""

import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:7471")
socket.subscribe("fixation")
while True:
    fixation = msgpack.unpackb(socket.recv_multipart()[1])
    if fixation["phase"] == "end" and fixation["stimulus"]:
        print(fixation["stimulus"], round(fixation["image_x"]), round(fixation["image_y"]), flush=True)
