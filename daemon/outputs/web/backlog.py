"""What is kept for a page that has fallen behind."""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterator

import msgspec

from ....client.protocol.envelope import Message
from ....client.protocol.messages import MAPS, Gaze, Map, ScenePose, Status, Stimulus
from ...stimuli.pixels import MAX_SHOWN

MAX_EVENTS = 200
SCENE = "scene"
_NEWEST_ONLY = frozenset({Gaze.topic, ScenePose.topic, Status.topic, SCENE})

Showings = tuple[int | None, ...]


def showings_of(message: Message) -> Showings:
    """Return the showing of a map, or all those that a `stimulus` message lists. Other messages need none."""
    if isinstance(message, Stimulus):
        return tuple(picture.showing for picture in (message, *message.in_view[1:]))
    return (message.showing,) if isinstance(message, Map) else ()


class Backlog:
    """Keeps the newest message of each stream, such as gaze, and the last MAX_EVENTS events.

    Each picture's maps are streams, and so are the `stimulus` messages that only scroll or repaint.
    Iterating gives their JSON in order, after a `lost` message if events were dropped.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, str] = OrderedDict()  # By stream, or by number for an event.
        self._maps: defaultdict[str, list[Showings]] = defaultdict(list)  # Whose are kept, the stalest first.
        self._shown: Showings = ()
        self._events: deque[tuple[int, str]] = deque()
        self._number = 0
        self._lost: Counter[str] = Counter()
        self._stimulus: int | None = None  # An old one that is kept, since the events after it refer to it.

    def add(self, topic: str, text: str, showings: Showings = ()) -> None:
        """Keep a message's JSON, in place of an older one if there is no room. `showings` is from `showings_of`."""
        if topic in MAPS:
            self._make_room(topic, showings)
        if topic in _NEWEST_ONLY or topic in MAPS or (showings and showings == self._shown):
            stream = (topic, showings) if topic in MAPS else topic
            self._kept[stream] = text
            self._kept.move_to_end(stream)
            return
        self._shown = showings or self._shown
        self._number += 1
        self._kept[self._number] = text
        self._events.append((self._number, topic))
        if len(self._events) > MAX_EVENTS:
            self._drop(*self._events.popleft())

    def __iter__(self) -> Iterator[str]:
        if self._lost:
            yield msgspec.json.encode({"topic": "lost", "counts": self._lost}).decode()
        yield from self._kept.values()

    def _make_room(self, topic: str, showings: Showings) -> None:
        """Drop the maps of showings that have ended. A page that takes no `stimulus` messages keeps the latest few."""
        others = [kept for kept in self._maps[topic] if kept != showings]
        staying = [kept for kept in others if not self._shown or set(kept) <= set(self._shown)][1 - MAX_SHOWN :]
        for gone in set(others).difference(staying):
            del self._kept[topic, gone]
        self._maps[topic] = [*staying, showings]

    def _drop(self, number: int | None, topic: str) -> None:
        if topic == Stimulus.topic:
            number, self._stimulus = self._stimulus, number
        if number is not None:
            del self._kept[number]
            self._lost[topic] += 1
