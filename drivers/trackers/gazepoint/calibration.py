"""Gazepoint's calibration. We choose and show the points; Control paces them, with its own window hidden."""

import math
from collections.abc import Callable

from ....client.protocol.envelope import Point
from ....client.protocol.errors import GazedError
from ....models.geometry.screen import Size
from ...tracker import BadCalibration
from . import records
from .records import Fields
from .wire import Element, setting

STOP = setting("CALIBRATE_START", STATE=0)
_MAX_ERROR = 0.1  # Of the screen's width: about four degrees. A good calibration leaves a tenth of that.
_FIVE = (0.5, 0.5), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85), (0.15, 0.15)  # Control's own.
_NINE = (0.5, 0.5), (0.1, 0.1), (0.5, 0.1), (0.9, 0.1), (0.9, 0.5), (0.9, 0.9), (0.5, 0.9), (0.1, 0.9), (0.1, 0.5)
_LAYOUTS = {
    2: ((0.15, 0.15), (0.85, 0.85)),
    5: _FIVE,
    9: _NINE,
    13: (*_NINE, (0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)),
}


class Dialogue:
    """One calibration. Send its `opening`, and give it what comes but records, until `take` returns True."""

    def __init__(self, points: int, screen_px: Size, show: Callable[[int, Point], None]) -> None:
        self.opening = (
            setting("CALIBRATE_SHOW", STATE=0),
            setting("CALIBRATE_CLEAR"),
            *(setting("CALIBRATE_ADDPOINT", X=x, Y=y) for x, y in _LAYOUTS[points]),
            setting("CALIBRATE_START", STATE=1),
        )
        self.turn = 0  # Of the target that is shown, from 1.
        self._points, self._screen_px, self._show = points, screen_px, show
        self._is_ours = False  # Until Control has answered, its steps belong to an earlier calibration.

    def take(self, element: Element) -> bool:
        """Return whether the tracker is calibrated now. Raises GazedError if it will not be."""
        fields, is_to_us = element.fields, self._is_ours or element.id == "CALIBRATE_CLEAR"
        try:
            match element.tag, element.id:
                case "NACK", "CALIBRATE_CLEAR" | "CALIBRATE_ADDPOINT" | "CALIBRATE_START" if is_to_us:
                    raise GazedError(f"Gazepoint Control refused {element.id}. Calibrate in its own window")
                case "ACK", "CALIBRATE_CLEAR":
                    self._is_ours = True
                case "CAL", "CALIB_START_PT" if self._is_ours and 1 <= int(fields["PT"]) <= self._points:
                    self.turn = int(fields["PT"])
                    self._show(self.turn, records.point(fields, "CALX", "CALY", self._screen_px))
                case "CAL", "CALIB_RESULT" if self.turn:
                    self._judge(fields)
                    return True
        except KeyError, ValueError:
            raise GazedError(f"Gazepoint Control's {element.id} cannot be read") from None
        return False

    def _judge(self, result: Fields) -> None:
        """Control ends every calibration alike, even one with nobody there."""
        errors_px = {turn: self._error_px(result, turn) for turn in range(1, self._points + 1)}
        if unseen := [turn for turn, error_px in errors_px.items() if error_px is None]:
            advice = "See that Gazepoint Control shows both eyes, and calibrate again"
            raise BadCalibration(f"no eye was found at {_targets(unseen)}. {advice}")
        limit_px = _MAX_ERROR * self._screen_px[0]
        if far := [turn for turn, error_px in errors_px.items() if error_px and error_px > limit_px]:
            advice = "Ask the participant to follow the targets, and calibrate again"
            raise BadCalibration(f"gaze was more than {limit_px:.0f} pixels from {_targets(far)}. {advice}")

    def _error_px(self, result: Fields, turn: int) -> float | None:
        """Return how far a target is from the mean of the eyes that were found, as later gaze will be their mean."""
        sides = [side for side in "LR" if result.get(f"{side}V{turn}") == "1"]
        if not sides:
            return None
        eyes = [records.point(result, f"{side}X{turn}", f"{side}Y{turn}", self._screen_px) for side in sides]
        gaze = [sum(axis) / len(eyes) for axis in zip(*eyes, strict=True)]
        return math.dist(gaze, records.point(result, f"CALX{turn}", f"CALY{turn}", self._screen_px))


def _targets(turns: list[int]) -> str:
    *others, last = map(str, turns)
    return f"targets {', '.join(others)} and {last}" if others else f"target {last}"
