"""Visits to parts of the screen that one page wants to hear of, whatever picture is shown there."""

from collections.abc import Callable
from typing import Annotated

import msgspec

from ....client.protocol.attention import Region
from ....client.protocol.envelope import Message
from ....client.protocol.errors import GazedError
from ....client.protocol.messages import Gaze, Status
from ....models.attention.region_tally import RegionTally
from ....models.attention.regions import check_regions
from ....models.attention.visits import LOST_US, UNPLACED_US, Phase, Visit
from ....models.pipeline.inputs import DEFAULT_DWELL_US

WATCHED = "watched"


class _Watched(msgspec.Struct):
    regions: tuple[Region, ...]  # In screen pixels.
    margin_px: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 16


class Watch:
    """Follows gaze by the rules of a picture's regions, and gives `send` the JSON of each phase of each visit.

    Nobody else hears of these visits, and no recording holds them.
    """

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._regions = RegionTally(0, (1, 1), DEFAULT_DWELL_US, self._announce)
        self._margin_px = 0.0
        self._epoch = self._t_us = 0

    def set(self, request: bytes) -> None:
        """Replace the regions with those of a `watch` command. Raises GazedError."""
        try:
            watched = msgspec.json.decode(request, type=_Watched)
        except msgspec.ValidationError as error:
            raise GazedError(f"`watch` needs `regions`: {error}"[:300]) from None
        check_regions(watched.regions)
        self._margin_px = watched.margin_px
        self._regions.set(self._t_us, watched.regions)

    def take(self, message: Message) -> None:
        """Take each published message."""
        visits = self._regions.visits
        has_ended = type(message) is Status and message.replay and message.replay.state == "ended"
        if has_ended or message.epoch != self._epoch:
            self._epoch = message.epoch
            visits.close(self._t_us)
        if type(message) is Gaze:
            self._t_us = message.t_us
            if message.screen_x is None or message.screen_y is None:
                visits.miss(message.t_us, UNPLACED_US if message.valid else LOST_US)
            else:
                visits.place(message.t_us, message.screen_x, message.screen_y, self._margin_px)

    def tick(self, t_us: int) -> None:
        """End the visits of a tracker that has gone silent."""
        self._regions.visits.miss(t_us, LOST_US)

    def _announce(self, phase: Phase, region: str, visit: Visit, _: bool) -> None:
        times = {"t_us": self._t_us, "start_us": visit.start_us, "dwell_us": visit.last_us - visit.start_us}
        self._send(msgspec.json.encode({"topic": WATCHED, "region": region, "phase": phase, **times}).decode())
