"""The engine with the hub and the picture workers around it: what every service and every export has."""

from collections.abc import Callable

from ..drivers.part import Part
from .config.geometry import Geometry
from .config.settings import Config
from .engine import Engine
from .hub import Hub
from .stimuli.folder import StimulusFolder
from .stimuli.following import Following
from .stimuli.library import Library
from .stimuli.presenter import Presenter
from .stimuli.registration import RegistrationWorker
from .stimuli.saliency import SaliencyWorker


class Core:
    """Makes the engine, the hub, the presenter and the picture workers, and holds them for whoever wires the rest.

    With `live`, workers skip what they have no time for; otherwise the source waits for them.

    `serving` is false for an export, which wants no predictions, and has to fail if its output does.
    """

    def __init__(
        self,
        config: Config,
        geometry: Geometry,
        now_us: Callable[[], int],
        *,
        live: bool,
        frames: bool,
        serving: bool = True,
    ) -> None:
        self.config = config
        self.hub = Hub(now_us, isolating=serving)
        self.engine = Engine(geometry, self.hub, interim=serving)
        self.registration = RegistrationWorker(config, geometry, live=live) if frames else None
        self.library = Library(self.registration, config.saliency.content or "page")
        self.saliency = SaliencyWorker(config.saliency, live=live)
        path = config.stimuli.folder
        self.folder = StimulusFolder(path, config, self.library, self.saliency, live=live) if path else None
        self.following = Following(config, self.engine, self.library, self.saliency, self.registration, live=live)
        self.presenter = Presenter(
            self.engine, self.library, self.saliency, self.registration, self.folder, self.following
        )
        workers = self.saliency, self.registration, self.library, self.folder
        self.parts: list[Part] = [*filter(None, workers), *self.following.parts]
