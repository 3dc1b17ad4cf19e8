"""One connection to an X server: where its monitor is, when that is drawn on, and its pixels."""

import ctypes
import mmap
import os
import selectors
import socket
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import xcffib
from xcffib import damage, randr, shm, xproto
from xcffib.ffi import ffi

from ...models.images import Image
from .screen_names import WAYLAND_ADVICE, Display
from .screen_reader import ScreenFault

_MFD_CLOEXEC = 1
_ALL_PLANES = 0xFFFFFFFF
_BGRX_MASKS = 0xFF0000, 0xFF00, 0xFF
_REFUSED_RETRY_S = 2.0  # libxcb prints the server's reason each time.


class Unsuitable(ScreenFault):
    """A display that answers, but needs another `screen.source` or another session."""


class Area(NamedTuple):
    """A rectangle of the root window, in pixels."""

    x: int
    y: int
    width: int
    height: int

    def meets(self, other: Area) -> bool:
        """Whether the two share a pixel."""
        return -other.width < other.x - self.x < self.width and -other.height < other.y - self.y < self.height


class XConnection:
    """For one thread. Any method may raise ScreenFault, or xcffib.ConnectionException if the server has gone."""

    def __init__(self, display: Display) -> None:
        self._display = display
        try:
            self._x: Any = xcffib.connect(display.name)  # type: ignore[no-untyped-call]
        except xcffib.ConnectionException as error:
            raise _why_not(display, str(error)) from None
        self._segment: int | None = None
        self._shared: Image | None = None
        self._damage: int | None = None
        self._drawn = False

    def close(self) -> None:
        """Disconnect, which frees all that the server keeps for us."""
        self._x.disconnect()

    @property
    def tells_of_drawing(self) -> bool:
        """Whether the server has the DAMAGE extension."""
        return self._damage is not None

    def prepare(self) -> None:
        """Check the display, find the monitor and ask to be told of changes."""
        x = self._x
        screen = x.setup.roots[x.pref_screen]
        self._root = screen.root
        self._has_monitors = self._version("RANDR", randr, 1, 5) >= (1, 5)
        # Before version 23.1, Xwayland shows only in the names of its outputs.
        if self._has("XWAYLAND") or any(name.startswith("XWAYLAND") for name in self._monitors()):
            raise Unsuitable("is Xwayland, which shows no Wayland window", f"{WAYLAND_ADVICE}.")
        if not _is_bgrx(x.setup, screen):
            advice = "Start the X server with a depth of 24, or set screen.source to a capture device or a stream."
            raise Unsuitable(f"has a colour depth of {screen.root_depth}, and not 8 bits each of R, G and B", advice)
        # The root window is told of every change of the size or the monitors.
        x.core.ChangeWindowAttributes(self._root, xproto.CW.EventMask, [xproto.EventMask.StructureNotify])
        if self._version("DAMAGE", damage, 1, 1) >= (1, 0):
            self._damage = x.generate_id()
            x(damage.key).Create(self._damage, self._root, damage.ReportLevel.BoundingBox)
        self._find_monitor()

    def wait_for_drawing(self, timeout_s: float) -> bool:
        """Return whether the monitor has been drawn on since the last `grab`. A False may come before the timeout."""
        self._take_events()
        if not self._drawn and timeout_s > 0:
            with selectors.PollSelector() as selector:
                selector.register(self._x.get_file_descriptor(), selectors.EVENT_READ)
                selector.select(timeout_s)
            self._take_events()
        return self._drawn

    def grab(self) -> Image:
        """Return the monitor's pixels as BGRX, without the pointer. The next call overwrites them."""
        self._take_events()
        try:
            return self._grab()
        except xproto.MatchError:  # The screen has just shrunk.
            self._find_monitor()
            return self._grab()

    def _grab(self) -> Image:
        x, area = self._x, self._area
        self._drawn = False
        if self._damage is not None:  # First, so that whatever is drawn from now on is told.
            x(damage.key).Subtract(self._damage, 0, 0)
        if self._shared is not None:
            x(shm.key).GetImage(self._root, *area, _ALL_PLANES, xproto.ImageFormat.ZPixmap, self._segment, 0).reply()
            return self._shared
        cookie = x.core.GetImage(xproto.ImageFormat.ZPixmap, self._root, *area, _ALL_PLANES)
        reply = x.wait_for_reply(cookie.sequence)  # `cookie.reply` would make a Python integer of every byte.
        pixels = np.frombuffer(ffi.buffer(reply.cdata, reply.known_max), np.uint8, offset=32)
        return pixels.reshape(area.height, area.width, 4)

    def _take_events(self) -> None:
        self._x.flush()
        while event := self._x.poll_for_event():
            if isinstance(event, xproto.ConfigureNotifyEvent):
                self._find_monitor()
            elif isinstance(event, damage.NotifyEvent):
                box = event.area
                self._drawn |= self._area.meets(Area(box.x, box.y, box.width, box.height))

    def _find_monitor(self) -> None:
        root = self._x.core.GetGeometry(self._root).reply()
        chosen = _choose(self._display, self._monitors()) or Area(0, 0, root.width, root.height)
        # While a mode is being changed, a monitor may reach beyond the root window.
        self._area = chosen._replace(
            width=min(chosen.width, root.width - chosen.x), height=min(chosen.height, root.height - chosen.y)
        )
        if min(chosen.x, chosen.y) < 0 or min(self._area.width, self._area.height) < 1:
            raise ScreenFault("has its monitor outside its screen", "Check screen.source against `xrandr`.")
        self._drawn = True
        self._share_memory()

    def _monitors(self) -> dict[str, Area]:
        monitors = self._x(randr.key).GetMonitors(self._root, True).reply().monitors if self._has_monitors else ()
        return {
            self._x.core.GetAtomName(each.name).reply().name.to_string(): Area(each.x, each.y, each.width, each.height)
            for each in monitors
        }

    def _share_memory(self) -> None:
        """Let a server on this machine write the pixels into our memory, so that this process copies nothing."""
        if self._display.host or not self._has("MIT-SHM"):
            return
        x, shape = self._x, (self._area.height, self._area.width, 4)
        if self._shared is not None:
            x(shm.key).Detach(self._segment)
        self._segment, self._shared = x.generate_id(), None
        # Portable builds of Python have no `os.memfd_create`.
        file = ctypes.CDLL(None).memfd_create(b"gazed-screen", _MFD_CLOEXEC)
        os.ftruncate(file, int(np.prod(shape)))
        memory = mmap.mmap(file, 0)
        # xcffib has no call that passes a file. libxcb closes it once it is sent.
        ctypes.CDLL(xcffib.soname).xcb_send_fd(ctypes.c_void_p(int(ffi.cast("uintptr_t", x._conn))), file)
        with suppress(xcffib.Error):  # The socket may lead to another machine.
            x(shm.key).AttachFd(self._segment, False, is_checked=True).check()
            self._shared = np.frombuffer(memory, np.uint8).reshape(shape)

    def _has(self, extension: str) -> bool:
        return bool(self._x.core.QueryExtension(len(extension), extension).reply().present)

    def _version(self, extension: str, module: Any, major: int, minor: int) -> tuple[int, int]:
        """Agree on an extension's version, as must be done before it is used. (0, 0) if the server lacks it."""
        if not self._has(extension):
            return 0, 0
        reply = self._x(module.key).QueryVersion(major, minor).reply()
        return reply.major_version, reply.minor_version


