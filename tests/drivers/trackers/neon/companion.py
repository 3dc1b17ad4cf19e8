"""A stand-in for a Neon's Companion phone, on loopback.

It is written from what the vendor's SDK expects and from RFCs 2326, 3550 and 6184, and was never compared with a
phone. Its clock rate, the spacing of its reports and its encoder's settings are guesses.
"""

import base64
import itertools
import json
import re
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import av
import cv2
import numpy as np

HOST, RTP_HZ, NTP_EPOCH_S = "127.0.0.1", 90_000, 2_208_988_800
PAYLOAD_TYPES = {"world": 96, "gaze": 99}
SIZE_PX = 1600, 1200
_PACKET_BYTES = 1400


def calibration(focal_px=890.0):
    numbers = [focal_px, 0, 800, 0, focal_px, 600, 0, 0, 1, *[0] * 24]
    return b"\x01000000" + struct.pack("<33d", *numbers) * 3 + bytes(4)


def gaze_payload(x, y, worn=True, pupils_mm=()):
    return struct.pack("!ffB", x, y, 255 * worn) + b"".join(struct.pack("!7f", mm, *[0] * 6) for mm in pupils_mm)


def film(picture, lens_file, turns_rad):
    """A BGR picture as OpenCV's model of this lens sees it. Yields each frame, and where it shows a point."""
    numbers = np.frombuffer(lens_file, "<f8", 17, offset=7)
    matrix, distortion = numbers[:9].reshape(3, 3), numbers[9:]
    height, width = picture.shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(0, 1600, 8) + 3.5, np.arange(0, 1200, 8) + 3.5))
    rays = cv2.undistortPoints(grid.reshape(-1, 1, 2), matrix, distortion, criteria=(cv2.TERM_CRITERIA_COUNT, 50, 0))
    for turn_rad in turns_rad:
        # It is about 75 degrees wide, so that the lens bends it well.
        to_ray = cv2.Rodrigues(np.array([0.05, turn_rad, 0.03]))[0] @ [
            [1.5 / width, 0, -0.75],
            [0, 1.5 / width, -0.75 * height / width],
            [0, 0, 1],
        ]
        places = cv2.perspectiveTransform(rays, np.linalg.inv(to_ray)).reshape(grid.shape).astype(np.float32)

        def project(x, y, to_ray=to_ray):
            return cv2.projectPoints((to_ray @ (x, y, 1))[None], np.zeros(3), np.zeros(3), matrix, distortion)[
                0
            ].ravel()

        yield cv2.remap(picture, cv2.resize(places, SIZE_PX), None, cv2.INTER_LINEAR, borderValue=(90,) * 3), project


def encode(frames, preset="ultrafast", **options):
    """BGR frames as H.264 that starts with a key frame: the parameter sets, and each frame's RTP payloads."""
    encoder, sets, coded = av.CodecContext.create("libx264", "w"), {}, []
    encoder.pix_fmt, encoder.framerate, encoder.thread_count = "yuv420p", 30, 1
    encoder.options = {"preset": preset, "tune": "zerolatency", **options}
    for number, bgr in enumerate(frames):
        if not number:
            encoder.height, encoder.width = bgr.shape[:2]
        frame = av.VideoFrame.from_ndarray(bgr, format="bgr24")
        frame.pts = number
        units = re.split(b"\0?\0\0\1", bytes(encoder.encode(frame)[0]))[1:]
        sets |= {unit[0] & 31: unit for unit in units if unit[0] & 31 in (7, 8)}
        coded.append([payload for unit in units if unit[0] & 31 not in (7, 8) for payload in _fragments(unit)])
    return list(sets.values()), coded


def _fragments(unit):
    if len(unit) <= _PACKET_BYTES:
        return [unit]
    cuts = range(1, len(unit), _PACKET_BYTES)
    heads = [bytes([unit[0] & 0xE0 | 28, unit[0] & 31 | (cut == 1) << 7 | (cut == cuts[-1]) << 6]) for cut in cuts]
    return [head + unit[cut : cut + _PACKET_BYTES] for head, cut in zip(heads, cuts, strict=True)]


