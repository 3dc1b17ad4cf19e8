"""What a `screen.source` names, which shows in its text alone."""

import re
from typing import NamedTuple

WAYLAND_ADVICE = (
    "Wayland lets no program read the screen unasked. Share the screen from a browser instead, "
    "set screen.source to a capture device or a stream, or log in to an X11 session"
)
_DISPLAY = re.compile(r"(?P<name>(?P<host>[\w.-]*|\[[\da-f:]+\]):(?P<number>\d{1,4})(\.\d+)?)(/(?P<monitor>.+))?", re.A)
_WAYLAND = re.compile(r"(.*/)?wayland(-\d+)?", re.I)


class Display(NamedTuple):
    """An X display, and the monitor of it that is meant."""

    name: str  # As in $DISPLAY.
    host: str  # Empty for this machine's own socket.
    number: int
    monitor: str | None


def x_display(source: str | int) -> Display | None:
    """Return the X display that a source names, or None if it names something else.

    >>> x_display("lab:1.0/HDMI-1")
    Display(name='lab:1.0', host='lab', number=1, monitor='HDMI-1')
    """
    found = _DISPLAY.fullmatch(str(source))
    if not found:
        return None
    host = "" if found["host"] == "unix" else found["host"].strip("[]")
    return Display(found["name"], host, int(found["number"]), found["monitor"])


def is_wayland(source: str | int) -> bool:
    """Whether a source names a Wayland socket, as $WAYLAND_DISPLAY does."""
    return "://" not in str(source) and bool(_WAYLAND.fullmatch(str(source)))