def _is_bgrx(setup: Any, screen: Any) -> bool:
    visuals = (visual for depth in screen.allowed_depths for visual in depth.visuals)
    visual = next(visual for visual in visuals if visual.visual_id == screen.root_visual)
    bits = next(each.bits_per_pixel for each in setup.pixmap_formats if each.depth == screen.root_depth)
    masks = visual.red_mask, visual.green_mask, visual.blue_mask
    return bool((bits, masks, setup.image_byte_order) == (32, _BGRX_MASKS, xproto.ImageOrder.LSBFirst))


def _choose(display: Display, monitors: dict[str, Area]) -> Area | None:
    """Return the monitor that is named, or the only one. Mirrored ones count as one. None if the server lists none."""
    if display.monitor in monitors:
        return monitors[display.monitor]
    listed = ", ".join(f'"{display.name}/{name}" ({area.width} x {area.height})' for name, area in monitors.items())
    advice = f"Set screen.source to the one that the viewer looks at: {listed or display.name}."
    if display.monitor:  # It may yet be plugged in.
        raise ScreenFault(f"has no monitor {display.monitor}", advice)
    if len(set(monitors.values())) > 1:
        raise Unsuitable(f"has {len(monitors)} monitors", advice)
    return next(iter(monitors.values()), None)


def _why_not(display: Display, reason: str) -> ScreenFault:
    """libxcb reports a server that turns us away just as it does an absent one."""
    if reason == xcffib.ConnectionException.REASONS[xcffib.XCB_CONN_CLOSED_INVALID_SCREEN]:
        return ScreenFault("is no screen of its X server", "Check the number after the dot in screen.source.")
    try:
        if display.host:
            socket.create_connection((display.host, 6000 + display.number), timeout=1).close()
        else:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.connect(f"/tmp/.X11-unix/X{display.number}")
    except OSError, UnicodeError:
        advice = "Check screen.source against `echo $DISPLAY`. A system service has no display: use the user unit."
        return ScreenFault("has no X server that answers", advice)
    advice = "Run gazed as the user who is logged in at screen.source, or set XAUTHORITY to that session's file."
    return ScreenFault("gives gazed no permission to read it", advice, retry_s=_REFUSED_RETRY_S)
