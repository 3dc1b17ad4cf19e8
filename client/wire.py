"""Messages to ZeroMQ frames and back, and to JSON."""

from collections.abc import Sequence

import msgspec

from .envelope import Message
from .errors import GazedError
from .messages import TOPICS, Map

PROTOCOL_VERSION = 1
DEFAULT_CONTROL = "tcp://127.0.0.1:7470"
# Subscribing to a topic with this prefix is answered on that topic, which proves the earlier subscriptions live.
# The tilde sorts last, and a connecting socket sends its subscriptions in sorted order.
WELCOME_PREFIX = b"~welcome."

_encode = msgspec.msgpack.Encoder().encode
_DECODERS = {topic.encode(): msgspec.msgpack.Decoder(kind) for topic, kind in TOPICS.items()}


def to_frames(message: Message) -> tuple[bytes, ...]:
    if isinstance(message, Map):
        fields = msgspec.structs.asdict(message)
        pixels = fields.pop("pixels")
        return message.topic.encode(), _encode(fields), pixels
    return message.topic.encode(), _encode(message)


def to_json(message: Message) -> bytes:
    """Return one object that also names its topic. A map's pixels are in Base64."""
    return b'{"topic":"%b",%b' % (message.topic.encode(), msgspec.json.encode(message)[1:])


def from_frames(frames: Sequence[bytes]) -> Message | None:
    """Return None for a topic that this version does not know."""
    decoder = _DECODERS.get(frames[0])
    if decoder is None:
        return None
    try:
        message = decoder.decode(frames[1])
        if isinstance(message, Map):
            message.pixels = frames[2]
    except (msgspec.DecodeError, IndexError) as error:
        raise GazedError(f"a malformed {frames[0].decode()} message: {error}") from None
    return message
