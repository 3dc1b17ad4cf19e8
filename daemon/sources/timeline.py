"""A source's length, showings and markers, found by reading it once without playing it."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from ...client.protocol.messages import Fixation, Stimulus
from ...client.protocol.replies import TimelineMarker, TimelineShowing
from ...drivers.readers.gaze_file import ClockReset
from ...models.pipeline import inputs
from .replay_file import Landmark

MAX_ENTRIES = 10_000  # Of showings, and of markers.
_LABEL_LENGTH = 100


@dataclass
class ReplayClock:
    """The stream's clock in a replay. Its source moves it to each step's arrival."""

    t_us: int

    def __post_init__(self) -> None:
        self._zero_us = self.t_us

    def now_us(self) -> int:
        """Return the file's present time."""
        return self.t_us

    @property
    def elapsed_us(self) -> int:
        """The time since the source's start. It carries on where the file's clock starts again."""
        return self.t_us - self._zero_us

    def reset(self, t_us: int, elapsed_us: int) -> None:
        """Set both times."""
        self.t_us, self._zero_us = t_us, t_us - elapsed_us


class Timeline:
    """Gathers a source's landmarks, in order. Its times count from the source's start."""

    def __init__(self, start_us: int) -> None:
        self.showings: list[TimelineShowing] = []
        self.markers: list[TimelineMarker] = []
        self._clock = ReplayClock(start_us)
        self._open: dict[object, TimelineShowing] = {}  # By number, or in a tracker's file by id.
        self._fixation_us, self._fixation_ids = array("q"), array("q")  # When each was announced.

    @property
    def duration_us(self) -> int:
        """The length of what has been taken."""
        return self._clock.elapsed_us

    def history_from_us(self, elapsed_us: int) -> int:
        """Return from when gaze counts in the showings that are open at this time."""
        if len(self.showings) == MAX_ENTRIES:
            return 0
        open_then = (it for it in self.showings if it["elapsed_us"] <= elapsed_us <= it["until_us"])
        return min((it["elapsed_us"] for it in open_then), default=elapsed_us)

    def next_fixation(self, elapsed_us: int) -> int | None:
        """Return the id that the next fixation had live at this time, if the source tells."""
        count = bisect_right(self._fixation_us, elapsed_us)
        return self._fixation_ids[count - 1] + 1 if count else None

    def take(self, landmarks: Iterable[Landmark]) -> None:
        """Take the next ones."""
        clock = self._clock
        for it in landmarks:
            if isinstance(it, Stimulus):
                self._show({shown.showing or shown.stimulus: shown.stimulus or "" for shown in it.in_view})
            elif isinstance(it, Fixation):
                if it.phase == "start":
                    self._fixation_us.append(clock.elapsed_us)
                    self._fixation_ids.append(it.id)
            elif isinstance(it, ClockReset) or (isinstance(it, inputs.Start) and it.t_us < clock.t_us):
                clock.reset(it.t_us, clock.elapsed_us)
                before = {key: showing["stimulus"] for key, showing in self._open.items()}
                self._show({})
                self._show(before)  # The same pictures, in new showings.
            else:
                clock.t_us = max(clock.t_us, it.arrival_us)
                if isinstance(it, inputs.Mark) and len(self.markers) < MAX_ENTRIES:
                    self.markers.append({"label": it.label[:_LABEL_LENGTH], "elapsed_us": clock.elapsed_us})
        for showing in self._open.values():
            showing["until_us"] = clock.elapsed_us

    def _show(self, ids: dict[object, str]) -> None:
        """These pictures are in view from now on."""
        now_us = self._clock.elapsed_us
        for key in self._open.keys() - ids.keys():
            self._open.pop(key)["until_us"] = now_us
        for key, id in ids.items():
            if key not in self._open and len(self.showings) < MAX_ENTRIES:
                self._open[key] = {"stimulus": id, "elapsed_us": now_us, "until_us": now_us}
                self.showings.append(self._open[key])
