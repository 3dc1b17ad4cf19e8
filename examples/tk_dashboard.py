"""A tkinter dashboard that draws attention to an alert that has gone unseen, and calms down once it has been seen.

gazed reads the screen itself, so the program sends no pixels. It only says where its tiles are. With no tracker:

    gazed run --set screen.source=$DISPLAY --set tracker.driver=pointer
    python examples/tk_dashboard.py

The mouse then stands in for gaze while it is over the window.
"""

import itertools
import time
import tkinter as tk
from contextlib import suppress

from gazed.client import Change, Client, GazedError, Region, RegionEvent, Stimulus

PUMPS = ("Pump 1", "Pump 2", "Pump 3", "Pump 4")
GROUND, NORMAL, ALERT, URGENT = "#12151a", "#263040", "#a8650d", "#ff3b30"
POLL_MS = 50


class Tile(tk.Frame):
    """A pump's state, inside a border that can light up."""

    def __init__(self, parent: tk.Misc, name: str) -> None:
        super().__init__(parent, background=GROUND, padx=24, pady=24)
        self.name = name
        self.has_news = False  # An alert that has not been seen,
        self.unseen_since_s: float | None = None  # from when gazed found it on the screen.
        self.label = tk.Label(self, foreground="white", font=("Helvetica", 22), width=16, height=4)
        self.label.pack(fill="both", expand=True)
        self.set_alert(None)

    def set_alert(self, text: str | None) -> None:
        self.has_news, self.unseen_since_s = text is not None, None
        self.label.configure(text=f"{self.name}\n{text or 'running'}", background=ALERT if text else NORMAL)

    def calm_down(self) -> None:
        if self.unseen_since_s is not None:
            self.has_news, self.unseen_since_s = False, None

    def region(self) -> Region:
        label = self.label
        return Region(self.name, (label.winfo_rootx(), label.winfo_rooty(), label.winfo_width(), label.winfo_height()))


class Dashboard:
    def __init__(self, root: tk.Tk, gazed: Client, patience_s: float = 3.0) -> None:
        self.tiles = {name: Tile(root, name) for name in PUMPS}
        for index, tile in enumerate(self.tiles.values()):
            tile.grid(row=index // 2, column=index % 2, sticky="nsew")
        root.columnconfigure((0, 1), minsize=340)  # Large enough to look at, whichever fonts this Tk has.
        root.rowconfigure((0, 1), minsize=190)
        self._root, self._gazed, self._patience_s = root, gazed, patience_s
        self._messages = gazed.subscribe("change", "region", "stimulus")
        self._screen: Stimulus | None = None
        self._poll()

    def _poll(self) -> None:
        self._root.after(POLL_MS, self._poll)
        for message in self._messages.pending():  # It never waits.
            if isinstance(message, Stimulus):
                self._screen = message if message.digest == "live" else None
            elif isinstance(message, Change):
                self._note(message)
            elif isinstance(message, RegionEvent) and message.phase == "dwell" and message.region in self.tiles:
                self.tiles[message.region].calm_down()  # For an alert whose change was `gone` first.
        for tile in self.tiles.values():
            is_overdue = tile.unseen_since_s is not None and time.monotonic() - tile.unseen_since_s > self._patience_s
            tile.configure(background=URGENT if is_overdue else GROUND)
        self._tell_regions()

    def _note(self, change: Change) -> None:
        """An alert that is `gone` stays unseen: it was only drawn over, as by its own red border or another window."""
        x, y, width, height = change.rect
        for tile in (self.tiles[name] for name in change.regions if name in self.tiles):
            left, top, across, down = tile.region().rect
            if not (x <= left + across / 2 <= x + width and y <= top + down / 2 <= y + height):
                continue  # A neighbour's change only grazes it.
            if change.phase == "seen":
                tile.calm_down()
            elif change.phase == "appeared" and tile.has_news and tile.unseen_since_s is None:
                tile.unseen_since_s = time.monotonic()

    def _tell_regions(self) -> None:
        """Comparing with what gazed has covers a moved window and a restarted daemon alike."""
        regions = tuple(tile.region() for tile in self.tiles.values())
        if self._screen and self._screen.regions != regions:
            self._screen = None  # Until gazed announces the new ones.
            with suppress(GazedError):
                self._gazed.set_regions(regions, "screen")


def main() -> None:
    root = tk.Tk()
    root.title("Pumps")
    with Client() as gazed:
        dashboard = Dashboard(root, gazed)
        faulty = itertools.cycle(PUMPS[::-1])

        def next_fault() -> None:
            name = next(faulty)
            for tile in dashboard.tiles.values():
                tile.set_alert("overheating" if tile.name == name else None)
            root.after(10_000, next_fault)

        root.after(2000, next_fault)
        if gazed.status()["source"] == "pointer":
            root.bind("<Motion>", lambda event: gazed.request("point", at=(event.x_root, event.y_root)))
            root.bind("<Leave>", lambda _: gazed.request("point", at=None))
        root.mainloop()


if __name__ == "__main__":
    try:
        main()
    except GazedError as error:
        raise SystemExit(error) from None
