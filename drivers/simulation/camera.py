"""The scene camera: a monitor in a room, through a lens, with the faults of a small sensor."""

import functools
import math
import random

import cv2
import numpy as np
from cv2.typing import MatLike

from ...models.geometry.lens import Lens
from ...models.geometry.screen import Screen
from ...models.images import Image
from .display import GREY, Slide
from .head import Head
from .panel import PixelGrid, banded
from .projector import draw_presenter, presenter_at, projected
from .scenes import Scene

_MARGIN_PX = 96  # The bezel and a transparent border, in screen pixels.
_WALL_BEHIND_MM = 600
_ROOM_STEP = 8  # The room's warp is computed at every eighth pixel.
_HAND_EVERY_US, _HAND_US = 4_000_000, 900_000
_SCREEN_RESPONSE = (18 + 215 * np.linspace(0, 1, 256) ** 1.2).astype(np.uint8)


class SimulatedCamera:
    """Renders what a camera on `head` sees of the screen and the room. A seed and a time fix the frame."""

    def __init__(self, scene: Scene, screen: Screen, lens: Lens, head: Head, seed: int) -> None:
        self._scene, self._screen, self._lens, self._head, self._seed = scene, screen, lens, head, seed
        width, height = lens.size_px
        x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        self._rays = np.dstack(lens.undistort(x, y))
        self._room_rays = cv2.resize(self._rays, None, fx=1 / _ROOM_STEP, fy=1 / _ROOM_STEP)
        # Screen pixels to a scene pixel.
        self._scale = screen.size_px[0] / screen.size_mm[0] * scene.distance_mm / lens.focal_px[0]
        self._shrink = 2 ** min(max(int(math.log2(self._scale / 1.3)), 0), 4)
        rng = np.random.default_rng(seed % 2**64)
        self._room = _draw_room(rng)
        noise = rng.standard_normal((height + 64, width + 64), np.float32) * scene.noise_levels
        self._noise = cv2.merge([np.rint(noise).astype(np.int8)] * 3)
        self._grid = PixelGrid(self._scale) if scene.moire else None
        self._monitor = functools.lru_cache(4)(self._draw_monitor)

    def frame(self, t_us: int, slide: Slide | None) -> Image:
        """Return the BGR frame whose exposure is centred on `t_us`."""
        frame = self._film_room(t_us)
        self._film_monitor(frame, t_us, slide)
        if self._scene.banding:
            frame = banded(frame, self._scene.banding, t_us)
        if self._scene.presenter:
            x, y = np.multiply(presenter_at(t_us * 1e-6 + self._seed % 100), self._screen.size_px).tolist()
            draw_presenter(frame, self._head.project(t_us, x, y), self._screen.size_px[0] / self._scale)
        if self._scene.glare_levels:
            self._add_glare(frame, t_us)
        if self._scene.hand:
            self._add_hand(frame, t_us)
        if self._scene.defocus_px:
            frame = cv2.GaussianBlur(frame, (0, 0), self._scene.defocus_px)
        return self._sense(self._smear(frame, t_us), t_us)

    def _to_screen(self, rays: MatLike, t_us: int, behind_mm: float = 0) -> MatLike:
        return cv2.perspectiveTransform(rays, np.linalg.inv(np.reshape(self._head.homography(t_us, behind_mm), (3, 3))))

    def _film_room(self, t_us: int) -> MatLike:
        scale = self._scale * (1 + _WALL_BEHIND_MM / self._scene.distance_mm)
        on_wall = self._to_screen(self._room_rays, t_us, _WALL_BEHIND_MM) - np.divide(self._screen.size_px, 2)
        texels = (on_wall / scale + np.divide(self._room.shape[1::-1], 2)).astype(np.float32)
        dense = cv2.resize(texels, self._lens.size_px)
        return cv2.remap(self._room, dense, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _film_monitor(self, frame: MatLike, t_us: int, slide: Slide | None) -> None:
        on_screen = self._to_screen(self._room_rays, t_us)
        reach = _MARGIN_PX + _ROOM_STEP * self._scale
        width, height = self._screen.size_px
        near = cv2.inRange(on_screen, np.array([-reach, -reach]), np.array([width + reach, height + reach]))
        x, y, w, h = (side * _ROOM_STEP for side in cv2.boundingRect(near))
        if not w:
            return
        window = np.s_[y : y + h, x : x + w]
        on_screen = self._to_screen(self._rays[window], t_us)
        texels = (on_screen + (_MARGIN_PX + 0.5)) / self._shrink - 0.5
        seen = cv2.remap(self._monitor(slide), texels, None, cv2.INTER_LINEAR)
        clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(seen, 3)), cv2.COLOR_GRAY2BGR)
        behind = cv2.multiply(frame[window], clear, scale=1 / 255)
        lit = cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR)
        frame[window] = cv2.add(behind, self._grid.film(lit, on_screen) if self._grid else lit)

    def _draw_monitor(self, slide: Slide | None) -> MatLike:
        """Return the screen and its bezel as premultiplied BGRA, blurred as the lens would."""
        if self._scene.projector:
            monitor = projected(slide, self._screen.size_px, self._shrink, _MARGIN_PX)
        else:
            monitor = self._in_bezel(slide)
        return cv2.GaussianBlur(monitor, (0, 0), 0.6 * self._scale / self._shrink)

    def _in_bezel(self, slide: Slide | None) -> MatLike:
        width, height = (side // self._shrink for side in self._screen.size_px)
        rgb = slide.paint(self._screen.size_px, self._shrink) if slide else np.full((height, width, 3), GREY, np.uint8)
        monitor = cv2.cvtColor(cv2.LUT(rgb, _SCREEN_RESPONSE), cv2.COLOR_RGB2BGRA)
        bezel_px = self._scene.bezel_px
        for border_px, colour in ((bezel_px, (26, 24, 24, 255)), (_MARGIN_PX - bezel_px, (0, 0, 0, 0))):
            side = border_px // self._shrink
            monitor = cv2.copyMakeBorder(monitor, side, side, side, side, cv2.BORDER_CONSTANT, value=colour)
        return monitor

    def _add_glare(self, frame: MatLike, t_us: int) -> None:
        """A lamp's reflection, which wanders over the screen."""
        width, height = self._screen.size_px
        phase = t_us * 1e-6 + self._seed % 100
        x, y = self._head.project(
            t_us, width * (0.5 + 0.4 * math.sin(0.7 * phase)), height * (0.4 + 0.3 * math.sin(phase))
        )
        sigma = 0.16 * width / self._scale
        across, down = (
            np.exp(-0.5 * np.square((np.arange(side, dtype=np.float32) - centre) / sigma))
            for side, centre in zip(self._lens.size_px, (x, y), strict=True)
        )
        glare = cv2.convertScaleAbs(np.outer(down, across), alpha=self._scene.glare_levels)
        cv2.add(frame, cv2.cvtColor(glare, cv2.COLOR_GRAY2BGR), frame)

    def _add_hand(self, frame: MatLike, t_us: int) -> None:
        """A hand and forearm cross from one side to the other, hiding up to about 40% of the screen."""
        index, within_us = divmod(t_us, _HAND_EVERY_US)
        rng = random.Random(f"hand {self._seed} {index}")
        phase = (within_us - rng.uniform(0, _HAND_EVERY_US - _HAND_US)) / _HAND_US
        if not 0 < phase < 1:
            return
        width, height = self._screen.size_px
        across = 0.5 + rng.choice((-1.8, 1.8)) * (phase - 0.5)
        palm = np.array(self._head.project(t_us, width * across, height * rng.uniform(0.45, 0.8)))
        unit = width / self._scale
        limbs = [((0.0, 0.0), (0.0, 0.1), 0.38), ((0.0, 0.1), (0.3, 2.0), 0.27), ((-0.1, 0.1), (-0.32, -0.08), 0.09)]
        limbs += [((dx, 0.0), (1.4 * dx, abs(dx) - 0.48), 0.085) for dx in (-0.135, -0.045, 0.045, 0.135)]
        for shade, (start, end, thickness) in enumerate(limbs):
            ends = [np.rint(palm + unit * np.array(point)).astype(int).tolist() for point in (start, end)]
            colour = 112 - 3 * shade, 138 - 3 * shade, 188 - 3 * shade
            cv2.line(frame, ends[0], ends[1], colour, max(round(thickness * unit), 1), cv2.LINE_AA)

    def _smear(self, frame: MatLike, t_us: int) -> MatLike:
        width, height = self._screen.size_px
        half_us = self._scene.exposure_us // 2
        start, end = (np.array(self._head.project(t_us + dt, width / 2, height / 2)) for dt in (-half_us, half_us))
        length = math.dist(start, end)
        if length < 1:
            return frame
        reach = math.ceil(length / 2) + 1
        path = np.linspace(-0.5, 0.5, 4 * reach)[:, None] * (end - start)
        across, down = (np.maximum(1 - abs(np.arange(-reach, reach + 1) - path[:, [axis]]), 0) for axis in (0, 1))
        return cv2.filter2D(frame, -1, down.T @ across / len(path))

    def _sense(self, frame: MatLike, t_us: int) -> Image:
        """Apply the wandering exposure, noise and JPEG compression."""
        gain = 1 + self._scene.gain_swing * math.sin(1.3e-6 * t_us + self._seed % 100)
        top, left = divmod(hash((self._seed, t_us)) % 4096, 64)
        noise = self._noise[top : top + frame.shape[0], left : left + frame.shape[1]]
        noisy = cv2.add(cv2.convertScaleAbs(frame, alpha=gain), noise, dtype=cv2.CV_8U)
        _, jpeg = cv2.imencode(".jpg", noisy, (cv2.IMWRITE_JPEG_QUALITY, 80))
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)


