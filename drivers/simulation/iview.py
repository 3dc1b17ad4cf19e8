"""iView X's side of the remote protocol, with no I/O: commands and times go in, lines come out."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from ...client.protocol.envelope import Point
from ...models.geometry.screen import Space
from ..trackers.smi.calibration import NO_TARGET, remarked_target
from ..trackers.smi.layout import PER_EYE, PUPIL_SCALE, TOKEN
from ..trackers.smi.protocol import parse_notice
from .targets import TargetFollower
from .world import World

CLOCK_START_US = 10_000_000_000  # Past 2^32, as real trackers' clocks are.
FRAME_US = 40_000  # A HED's scene camera gives 25 frames a second.
_ACCEPT_US = 900_000
_FIRST_ACCEPT_US = 2_000_000  # Long enough for a client that accepts the first point itself to do so.
_MAX_CATCH_UP_US = 2_000_000
_POINTS = (
    (0.5, 0.5), (0.05, 0.05), (0.95, 0.05), (0.05, 0.95), (0.95, 0.95), (0.05, 0.5), (0.5, 0.05), (0.95, 0.5),
    (0.5, 0.95), (0.275, 0.275), (0.725, 0.275), (0.275, 0.725), (0.725, 0.725),
)  # fmt: skip
# Pupil centre and corneal reflex in 1/32 eye-camera pixels; the eye's position in millimetres.
_EYE = {"PX": 6400, "PY": 4480, "CX": 6208, "CY": 4736, "EX": 0.0, "EY": 0.0, "EZ": 700.0}
_PUPIL_PX = (77, 80)  # Width and height in the eye camera, as in a HED's export.
_PUPIL_WAVES = ((0.07, 0.04), (0.31, 0.02))  # A resting pupil's slow unrest: hertz, and the share of its size.
_RIGHT_PUPIL_SHARE = 0.97  # Of the left one's size.
_EYES_APART_PX = 2  # Each of two eyes is measured this far to its own side of the gaze.
_WAIT_FOR_VALID, _AUTO_ACCEPT = 0, 2  # Parameters of ET_CPA.


class IViewX:
    """A simulated tracker that measures the viewer of `world`, on the world's clock.

    Like the real one, it answers a command that it does not know with silence. With `owns_screen`, nothing else
    puts a client's pictures on the world's screen.
    """

    def __init__(
        self,
        world: World,
        *,
        space: Space = "scene",
        rate_hz: int = 50,
        eyes: Literal[1, 2] = 1,
        owns_screen: bool = False,
        offset_px: Point = (0, 0),
    ) -> None:
        self.remarks: deque[str] = deque(maxlen=1000)
        self._world = world
        self._follower = TargetFollower(world, space, owns_screen=owns_screen)
        self._space = space
        self._rate_hz = rate_hz
        self._eyes = eyes
        self._offset_px = offset_px  # As after the tracker has slipped.
        self._format = "%TS %SX %SY"
        self._next: int | None = None  # The number of the next sample to stream.
        self._stride = 1
        self._area_px = world.screen.size_px if space == "screen" else world.lens.size_px
        self._parameters = {_WAIT_FOR_VALID: 1, 1: 0, _AUTO_ACCEPT: 1, 3: 0}
        self._moved: dict[int, Point] = {}
        self._point_count = 5  # Of the last calibration, whose points a validation shows again.
        self._point = self._point_us = 0  # `_point` counts from 1, and is 0 while no point is shown.
        self._validating = False

    @property
    def next_us(self) -> int | None:
        """When the next sample is due."""
        return None if self._next is None else self._next * 1_000_000 // self._rate_hz

    def receive(self, line: bytes, t_us: int) -> list[str]:
        """Obey a client's line, and return the lines that answer it."""
        command = parse_notice(line)
        with suppress(ValueError):
            return list(self._obey(command.name, command.arguments, t_us)) if command else []
        return []

    def poll(self, t_us: int) -> Iterator[str]:
        """Yield the lines that are due."""
        self._follower.poll(t_us)
        if self.next_us is not None and t_us - self.next_us > _MAX_CATCH_UP_US:
            self._start_stream(t_us)
        while self._next is not None and (due_us := self.next_us) is not None and due_us <= t_us:
            self._next += self._stride
            yield self._sample(due_us)
        wait_us = _FIRST_ACCEPT_US if self._point == 1 and not self._validating else _ACCEPT_US
        if self._point and (self._validating or self._parameters[_AUTO_ACCEPT]) and t_us - self._point_us > wait_us:
            yield from self._accept(t_us)

    def _obey(self, name: str, arguments: tuple[str, ...], t_us: int) -> Iterator[str]:
        match name, arguments:
            case ("ET_PNG" | "ET_REC" | "ET_CLR", _):
                yield name
            case ("ET_SRT", _):
                yield f"ET_SRT {self._rate_hz}"
            case ("ET_INF", ("ver",)):
                yield "ET_INF 2.8.0"
            case ("ET_INF", ("dev",)):
                yield "ET_INF RED" if self._space == "screen" else "ET_INF HED"
            case ("ET_FRM", (_, *_)):
                self._format = " ".join(arguments)
            case ("ET_STR", _):
                self._stride = max(1, round(self._rate_hz / max(1, int(arguments[0])))) if arguments else 1
                if self._next is None:
                    self._start_stream(t_us)
            case ("ET_EST", _):
                self._next = None
            case ("ET_REM", _):
                self.remarks.append(text := " ".join(arguments))
                if (target := remarked_target(text)) or text == NO_TARGET:
                    self._follower.follow(t_us, target)
            case _ if self._space == "screen":  # A HED is calibrated in iView X itself.
                yield from self._calibrate(name, arguments, t_us)

    def _calibrate(self, name: str, arguments: tuple[str, ...], t_us: int) -> Iterator[str]:
        match name, [int(argument) for argument in arguments]:
            case ("ET_CSZ", [width, height]):
                self._area_px = width, height
                yield f"ET_CSZ {width} {height}"
            case ("ET_CPA", [index, *value]) if index in self._parameters:
                self._parameters[index] = value[0] if value else self._parameters[index]
                yield f"ET_CPA {index} {self._parameters[index]}"
            case ("ET_LEV", [level]):
                yield f"ET_LEV {level}"
            case ("ET_DEF", _):
                self._moved.clear()
            case ("ET_PNT", [number, x, y]) if 1 <= number <= len(_POINTS):
                self._moved[number] = x, y
            case ("ET_CAL", [] | [2 | 5 | 9 | 13, *_] as numbers):
                self._point_count = numbers[0] if numbers else 9
                yield f"ET_CAL {self._point_count}"
                yield "ET_CSZ {} {}".format(*self._area_px)
                yield from self._walk(t_us, validating=False)
            case ("ET_ACC", _) if self._point:
                yield from self._accept(t_us)
            case ("ET_BRK", _) if self._point:
                yield from self._go_to(0, t_us)
                yield "ET_BRK"
            case ("ET_VLS", _):
                yield from self._walk(t_us, validating=True)

    def _walk(self, t_us: int, *, validating: bool) -> Iterator[str]:
        """List the points, and show the first."""
        self._validating = validating
        for number in range(1, self._point_count + 1):
            yield "ET_PNT {} {:.0f} {:.0f}".format(number, *self._position(number))
        yield from self._go_to(1, t_us)

    def _accept(self, t_us: int) -> Iterator[str]:
        yield "ET_ACC"
        yield from self._go_to((self._point + 1) % (self._point_count + 1), t_us)
        if not self._point:
            yield from self._validation() if self._validating else ("ET_FIN",)

    def _validation(self) -> Iterator[str]:
        error_deg = self._world.scene.gaze_noise_deg
        error_px = error_deg * self._world.screen.px_per_degree
        for eye in ("left", "right")[: self._eyes]:
            pixels = f"{error_px:.1f} {error_px:.1f} {error_px * 2**0.5:.1f}"
            yield f"ET_VLS {eye} {pixels} {error_deg:.2f}° {error_deg:.2f}°"

    def _go_to(self, point: int, t_us: int) -> Iterator[str]:
        self._point, self._point_us = point, t_us
        self._world.look_at(t_us, self._position(point) if point else None)
        if point:
            yield f"ET_CHG {point}"

    def _position(self, number: int) -> Point:
        across, down = _POINTS[number - 1]
        return self._moved.get(number, (across * self._area_px[0], down * self._area_px[1]))

    def _start_stream(self, t_us: int) -> None:
        self._next = t_us * self._rate_hz // 1_000_000 + 1

    def _sample(self, t_us: int) -> str:
        point = self._world.screen_gaze(t_us) if self._space == "screen" else self._world.gaze(t_us)
        point = point and (point[0] + self._offset_px[0], point[1] + self._offset_px[1])
        device_us = CLOCK_START_US + t_us
        values: dict[str, object] = {
            "TU": device_us,
            "TS": device_us // 1000,
            "ET": "b" if self._eyes == 2 else "l",
            "SC": t_us // FRAME_US,
        }
        eyes = [values] * self._eyes
        if point:
            eyes = [values | own for own in self._own_values(t_us, round(point[0]), round(point[1]))]

        def field(token: str) -> str:
            return " ".join(str(eye.get(token, 0)) for eye in (eyes if token in PER_EYE else eyes[:1]))

        return "ET_SPL " + TOKEN.sub(lambda match: field(match[1]), self._format)

    def _own_values(self, t_us: int, x: int, y: int) -> Iterator[dict[str, object]]:
        """Yield each eye's position and pupil, left first. The mean of two eyes is exactly `x`, `y`."""
        apart_px = _EYES_APART_PX if self._eyes == 2 else 0
        if y == 0 and abs(x) in (0, apart_px):  # An eye at 0, 0 would read as lost.
            apart_px = 0
        swing = 1 + sum(share * math.sin(math.tau * hz * t_us / 1e6) for hz, share in _PUPIL_WAVES)
        for sign, share in ((-1, 1.0), (1, _RIGHT_PUPIL_SHARE))[: self._eyes]:
            width, height = (round(side_px * swing * share * PUPIL_SCALE) for side_px in _PUPIL_PX)
            yield {**_EYE, "SX": x + sign * apart_px, "SY": y, "DX": width, "DY": height}
