"""Turns messages into the samples of the two streams, each with the time at which it happened."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import msgspec

from ....client.protocol.attention import Change, RegionEvent
from ....client.protocol.codec import to_json
from ....client.protocol.envelope import Message, PupilUnit
from ....client.protocol.messages import Blink, Fixation, Gaze, Marker, Saccade, Stimulus
from ....models.pipeline.inputs import Trial

EVENT_TOPICS = frozenset(kind.topic for kind in (Fixation, Saccade, Blink, RegionEvent, Change, Marker, Stimulus))
_PUPIL_UNITS = {"mm": "mm", "px": "pixels", "arbitrary": "arbitrary", None: "unknown"}


class Channel(NamedTuple):
    """A channel's description, in the terms of XDF's conventions for gaze where those have any."""

    label: str
    eye: str
    type: str
    unit: str


class Event(NamedTuple):
    """A sample of the marker stream."""

    t_us: int
    json: bytes


def channels(pupil_unit: PupilUnit | None) -> list[Channel]:
    """Describe the gaze stream. All but the last channel are the fields of `gaze` that have those names."""

    def point(prefix: str, eye: str, type: str) -> list[Channel]:
        return [Channel(prefix + axis, eye, type + axis.upper(), "pixels") for axis in "xy"]

    def pupil(prefix: str, eye: str) -> Channel:
        return Channel(prefix + "pupil", eye, "Diameter", _PUPIL_UNITS[pupil_unit])

    return [
        *point("", "both", "Screen"),
        *point("image_", "both", "Image"),
        *point("screen_", "both", "Display"),
        pupil("", "both"),
        Channel("confidence", "both", "Confidence", "normalized"),
        *point("left_", "left", "Screen"),
        pupil("left_", "left"),
        *point("right_", "right", "Screen"),
        pupil("right_", "right"),
        Channel("t_us", "both", "Time", "microseconds"),
        Channel("showing", "both", "Showing", "none"),
    ]


_gaze_fields = attrgetter(*(channel.label for channel in channels(None)[:-1]))


class Translator:
    """Remembers the showings and the trial that it has announced, so that each gets a start and an end."""

    def __init__(self) -> None:
        self._showings: dict[tuple[int, int | None], str | None] = {}  # Pictures' ids, by epoch and number.
        self._numbers: dict[str | None, int | None] = {}  # By picture.
        self._trial: Trial | None = None

    def sample(self, gaze: Gaze) -> list[float]:
        """Return the value of each channel."""
        values = *_gaze_fields(gaze), self._numbers.get(gaze.stimulus)
        return [math.nan if value is None else value for value in values]

    def events(self, message: Message) -> Iterator[Event]:
        """Yield the events of a message on one of EVENT_TOPICS."""
        if not isinstance(message, Stimulus):
            yield Event(_happened_us(message), to_json(message))
            return
        before, after = self._showings, {(message.epoch, it.showing): it.stimulus for it in message.in_view}
        self._showings, self._numbers = after, {id: number for (_, number), id in after.items()}
        for phase, these, others in ("end", before, after), ("start", after, before):
            for (epoch, number), id in these.items():
                if (epoch, number) not in others:
                    yield _event("showing", phase, message.t_us, stimulus=id, showing=number)

    def trial_events(self, trial: Trial | None, t_us: int) -> Iterator[Event]:
        """Yield what it takes for this trial, or none, to be the one that runs from `t_us` on."""
        before, self._trial = self._trial, trial
        for phase, it in (("end", before), ("start", trial)) if trial is not before else ():
            if it:
                yield _event("trial", phase, t_us, name=it.name, values=it.values)


def _event(topic: str, phase: str, t_us: int, **fields: object) -> Event:
    return Event(t_us, msgspec.json.encode({"topic": topic, "t_us": t_us, "phase": phase, **fields}))


def _happened_us(message: Message) -> int:
    """Most events are found some time after they happened, and `t_us` is when they were found."""
    match message:
        case Fixation(phase="end"):
            return message.end_us
        case RegionEvent(phase="dwell" | "leave"):
            return message.start_us + message.dwell_us
        case Fixation() | Saccade() | Blink() | RegionEvent() | Change(phase="appeared"):
            return message.start_us
        case Marker(values={"dated_us": int(dated_us)}):
            return dated_us
    return message.t_us
