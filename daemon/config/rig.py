"""What a configuration and its tracker's declarations say of a live rig, before any device is opened."""

from dataclasses import dataclass

import msgspec

from ...client.protocol.errors import GazedError
from ...drivers.registry import find_tracker
from ...drivers.tracker import Settings, Tracker
from ...models.geometry.screen import ScreenFacts
from .geometry import NO_SCREEN, Geometry
from .settings import Config
from .values import path_hook


@dataclass(frozen=True)
class Rig:
    """A tracker, and the geometry of its gaze."""

    driver: type[Tracker]
    settings: Settings
    geometry: Geometry
    has_frames: bool  # From the tracker, a camera or a simulation.


def tracker_settings(config: Config, driver: type[Tracker]) -> Settings:
    """Return the keys that the configured driver declares. Raises GazedError if it cannot work as configured."""
    tracker = config.tracker
    can = driver.capabilities
    if can.frames and (tracker.space == "screen" or config.camera.source is not None):
        raise GazedError(f"{tracker.driver!r} brings its own scene camera; leave tracker.space and camera.source unset")
    if tracker.space not in (None, *can.spaces) and not can.simulated:
        raise GazedError(f"{tracker.driver!r} gives {can.spaces[0]} pixels only; leave tracker.space unset")
    given = msgspec.structs.asdict(tracker) | tracker.own
    fields = {field.name: field for field in msgspec.structs.fields(driver.Settings)}
    values = {name: given[name] for name in fields if given.get(name) is not None}
    if missing := [name for name, field in fields.items() if field.required and name not in values]:
        raise GazedError(f"{tracker.driver!r} needs tracker.{missing[0]}")
    try:
        return msgspec.convert(values, driver.Settings, dec_hook=path_hook)
    except msgspec.ValidationError as error:
        raise GazedError(f"[tracker] does not suit {tracker.driver!r}: {error}") from None


def plan_rig(config: Config, *, simulated_screen: ScreenFacts | None = None) -> Rig:
    """Return the configured rig. A simulation gives its screen, and films the scene itself."""
    driver, said, has_camera = (
        find_tracker(config.tracker.driver),
        config.tracker.space,
        config.camera.source is not None,
    )
    can = driver.capabilities
    space = said if said and said in can.spaces else can.spaces[0]
    if has_camera and space == "screen":
        advice = '; if it is head-mounted, set tracker.space = "scene"' * ("scene" in can.spaces)
        raise GazedError(f"camera.source is for a head-mounted tracker, but this one gives screen pixels{advice}")
    has_frames = space == "scene" and (can.frames or has_camera or simulated_screen is not None)
    geometry = Geometry(
        config,
        space,
        screen=simulated_screen or (can.screen(config.screen.size_px) if can.screen else NO_SCREEN),
        # With no camera and no word from the user, it may as well be a remote tracker.
        area_px=can.gaze_area_px if has_frames or said else None,
        own_lens=can.lens,
        own_screen=None if simulated_screen else can.screen,
        pupil_unit=can.pupil_unit,
    )
    return Rig(driver, tracker_settings(config, driver), geometry, has_frames)
