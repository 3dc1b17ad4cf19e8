"""The demo's tall dashboard: it scrolls, its figures tick, and of its two alerts the viewer sees only the second."""

import functools
import random
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from ...client.protocol.attention import Region
from ...client.protocol.envelope import Rect
from ...models.images import Image
from .display import Slide
from .head import minimum_jerk
from .pictures import font


class Alert(NamedTuple):
    """A banner that is on the page between two times. `name` is its region's."""

    name: str
    text: str
    rect: tuple[int, int, int, int]
    start_us: int
    end_us: int


ALERTS = (
    Alert("cold store alert", "Cold store 2 is too warm", (760, 816, 488, 84), 3_400_000, 6_000_000),
    Alert("delivery alert", "Van 7 has broken down", (760, 1636, 488, 84), 8_200_000, 11_000_000),
)
_SIZE_PX = 1280, 2400
_SECTIONS = {"Packing": 0, "Storage": 800, "Deliveries": 1620}  # By their tops.
_SCROLLS = ((1_600_000, 700), (6_600_000, 676))  # When each begins, and how far it goes.
_SCROLL_US, _TICK_US = 900_000, 600_000
_TICKING_US = {"Storage": 0, "Deliveries": 6_600_000}  # From when a section's first figure ticks.
# From when the viewer attends to which part of the screen. None is all of it. Each figure that ticks gets a look, so
# that an alert is the only change that is unseen.
_ATTENTION: tuple[tuple[int, Rect | None], ...] = (
    (0, None),
    (2_300_000, (110, 284, 50, 36)),
    (3_100_000, (32, 390, 820, 480)),
    (7_300_000, (110, 428, 50, 36)),
    (8_000_000, (32, 540, 820, 470)),
    (9_200_000, (780, 270, 440, 64)),
    (10_000_000, None),
)
_PAPER, _CARD, _INK, _FAINT = "#dfe6e3", "#ffffff", "#14261f", "#5c6f67"
_ACCENTS = ("#0f7a5c", "#2b5fa8", "#d9a021", "#6b4fa3")


class Operations:
    """An animation for a screen of 1280 x 1024. `at` returns the same slide, or the same pixels, until they change."""

    id = "operations"
    duration_us = 11_000_000
    regions = (
        *(Region(alert.name, alert.rect) for alert in ALERTS),
        *(Region(name.lower(), (32, top + 120, 1216, 640)) for name, top in _SECTIONS.items()),
    )

    def at(self, t_us: int) -> Slide:
        """Return the page as it is drawn and scrolled."""
        phases = ((min(max((t_us - start_us) / _SCROLL_US, 0), 1), by_px) for start_us, by_px in _SCROLLS)
        scrolled_px = round(sum(minimum_jerk(phase) * by_px for phase, by_px in phases))
        alerts = tuple(alert for alert in ALERTS if alert.start_us <= t_us < alert.end_us)
        return _slide(t_us // _TICK_US, alerts, scrolled_px)

    def noticed(self, t_us: int) -> tuple[int, Slide]:
        """Return since when the viewer has attended to one part of the page, and that part."""
        since_us, part = next(it for it in reversed(_ATTENTION) if it[0] <= t_us)
        return since_us, _attended(since_us, part)


@functools.lru_cache(2)
def _attended(since_us: int, part: Rect | None) -> Slide:
    slide = Operations().at(since_us + 200_000)  # The eye takes this long to get there.
    return Slide(slide.id, slide.rgb, slide.rect, part)


@functools.lru_cache(4)
def _slide(tick: int, alerts: tuple[Alert, ...], scrolled_px: int) -> Slide:
    return Slide(Operations.id, _page(tick, alerts), (0, -scrolled_px, *_SIZE_PX))


@functools.lru_cache(2)
def _page(tick: int, alerts: tuple[Alert, ...]) -> Image:
    page = _fixed_parts().copy()
    draw = ImageDraw.Draw(page)
    for index, (section, top) in enumerate(_SECTIONS.items()):
        ticks = max(tick - _TICKING_US[section] // _TICK_US, 0) if section in _TICKING_US else 0
        draw.text((54, top + 172), str(180 + 270 * index + 3 * ticks % 10), _INK, font(48))
    for _, text, (x, y, width, height), _, _ in alerts:
        draw.rounded_rectangle((x, y, x + width - 1, y + height - 1), 14, "#d92d20")
        draw.polygon([(x + 22, y + 64), (x + 74, y + 64), (x + 48, y + 18)], "white")
        draw.text((x + 48, y + 47), "!", "#d92d20", font(32), "mm")
        draw.text((x + 94, y + height / 2), text, "white", font(31), "lm")
    return np.asarray(page)


@functools.cache
def _fixed_parts() -> Pillow.Image:
    rng, page = random.Random(4), Pillow.new("RGB", _SIZE_PX, _PAPER)
    draw = ImageDraw.Draw(page)
    tiles = (
        ("Boxes an hour", "Lines running", "On shift", "Rejected"),
        ("Crates waiting", "Rooms in use", "Humidity, %", "Days of stock"),
        ("Parcels on board", "Vans out", "On time, %", "Stops left"),
    )
    for index, (section, top) in enumerate(_SECTIONS.items()):
        colour = _ACCENTS[index]
        draw.rounded_rectangle((32, top + 28, 88, top + 84), 12, colour)
        draw.text((108, top + 56), section, _INK, font(48), "lm")
        for column, name in enumerate(tiles[index]):
            left = 32 + 310 * column
            draw.rounded_rectangle((left, top + 120, left + 286, top + 250), 14, _CARD)
            draw.text((left + 22, top + 136), name, _FAINT, font(23))
            draw.text((left + 22, top + 172), str(rng.randrange(11, 99)) if column else "", _INK, font(48))
        chart, table = (32, 872) if index != 2 else (432, 32)
        draw.rounded_rectangle((chart, top + 274, chart + 816, top + 760), 14, _CARD)
        draw.text((chart + 22, top + 292), "Hour by hour", _FAINT, font(23))
        points = [(chart + 50 + 55 * hour, top + rng.randrange(350, 640)) for hour in range(14)]
        for hour, (x, y) in enumerate(points):
            draw.text((x, top + 732), str(6 + hour), _FAINT, font(20), "mm")
            if index != 1:
                draw.rounded_rectangle((x - 19, y, x + 19, top + 708), 6, colour)
        if index == 1:
            draw.polygon([(points[0][0], top + 708), *points, (points[-1][0], top + 708)], "#a9c1e6")
            draw.line(points, colour, 7, "curve")
        draw.rounded_rectangle((table, top + 274, table + 376, top + 760), 14, "#1d332b")
        for row in range(7):
            y = top + 300 + 64 * row
            draw.text((table + 22, y + 6), f"{('Line', 'Room', 'Van')[index]} {row + 1}", "white", font(24))
            draw.rounded_rectangle((table + 130, y + 6, table + rng.randrange(170, 354), y + 34), 8, "#8fd6b8")
    return page
