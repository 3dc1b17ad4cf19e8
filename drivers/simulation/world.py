"""A viewer with a head-mounted tracker, in front of a screen."""

import functools
import random
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.envelope import Point, Rect
from ...models.geometry.lens import Lens
from ...models.geometry.screen import Screen, Size, fitted, image_to_screen, screen_to_image
from ...models.images import Image
from .camera import SimulatedCamera
from .display import Animation, Slide, SlideShow
from .head import Head
from .scenes import SCENES, Scene
from .viewer import TrueFixation, Viewer


class World:
    """Everything is a function of the seed, of the time from 0, and of the calls that take a time and change it.

    Times may be asked for in any order, and `frame` may run on a thread of its own. Only the last 32 calls to each of
    `display`, `look_at` and `keep_still` are remembered.
    """

    def __init__(
        self,
        pictures: Mapping[str, Image],
        *,
        seed: int,
        scene: Scene = SCENES["free_head"],
        animation: Animation | None = None,
        screen_px: Size = (1280, 1024),
    ) -> None:
        self.scene = scene
        self.lens = Lens.from_fov(scene.camera_px, (62, 44), (scene.k1,) if scene.k1 else ())
        self.screen = Screen(screen_px, (376.0, float(round(376 * screen_px[1] / screen_px[0]))), scene.distance_mm)
        self._seed = seed
        self._display = SlideShow(pictures, self.screen, scene, animation)
        self._head = Head(scene, self.screen, self.lens, seed)
        self._viewer = Viewer(self._display, self.screen, seed)
        rng = random.Random(f"noise {seed}")
        self._noise_deg = [rng.gauss(0, scene.gaze_noise_deg) for _ in range(4096)]

    def display(self, t_us: int, id: str | None, rgb: Image | None = None, rect: Rect | None = None) -> None:
        """End the slide show, and show this picture from `t_us`, or grey. Without `rect` it is fitted and centred."""
        slide = None
        if id is not None and rgb is not None:
            slide = Slide(id, rgb, rect or fitted((rgb.shape[1], rgb.shape[0]), self.screen.size_px))
        self.display_slide(t_us, slide)

    def display_slide(self, t_us: int, slide: Slide | None) -> None:
        """As `display`, for a picture that may be clipped, or lie over others."""
        self._display.take_over(t_us, slide)

    def resume_slides(self, t_us: int) -> None:
        """Undo `display` from `t_us`, so that the slide show goes on."""
        self._display.hand_back(t_us)

    def look_at(self, t_us: int, screen_point: Point | None) -> None:
        """Show a target, which the viewer reaches after 200 ms and holds. None releases the viewer."""
        self._viewer.look_at(t_us, screen_point)

    def keep_still(self, t_us: int, *, is_still: bool) -> None:
        """Have the viewer stop turning their head, or go on."""
        self._head.keep_still(t_us, is_still=is_still)

    def frame(self, t_us: int) -> Image:
        """Return the scene camera's BGR frame."""
        return self._camera.frame(t_us, self.slide(t_us))

    def gaze(self, t_us: int) -> Point | None:
        """Return what a head-mounted tracker measures, in scene pixels, or None in a blink."""
        point = self._viewer.point(t_us)
        return point and self._measure(t_us, self._head.project(t_us, *point), self.lens.px_per_degree)

    def screen_gaze(self, t_us: int) -> Point | None:
        """Return what a remote tracker measures, in screen pixels, or None in a blink."""
        point = self._viewer.point(t_us)
        return point and self._measure(t_us, point, self.screen.px_per_degree)

    def slide(self, t_us: int) -> Slide | None:
        """Return the top picture on the screen, or None while it is grey."""
        return self._display.at(t_us)

    def shown(self, t_us: int) -> str | None:
        """Return the id of the picture on the screen, or None while it is grey."""
        slide = self.slide(t_us)
        return slide.id if slide else None

    def rect(self, t_us: int) -> Rect | None:
        """Return where on the screen the shown picture is."""
        slide = self.slide(t_us)
        return slide.rect if slide else None

    def image_gaze(self, t_us: int) -> Point | None:
        """Return the pixel of the shown picture that is truly looked at, free of noise."""
        slide, point = self.slide(t_us), self._viewer.point(t_us)
        return screen_to_image(*point, slide.size_px, slide.rect) if slide and point else None

    def homography(self, t_us: int) -> NDArray[np.float64] | None:
        """Return the true map from the shown picture's pixels to undistorted scene pixels."""
        if not (slide := self.slide(t_us)):
            return None
        (x0, y0), (x1, y1) = (image_to_screen(at, at, slide.size_px, slide.rect) for at in (0, 1))
        place = np.array([[x1 - x0, 0, x0], [0, y1 - y0, y0], [0, 0, 1]])
        return np.asarray(np.reshape(self._head.homography(t_us), (3, 3)) @ place)

    def fixations(self, start_us: int, end_us: int) -> list[TrueFixation]:
        """Return the true fixations between two times, cut to them."""
        return self._viewer.fixations(start_us, end_us)

    @functools.cached_property
    def _camera(self) -> SimulatedCamera:
        return SimulatedCamera(self.scene, self.screen, self.lens, self._head, self._seed)

    def _measure(self, t_us: int, point: Point, px_per_degree: float) -> Point:
        draw = hash((t_us, self._seed)) >> 20  # Python does not salt the hashes of integers.
        dx, dy = self._noise_deg[draw & 4095], self._noise_deg[draw >> 12 & 4095]
        return point[0] + dx * px_per_degree, point[1] + dy * px_per_degree
