"""A real X server with no monitor, and a way to draw on it."""

import io
import os
import struct
import subprocess

import cv2

_PUT_IMAGE = 72


class Xvfb:
    """Listens on a free display, or on the given `name`, until it is closed. `name` is as in $DISPLAY."""

    def __init__(self, executable, size_px, *flags, depth=24, name=None):
        read, write = os.pipe()
        screen = ["-screen", "0", "{}x{}x{}".format(*size_px, depth)]
        command = [executable, *filter(None, [name]), "-displayfd", str(write), "-nolisten", "tcp", "-noreset"]
        self.process = subprocess.Popen([*command, *screen, *flags], pass_fds=[write], stderr=subprocess.DEVNULL)
        os.close(write)
        with os.fdopen(read) as ready:
            self.name = f":{int(ready.readline())}"

    def close(self):
        self.process.terminate()
        self.process.wait()

    def paint(self, rgb, x=0, y=0):
        """Draw an image on the root window, all at once, and return when it is there."""
        import xcffib
        import xcffib.xproto

        connection = xcffib.connect(self.name)
        try:
            root, context = connection.setup.roots[0].root, connection.generate_id()
            connection.core.CreateGC(context, root, 0, [])
            header = struct.pack("=xB2xIIHHhhBB2x", 2, root, context, rgb.shape[1], rgb.shape[0], x, y, 0, 24)
            # `PutImage` would take the pixels one byte at a time.
            request = io.BytesIO(header + cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA).tobytes())
            connection.core.send_request(_PUT_IMAGE, request, is_checked=True).check()
        finally:
            connection.disconnect()
