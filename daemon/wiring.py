"""Puts a daemon together: a core, a source with its sink, the commands' handlers and the outputs.

Call these on the event loop. What only some daemons use is imported where it is used, to save start-up time and memory.
"""

from collections.abc import Iterator

from ..client.protocol.messages import EVENTS, MAPS
from ..drivers.clock import now_us
from ..drivers.part import Part
from .config.rig import plan_rig
from .config.settings import Config
from .control.backdrop import Backdrop
from .control.calibration import Calibrator
from .control.dispatch import Dispatcher
from .control.display import DisplayCommands
from .control.queries import Queries
from .control.responder import Responder
from .control.screen import ScreenCommands
from .control.session import SessionCommands
from .control.steering import replay_handlers, tracker_handlers
from .core import Core
from .health.monitor import Monitor
from .outputs.publisher import Publisher
from .outputs.recorder import Recorder
from .outputs.sockets import Sockets
from .service import Service
from .sources.live import LiveSource
from .sources.paced_replay import PacedReplay, Play
from .sources.replay_file import ReplayFile
from .sources.sink import LiveSink, ReplaySink
from .sources.source import Source
from .sources.timeline import ReplayClock


def live_service(config: Config) -> Service:
    """Return the daemon of `gazed run`."""
    rig = plan_rig(config)
    core = Core(config, rig.geometry, now_us, live=True, frames=rig.has_frames)
    return wire(core, LiveSource(config, rig, LiveSink(core)))


def demo_service(config: Config, *, seed: int, seconds: float | None) -> Service:
    """Return the daemon of `gazed demo`."""
    from .sources.demo import DemoRig, DemoSource

    demo = DemoRig(config, seed)
    core = Core(demo.config, demo.rig.geometry, now_us, live=True, frames=demo.rig.has_frames)
    return wire(core, DemoSource(demo, LiveSink(core), seconds))


def replay_service(config: Config, file: ReplayFile, play: Play) -> Service:
    """Return the daemon of `gazed replay`."""
    clock = ReplayClock(file.start_us)
    core = Core(config, file.geometry, clock.now_us, live=False, frames=file.has_frames)
    return wire(core, PacedReplay(file, clock, ReplaySink(core), core.hub, play))


def wire(core: Core, source: Source) -> Service:
    """Return a daemon for a source that feeds this core."""
    parts: list[Part] = []
    addresses: dict[str, str] = {}
    recorder = Recorder(core, source)
    monitor = Monitor(core, source, recorder, parts)
    screen = ScreenCommands(core, source)
    display = DisplayCommands(core, source, screen.screen)
    calibrator = Calibrator(core, source, Backdrop(core, source, display.handlers), monitor)
    handlers = {
        **Queries(core.config.station, addresses, core.hub, source, monitor, recorder).handlers,
        **screen.handlers,
        **display.handlers,
        **SessionCommands(core, source.tracker, recorder, monitor).handlers,
        **({**calibrator.handlers, **tracker_handlers(source.tracker, core.hub)} if source.tracker else {}),
        **(replay_handlers(source, core.hub, monitor) if isinstance(source, PacedReplay) else {}),
    }
    dispatcher = Dispatcher(handlers, is_exact=source.is_exact)
    service = Service(core, source, dispatcher, monitor, parts, addresses)
    # Ports come first, so that a second daemon is refused before it has touched a tracker or a file.
    service.add(*_transports(core, source, dispatcher, addresses), *core.parts, *source.parts, recorder, calibrator)
    return service


def _transports(core: Core, source: Source, dispatcher: Dispatcher, addresses: dict[str, str]) -> Iterator[Part]:
    config, hub = core.config, core.hub
    yield (sockets := Sockets(config.zmq))
    yield Responder(config.zmq.control, sockets, dispatcher, addresses)
    yield Publisher("events", config.zmq.events, EVENTS, 2000, sockets, hub, addresses)
    yield Publisher("maps", config.zmq.maps, MAPS, 64, sockets, hub, addresses)
    if config.web.listen:
        from .outputs.web.server import WebServer

        yield WebServer(config.web, hub, dispatcher, addresses)
    if config.pupil.listen:
        from .outputs.pupil.endpoint import PupilEndpoint

        has_frames = core.registration is not None
        yield PupilEndpoint(
            config.pupil.listen, sockets, core.engine, hub, dispatcher, addresses, has_frames=has_frames
        )
    if config.mqtt.url:
        from .outputs.mqtt import MqttOutput

        yield MqttOutput(config.mqtt, config.station, hub)
    if config.lsl.outlet:
        from .outputs.lsl.outlet import LslOutlet

        yield LslOutlet(config.station, core.engine.setup, source, hub)
