"""The demo's pictures: two photographs, credited in photographs/CREDITS.txt, and three that are drawn here."""

import functools
import random
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from ...client.protocol.attention import Region
from ...models.images import Image, decode_image

DEMO_REGIONS: dict[str, tuple[Region, ...]] = {
    "dashboard": (
        Region("menu", (0, 0, 230, 960)),
        Region("figures", (262, 120, 986, 160)),
        Region("chart", (262, 308, 650, 370)),
        Region("sources", (936, 308, 312, 370)),
        Region("orders", (262, 706, 986, 226)),
    )
}

_INK, _FAINT, _NAVY = "#18212f", "#667085", "#1b2a47"
_ACCENTS = ("#2f6fed", "#f08c2e", "#1fa67a", "#d6456b")


def demo_pictures() -> dict[str, Image]:
    """Return the slide show's RGB pictures by id, in the order shown. They are the same at every call."""
    return {
        "temple": _photograph("temple.jpg"),
        "dashboard": dashboard(0),
        "flower": _photograph("flower.jpg"),
        "balloons": balloons(3),
        "town": town(1),
    }


def dashboard(seed: int) -> Image:
    """Draw a 1280 x 960 page. Every seed has the same layout, with other figures: they are look-alikes."""
    rng = random.Random(seed)
    page = Pillow.new("RGB", (1280, 960), "#e9edf4")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 229, 960), _NAVY)
    draw.ellipse((28, 36, 68, 76), _ACCENTS[1])
    draw.text((82, 38), "Orchard", "white", font(30))
    sections = ("Overview", "Orders", "Products", "Customers", "Reports", "Settings")
    current = seed % len(sections)
    draw.rounded_rectangle((16, 128 + 64 * current, 213, 180 + 64 * current), 10, _ACCENTS[0])
    for row, name in enumerate(sections):
        draw.rounded_rectangle((32, 143 + 64 * row, 54, 165 + 64 * row), 5, outline="white", width=3)
        draw.text((70, 140 + 64 * row), name, "white", font(23))
    draw.text((262, 36), sections[current], _INK, font(44))
    draw.rounded_rectangle((1058, 36, 1248, 90), 12, _ACCENTS[0])
    draw.text((1153, 63), "New order", "white", font(24), "mm")
    for column, name in enumerate(("Revenue", "Orders", "Visitors", "Returns")):
        left = 262 + 252 * column
        _card(draw, (left, 120, left + 230, 280), name)
        draw.text((left + 22, 174), f"{rng.randrange(10 ** (5 - column // 2)):,}", _INK, font(48))
        draw.rounded_rectangle((left + 22, 244, left + rng.randrange(70, 208), 258), 7, _ACCENTS[column])
    _charts(draw, rng)
    _card(draw, (262, 706, 1248, 932), "Latest orders")
    for top in (764, 818, 872):
        state = rng.randrange(3)
        draw.ellipse((284, top, 322, top + 38), rng.choice(_ACCENTS))
        draw.text(
            (340, top + 5), rng.choice(("Apples", "Pears, boxed", "Plum jam", "Cider, 12 bottles")), _INK, font(24)
        )
        draw.text((760, top + 5), f"{rng.uniform(8, 400):.2f}", _INK, font(24))
        draw.rounded_rectangle((1086, top, 1226, top + 38), 19, _ACCENTS[state])
        draw.text((1156, top + 19), ("Paid", "Packing", "Sent")[state], "white", font(21), "mm")
    return np.asarray(page)


def balloons(seed: int) -> Image:
    """Draw hot-air balloons over mountains at dawn."""
    rng = random.Random(seed)
    picture = _sky((44, 84, 150), (255, 196, 140))
    draw = ImageDraw.Draw(picture)
    draw.ellipse((1330, 640, 1550, 860), "#fff3d0")
    for ridge, colour in enumerate(("#b58fa6", "#80709a", "#4f527c", "#27324f")):
        heights = np.cumsum([rng.gauss(0, 17) for _ in range(129)])
        heights += 830 + 150 * ridge - np.linspace(heights[0], heights[-1], 129)
        draw.polygon([(0, 1440), *zip(range(0, 1921, 15), heights.tolist(), strict=True), (1920, 1440)], colour)
    for _ in range(46):
        x, y, size = rng.uniform(0, 1920), rng.uniform(1330, 1470), rng.uniform(70, 170)
        draw.polygon([(x, y - size), (x - size / 4, y), (x + size / 4, y)], "#0e1726")
    for x, y, radius in ((480, 430, 210), (1080, 290, 120), (1620, 400, 150), (900, 760, 75), (170, 800, 60)):
        colours = rng.choice(_ACCENTS[1::2]), rng.choice(("#fff4dc", "#ffd447"))
        base, neck = y + 1.3 * radius, 0.16 * radius
        draw.rectangle((x - neck, base - neck, x + neck, base + neck), outline="#3a2618", width=3)
        draw.rectangle((x - neck, base + neck, x + neck, base + 2.3 * neck), "#3a2618")
        for stripe, share in enumerate((1, 0.8, 0.52, 0.18)):
            half, colour = radius * share, colours[stripe % 2]
            draw.ellipse((x - half, y - radius, x + half, y + radius), colour)
            skirt = [(-0.8 * half, y + 0.6 * radius), (-neck * share, base), (neck * share, base)]
            draw.polygon([(x + dx, at) for dx, at in (*skirt, (0.8 * half, y + 0.6 * radius))], colour)
    return _finish(picture)


