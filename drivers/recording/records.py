"""What a recording holds, and on which channels. docs/recordings.md specifies it."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from ...client.protocol.attention import Stats
from ...client.protocol.envelope import Message
from ...client.protocol.errors import GazedError
from ...client.protocol.messages import EVENTS, Problem, Status, Stimulus
from ...models.geometry.screen import Size
from ...models.pipeline.inputs import Input, Participant, Predictor, Saliency, Setup
from ..stimuli import StimulusData

FORMAT_VERSION = 2
EVENT_PREFIX = "event/"
_PLAIN_WORDS = re.compile(r"(?:[A-Za-z']+[,;]?(?: |\Z))*")


class Header(msgspec.Struct, frozen=True):
    """The first message: who was recorded, when, and with which settings."""

    format_version: int = FORMAT_VERSION
    gazed_version: str = ""
    utc_offset_us: int | None = None  # Added to a `t_us`, it gives microseconds since 1970.
    participant: str | None = None
    trial: str | None = None
    simulated: bool = False
    frames: bool = False
    config: dict[str, Any] = {}


class StoredImage(msgspec.Struct, frozen=True):
    """Precedes the first Picture input with this digest."""

    digest: str
    data: StimulusData


class StoredFrame(msgspec.Struct, frozen=True):
    """Precedes the pose that was found in it."""

    t_us: int
    arrival_us: int
    jpeg: bytes


class StoredPixels(msgspec.Struct, frozen=True):
    """How a repainted picture or the live screen looked. It is for people to see: no result depends on it."""

    id: str
    t_us: int
    arrival_us: int
    size_px: Size  # Of the picture. The JPEG may be smaller.
    jpeg: bytes


class Spare(msgspec.Struct, frozen=True):
    """Opens the chunk after one that changed the setup, the display or the participant, in case that one is damaged.

    Once somebody is named, every other chunk opens with one that has only the participant.
    """

    setup: Setup | None = None
    stimulus: Stimulus | None = None
    participant: Participant | None = None


class End(msgspec.Struct, frozen=True):
    """The last message of a finished recording."""


Record = Header | StoredImage | StoredFrame | StoredPixels | Spare | End | Input | Message
_CHANNELS: dict[type[msgspec.Struct], str] = {
    Header: "header",
    StoredImage: "image",
    StoredFrame: "frame",
    StoredPixels: "pixels",
    Spare: "spare",
    End: "end",
    **{kind: EVENT_PREFIX + topic for topic, kind in EVENTS.items()},
}
DECODERS: dict[str, msgspec.msgpack.Decoder[Any]] = {
    "input": msgspec.msgpack.Decoder(Input),
    **{name: msgspec.msgpack.Decoder(kind) for kind, name in _CHANNELS.items()},
}


_INPUT_TYPES = {kind.__struct_config__.tag for kind in get_args(Input)}


class _Typed(msgspec.Struct):
    type: str


class _Version1Saliency(msgspec.Struct):
    prediction_weights: tuple[float, ...] = ()


def upgraded(saliency: Saliency, data: bytes) -> tuple[Input, ...]:
    """Return the inputs for a Saliency that was decoded from `data`. In version 1 it held its Predictor's weights."""
    if not (weights := msgspec.msgpack.decode(data, type=_Version1Saliency).prediction_weights):
        return (saliency,)
    predictor = Predictor(saliency.t_us, saliency.arrival_us, weights)
    return predictor, replace(saliency, predictor=predictor.key)


def refuse_later_input(data: bytes) -> None:
    """Raise GazedError if an input that cannot be decoded is sound, and of a kind that a later gazed has added."""
    with suppress(ValueError):
        if (name := msgspec.msgpack.decode(data, type=_Typed).type) not in _INPUT_TYPES:
            raise GazedError(f"the recording has an input of the kind {name[:40]!r}; upgrade gazed to read on")


def channel_of(record: Record) -> str:
    """Return the name of the channel that holds such records."""
    return _CHANNELS.get(type(record), "input")


def recognise_channel(data: bytes) -> str:
    """Name a channel whose definition was lost, by the fields of one of its messages. It is empty if none fits."""
    fields = set(msgspec.msgpack.decode(data, type=dict[str, msgspec.Raw]))
    if "type" in fields:
        return "input"
    fitting = [kind for kind in _CHANNELS if fields <= set(kind.__struct_fields__)]
    return _CHANNELS[min(fitting, key=lambda kind: len(kind.__struct_fields__))] if fitting else ""


def discreet(record: Record) -> Record:
    """Return a record that may be passed on: files have no folders, and problems stop before any address or path."""
    if isinstance(record, Status):
        problems = tuple(Problem(problem.part, _opening_words(problem.message)) for problem in record.problems)
        record = replace(record, problems=problems, recording=record.recording and PurePath(record.recording).name)
    if isinstance(record, (Status, Stats, Saliency)) and record.model:
        return replace(record, model=PurePath(record.model).name)
    return record


def _opening_words(text: str) -> str:
    words = _PLAIN_WORDS.findall(text)[0]
    return text if words == text else f"{words}..."
