"""A tracker and a camera that can be told to misbehave."""

import http.server
import itertools
import select
import socket
import threading
import time
from contextlib import suppress

import cv2
import numpy as np


def sample_line(device_us, x=300, y=200):
    return b"ET_SPL l %d %d %d 2464 2560\n" % (device_us, x, y)


class Tracker(threading.Thread):
    """iView X on UDP at 100 Hz. `lines(n, device_us)` gives the datagrams for its nth sample."""

    def __init__(self):
        super().__init__(daemon=True)
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.settings = {"tracker.address": "udp://{}:{}".format(*self.socket.getsockname())}
        self.commands, self.stopping, self.target = [], False, None
        self.restart()

    def restart(self):
        """Be well again, with a clock from zero and no stream until one is asked for."""
        self.answers, self.streaming, self.zero_s = True, False, time.monotonic()
        self.lines = lambda _, device_us: [sample_line(device_us)]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.join()
        self.socket.close()

    def run(self):
        start_s = time.monotonic()
        for number in itertools.takewhile(lambda _: not self.stopping, itertools.count()):
            due_s = start_s + number / 100
            while select.select([self.socket], [], [], max(due_s - time.monotonic(), 0))[0]:
                command, self.target = self.socket.recvfrom(5000)
                self.commands.append(command)
                self.streaming |= self.answers and command.startswith(b"ET_STR")
                if self.answers and command.startswith(b"ET_PNG"):
                    self.socket.sendto(command, self.target)
            if self.answers and self.streaming:
                for line in self.lines(number, round((due_s - self.zero_s + 1) * 1e6)):
                    self.socket.sendto(line, self.target)


class Camera(http.server.ThreadingHTTPServer):
    """An MJPEG stream. Its `state` is well, unplugged, silent, repeating or corrupt."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.state, self.size_px = "well", (320, 240)
        self.settings = {"camera.source": f"http://user:s3cret@127.0.0.1:{self.server_port}/scene.mjpg"}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.state = "unplugged"
        self.shutdown()
        self.server_close()


class _Stream(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        camera, rng = self.server, np.random.default_rng(0)
        jpeg = b""
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n")
            while camera.state != "unplugged":
                if camera.state != "repeating":
                    jpeg = cv2.imencode(".jpg", rng.integers(120, 130, (*camera.size_px[::-1], 3), np.uint8))[
                        1
                    ].tobytes()
                if camera.state == "corrupt":
                    jpeg, camera.state = rng.bytes(5000), "well"
                if camera.state != "silent":
                    head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(0.04)
