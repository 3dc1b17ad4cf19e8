"""The live screen, from whatever `screen.source` names."""

from collections.abc import Callable

from ...client.protocol.errors import GazedError
from ...models.geometry.screen import Size
from ...models.snapshot import Snapshot
from .screen_capture import CapturedScreen
from .screen_names import WAYLAND_ADVICE, is_wayland, x_display
from .screen_reader import ScreenReader


def open_screen(
    source: str | int, on_snapshot: Callable[[Snapshot], None], *, size_px: Size | None, on_lost: Callable[[], None]
) -> ScreenReader:
    """Return the part that reads an X display, a capture device, a stream or a video file once it is started.

    Only a device can be asked for `size_px`, and it may give another size. This, or the part's start, raises GazedError
    for a source that cannot work, such as a Wayland display.
    """
    if is_wayland(source):
        raise GazedError(f"screen.source: {source} is a Wayland display. {WAYLAND_ADVICE}")
    display = x_display(source)
    if display is None:
        return CapturedScreen(source, on_snapshot, on_lost, size_px=size_px)
    try:
        from .x11_screen import XScreen
    except OSError:  # xcffib loads the library as it is imported.
        raise GazedError("screen.source: an X display needs libxcb; on Debian, install libxcb1") from None
    return XScreen(display, on_snapshot, on_lost)
