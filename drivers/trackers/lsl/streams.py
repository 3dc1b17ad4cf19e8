"""What an LSL stream says of itself."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ....client.protocol.commands import MAX_LABEL_LENGTH

OWN_GAZE, OWN_MARKERS = "gazed", "gazed markers"  # The outlets of this daemon, or of another.
_MARKER_TYPES = ("marker", "markers", "event", "events")


class Channel(NamedTuple):
    """What is not described is empty."""

    label: str = ""
    unit: str = ""
    eye: str = ""


class Stream(NamedTuple):
    """A stream's header. It may describe fewer `channels` than it has."""

    uid: str
    name: str
    type: str
    host: str
    channel_count: int
    is_text: bool = False
    is_regular: bool = True  # It declares a rate. Which one is too often wrong to be of use.
    channels: tuple[Channel, ...] = ()
    maker: str = ""
    model: str = ""

    @property
    def full_name(self) -> str:
        """Tells apart the streams of one name."""
        return f"{self.name}@{self.host}"

    @property
    def holds_values(self) -> bool:
        """Whether it repeats its numbers at a rate, as a trigger line does, and not once for each event."""
        return self.is_regular and not self.is_text

    def has_markers(self, wanted: Collection[str] | None) -> bool:
        """Whether its samples become markers: by its name if `wanted` lists some, or else by its type."""
        if self.name == OWN_MARKERS or (self.holds_values and self.type.lower() == "gaze"):
            return False
        if wanted is None:
            return self.type.lower() in _MARKER_TYPES
        return self.name in wanted or self.full_name in wanted


class Onsets:
    """Finds the markers of one stream that holds its values."""

    def __init__(self) -> None:
        self._held: list[float] = []

    def take(self, values: Iterable[float]) -> bool:
        """Return whether the next sample is a change to something other than zero. NaN counts as zero."""
        before, self._held = self._held, [0 if math.isnan(value) else value for value in values]
        return self._held != before and any(self._held)


def read_stream(info: Element) -> Stream:
    """Return the stream of a header's `<info>`. Raises ValueError if its numbers are none."""

    def text(element: Element, path: str) -> str:
        return (element.findtext(path) or "").strip()

    count = int(text(info, "channel_count"))
    described = info.findall("desc/channels/channel")[:count]
    return Stream(
        uid=text(info, "uid"),
        name=text(info, "name"),
        type=text(info, "type"),
        host=text(info, "hostname"),
        channel_count=count,
        is_text=text(info, "channel_format") == "string",
        is_regular=float(text(info, "nominal_srate")) > 0,
        channels=tuple(Channel(text(it, "label"), text(it, "unit").lower(), text(it, "eye")) for it in described),
        maker=text(info, "desc/acquisition/manufacturer"),
        model=text(info, "desc/acquisition/model"),
    )


def marker_label(values: Iterable[str | bytes | float]) -> str:
    """Return a marker stream's sample as a label, which is empty if it says nothing.

    >>> marker_label([b"go", ""]), marker_label([12.0, 0.5])
    ('go', '12 0.5')
    """
    texts = (value.decode(errors="replace") if isinstance(value, bytes) else value for value in values)
    words = (text if isinstance(text, str) else str(text).removesuffix(".0") for text in texts)
    return " ".join(filter(None, words))[:MAX_LABEL_LENGTH]
