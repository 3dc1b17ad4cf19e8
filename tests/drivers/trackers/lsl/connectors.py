"""Stand-ins for the LSL connectors: each one's header, and a look as its sample. Also a writer of XDF files."""

import csv
import math
import struct
from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

from gazed.drivers.trackers.lsl.streams import read_stream

NAN = math.nan
SCREEN_PX, NEON_PX, WORLD_PX = (1920, 1080), (1600, 1200), (1280, 720)
EYES = "left", "right"


class Look(NamedTuple):
    t_ms: float
    left: tuple[float, float] | None  # Pixels from the top left.
    right: tuple[float, float] | None

    @property
    def mean(self):
        seen = [eye for eye in (self.left, self.right) if eye]
        return tuple(sum(axis) / len(seen) for axis in zip(*seen, strict=True)) if seen else None


def capture(data, name):
    """The looks of a real capture, whose own origin is the screen's centre."""

    def eye(row, side):
        x, y = float(row[f"{side}_x"]) + 960, float(row[f"{side}_y"]) + 540
        return None if math.isnan(x) else (x, y)

    with (data / "trackers/today" / name).open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [Look(float(row["timestamp"]), eye(row, "left"), eye(row, "right")) for row in rows]


class Connector(NamedTuple):
    name: str
    type: str
    rate_hz: float
    channels: list[tuple[str, ...]]  # Label, unit and eye.
    encode: Callable[[Look], list[float]] | None = None
    space: str = "screen"
    area_px: tuple[int, int] = SCREEN_PX
    pupil: float | None = None  # The mean that `encode` gives while both eyes are seen.
    pupil_unit: str | None = None
    undescribed: int = 0
    format: str = "float32"
    acquisition: tuple[tuple[str, str], ...] = ()

    @property
    def count(self):
        return len(self.channels) + self.undescribed

    def xml(self, host="booth"):
        info = Element("info")
        header = {"name": self.name, "type": self.type, "channel_count": self.count, "channel_format": self.format}
        for tag, text in (header | {"nominal_srate": self.rate_hz, "hostname": host}).items():
            SubElement(info, tag).text = str(text)
        desc = SubElement(info, "desc")
        listed = SubElement(desc, "channels")
        for channel in self.channels:
            element = SubElement(listed, "channel")
            for tag, text in zip(("label", "unit", "eye"), channel, strict=False):
                SubElement(element, tag).text = text
        about = SubElement(desc, "acquisition")
        for tag, text in self.acquisition:
            SubElement(about, tag).text = text
        return tostring(info)

    def stream(self, host="booth"):
        return read_stream(fromstring(self.xml(host)))

    def outlet(self):
        import pylsl

        def copy(element, into):
            for child in element:
                if len(child):
                    copy(child, into.append_child(child.tag))
                else:
                    into.append_child_value(child.tag, child.text or "")

        info = pylsl.StreamInfo(self.name, self.type, self.count, self.rate_hz, self.format, self.name)
        copy(fromstring(self.xml()).find("desc"), info.desc())
        return pylsl.StreamOutlet(info)


def _fraction(point, size_px=SCREEN_PX):
    return [(point[0] + 0.5) / size_px[0], (point[1] + 0.5) / size_px[1]] if point else [NAN, NAN]


def _pupils(look, left, right, lost=NAN):
    return [left if look.left else lost, right if look.right else lost]


def _tobii(look):
    left_mm, right_mm = _pupils(look, 3, 4)
    return [*_fraction(look.left), left_mm, *_fraction(look.right), right_mm]


def _titta_channels(eye):
    def axes(name, letters, unit):
        return [(f"{letter}.{name}.{eye}_eye", unit, eye) for letter in letters]

    return [
        *axes("position_on_display_area.gaze_point", "xy", "normalized"),
        *axes("position_in_user_coordinates.gaze_point", "xyz", "mm"),
        *axes("gaze_point", ["valid", "available"], "bool"),
        *axes("pupil", ["diameter"], "mm"),
        *axes("pupil", ["valid", "available"], "bool"),
        *axes("position_in_user_coordinates.gaze_origin", "xyz", "mm"),
        *axes("gaze_origin", ["valid", "available"], "bool"),
        *axes("eye_openness", ["diameter", "valid", "available"], "mm"),
    ]


def _titta(look):
    def eye(point, pupil_mm):
        return [*_fraction(point), 9, 9, 9, bool(point), 1, pupil_mm, *[1] * 10]

    left_mm, right_mm = _pupils(look, 3, 4)
    return [*eye(look.left, left_mm), *eye(look.right, right_mm), look.t_ms / 1000]


_TOBIILSL = [("device_time_stamp", "device")] + [
    (f"{eye}_{name}" + (f"_{index}" if count > 1 else ""), "device")
    for name, count in [
        ("gaze_origin_validity", 1),
        ("gaze_origin_in_user_coordinate_system", 3),
        ("gaze_origin_in_trackbox_coordinate_system", 3),
        ("gaze_point_validity", 1),
        ("gaze_point_in_user_coordinate_system", 3),
        ("gaze_point_on_display_area", 2),
        ("pupil_validity", 1),
        ("pupil_diameter", 1),
    ]
    for eye in EYES
    for index in range(count)
]


def _tobiilsl(look):
    valid, points = _pupils(look, 1, 1, 0), _fraction(look.left) + _fraction(look.right)
    return [look.t_ms * 1000, *[1] * 14, *valid, *[9] * 6, *points, *valid, *_pupils(look, 3, 4)]


