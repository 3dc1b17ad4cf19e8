"""Slides and pages that are hard to find and to tell apart: sparse text on a flat ground, in a shared template."""

import random
from collections.abc import Sequence

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from ...models.images import Image
from .pictures import font

_WORDS = (
    "the of a is and to in for with each model error sample bound rule tree node value class test prior weight margin "
    "kernel random linear training feature estimate decision variance gradient hypothesis probability P(x) f(x)=0 1/n"
)


def sentences(seed: int, count: int, most_words: int = 7) -> list[str]:
    """Return lines of words that mean nothing. A longer list from the same seed starts with the shorter one."""
    rng, words = random.Random(f"sentences {seed}"), _WORDS.split()
    return [" ".join(rng.choices(words, k=rng.randint(3, most_words))).capitalize() for _ in range(count)]


def slide(title: str, lines: Sequence[str], *, first_row: int = 0, border_px: int = 48) -> Image:
    """Draw a 1280 x 960 slide in a black border. It has ten rows, and `lines` start at `first_row`."""
    page = Pillow.new("RGB", (1280, 960), "black")
    draw = ImageDraw.Draw(page)
    draw.rectangle((border_px, border_px, 1279 - border_px, 959 - border_px), "white")
    draw.rectangle((border_px, border_px, 1279 - border_px, 170), "#eef2fb")  # A tint that a projector loses.
    draw.text((110, 84), title, "#3333cc", font(54))
    for row, line in enumerate(lines, first_row):
        draw.circle((120, 232 + 64 * row), 5, "black")
        draw.text((146, 210 + 64 * row), line, "black", font(35))
    draw.text((110, 872), "Learning from data, autumn term", "#777777", font(20))
    return np.asarray(page)


def lecture(seed: int, count: int = 8) -> dict[str, Image]:
    """Return slides in one template, by id: `count` unrelated ones, "slide 0" and so on, and two kinds of near twin.

    "high" and "low" have the same paragraph at two heights. "build 1" to "build 3" each add two lines to the last.
    """
    rng, titles = random.Random(f"lecture {seed}"), sentences(-seed - 1, count + 2, most_words=3)
    texts = [sentences(rng.getrandbits(32), 9) for _ in titles]
    slides = {f"slide {n}": slide(titles[n], texts[n][: rng.randint(2, 9)]) for n in range(count)}
    slides |= {id: slide(titles[-1], texts[-1][:4], first_row=row) for id, row in (("high", 0), ("low", 5))}
    return slides | {f"build {n}": slide(titles[-2], texts[-2][: 2 * n]) for n in (1, 2, 3)}


def partly_revealed(rgb: Image, share: float) -> Image:
    """Return a slide whose rows are blank below `share` of its height."""
    shown = rgb.copy()
    shown[round(share * len(rgb)) : 860, 100:1220] = 255
    return shown


def written_on(rgb: Image, seed: int) -> Image:
    """Return a picture with a few strokes of a red pen on it."""
    rng, page = np.random.default_rng(seed), Pillow.fromarray(rgb)
    for _ in range(5):
        turns = np.cumsum(rng.normal(0, 0.5, 50))
        path = np.cumsum(np.column_stack([np.cos(turns), np.sin(turns)]), axis=0) * page.width / 130
        ImageDraw.Draw(page).line((path + rng.uniform(0.2, 0.8, 2) * page.size).ravel().tolist(), "#d8321e", 5)
    return np.asarray(page)


def text_page(seed: int) -> Image:
    """Draw a 1280 x 1024 page of small print. Every seed has the same header and menu."""
    page = Pillow.new("RGB", (1280, 1024), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 1279, 56), "#24324d")
    draw.text((24, 14), "Handbook", "white", font(26))
    draw.rectangle((0, 57, 239, 1023), "#f3f4f7")
    for row, line in enumerate(sentences(0, 22, most_words=3)):
        draw.text((24, 84 + 40 * row), line, "#2456b3", font(15))
    for row, line in enumerate(sentences(seed + 1, 36, most_words=22)):
        if row % 9 < 8:
            draw.text((280, 84 + 25 * row), line, "#202020", font(16 if row % 9 else 21))
    return np.asarray(page)
