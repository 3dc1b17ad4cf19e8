"""The commands about who is tracked, and what is kept: `participant`, `correct`, `mark` and the recording's two."""

from ...client.protocol import commands
from ...client.protocol.codec import readable
from ...client.protocol.replies import AppliedReply, RecordReply, TimedReply
from ...drivers.clock import check_time
from ...drivers.tracker import Tracker
from ..core import Core
from ..health.monitor import Monitor
from ..outputs.recorder import Recorder
from .dispatch import Handlers


class SessionCommands:
    """Handles the commands about the participant, markers and recordings.

    Markers also go to the `tracker`, if it keeps a recording and the configuration says so.
    """

    def __init__(self, core: Core, tracker: Tracker | None, recorder: Recorder, monitor: Monitor) -> None:
        self._engine = core.engine
        self._display_lock = core.presenter.lock  # A restart must not fall within a `show`.
        forwards = tracker and tracker.capabilities.markers and core.config.tracker.forward_markers
        self._marked_tracker = tracker if forwards else None
        self._recorder = recorder
        self._monitor = monitor
        self.handlers: Handlers = {
            commands.Participant: self._participant,
            commands.Correct: self._correct,
            commands.Mark: self._mark,
            commands.RecordStart: self._record_start,
            commands.RecordStop: self._record_stop,
        }

    async def _participant(self, participant: commands.Participant) -> AppliedReply:
        async with self._display_lock:
            self._engine.name_participant(readable(participant.name))
        self._monitor.publish_change()
        return {"applied": True}

    async def _correct(self, correct: commands.Correct) -> AppliedReply:
        self._engine.correct(correct.offset_px)
        self._monitor.publish_change()
        return {"applied": True}

    async def _mark(self, mark: commands.Mark) -> TimedReply:
        t_us = check_time(mark.t_us, self._engine.now_us())
        self._engine.mark(mark.label, t_us, mark.values)
        if self._marked_tracker:
            self._marked_tracker.mark_at(mark.label, t_us)
        return {"t_us": t_us}

    async def _record_start(self, start: commands.RecordStart) -> RecordReply:
        path = await self._recorder.begin(start.participant, start.trial, start.frames)
        self._monitor.publish_change()
        return {"applied": True, "path": str(path)}

    async def _record_stop(self, _: commands.RecordStop) -> RecordReply:
        path = await self._recorder.end()
        self._monitor.publish_change()
        return {"applied": True, "path": str(path)}
