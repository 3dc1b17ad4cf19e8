"""Runs calibrations and validations, and tells whoever draws the targets where they are."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from ...client.protocol import commands
from ...client.protocol.calibration import Ending, Kind, Run
from ...client.protocol.codec import readable
from ...client.protocol.envelope import Message, Point
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.messages import Calibration
from ...client.protocol.replies import Reply, RunReply
from ...drivers.tracker import BadCalibration, Tracker
from ...models.geometry.screen import Size
from ...models.geometry.verdict import judge
from ...models.pipeline import inputs
from ...models.pipeline.participant import NO_CORRECTION
from ..core import Core
from ..health.monitor import Monitor
from ..hub import Output
from ..sources.screen_check import differ
from ..sources.source import Source
from .backdrop import Backdrop
from .dispatch import Handlers
from .validator import Validator

log = logging.getLogger(__name__)
Start = commands.Calibrate | commands.Validate
# Takes who is known to sit there, and returns the fields of the `done` message.
Dialogue = Callable[[str | None], Coroutine[None, None, dict[str, Any]]]


class Calibrator(Output):
    """Leads one calibration or validation at a time. Each step is a `calibration` message, and a new `status`."""

    def __init__(self, core: Core, source: Source, backdrop: Backdrop, monitor: Monitor) -> None:
        super().__init__()
        self._engine, self._hub = core.engine, core.hub
        self._display_lock = core.presenter.lock
        self._source = source
        self._backdrop = backdrop
        self._monitor = monitor
        self._task: asyncio.Task[None] | None = None
        self._dialogue: asyncio.Task[dict[str, Any]] | None = None  # Only this part of the task is ever cancelled.
        self._is_cancelled = False
        self._validator: Validator | None = None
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
        """Pass messages to a running validation."""
        if self._validator:
            self._validator.take(message)

    @property
    def _tracker(self) -> Tracker:
        assert self._source.tracker, "only a daemon with a tracker has these commands"
        return self._source.tracker

    async def _calibrate(self, command: commands.Calibrate) -> RunReply:
        if not self._source.calibrates:
            reason = "gazed calibrates remote trackers such as SMI's and Gazepoint's; for this one use its own program"
            raise RequestError("not_available", reason)
        screen_px = self._admit(command)

        async def dialogue(name: str | None) -> dict[str, Any]:
            try:
                await self._tracker.calibrate(command.points, screen_px, self._show)
            except BadCalibration:
                self._forget_calibration()
                raise
            self._forget_calibration()
            self._mark("calibration", {"points": command.points}, name)
            return {"results": {"points": command.points}}

        return self._begin("calibration", command, screen_px, dialogue)

    def _forget_calibration(self) -> None:
        """The correction and the results belong to a calibration that is gone."""
        self._engine.correct(NO_CORRECTION)
        self._engine.seat.forget_results()

    async def _validate(self, command: commands.Validate) -> RunReply:
        engine, seat, screen_px = self._engine, self._engine.seat, self._admit(command)
        if engine.setup.space == "scene" and engine.shown_rect is None and not command.backdrop:
            reason = "a head-mounted tracker needs a picture behind the targets; `show` one, or set screen.source"
            raise RequestError("not_available", reason)

        async def dialogue(name: str | None) -> dict[str, Any]:
            self._validator = Validator(engine, self._tracker, screen_px, on_backdrop=command.backdrop)
            findings = await self._validator.walk(command.points, self._show)
            if name and seat.is_current and name != seat.name:
                raise GazedError("another participant was named meanwhile")
            if findings.made_under_px != seat.correction_px:
                raise GazedError("the correction changed meanwhile")
            results, judged = findings.results(), judge(findings, seat.correction_px)
            self._mark("validation", {**results, "verdict": judged.verdict}, name)
            seat.note_findings(findings, name)
            return {"results": results, "verdict": judged.verdict, "advice": judged.advice}

        return self._begin("validation", command, screen_px, dialogue)

    async def _accept(self, _: commands.Accept) -> Reply:
        if not self._engine.run or self._engine.run.kind != "calibration":
            raise RequestError("not_available", "no calibration is running")
        if not self._engine.run.accepts:
            raise RequestError("not_available", "this tracker goes from target to target by itself")
        await self._tracker.accept()
        return {}

    async def _cancel(self, cancel: commands.Cancel) -> Reply:
        if self._task and self._engine.run and cancel.start_us in (None, self._engine.run.start_us):
            self._is_cancelled = True
            if self._dialogue:
                self._dialogue.cancel()
            await asyncio.wait([self._task])
        return {}

    def _admit(self, command: Start) -> Size:
        """Return the screen's size, or refuse the command. One that finds a run under way changes nothing."""
        if run := self._engine.run:
            raise RequestError("busy", f"a {run.kind} is running; `cancel` it first")
        told_px = None if self._source.simulated else command.screen_px
        if told_px:
            self._source.report_screen(told_px, "a page")
        setup = self._engine.setup
        if not (size_px := setup.screen.size_px):
            reason = "the targets need the screen's size. Set screen.size_px, or use /calibration"
            raise RequestError("not_available", reason)
        if told_px and setup.space == "screen" and differ(size_px, told_px):
            reason = "this screen has {} x {} pixels, but screen.size_px is {} x {}".format(*told_px, *size_px)
            raise RequestError("not_available", f"{reason}. Correct that setting, or use the participant's screen")
        return size_px

    def _begin(self, kind: Kind, command: Start, screen_px: Size, dialogue: Dialogue) -> RunReply:
        accepts = kind == "calibration" and self._tracker.capabilities.accepts
        run = self._engine.run = Run(kind, self._engine.now_us(), command.points, accepts=accepts)
        self._is_cancelled = False
        self._task = asyncio.create_task(self._lead(run, command, screen_px, dialogue))
        self._monitor.publish_change()
        return {"start_us": run.start_us}

    async def _lead(self, run: Run, command: Start, screen_px: Size, dialogue: Dialogue) -> None:
        """Take a run to its end, which is published once the screen is as it was."""
        seat, name = self._engine.seat, None
        ending, fields = Ending(run.kind, "cancelled"), {}
        try:
            if command.participant:
                async with self._display_lock:
                    self._engine.name_participant(readable(command.participant))
            async with self._backdrop.shown(screen_px) if command.backdrop else nullcontext():
                name = seat.name if seat.is_current else None
                if not self._is_cancelled:
                    self._dialogue = asyncio.create_task(dialogue(name))
                    await asyncio.wait([self._dialogue])
                    if not self._dialogue.cancelled():
                        ending, fields = Ending(run.kind, "done"), self._dialogue.result()
        except GazedError as error:
            ending = Ending(run.kind, "failed", str(error))
        except Exception as error:  # A driver's fault must not leave the run open for good.
            log.exception("a %s failed", run.kind)
            ending = Ending(run.kind, "failed", f"gazed failed ({type(error).__name__}); see its log")
        if ending.state == "failed" and run.kind == "validation":
            fields = {"verdict": "failed"}
            seat.note_findings(None, name)
        seat.note_ending(ending, name)
        self._engine.run = self._dialogue = self._validator = None
        self._publish(run, state=ending.state, message=ending.message, **fields)

    def _mark(self, label: Kind, values: dict[str, Any], name: str | None) -> None:
        t_us = self._engine.now_us()
        self._engine.add_result(inputs.Mark(t_us, t_us, label, values), name)

    def _show(self, turn: int, target: Point) -> None:
        assert self._engine.run
        place = {"point": turn, "screen_x": target[0], "screen_y": target[1]}
        self._engine.run = replace(self._engine.run, **place)
        self._publish(self._engine.run, state="target", **place)

    def _publish(self, run: Run, **fields: Any) -> None:
        self._hub.publish(Calibration(t_us=self._engine.now_us(), kind=run.kind, points=run.points, **fields))
        self._monitor.publish_change()
