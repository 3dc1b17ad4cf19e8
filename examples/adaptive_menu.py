"""A small adaptive UI: it explains the button that you dwell on, and points out a warning that you have not seen.

Run it beside `gazed demo`, or `gazed run --set tracker.driver=pointer`. It prints what a real UI would draw.
"""

import io
import time

from PIL import Image, ImageDraw

from gazed.client import Client, Region, RegionEvent, Stats

HELP = {"Save": "Keeps a copy on this computer.", "Share": "Sends a link.", "Delete": "Cannot be undone."}
REGIONS = [
    *(Region(name, (80 + 390 * column, 420, 340, 260)) for column, name in enumerate(HELP)),
    Region("Disk almost full", (80, 860, 500, 110)),
]


def screenshot() -> bytes:
    page = Image.new("RGB", (1280, 1024), "#e8edf4")
    draw = ImageDraw.Draw(page)
    draw.text((80, 90), "Quarterly report", "#18212f", font_size=110)
    draw.text((80, 240), "Twelve pages, last changed on Monday", "#475467", font_size=56)
    for region, colour in zip(REGIONS, ("#2f6fed", "#1a8a66", "#c2385d", "#8a5a12"), strict=True):
        x, y, width, height = region.rect
        draw.rounded_rectangle((x, y, x + width, y + height), 24, colour)
        draw.text((x + width / 2, y + height / 2), region.name, "white", anchor="mm", font_size=60)
    file = io.BytesIO()
    page.save(file, "png")
    return file.getvalue()


class Menu:
    def __init__(self, gazed: Client) -> None:
        self.help: str | None = None
        self.warning_highlighted = False
        self._messages = gazed.subscribe("region", "stats")
        gazed.show("menu", image=screenshot(), content="page", regions=REGIONS)

    def update(self) -> Menu:
        """Call this once a frame. It never waits."""
        for message in self._messages.pending():
            if isinstance(message, RegionEvent) and message.phase == "dwell":
                self.help = HELP.get(message.region)
            elif isinstance(message, Stats) and message.stimulus == "menu":
                self.warning_highlighted = message.fixations >= 3 and message.regions[-1].visits == 0
        return self


if __name__ == "__main__":
    with Client() as gazed:
        menu, drawn = Menu(gazed), None
        while True:
            state = menu.update().help, menu.warning_highlighted
            if state != drawn:
                drawn = state
                print(f"help: {state[0]}   warning highlighted: {state[1]}", flush=True)
            time.sleep(1 / 60)
