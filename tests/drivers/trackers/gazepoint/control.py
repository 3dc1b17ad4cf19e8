"""A stand-in for Gazepoint Control, written from a real session's bytes. It shares no code with the driver."""

import select
import socket
import threading
import time
from contextlib import suppress
from xml.etree import ElementTree

TICK_HZ = 3_517_850
OWN_POINTS = [(0.5, 0.5), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85), (0.15, 0.15)]


def line(tag, **fields):
    return " ".join([f"<{tag}", *(f'{name}="{value}"' for name, value in fields.items()), "/>\r\n"]).encode()


class Control:
    """Serves one client at a time on loopback. Its attributes may be changed while it runs."""

    def __init__(self, port=0, *, streams=True, refuses=()):
        self.screen = {"X": -1600, "Y": 120, "WIDTH": 1600, "HEIGHT": 900}  # Left of the main monitor.
        self.gaze = 0.25, 0.75
        self.streams = streams  # Otherwise the only records are those given to `send`.
        self.refuses = set(refuses)
        self.is_frozen = False  # It neither answers nor sends.
        self.point_s = 0.02
        self.unseen = set()  # The calibration's points at which it finds no eye.
        self.points, self.turn = list(OWN_POINTS), 0
        self.enabled, self.commands, self.carried = set(), [], []  # `carried` is each record's USER.
        self.user, self.count = "0", 43_332
        self._turn_s, self._sending = 0.0, threading.Lock()
        self._client, self._is_open = None, True
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_open = False
        self._thread.join()
        self._listener.close()

    def send(self, data):
        with self._sending:
            self._client.sendall(data)

    def cut(self, last_bytes=b""):
        with self._sending:
            self._client.sendall(last_bytes)
            self._client.shutdown(socket.SHUT_RDWR)

    def record(self):
        """The next record, with the fields that were asked for."""
        self.count += 1
        x, y = self.gaze
        now_ns = time.monotonic_ns()

        def position(name, shift=0.0):
            return {f"{name}X": f"{x + shift:.5f}", f"{name}Y": f"{y:.5f}", f"{name}V": 1}

        def in_space(side):
            place = {f"{side}EYEX": "0.02872", f"{side}EYEY": "0.00517", f"{side}EYEZ": "0.64924"}
            return place | {f"{side}PUPILD": "0.00469", f"{side}PUPILV": 1}

        groups = {
            "COUNTER": {"CNT": self.count},
            "TIME": {"TIME": f"{now_ns / 1e9:.5f}"},
            "TIME_TICK": {"TIME_TICK": 10**12 + now_ns * TICK_HZ // 10**9},
            "POG_LEFT": position("LPOG", -0.01),
            "POG_RIGHT": position("RPOG", 0.01),
            "POG_BEST": position("BPOG"),
            "EYE_LEFT": in_space("L"),
            "EYE_RIGHT": in_space("R"),
            "PUPILMM": {"LPMM": "3.00000", "LPMMV": 1, "RPMM": "4.00000", "RPMMV": 1},
            "USER_DATA": {"USER": self.user},
        }
        self.carried.append(self.user)
        asked = (fields for group, fields in groups.items() if group in self.enabled)
        return line("REC", **{name: value for fields in asked for name, value in fields.items()})

    def _serve(self):
        while self._is_open:
            if select.select([self._listener], [], [], 0.01)[0]:
                with self._listener.accept()[0] as self._client, suppress(OSError):
                    self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._converse()
                self.enabled = set()

    def _converse(self):
        unfinished = b""
        while self._is_open:
            if select.select([self._client], [], [], 1 / 150 if self.streams else 0.1)[0]:
                if not (data := self._client.recv(65_536)):
                    return
                *commands, unfinished = (unfinished + data).split(b"\r\n")
                if not self.is_frozen:
                    self.send(b"".join([self._answer(ElementTree.fromstring(each)) for each in commands]))
            elif not self.is_frozen:
                self._calibrate()
                if self.streams and "DATA" in self.enabled:
                    self.send(self.record())

    def _answer(self, command):
        id = command.attrib.pop("ID")
        fields = command.attrib
        self.commands.append((id, *fields.values()))
        match command.tag, id:
            case _ if id in self.refuses:
                return line("NACK", ID=id)
            case "GET", "SCREEN_SIZE":
                fields = self.screen
            case "GET", "TIME_TICK_FREQUENCY":
                fields = {"FREQ": TICK_HZ}
            case "SET", _ if id.startswith("ENABLE_SEND_"):
                change = self.enabled.add if fields["STATE"] == "1" else self.enabled.discard
                change(id.removeprefix("ENABLE_SEND_"))
            case "SET", "USER_DATA":
                self.user = fields["VALUE"]
            case "SET", "CALIBRATE_CLEAR" | "CALIBRATE_RESET":
                self.points = list(OWN_POINTS) if id == "CALIBRATE_RESET" else []
                fields = {"PTS": len(self.points)}
            case "SET", "CALIBRATE_ADDPOINT":
                self.points.append((float(fields["X"]), float(fields["Y"])))
                fields = {"PTS": len(self.points)}
            case "SET", "CALIBRATE_START":
                self.turn = 0
                return line("ACK", ID=id, **fields) + (self._next_point() if fields["STATE"] == "1" else b"")
            case "SET", "CALIBRATE_SHOW" | "CALIBRATE_DELAY" | "CALIBRATE_TIMEOUT":
                pass
            case _:
                return line("NACK", ID=id)
        return line("ACK", ID=id, **fields)

    def _calibrate(self):
        if self.turn and time.monotonic() - self._turn_s > self.point_s:
            ended = self._step("CALIB_RESULT_PT")
            self.send(ended + (self._next_point() if self.turn < len(self.points) else self._result()))

    def _next_point(self):
        self.turn, self._turn_s = self.turn + 1, time.monotonic()
        return self._step("CALIB_START_PT")

    def _step(self, id):
        x, y = self.points[self.turn - 1]
        return line("CAL", ID=id, PT=self.turn, CALX=f"{x:.4f}", CALY=f"{y:.4f}")

    def _result(self):
        self.turn, fields = 0, {}
        for turn, (x, y) in enumerate(self.points, 1):
            for name in ("CAL", "L", "R"):
                fields |= {f"{name}X{turn}": f"{x:.5f}", f"{name}Y{turn}": f"{y:.5f}"}
                if name != "CAL":
                    fields[f"{name}V{turn}"] = int(turn not in self.unseen)
        return line("CAL", ID="CALIB_RESULT", **fields)
