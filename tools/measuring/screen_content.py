"""What a changing screen shows: functions from a time to RGB pixels of `SIZE`, half of the simulated screen's."""

import random
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from gazed.drivers.simulation.head import minimum_jerk
from gazed.models.images import Image

Content = Callable[[int], Image]

SIZE = (640, 512)
_FLICK_US = 770_000


def text_page(seed: int, *, dark: bool = False, figures: bool = True, height: int = 4000) -> Image:
    """Draw a tall page of evenly spaced lines. Without `figures` there is nothing else on it."""
    rng = random.Random(seed)
    paper, ink = ((12,) * 3, (205,) * 3) if dark else ((250,) * 3, (30,) * 3)
    page, y = np.full((height, SIZE[0], 3), paper, np.uint8), 20
    while y < height:
        if figures and rng.random() < 0.12:
            left, tall = rng.randrange(40, 300), rng.randrange(50, 130)
            for _ in range(7):
                box = left + rng.randrange(200), y + rng.randrange(tall // 2), rng.randrange(20, 90), tall // 2
                cv2.rectangle(page, box, [rng.randrange(256) for _ in range(3)], cv2.FILLED)
            y += tall + 20
        words = ("".join(rng.choices("aeghilmnorstuw", k=rng.randint(2, 9))) for _ in range(rng.randint(5, 11)))
        cv2.putText(page, " ".join(words)[:62], (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, 1, cv2.LINE_AA)
        y += 20
    return page


def scrolling(page: Image, seed: int, *, header: int = 48, pause_us: int = 330_000, top_speed: float = 2000) -> Content:
    """Flick a page up and down, at up to `top_speed` screen pixels a second, under a fixed `header` of its own top."""
    rng, room = random.Random(seed), len(page) - SIZE[1]
    stops = [rng.uniform(0, room)]
    for _ in range(400):
        step = rng.uniform(0.2, 1) * top_speed / 2 / 1.875 * _FLICK_US * 1e-6 * rng.choice((1, 1, -1))
        stops.append(stops[-1] + (step if 0 <= stops[-1] + step <= room else -step))

    def at(t_us: int) -> Image:
        index, within_us = divmod(t_us + _FLICK_US // 2, _FLICK_US + pause_us)
        start, end = stops[index + 100], stops[index + 101]
        top = min(max(round(start + (end - start) * minimum_jerk(min(within_us / _FLICK_US, 1))), 0), room)
        return np.concatenate([page[:header], page[top + header : top + SIZE[1]]])

    return at


def playing(clips: Sequence[Sequence[Image]], cut_us: int = 1_600_000) -> Content:
    """Play clips of 30 frames a second in turn, with a cut after each `cut_us`."""

    def at(t_us: int) -> Image:
        index, within_us = divmod(t_us, cut_us)
        clip = clips[index % len(clips)]
        return clip[within_us * 30 // 1_000_000 % len(clip)]

    return at


def blanked(content: Content, grey: int, start_us: int, end_us: int) -> Content:
    """Show one grey in place of the content between two times."""
    blank = np.full((*SIZE[::-1], 3), grey, np.uint8)
    return lambda t_us: blank if start_us <= t_us < end_us else content(t_us)


def windowed(content: Content, desktop: Image, rect: tuple[int, int, int, int]) -> Content:
    """Show the content in a rect of a desktop, given in screen pixels."""
    x, y, width, height = (side // 2 for side in rect)

    def at(t_us: int) -> Image:
        rgb = desktop.copy()
        rgb[y : y + height, x : x + width] = content(t_us)[:height, :width]
        return rgb

    return at
