"""The Open Gaze API's lines: one XML element each, such as `<ACK ID="ENABLE_SEND_DATA" STATE="1" />`."""

import re
from collections import Counter
from typing import NamedTuple

MAX_LINE_BYTES = 16_384  # The result of thirteen points has about 1,700.
_TAGS = frozenset(("REC", "ACK", "NACK", "CAL"))
# Not an XML parser: Control repeats other clients' markers, which need not be well-formed.
_ATTRIBUTE = re.compile(r' (\w+)="([^"]*)"', re.ASCII)


class Element(NamedTuple):
    """What the server sends: a record (`REC`), an answer (`ACK` or `NACK`), or a step of a calibration (`CAL`)."""

    tag: str
    fields: dict[str, str]

    @property
    def id(self) -> str:
        """What it is about. A record has none."""
        return self.fields.get("ID", "").strip()


def setting(id: str, **fields: object) -> str:
    """Return the command that sets something.

    >>> setting("ENABLE_SEND_DATA", STATE=1)
    '<SET ID="ENABLE_SEND_DATA" STATE="1" />'
    """
    return " ".join([f'<SET ID="{id}"', *(f'{name}="{value}"' for name, value in fields.items()), "/>"])


def question(id: str) -> str:
    """Return the command that asks for something."""
    return f'<GET ID="{id}" />'


class ElementReader:
    """Takes one connection's bytes, however they are split. What is no element is counted as `garbled`."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._unfinished = b""

    def read(self, data: bytes) -> list[Element]:
        """Return the elements that these bytes complete."""
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        if len(self._unfinished) > MAX_LINE_BYTES:
            self._unfinished = b""
            self._counts["garbled"] += 1
        elements = []
        for line in lines:
            text = line.decode("latin-1").strip()
            tag = text[1:].partition(" ")[0]
            if tag in _TAGS and text.startswith("<") and text.endswith("/>"):
                elements.append(Element(tag, dict(_ATTRIBUTE.findall(text))))
            elif text:
                self._counts["garbled"] += 1
        return elements
