"""Walks a validation's targets, and measures gaze against each."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import cv2
import numpy as np

from ...client.protocol.envelope import Message, Point, Rect
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import Gaze, ScenePose
from ...drivers.tracker import Target, Tracker
from ...models.geometry.backdrop import BACKDROP
from ...models.geometry.rects import area
from ...models.geometry.screen import Size
from ...models.geometry.validation import Findings
from ...models.geometry.verdict import SEE_THE_EYES
from ..engine import Engine

SETTLE_S = 0.8  # For the target to be drawn, and the eye to get there.
MEASURE_S = 0.7
LOCK_S = 5.0  # At most, for a scene camera to find the backdrop.
SILENCE_S = 2.0  # A tracker that sends nothing for this long is lost.
# Fractions of the screen. They are not iView X's own points, where a calibration would flatter itself.
_TARGETS = (
    (0.5, 0.45), (0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8), (0.5, 0.15), (0.85, 0.5), (0.5, 0.85), (0.15, 0.5),
)  # fmt: skip


class Validator:
    """One validation. Give it every published message while `walk` runs."""

    def __init__(self, engine: Engine, tracker: Tracker, screen_px: Size, *, on_backdrop: bool) -> None:
        self._engine = engine
        self._tracker = tracker
        self._screen_px = screen_px
        self._on_backdrop = on_backdrop
        self._found_backdrop = asyncio.Event()
        self._silent_s = 0.0
        self._measuring: tuple[Point, list[Point | None]] | None = None
        self._outline: tuple[Rect | None, tuple[Point, ...] | None] = None, None  # On the screen, and in the scene.

    def take(self, message: Message) -> None:
        """Measure gaze against the present target."""
        if type(message) is Gaze:
            self._silent_s = 0.0
            if message.stimulus == BACKDROP:
                self._found_backdrop.set()
            if self._measuring:
                target, errors_px = self._measuring
                errors_px.append(self._error_px(message, target))
        elif type(message) is ScenePose:  # Now, since the picture may have scrolled by the next sample.
            pose = next((it for it in message.others if self._engine.outlined(it.stimulus)), message)
            self._outline = self._engine.outlined(pose.stimulus), pose.corners

    async def walk(self, points: int, show: Callable[[int, Point], None]) -> Findings:
        """Call `show` with each target's turn, from 1, and position. Raises GazedError if nothing can be measured."""
        (width, height), setup = self._screen_px, self._engine.setup
        correction_px, targets = self._engine.seat.correction_px, []
        try:
            for turn, (across, down) in enumerate(_TARGETS[:points], start=1):
                show(turn, target := (round(across * width), round(down * height)))
                self._tracker.on_target(Target(target, self._screen_px, self._on_backdrop))
                if turn == 1 and self._on_backdrop and setup.space == "scene":
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._found_backdrop.wait(), LOCK_S)
                await self._listen(SETTLE_S)
                self._measuring = target, []
                targets.append(self._measuring[1])
                await self._listen(MEASURE_S)
                self._measuring = None
        finally:
            self._tracker.on_target(None)
        scale, is_rough = setup.px_per_degree, setup.scale_is_rough
        if findings := Findings.of(targets, scale, scale_is_rough=is_rough, correction_px=correction_px):
            return findings
        raise GazedError(f"no gaze fell on the screen. {SEE_THE_EYES}")

    async def _listen(self, seconds: float) -> None:
        """Let time pass. Only what was asked for counts as silence, so a stall of our own blames no tracker."""
        self._silent_s += seconds
        await asyncio.sleep(seconds)
        if self._silent_s >= SILENCE_S:
            raise GazedError("the tracker sends no samples. Check that it is running and connected")

    def _error_px(self, gaze: Gaze, target: Point) -> Point | None:
        """Return the way from gaze to the target in the tracker's pixels, where a correction applies."""
        x, y, (width, height) = gaze.screen_x, gaze.screen_y, self._screen_px
        if x is None or y is None or not (-0.5 <= x < width - 0.5 and -0.5 <= y < height - 0.5):
            return None
        ends = np.array([[(x, y), target]], float)
        if self._engine.setup.space == "scene":
            rect, in_scene = self._outline
            if not in_scene or not rect or not area(rect):
                return None
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * rect[2:] + rect[:2]
            to_scene = cv2.getPerspectiveTransform(corners.astype(np.float32), np.array(in_scene, np.float32))
            ends = np.asarray(cv2.perspectiveTransform(ends, to_scene))
        return cast(Point, tuple((ends[0, 1] - ends[0, 0]).tolist()))