def _eyelink(look):
    lost = -32768, -32768
    return [*(look.left or lost), *(look.right or lost), *_pupils(look, 900, 1100, 0), 35, 35, look.t_ms, 0]


def _pupil_capture(look):
    x, y = _fraction(look.mean or (5, 5), WORLD_PX)
    return [0.95 if look.mean else 0.1, x, 1 - y, *[9] * 15, 40, 41, 4, 3]


def _smi(diameters, others):
    def encode(look):
        return [*(look.left or (0, 0)), *(look.right or (0, 0)), *diameters, *[1] * others]

    return encode


def _labelled(text, unit=""):
    return [(label, unit) for label in text.split()]


_EYELINK = "leftEyeX leftEyeY rightEyeX rightEyeY leftPupilArea rightPupilArea pixelsPerDegreeX pixelsPerDegreeY"
_NEON_EYE = ["PupilDiameter", *(f"{name}{axis}" for name in ("EyeballCenter", "OpticalAxis") for axis in "XYZ")]
_SMI = [(f"Screen_{axis}_{eye}", "pixels", eye) for eye in EYES for axis in "XY"]
CONNECTORS = {
    "tobii": Connector(
        "Tobii",
        "Gaze",
        600,
        [(f"{eye}_{name}", "" if name == "pupil" else "screencoords") for eye in EYES for name in ("x", "y", "pupil")],
        _tobii,
        pupil=3.5,
        pupil_unit="mm",
    ),
    "titta": Connector(
        "Tobii_gaze",
        "Gaze",
        1200,
        _titta_channels("left") + _titta_channels("right"),
        _titta,
        pupil=3.5,
        pupil_unit="mm",
        undescribed=1,
        format="double64",
    ),
    "tobiilsl": Connector("Tobii", "ET", 90, _TOBIILSL, _tobiilsl, pupil=3.5, pupil_unit="mm"),
    "eyelink": Connector(
        "EyeLink",
        "Gaze",
        500,
        _labelled(f"{_EYELINK} eyelink_timestamp LSL_timestamp"),
        _eyelink,
        pupil=1000,
        pupil_unit="arbitrary",
    ),
    "gazepoint": Connector(
        "GazepointEyeTracker",
        "gaze",
        60,
        _labelled("FPOGX FPOGY FPOGS FPOGD FPOGID FPOGV", "percent"),
        lambda look: [*_fraction(look.mean or (5, 5)), 1, 1, 1, bool(look.mean)],
    ),
    "neon": Connector(
        "phone_Neon Gaze",
        "Gaze",
        200,
        [("x", "pixels", "both"), ("y", "pixels", "both"), *((it, "mm", eye) for eye in EYES for it in _NEON_EYE)],
        lambda look: [*(look.mean or (NAN, NAN)), 3, *[9] * 6, 4, *[9] * 6],
        "scene",
        NEON_PX,
        3.5,
        "mm",
        acquisition=(("manufacturer", "Pupil Labs"), ("model", "Neon")),
    ),
    "pupil": Connector(
        "pupil_capture",
        "Gaze",
        0,
        _labelled("confidence norm_pos_x norm_pos_y", "normalized")
        + [(f"other_{index}", "mm") for index in range(15)]
        + _labelled("diameter0_2d diameter1_2d", "pixels")
        + _labelled("diameter0_3d diameter1_3d", "mm"),
        _pupil_capture,
        "scene",
        WORLD_PX,
        3.5,
        "mm",
        format="double64",
    ),
    "smi": Connector(
        "iViewX",
        "Gaze",
        0,
        _SMI + [(f"Diameter_{axis}_{eye}", "pixels") for eye in EYES for axis in "XY"],
        _smi([20, 22, 30, 32], 10),
        pupil=26,
        pupil_unit="px",
        undescribed=10,
    ),
    "smi_red": Connector(
        "iViewX",
        "Gaze",
        500,
        _SMI + _labelled("Diameter_left Diameter_right", "millimeters"),
        _smi([3, 4], 7),
        pupil=3.5,
        pupil_unit="mm",
        undescribed=7,
    ),
}
HOME_MADE = Connector("mine", "Gaze", 200, [], undescribed=3)
MARKERS = Connector("experiment", "Markers", 0, [], undescribed=1, format="string")


def write_xdf(path, *streams):
    """Each stream is a connector, its samples as (stamp, values), and its clock's offset from the recorder's."""

    def number(value):
        return struct.pack("<BI", 4, value)

    def chunk(tag, content):
        return number(len(content) + 2) + struct.pack("<H", tag) + content

    def packed(format, values):
        if format == "string":
            return b"".join(number(len(text.encode())) + text.encode() for text in values)
        return struct.pack(f"<{len(values)}{'f' if format == 'float32' else 'd'}", *values)

    chunks = [b"XDF:", chunk(1, b"<info><version>1.0</version></info>")]
    for index, (connector, _, _) in enumerate(streams, 1):
        chunks.append(chunk(2, struct.pack("<I", index) + connector.xml()))
    for index, (connector, samples, offset_s) in enumerate(streams, 1):
        id = struct.pack("<I", index)
        chunks += [chunk(4, id + struct.pack("<dd", 100 + 5 * step - offset_s, offset_s)) for step in range(3)]
        for start in range(0, len(samples), 100):
            rows = [struct.pack("<Bd", 8, t) + packed(connector.format, it) for t, it in samples[start : start + 100]]
            chunks.append(chunk(3, id + number(len(rows)) + b"".join(rows)))
    path.write_bytes(b"".join(chunks))
    return path
