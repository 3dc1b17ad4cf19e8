"""The pipeline's Setup, from the configuration and the scene camera's frame size."""

from ..client.errors import GazedError
from ..drivers.lens_file import read_lens
from ..models.geometry import Screen, Size, Space
from ..models.inputs import Setup
from ..models.lens import Lens
from .config import Camera, Config

HED_FRAME_PX = (752, 480)


class Geometry:
    """`screen` and `calibration` start from the configuration. A file that knows better may replace them."""

    def __init__(self, config: Config, space: Space) -> None:
        self.space = space
        self.screen = Screen(config.screen.size_px, config.screen.size_mm, config.screen.distance_mm)
        self.frame_px = config.camera.gaze_area_px or HED_FRAME_PX
        self._config = config
        try:
            self.calibration = read_lens(config.camera.calibration) if config.camera.calibration else None
        except (GazedError, OSError) as error:
            raise GazedError(f"camera.calibration: {error}") from None

    @property
    def lens_is_configured(self) -> bool:
        camera = self._config.camera
        return bool(camera.calibration or camera.distortion or camera.fov_deg != Camera().fov_deg)

    def lens(self, frame_px: Size) -> Lens:
        if self.calibration:
            return self.calibration.scaled(frame_px)
        return Lens.from_fov(frame_px, self._config.camera.fov_deg, self._config.camera.distortion)

    def setup(self, t_us: int) -> Setup:
        lens = self.lens(self.frame_px) if self.space == "scene" else None
        px_per_degree = self._config.tracker.px_per_degree or (lens or self.screen).px_per_degree
        dwell_us = round(self._config.regions.dwell_ms * 1000)
        return Setup(t_us, t_us, self.space, px_per_degree, self.screen, lens, dwell_us)
