"""What has just happened, for a client that comes late: it is the same whenever that client began to listen."""

from collections import deque
from collections.abc import Container
from dataclasses import dataclass, field

from ..client.protocol.attention import Change, RegionEvent, Stats
from ..client.protocol.envelope import Message
from ..client.protocol.messages import Fixation, Marker, Stimulus

FIXATIONS = 20  # For each showing.
CHANGES = MARKERS = 10


@dataclass
class RecentShowing:
    """The latest of one open showing. Fixations and changes are by id, oldest first."""

    stimulus: str
    stats: Stats | None = None
    fixations: dict[int, Fixation] = field(default_factory=dict)
    unseen: dict[int, Change] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)  # Names of regions.


@dataclass
class RecentMarker:
    """A marker, and whether a file holds it."""

    message: Marker
    is_stored: bool = False


class Recent:
    """Keeps the latest messages of the open showings, and the latest changes and markers, in bounded memory."""

    def __init__(self) -> None:
        self.showings: dict[int | None, RecentShowing] = {}  # By number, in the order of the `stimulus` message.
        self.changes: dict[int, Change] = {}  # The latest phase of each, by id. The newest is last.
        self.markers: deque[RecentMarker] = deque(maxlen=MARKERS)

    def take(self, message: Message) -> None:
        """Take each message in turn."""
        match message:
            case Stimulus():
                self.showings = {
                    it.showing: self.showings.get(it.showing) or RecentShowing(it.stimulus or "")
                    for it in message.in_view
                }
            case Fixation():
                for each in self.showings.values():
                    if each.stimulus == message.stimulus:
                        _keep(each.fixations, message, FIXATIONS)
            case Stats() if showing := self.showings.get(message.showing):
                showing.stats, showing.changed = message, {it.name for it in message.regions if it.changed}
            case RegionEvent() if showing := self.showings.get(message.showing):
                showing.changed.discard(message.region)
            case Change():
                self._take_change(message)
            case Marker():
                self.markers.append(RecentMarker(message))

    def note_stored(self, marker: Message, *, is_stored: bool = True) -> None:
        """Say whether a file holds this very marker."""
        for recent in self.markers:
            if recent.message is marker:
                recent.is_stored = is_stored

    def forget_changes(self, showings: Container[int]) -> None:
        """Drop those of these showings, whose gaze was passed over."""
        self.changes = {id: change for id, change in self.changes.items() if change.showing not in showings}

    def _take_change(self, change: Change) -> None:
        _keep(self.changes, change, CHANGES)
        if showing := self.showings.get(change.showing):
            if change.phase == "appeared":
                showing.unseen[change.id] = change
                showing.changed.update(change.regions)
            else:
                showing.unseen.pop(change.id, None)


def _keep[Kept: Fixation | Change](kept: dict[int, Kept], message: Kept, limit: int) -> None:
    kept.pop(message.id, None)
    kept[message.id] = message
    if len(kept) > limit:
        del kept[next(iter(kept))]
