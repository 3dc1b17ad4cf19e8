"""Begins and ends showings, on whichever surface."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import cast

from ...client.protocol.attention import Stats
from ...client.protocol.envelope import Message
from ...client.protocol.messages import Gaze
from ..attention.showing import Showing
from .fixations import FixationTracker
from .inputs import Picture, Start
from .layer import FinishedShowing, Hit, Layer, is_on
from .pictures import Pictures

Locate = Callable[[int, float, float], Hit | None]  # A time and a point of the screen, to its place on a picture.
_KEPT_SAMPLES = 10_000  # For a showing that is announced late: five seconds at 2000 Hz.


class Showings:
    """Holds the open showings of all surfaces.

    Numbers them and their changes, and hands gaze over between them. `interim` is passed on to each Showing.
    """

    def __init__(self, start: Start, pictures: Pictures, fixations: FixationTracker, *, interim: bool) -> None:
        self.next_number = start.first_showing
        self.next_change = start.first_change
        self.open: list[Layer] = []  # Oldest first.
        self._pictures = pictures
        self._fixations = fixations
        self._interim = interim
        self._counted: deque[Gaze] = deque(maxlen=_KEPT_SAMPLES)

    def __iter__(self) -> Iterator[Showing]:
        return (layer.showing for layer in self.open)

    def begin(self, picture: Picture, start_us: int, dwell_us: int) -> Layer:
        """Return a new showing of this picture, as a layer that has no place yet."""
        showing = Showing(
            self.next_number, picture, start_us, dwell_us=dwell_us, interim=self._interim, change_ids=self._change_ids()
        )
        self.next_number += 1
        self._pictures.equip(showing)
        self.open.append(layer := Layer(showing))
        return layer

    def admit(self, layer: Layer, now_us: int, locate: Locate | None) -> Iterator[Message]:
        """Count the gaze since a new showing began, which may be past. Without `locate`, only the open fixation."""
        showing = layer.showing
        self._fixations.enter(layer)
        if locate is None:
            return

        def hit_of(t_us: int, x: float | None, y: float | None) -> Hit | None:
            hit = None if x is None or y is None else locate(t_us, x, y)
            return hit if hit and hit[0] is layer and is_on(hit) else None

        for gaze in reversed(list(takewhile(lambda it: it.t_us > showing.start_us, reversed(self._counted)))):
            hit = hit_of(gaze.t_us, gaze.screen_x, gaze.screen_y)
            yield from showing.sample(gaze.t_us, gaze.valid, *(hit[1] if hit else (None, None)))
        for at in self._fixations.ended:
            if at.start_us >= showing.start_us and (hit := hit_of(at.start_us, at.screen_x, at.screen_y)):
                yield from showing.fixation_ended(now_us, at.id, at.start_us, at.end_us, *hit[1], hit[2].corner)

    def note_rearranged(self, t_us: int) -> None:
        """A showing goes on, but its picture lies elsewhere or is covered otherwise from `t_us` on."""
        self._fixations.note_rearranged(t_us)

    def count(self, gaze: Gaze, hit: Hit | None) -> Sequence[Message]:
        """Count a sample in each showing that had begun, and return what follows."""
        self._counted.append(gaze)
        messages: Sequence[Message] = ()
        for layer in self.open:
            if gaze.t_us >= layer.showing.start_us:
                x, y = (gaze.image_x, gaze.image_y) if hit and hit[0] is layer else (None, None)
                if more := layer.showing.sample(gaze.t_us, gaze.valid, x, y):
                    messages = [*messages, *more]
        return messages

    def finish(self, layer: Layer, now_us: int, end_us: int) -> Iterator[Message]:
        """End a showing at `end_us`, which may be past, and yield its last messages."""
        yield from self._fixations.leave(layer, now_us, end_us)
        layer.is_shown = False
        self.open.remove(layer)
        messages = layer.showing.finish(now_us, end_us)
        yield from messages
        stimulus, stats = layer.stimulus(layer.showing.start_us), cast(Stats, messages[-1])
        yield FinishedShowing(t_us=now_us, showing=layer.showing, stimulus=stimulus, stats=stats)

    def _change_ids(self) -> Iterator[int]:
        while True:
            self.next_change += 1
            yield self.next_change - 1
