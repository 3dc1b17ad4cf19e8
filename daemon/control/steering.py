"""The commands that steer a source: those of a replay, and a tracker's own."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ...client.protocol import commands
from ...client.protocol.replies import EpochReply, TimedReply, TimelineReply
from ...drivers.tracker import Tracker
from ..health.monitor import Monitor
from ..hub import Hub
from ..sources.paced_replay import PacedReplay
from .dispatch import Handlers


def replay_handlers(replay: PacedReplay, hub: Hub, monitor: Monitor) -> Handlers:
    """Return `pause`, `resume`, `seek`, `speed` and `timeline`."""

    async def steer(command: commands.Command) -> EpochReply:
        if isinstance(command, commands.Seek):
            await replay.seek(command)
        elif isinstance(command, commands.SetSpeed):
            replay.set_speed(command.speed)
        else:
            replay.pause(isinstance(command, commands.Pause))
        monitor.publish_change()
        return {"t_us": hub.now_us(), "epoch": hub.epoch}

    async def timeline(_: commands.Timeline) -> TimelineReply:
        file, found = replay.file, replay.timeline
        return {
            "start_us": file.start_us,
            "duration_us": found.duration_us if found else None,
            "has_frames": file.has_frames or file.header.frames,
            "showings": found.showings if found else [],
            "markers": found.markers if found else [],
        }

    steering = commands.Pause, commands.Resume, commands.Seek, commands.SetSpeed
    return {**dict.fromkeys(steering, steer), commands.Timeline: timeline}


def tracker_handlers(tracker: Tracker, hub: Hub) -> Handlers:
    """Return the commands that the tracker declares. Each is answered with the time at which it was done."""

    async def timed(carry_out: Callable[[Any], Awaitable[None]], command: commands.Command) -> TimedReply:
        await carry_out(command)
        return {"t_us": hub.now_us()}

    return {kind: partial(timed, carry_out) for kind, carry_out in tracker.commands().items()}
