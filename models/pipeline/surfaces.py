"""The surfaces in view: which of them a sample is on, and which one the `stimulus` and `pose` messages lead with."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...client.protocol.envelope import Message, Point
from ...client.protocol.messages import Fixation, ScenePose, Stimulus
from ..registration.pose import Pose
from ..registration.track import PoseTrack
from .inputs import SCREEN, Input, Registered, Setup, Show
from .layer import Hit, Layer, is_on
from .pictures import Pictures
from .showings import Showings
from .surface import Surface


class _Box(NamedTuple):
    """The upright box around a surface's picture in the latest frame."""

    left: float
    top: float
    right: float
    bottom: float
    surface: Surface

    @classmethod
    def around(cls, corners: Iterable[Point], surface: Surface) -> _Box:
        xs, ys = zip(*corners, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys), surface)


class Surfaces:
    """Holds the screen and whatever else shows a known picture. A picture is on one surface at a time.

    `front` is the one that was last fixated or given a `show`. It has a picture whenever any surface has.
    """

    def __init__(self, setup: Setup, t_us: int, pictures: Pictures, showings: Showings) -> None:
        self.screen = self.front = Surface(setup, t_us, pictures, showings)
        self.by_name = {SCREEN: self.screen}
        self.head: PoseTrack | None = None  # What best tells the head's motion in the latest frame.
        self._start_us = t_us
        self._pictures = pictures
        self._showings = showings
        self._frame: dict[Surface, ScenePose] = {}  # The poses so far of the frame in hand.
        self._boxes: list[_Box] = []  # The smallest first, since that is the nearer where two overlap.

    def __iter__(self) -> Iterator[Surface]:
        return iter((self.front, *(it for it in self.by_name.values() if it is not self.front)))

    @property
    def layers(self) -> list[Layer]:
        """Every picture in view, those of the front surface first."""
        return [layer for surface in self for layer in surface.layers]

    def holder(self, id: str | None) -> Surface | None:
        """Return the surface that this picture is on."""
        return next((surface for surface in self.by_name.values() if surface.layer(id)), None)

    def locate(self, t_us: int, x: float, y: float) -> Hit | None:
        """Return the picture that a sample is on, or else its place beside the front one. Asks only likely surfaces."""
        nearest, nearest_px = self.front, float("inf")
        for left, top, right, bottom, surface in self._boxes:
            if left <= x <= right and top <= y <= bottom and (hit := surface.locate(t_us, x, y)) and is_on(hit):
                return hit
        for left, top, right, bottom, surface in self._boxes:  # The head may have turned since the frame.
            if 0 < (away_px := max(left - x, x - right, top - y, y - bottom)) < nearest_px:
                nearest, nearest_px = surface, away_px
        if nearest is not self.front and (hit := nearest.locate(t_us, x, y)) and is_on(hit):
            return hit
        return self.front.locate(t_us, x, y)

    def learn(self, t_us: int, x: float, y: float) -> None:
        """Give a published sample to every track. One that `locate` has given it to is none the worse."""
        for surface in self.by_name.values():
            if track := surface.track:
                track.locate(t_us, x, y)

    def show(self, show: Show, now_us: int) -> Iterator[Message]:
        """Put a picture on the screen. If it was in view elsewhere, its showing goes on."""
        if (holder := self.holder(show.id)) and holder is not self.screen:
            holder.hand_over(show.id, self.screen)
        self.front = self.screen
        yield from self.screen.show(show, now_us)

    def register(self, registered: Registered, setup: Setup, now_us: int) -> Iterator[Message]:
        """Take one surface's pose. The frame's one `pose` message follows the last of them."""
        pose = registered.pose
        if (surface := self.by_name.get(registered.surface)) is None:
            surface = self.by_name[registered.surface] = Surface(setup, self._start_us, self._pictures, self._showings)
        if pose.stimulus and not pose.of_screen and (holder := self.holder(pose.stimulus)) and holder is not surface:
            if holder.is_held:  # The frame was under way when the picture was announced.
                registered = replace(registered, pose=Pose(pose.t_us, "searching"))
            elif surface.believes(pose):
                holder.hand_over(pose.stimulus, surface)
                self.front = surface if self.front is holder else self.front
        self._frame = {it: message for it, message in self._frame.items() if message.t_us == pose.t_us}
        self._frame[surface] = yield from surface.register(registered, now_us)
        if not registered.more:
            yield from self._end_frame(pose.t_us)

    def told(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Pass messages on, with each surface's own `stimulus` made into that of all, and one before a first look."""
        for message in messages:
            if type(message) is Stimulus:
                yield self.stimulus(message.t_us)
                continue
            if type(message) is Fixation and (holder := self.holder(message.stimulus)) and holder is not self.front:
                self.front = holder
                yield self.stimulus(message.t_us)
            yield message

    def stimulus(self, t_us: int) -> Stimulus:
        """Return the message that says what is in view."""
        self.front = next((surface for surface in self if surface.layers), self.screen)
        first, *others = (surface.stimulus(t_us) for surface in self if surface.layers or surface is self.front)
        first.others = tuple(others)
        return first

    def restated(self, *, poses: bool) -> list[Input]:
        """Return the inputs that put the same pictures in view after a Start."""
        return [input for surface in self for input in surface.restated(poses=poses)]

    def _end_frame(self, t_us: int) -> Iterator[ScenePose]:
        frame, self._frame = self._frame, {}
        self.by_name = {name: it for name, it in self.by_name.items() if it in frame or it.layers or name == SCREEN}
        locked = [surface for surface in self if surface in frame and frame[surface].state == "locked"]
        self.head = locked[0].track if locked else None
        boxes = (_Box.around(corners, it) for it in locked if (corners := frame[it].corners))
        self._boxes = sorted(boxes, key=lambda box: (box.right - box.left) * (box.bottom - box.top))
        if t_us >= self._start_us:  # An earlier one was published before the pipeline started afresh.
            message = frame.get(self.front) or ScenePose(t_us=t_us, state="searching")
            message.others = tuple(frame[surface] for surface in locked if surface is not self.front)
            yield message
