"""Registration to a changing screen, simulated: real web pages and video, with seeds used nowhere else."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from pupil_apriltags import Detector

from gazed.drivers.simulation.scenes import SCENES
from gazed.models.images import Image, decode_image
from tools.data import DATA
from tools.measuring.changing_screen import FRAME_US, Film, ScreenTally, judge_screen
from tools.measuring.screen_content import SIZE, Content, blanked, playing, scrolling, text_page, windowed

from .table import Row

SEEDS = (9301, 9302, 9303)
DURATION_US = 16_000_000
CLIPS = ("BlowingBubbles", "PartyScene", "FourPeople", "ChinaSpeed", "BasketballDrive", "ParkScene", "SlideEditing")
WINDOW = (200, 120, 900, 800)


@functools.cache
def page(seed: int) -> Image:
    """Eight web pages, one below the other."""
    paths = sorted(DATA.glob("saliency/fiwi/images/*.jpg"))[-24:][seed % 3 :: 3]
    pages = (decode_image(path.read_bytes()) for path in paths)
    sized = (
        cv2.resize(rgb, (SIZE[0], len(rgb) * SIZE[0] // rgb.shape[1]), None, 0, 0, cv2.INTER_AREA) for rgb in pages
    )
    return np.concatenate(list(sized))


@functools.cache
def clip(name: str) -> list[Image]:
    capture = cv2.VideoCapture(str(DATA / f"saliency/hevc/videos/{name}.mp4"))
    return [cv2.cvtColor(cv2.resize(capture.read()[1], SIZE), cv2.COLOR_BGR2RGB) for _ in range(48)]


def pages(seed: int) -> Content:
    return scrolling(page(seed), seed)


def video(seed: int) -> Content:
    return playing([clip(name) for name in np.random.default_rng(seed).permutation(CLIPS)])


def blanks(seed: int) -> Content:
    return blanked(blanked(pages(seed), 255, 3_000_000, 7_000_000), 0, 10_000_000, 14_000_000)


def dark(seed: int) -> Content:
    return scrolling(text_page(seed, dark=True), seed, header=0)


def window(seed: int) -> Content:
    return windowed(scrolling(page(seed), seed, header=0), page(seed + 1)[: SIZE[1]], WINDOW)


def rows(what: str, content: Callable[[int], Content], mapped: float | None = None, **options) -> Iterator[Row]:
    """The targets hold for the rows that give `mapped`."""
    tally, tags_ms, detector = ScreenTally(), [], Detector(families="tag36h11", quad_decimate=2)

    def detect(frame: Image) -> None:
        start = time.thread_time()
        detector.detect(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
        tags_ms.append((time.thread_time() - start) * 1e3)

    for seed in SEEDS:
        judge_screen(Film(content(seed), seed, **options), DURATION_US, tally=tally, beside=detect)
    yield Row(f"{what}: samples mapped", tally.samples_percent, "%", at_least=mapped)
    yield Row(f"{what}: the same, with frames 80 ms late", 100 * tally.samples_mapped_late / tally.samples, "%")
    yield Row(f"{what}: median error", tally.median_px, "px", at_most=mapped and 0.25)
    yield Row(f"{what}: false", tally.false_percent, "%", at_most=0.1)
    yield Row(f"{what}: worst error of the delay", np.max(tally.delay_errors_us) / 1e3, "ms", at_most=FRAME_US / 1e3)
    ours, theirs = np.mean(tally.cpu_ms), np.mean(tags_ms)
    yield Row(f"{what}: CPU per frame, whole run", ours, "ms", "AprilTags", theirs, at_most=mapped and 0.5)


def run() -> Iterator[Row]:
    yield from rows("scrolling pages", pages, 98)
    yield from rows("video with cuts", video, 98)
    yield from rows("white and black for 4 s each", blanks, 98)
    yield from rows("pages, hard", pages, 90, scene=SCENES["hard"])
    yield from rows("video, hard", video, 90, scene=SCENES["hard"])
    yield from rows("pages, thin bezel", pages, scene=dataclasses.replace(SCENES["free_head"], bezel_px=16))
    yield from rows("pages, near", pages, scene=SCENES["near"])
    yield from rows("pages, snapshots 400 ms late", pages, delay_us=-400_000)
    yield from rows("dark text, no edge or header", dark)
    yield from rows("a client's picture in a window", window, known=WINDOW)
