"""Runs calibrations and validations, and tells whoever draws the targets where they are."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, cast

import cv2
import numpy as np

from ...client.protocol import commands
from ...client.protocol.envelope import Message, Point, Rect
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.messages import Calibration, Gaze, ScenePose
from ...client.protocol.replies import Reply
from ...drivers.tracker import Tracker
from ...models.geometry.rects import area
from ...models.geometry.screen import Size
from ...models.geometry.validation import summarise
from ...models.pipeline import inputs
from ...models.pipeline.participant import NO_CORRECTION
from ..engine import Engine
from ..hub import Hub, Output
from ..sources.source import Source
from .dispatch import Handlers

Results = dict[str, float | None]
SETTLE_S = 0.8  # For the target to be drawn, and the eye to get there.
MEASURE_S = 0.7
# Fractions of the screen. They are not iView X's own points, where a calibration would flatter itself.
_TARGETS = (
    (0.5, 0.45), (0.2, 0.2), (0.8, 0.2), (0.8, 0.8), (0.2, 0.8), (0.5, 0.15), (0.85, 0.5), (0.5, 0.85), (0.15, 0.5),
)  # fmt: skip


class Calibrator(Output):
    """Leads one calibration or validation at a time. Progress and the outcome are `calibration` messages."""

    def __init__(self, engine: Engine, hub: Hub, source: Source) -> None:
        super().__init__()
        self._engine = engine
        self._hub = hub
        self._source = source
        self._task: asyncio.Task[None] | None = None
        self._fields: dict[str, Any] = {}
        self._measuring: tuple[Point, list[Point | None]] | None = None
        self._outline: tuple[Rect | None, tuple[Point, ...] | None] = None, None  # On the screen, and in the scene.
        self.handlers: Handlers = {
            commands.Calibrate: self._calibrate,
            commands.Validate: self._validate,
            commands.Accept: self._accept,
            commands.Cancel: self._cancel,
        }

    async def stop(self) -> None:
        """Cancel what is running, so that the tracker is not left in a calibration."""
        await self._cancel(commands.Cancel())

    def send(self, message: Message) -> None:
        """Measure gaze against the present target of a validation."""
        if self._measuring and type(message) is Gaze:
            target, errors_px = self._measuring
            errors_px.append(self._error_px(message, target))
        elif type(message) is ScenePose:  # Now, since the picture may have scrolled by the next sample.
            pose = next((it for it in message.others if self._engine.outlined(it.stimulus)), message)
            self._outline = self._engine.outlined(pose.stimulus), pose.corners

    async def _calibrate(self, command: commands.Calibrate) -> Reply:
        tracker, screen_px = self._calibrated_tracker(), self._screen_px()

        async def dialogue() -> Results:
            await tracker.calibrate(command.points, screen_px, self._show)
            # Both belong to the calibration that is gone.
            self._engine.correct(NO_CORRECTION)
            self._engine.seat.forget_results()
            return {"points": command.points}

        return self._begin("calibration", command.points, dialogue)

    async def _validate(self, command: commands.Validate) -> Reply:
        width, height = self._screen_px()
        if self._engine.setup.space == "scene" and self._engine.shown_rect is None:
            reason = "a head-mounted tracker needs a picture behind the targets; `show` one, or set screen.source"
            raise RequestError("not_available", reason)

        async def walk() -> Results:
            setup, targets = self._engine.setup, []
            for turn, (across, down) in enumerate(_TARGETS[: command.points], start=1):
                self._show(turn, target := (round(across * width), round(down * height)))
                await asyncio.sleep(SETTLE_S)
                self._measuring = target, []
                targets.append(self._measuring[1])
                await asyncio.sleep(MEASURE_S)
                self._measuring = None
            results = summarise(targets, setup.px_per_degree, scale_is_rough=setup.scale_is_rough)
            if not results["measured"]:
                raise GazedError(
                    "no gaze fell on the screen. Check that the eyes are tracked and the screen is in view"
                )
            for name, present_px in zip(("offset_x", "offset_y"), self._engine.correction_px or (), strict=False):
                if (further_px := results[name]) is not None:
                    results[name] = present_px + further_px  # `correct` replaces the present offset.
            return results

        return self._begin("validation", command.points, walk)

    async def _accept(self, _: commands.Accept) -> Reply:
        if not self._task or self._task.done() or self._fields["kind"] != "calibration":
            raise RequestError("not_available", "no calibration is running")
        await self._calibrated_tracker().accept()
        return {}

    async def _cancel(self, _: commands.Cancel) -> Reply:
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])
            self._end("cancelled")
        return {}

    def _screen_px(self) -> Size:
        if size_px := self._engine.setup.screen.size_px:
            return size_px
        raise RequestError(
            "not_available", "the targets need the screen's size. Set screen.size_px, or use /calibration"
        )

    def _calibrated_tracker(self) -> Tracker:
        if self._source.tracker and self._source.calibrates:
            return self._source.tracker
        raise RequestError(
            "not_available", "gazed calibrates remote trackers such as SMI's; for this one use its own program"
        )

    def _begin(self, kind: str, points: int, work: Callable[[], Awaitable[Results]]) -> Reply:
        async def run() -> None:
            try:
                seat = self._engine.seat
                name, correction_px = seat.name if seat.is_current else None, seat.correction_px
                results = await work()
                if kind == "validation" and name and seat.is_current and name != seat.name:
                    raise GazedError("another participant was named meanwhile")
                if kind == "validation" and correction_px != seat.correction_px:
                    raise GazedError("the correction changed meanwhile")
            except GazedError as error:
                self._end("failed", message=str(error))
            else:
                t_us = self._engine.now_us()
                self._engine.add_result(inputs.Mark(t_us, t_us, kind, dict(results)), name)
                self._end("done", results=results)

        if self._task and not self._task.done():
            raise RequestError("busy", f"a {self._fields['kind']} is running; `cancel` it first")
        self._fields = {"kind": kind, "points": points}
        self._task = asyncio.create_task(run())
        return {}

    def _show(self, turn: int, target: Point) -> None:
        self._source.on_target(target)
        self._publish("target", point=turn, screen_x=target[0], screen_y=target[1])

    def _end(self, state: str, **fields: Any) -> None:
        self._measuring = None
        self._source.on_target(None)
        self._publish(state, **fields)

    def _publish(self, state: Any, **fields: Any) -> None:
        self._hub.publish(Calibration(t_us=self._engine.now_us(), state=state, **self._fields, **fields))

    def _error_px(self, gaze: Gaze, target: Point) -> Point | None:
        """Return the way from gaze to the target in the tracker's pixels, where a correction applies."""
        if gaze.screen_x is None or gaze.screen_y is None:
            return None
        ends = np.array([[(gaze.screen_x, gaze.screen_y), target]], float)
        if self._engine.setup.space == "scene":
            rect, in_scene = self._outline
            if not in_scene or not rect or not area(rect):
                return None
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * rect[2:] + rect[:2]
            to_scene = cv2.getPerspectiveTransform(corners.astype(np.float32), np.array(in_scene, np.float32))
            ends = np.asarray(cv2.perspectiveTransform(ends, to_scene))
        return cast(Point, tuple((ends[0, 1] - ends[0, 0]).tolist()))
