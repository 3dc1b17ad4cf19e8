"""The commands that only ask: `hello`, `status`, `time`, `latest` and `overview`."""

from collections.abc import Mapping
from typing import cast

import msgspec

from ...client.protocol import commands
from ...client.protocol.codec import PROTOCOL_VERSION, readable
from ...client.protocol.envelope import Message
from ...client.protocol.messages import Gaze, ScenePose, check_topic
from ...client.protocol.replies import HelloReply, LatestReply, OverviewReply, ShowingFields, StatusReply, TimeReply
from ..health.monitor import Monitor
from ..hub import Hub
from ..outputs.recorder import Recorder
from ..recent import RecentShowing
from ..sources.source import Source
from .dispatch import Handlers

_STALE_US = {Gaze.topic: 250_000, ScenePose.topic: 1_000_000}  # `latest` gives none that is older.


class Queries:
    """Handles the commands that change nothing.

    `addresses` are those of the sockets, by name. Each part adds its own once it is bound.
    """

    def __init__(
        self, station: str, addresses: Mapping[str, str], hub: Hub, source: Source, monitor: Monitor, recorder: Recorder
    ) -> None:
        self._station = station
        self._addresses = addresses
        self._hub = hub
        self._source = source
        self._monitor = monitor
        self._recorder = recorder
        self.handlers: Handlers = {
            commands.Hello: self._hello,
            commands.Status: self._status,
            commands.Time: self._time,
            commands.Latest: self._latest,
            commands.Overview: self._overview,
        }

    async def _hello(self, _: commands.Hello) -> HelloReply:
        fields = {
            "protocol": PROTOCOL_VERSION,
            "station": self._station,
            "epoch": self._hub.epoch,
            "simulated": self._source.simulated,
            "replayed": self._source.replayed,
        }
        return cast(HelloReply, {**fields, **self._addresses})

    async def _status(self, _: commands.Status) -> StatusReply:
        return cast(StatusReply, msgspec.to_builtins(self._monitor.status()))

    async def _time(self, _: commands.Time) -> TimeReply:
        return {"t_us": self._hub.now_us(), "utc_offset_us": self._source.utc_offset_us(), "epoch": self._hub.epoch}

    async def _latest(self, latest: commands.Latest) -> LatestReply:
        self._hub.subscribed.set()
        return {"message": self._fresh(check_topic(latest.topic))}

    async def _overview(self, _: commands.Overview) -> OverviewReply:
        recent, saved = self._hub.recent, self._recorder.saved
        return {
            **await self._time(commands.Time()),
            "gaze": msgspec.to_builtins(self._fresh(Gaze.topic)),
            "pose": msgspec.to_builtins(self._fresh(ScenePose.topic)),
            "showings": [_fields_of(number, showing) for number, showing in recent.showings.items()],
            "changes": msgspec.to_builtins(list(recent.changes.values())),
            "markers": [
                {"t_us": it.message.t_us, "label": it.message.label, "stored": it.is_stored} for it in recent.markers
            ],
            "saved": readable(str(saved)) if saved else None,
            "replay": msgspec.to_builtins(self._source.playback()),
        }

    def _fresh(self, topic: str) -> Message | None:
        message = self._hub.current(topic)
        return None if message and self._hub.now_us() - message.t_us > _STALE_US.get(topic, 2**63) else message


def _fields_of(number: int | None, showing: RecentShowing) -> ShowingFields:
    return {
        "showing": number,
        "stimulus": showing.stimulus,
        "stats": msgspec.to_builtins(showing.stats and msgspec.structs.replace(showing.stats, regions=())),
        "fixations": msgspec.to_builtins(list(showing.fixations.values())),
        "unseen": msgspec.to_builtins(list(showing.unseen.values())),
        "changed": sorted(showing.changed),
    }