def _draw_room(rng: np.random.Generator) -> MatLike:
    """Return a wall with shelves of books, notices and a desk: clutter that registration has to ignore."""
    width, height, desk = 1600, 1100, 690
    shading = rng.normal(0, 7, (5, 7, 1)) + np.array([150, 158, 164])
    room = cv2.resize(shading.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    room[desk:] = cv2.resize(
        (rng.normal(0, 5, (90, 6, 1)) + np.array([70, 98, 128])).astype(np.uint8), (width, height - desk)
    )
    for left, shelf in ((230, 440), (230, 560), (380, 320), (1010, 420), (1090, 560)):
        x = left
        while x < left + 330:
            thick, tall, colour = int(rng.integers(7, 20)), int(rng.integers(48, 86)), rng.integers(40, 150, 3).tolist()
            cv2.rectangle(room, (x, shelf - tall, thick, tall), colour, cv2.FILLED)
            cv2.rectangle(room, (x + 2, shelf - tall + int(rng.integers(6, 24)), thick - 4, 9), (185,) * 3, cv2.FILLED)
            x += thick + int(rng.choice((1, 1, 1, 1, 22)))
        cv2.rectangle(room, (left - 12, shelf, 372, 8), (52, 72, 98), cv2.FILLED)
    for left, top in ((760, 300), (880, 320), (980, 590), (600, 740)):
        cv2.rectangle(room, (left, top, 70, 84), (205, 210, 212), cv2.FILLED)
        for line in range(6):
            text = "".join(rng.choice(list("aeghkmnorstu  "), 10))
            cv2.putText(room, text, (left + 5, top + 14 + 12 * line), cv2.FONT_HERSHEY_PLAIN, 0.6, (70,) * 3)
    return np.asarray(cv2.GaussianBlur(room, (0, 0), 0.8))