@dataclass
class Viewer:
    connection: socket.socket
    camera: str = "gaze"
    ports: tuple[int, ...] = ()  # Of RTP and RTCP. Without them, both go through the connection.
    number: int = 2**16 - 50
    report_due_s: float = 0


class Companion:
    """Its clock is an hour ahead of this machine's, and its ticks wrap `wrap_s` after its start."""

    def __init__(self, lens_file=None, parameter_sets=(), port=0, wrap_s=1.0):
        self.lens_file, self.parameter_sets = lens_file or calibration(), parameter_sets
        self.ahead_s, self.is_plugged, self.events = time.time() - time.monotonic() + 3600, True, []
        self.reachable = threading.Event()  # While it is clear, nothing is answered or sent, as out of Wi-Fi's range.
        self.reachable.set()
        self.viewers, self._sockets, self._lock = {}, set(), threading.Lock()
        self._wrap_s = time.monotonic() + wrap_s
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind((HOST, 0))
        self.port = self._listen(self._http, port)
        self.rtsp_port, self._echo_port = self._listen(self._rtsp), self._listen(self._echo)
        self.address = f"http://{HOST}:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reachable.set()
        for each in list(self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self.udp.close()

    def watching(self, camera):
        return [viewer for viewer in list(self.viewers.values()) if viewer.camera == camera]

    def send(self, camera, payloads, at_s=None):
        """Send what was captured at a time of `time.monotonic`. A payload of None is lost on its way."""
        at_s = at_s or time.monotonic()
        ticks = round((at_s - self._wrap_s) * RTP_HZ) % 2**32
        for viewer in self.watching(camera) if self.reachable.is_set() else ():
            if at_s >= viewer.report_due_s:
                viewer.report_due_s = at_s + 2
                ntp = int((at_s + self.ahead_s) * 2**32) + (NTP_EPOCH_S << 32)
                self._transmit(viewer, 1, struct.pack("!BBHIQIII", 0x80, 200, 6, 1, ntp, ticks, 0, 0))
            for index, payload in enumerate(payloads, 1):
                viewer.number = (viewer.number + 1) % 2**16
                kind = PAYLOAD_TYPES[camera] | (index == len(payloads)) << 7
                if payload is not None:
                    self._transmit(viewer, 0, struct.pack("!BBHII", 0x80, kind, viewer.number, ticks, 1) + payload)

    @contextmanager
    def streaming(self, camera, items, rate_hz):
        """Send these lists of payloads round and round, each 30 ms after its capture."""
        stopping = threading.Event()

        def stream():
            due_s = time.monotonic()
            for payloads in itertools.cycle(items):
                due_s = max(due_s + 1 / rate_hz, time.monotonic())
                if stopping.wait(due_s - time.monotonic()):
                    return
                self.send(camera, payloads, due_s - 0.03)

        (thread := threading.Thread(target=stream)).start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _transmit(self, viewer, channel, packet):
        with suppress(OSError):
            if viewer.ports:
                self.udp.sendto(packet, (HOST, viewer.ports[channel]))
            else:
                with self._lock:
                    viewer.connection.sendall(struct.pack("!cBH", b"$", channel, len(packet)) + packet)

    def _listen(self, serve, port=0):
        def talk(connection):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError, EOFError), connection, connection.makefile("rb") as file:
                serve(connection, file)
            self.viewers.pop(connection, None)
            self._sockets.discard(connection)

        def accept():
            with suppress(OSError):
                while True:
                    self._sockets.add(connection := server.accept()[0])
                    threading.Thread(target=talk, args=(connection,), daemon=True).start()

        self._sockets.add(server := socket.create_server((HOST, port)))
        threading.Thread(target=accept, daemon=True).start()
        return server.getsockname()[1]

    def _echo(self, connection, file):
        while (asked := file.read(8)) and self.reachable.wait():
            connection.sendall(asked + struct.pack("!Q", int((time.monotonic() + self.ahead_s) * 1000)))

    def _http(self, connection, file):
        while True:
            _, path, _, body = self._request(file)
            if path == "/calibration.bin":
                self._reply(connection, "HTTP/1.1 200 OK", {}, self.lens_file)
                continue
            if path == "/api/event":
                self.events.append(json.loads(body))
            result = self.events[-1] if path == "/api/event" else self._status()
            body = json.dumps({"message": "Success", "result": result}).encode()
            self._reply(connection, "HTTP/1.1 200 OK", {"Content-Type": "application/json"}, body)

    def _status(self):
        phone = {"battery_level": 90, "battery_state": "OK", "device_id": "0", "device_name": "Stand-in", "ip": HOST}
        phone |= {"memory": 10**10, "memory_state": "OK", "time_echo_port": self._echo_port}
        link = {"conn_type": "DIRECT", "connected": self.is_plugged, "ip": HOST, "port": self.rtsp_port}
        sensors = [("Sensor", link | {"sensor": name, "params": f"camera={name}"}) for name in PAYLOAD_TYPES]
        return [{"model": model, "data": data} for model, data in [("Phone", phone), *sensors]]

    def _rtsp(self, connection, file):
        viewer = Viewer(connection)
        while True:
            method, url, headers, _ = self._request(file)
            reply, body = {"CSeq": headers["cseq"], "Session": "1;timeout=60"}, b""
            if method == "OPTIONS":
                reply["Public"] = "OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN"
            elif method == "DESCRIBE":
                viewer.camera = "world" if "camera=world" in url else "gaze"
                reply["Content-Type"], body = "application/sdp", self._description(viewer.camera)
            elif method == "SETUP":
                reply["Transport"] = headers["transport"]
                ports = re.search(r"client_port=(\d+)-(\d+)", headers["transport"])
                viewer.ports = tuple(map(int, ports.groups())) if ports else ()
            elif method == "TEARDOWN":
                self.viewers.pop(connection, None)
            self._reply(connection, "RTSP/1.0 200 OK", reply, body)
            if method == "PLAY":
                self.viewers[connection] = viewer

    def _description(self, camera):
        kind = PAYLOAD_TYPES[camera]
        medium, coding = ("video", "H264") if camera == "world" else ("application", "com.pupillabs.gaze1")
        lines = ["v=0", f"o=- 0 0 IN IP4 {HOST}", "s=Neon", "t=0 0", f"m={medium} 0 RTP/AVP {kind}"]
        lines.append(f"a=rtpmap:{kind} {coding}/{RTP_HZ}")
        if camera == "world":
            sets = b",".join(map(base64.b64encode, self.parameter_sets)).decode()
            lines.append(f"a=fmtp:{kind} packetization-mode=1;sprop-parameter-sets={sets}")
        return "\r\n".join([*lines, ""]).encode()

    def _request(self, file):
        while (start := file.read(1)) == b"$":  # A receiver's report, between requests.
            file.read(struct.unpack("!xH", file.read(3))[0])
        if not start:
            raise EOFError
        line = (start + file.readline()).decode()
        rows = (row.decode().partition(":") for row in iter(lambda: file.readline().strip(), b""))
        headers = {name.lower(): value.strip() for name, _, value in rows}
        body = file.read(int(headers.get("content-length", 0)))
        self.reachable.wait()
        return *line.split()[:2], headers, body

    def _reply(self, connection, line, headers, body):
        rows = (f"{name}: {value}" for name, value in {**headers, "Content-Length": len(body)}.items())
        with self._lock:
            connection.sendall("\r\n".join([line, *rows, "", ""]).encode() + body)