def town(seed: int) -> Image:
    """Draw a waterfront at night."""
    rng = random.Random(seed)
    picture, shore = _sky((14, 20, 58), (226, 110, 120)), 1060
    draw = ImageDraw.Draw(picture)
    for _ in range(90):
        draw.circle((rng.uniform(0, 1920), rng.uniform(0, 520)), rng.uniform(1, 4), "#e8ecff")
    draw.circle((420, 250), 95, "#fdf6dc")
    for colour, tallest, lit in (("#3d3566", 680, 0.15), ("#161a35", 470, 0.45)):
        left = -30
        while left < 1920:
            width, top = 42 * rng.randint(2, 5) + 18, shore - rng.randint(tallest // 3, tallest)
            draw.rectangle((left, top, left + width, shore), colour)
            draw.polygon(
                [(left, top), (left + width / 2, top - rng.choice((0, 0, 50, 130))), (left + width, top)], colour
            )
            for x in range(left + 18, left + width - 20, 42):
                for y in range(top + 26, shore - 40, 56):
                    if rng.random() < lit:
                        draw.rectangle((x, y, x + 23, y + 31), rng.choice(("#ffd27a", "#ffb454", "#bfe3ff")))
            left += width + rng.randint(0, 50)
    mirrored = np.asarray(picture)[shore - 1 : 2 * shore - 1441 : -1]
    ripples = [np.roll(row, round(9 * np.sin(y / 4) + rng.gauss(0, 3)), axis=0) for y, row in enumerate(mirrored)]
    picture.paste(Pillow.fromarray(cv2.convertScaleAbs(np.array(ripples), alpha=0.55, beta=8)), (0, shore))
    draw.polygon([(1220, 1270), (1500, 1270), (1450, 1320), (1260, 1320)], "#c8372d")
    draw.polygon([(1350, 1255), (1350, 990), (1480, 1255)], "#f7f1e3")
    draw.polygon([(1335, 1255), (1335, 1050), (1245, 1255)], "#e6dcc6")
    return _finish(picture)


def _photograph(name: str) -> Image:
    return decode_image((Path(__file__).with_name("photographs") / name).read_bytes())


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return Pillow's own font, which every installation has."""
    return ImageFont.load_default(size)


def _card(draw: ImageDraw.ImageDraw, box: tuple[int, int, int, int], title: str) -> None:
    draw.rounded_rectangle(box, 14, "white", "#cfd6e2", 2)
    draw.text((box[0] + 22, box[1] + 18), title, _FAINT, font(22))


def _charts(draw: ImageDraw.ImageDraw, rng: random.Random) -> None:
    _card(draw, (262, 308, 912, 678), "Sales by month")
    for month, initial in enumerate("JFMAMJJASOND"):
        left = 290 + 50 * month
        draw.rounded_rectangle((left, 570 - 8 * month - rng.randrange(110), left + 34, 630), 6, _ACCENTS[0])
        draw.text((left + 17, 652), initial, _FAINT, font(19), "mm")
    _card(draw, (936, 308, 1248, 678), "Sources")
    cuts = [-90, *(90 * quarter + rng.randrange(-35, 35) for quarter in range(3)), 270]
    for start, end, colour in zip(cuts[:-1], cuts[1:], _ACCENTS, strict=True):
        draw.arc((967, 385, 1217, 635), start + 1, end - 1, colour, 52)


def _sky(top: tuple[int, int, int], horizon: tuple[int, int, int]) -> Pillow.Image:
    column = np.array([top, horizon], np.uint8)[:, None]
    return Pillow.fromarray(cv2.resize(column, (1, 1440))).resize((1920, 1440), Pillow.Resampling.NEAREST)


def _finish(picture: Pillow.Image) -> Image:
    """Shrink, because Pillow draws shapes with jagged edges."""
    return np.asarray(picture.reduce(2))
