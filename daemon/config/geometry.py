"""The pipeline's Setup, from what the user has set and what the source knows. The user always wins."""

from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from ...client.protocol.envelope import PupilUnit
from ...client.protocol.errors import GazedError
from ...drivers.tracker_sink import GazeFacts
from ...drivers.video.lens_file import read_lens
from ...models.geometry.lens import HED_FRAME_PX, Lens
from ...models.geometry.screen import ScreenFacts, Size, Space
from ...models.pipeline.inputs import DEFAULT_DWELL_US, Setup
from .settings import Config

_HED_FOV_DEG = (62, 44)  # SMI's head-mounted HED, with its standard lens.
NO_SCREEN = ScreenFacts()


class Geometry:
    """Holds what is known of the screen and the scene camera. A source says what it knows, or leaves it out.

    `screen` and `frame_px`, the size of the camera's frames, may be changed as the source learns them. `area_px` is
    the frame size that gaze refers to, where that is not the camera's. `own_lens` gives the source's lens for a size
    of frame, if it knows one. `own_screen` gives the screen of a source that makes do with any size.
    """

    def __init__(
        self,
        config: Config,
        space: Space,
        *,
        screen: ScreenFacts = NO_SCREEN,
        frame_px: Size | None = None,
        area_px: Size | None = None,
        own_lens: Callable[[Size], Lens | None] | None = None,
        own_screen: Callable[[Size], ScreenFacts] | None = None,
        pupil_unit: PupilUnit | None = None,
    ) -> None:
        self.space = space
        self.screen = screen
        self.screen_is_trackers = bool(screen.size_px) and not own_screen  # Then gaze is known to be in its pixels.
        self._own_screen = own_screen or ScreenFacts
        self.frame_px = frame_px
        self.given_screen = ScreenFacts(config.screen.size_px, config.screen.size_mm, config.screen.distance_mm)
        self._config = config
        self._area_px = config.camera.gaze_area_px or area_px
        self._own_lens = own_lens
        self._pupil_unit = pupil_unit
        self._calibrated = cache(self._read_calibration)
        self._calibrated(None)  # A bad file stops the start.

    def lens(self, frame_px: Size | None) -> Lens:
        """Return the lens for a camera with frames of this size, once they are scaled to the size that gaze refers to.

        It is a rough one if nobody has said which the camera has.
        """
        return self._known_lens(frame_px) or self._from_fov(frame_px, _HED_FOV_DEG)

    def take_screen_pixels(self, size_px: Size) -> bool:
        """Take the size of the screen's pixels, unless the user or the tracker has said. Return whether it is new."""
        if self.given_screen.size_px or self.screen_is_trackers or size_px == self.screen.size_px:
            return False
        self.screen = self._own_screen(size_px)
        return True

    def take_facts(self, facts: GazeFacts) -> None:
        """Take what a tracker has learnt from its device."""
        self._area_px = self._config.camera.gaze_area_px or facts.gaze_area_px
        self._own_lens, self._pupil_unit = facts.lens, facts.pupil_unit

    def setup(self, t_us: int) -> Setup:
        """Return the pipeline's input for all that is known now."""
        screen = self.given_screen.over(self.screen)
        if self.space == "screen":
            scale = screen.px_per_degree
            setup = Setup(t_us, t_us, self.space, scale or screen.rough_px_per_degree, screen, scale_is_rough=not scale)
        else:
            lens, is_rough = self.lens(self.frame_px), self._known_lens(self.frame_px) is None
            has_size = bool(self.frame_px or self._area_px)
            setup = Setup(
                t_us, t_us, self.space, lens.px_per_degree, screen, lens, DEFAULT_DWELL_US, is_rough, not has_size
            )
        return self._overridden(replace(setup, pupil_unit=self._pupil_unit))

    def amended(self, recorded: Setup) -> Setup:
        """Return a recording's Setup, changed only where the user says otherwise."""
        setup = replace(recorded, screen=self.given_screen.over(recorded.screen))
        if recorded.lens:
            if (lens := self.lens(recorded.lens.size_px)) != recorded.lens:
                is_rough = recorded.scale_is_rough and not (
                    self._config.camera.calibration or self._config.camera.fov_deg
                )
                setup = replace(setup, lens=lens, px_per_degree=lens.px_per_degree, scale_is_rough=is_rough)
            elif self._config.camera.fov_deg:  # The guess was right.
                setup = replace(setup, scale_is_rough=False)
        elif setup.screen != recorded.screen:
            if scale := setup.screen.px_per_degree:
                setup = replace(setup, px_per_degree=scale, scale_is_rough=False)
            elif recorded.px_per_degree == recorded.screen.px_per_degree:  # It was that of another screen.
                setup = replace(setup, scale_is_rough=True)
        return self._overridden(setup)

    def _overridden(self, setup: Setup) -> Setup:
        if scale := self._config.tracker.px_per_degree:
            setup = replace(setup, px_per_degree=scale, scale_is_rough=False)
        if unit := self._config.tracker.pupil_unit:
            setup = replace(setup, pupil_unit=unit)
        dwell_ms = self._config.regions.dwell_ms
        return setup if dwell_ms is None else replace(setup, dwell_us=round(dwell_ms * 1000))

    def _known_lens(self, frame_px: Size | None) -> Lens | None:
        camera, area_px = self._config.camera, self._area_px or frame_px
        if area_px is None:
            return None
        if camera.fov_deg and not camera.calibration:
            return self._from_fov(frame_px, camera.fov_deg)
        if lens := self._calibrated(frame_px):
            return lens.scaled(area_px)
        if self._own_lens and (lens := self._own_lens(frame_px or area_px)):
            lens = lens.scaled(area_px)
            return Lens(area_px, lens.focal_px, lens.centre_px, camera.distortion) if camera.distortion else lens
        return self._from_fov(frame_px, _HED_FOV_DEG) if area_px == HED_FRAME_PX else None

    def _from_fov(self, frame_px: Size | None, fov_deg: tuple[float, float]) -> Lens:
        return Lens.from_fov(self._area_px or frame_px or HED_FRAME_PX, fov_deg, self._config.camera.distortion)

    def _read_calibration(self, frame_px: Size | None) -> Lens | None:
        path = self._config.camera.calibration
        try:
            return read_lens(path, frame_px) if path else None
        except (GazedError, OSError) as error:
            raise GazedError(f"camera.calibration: {error}") from None
