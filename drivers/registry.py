"""Finds a tracker by its name: one that is built in, or an entry point in the group `gazed.trackers`."""

import inspect
from importlib.metadata import EntryPoint, entry_points

from ..client.protocol.errors import GazedError
from .tracker import Capabilities, Settings, Tracker

GROUP = "gazed.trackers"
_BUILT_IN = {
    "smi": "smi.tracker:SmiTracker",
    "pupil": "pupil.tracker:PupilTracker",
    "gazepoint": "gazepoint.tracker:GazepointTracker",
    "neon": "neon.tracker:NeonTracker",
    "lsl": "lsl.tracker:LslTracker",
    "push": "push:PushTracker",
    "pointer": "pointer:Pointer",
}


def find_tracker(name: str) -> type[Tracker]:
    """Import the tracker of this name in lower case, and no other. Raises GazedError."""
    if name in _BUILT_IN:  # Listing the installed packages would slow every start.
        entry = EntryPoint(name, f"{__package__}.trackers.{_BUILT_IN[name]}", GROUP)
    elif name in (installed := {entry.name.lower(): entry for entry in entry_points(group=GROUP)}):
        entry = installed[name]
    else:
        names = " or ".join(map(repr, {**_BUILT_IN, **installed}))
        raise GazedError(f"tracker.driver cannot be {name!r}. Expected {names}")
    try:
        tracker = entry.load()
    except Exception as error:
        raise GazedError(f"tracker.driver: {entry.value} cannot be loaded: {type(error).__name__}: {error}") from None
    if not (isinstance(tracker, type) and issubclass(tracker, Tracker)):
        raise GazedError(f"tracker.driver: {entry.value} is not a subclass of gazed.drivers.tracker.Tracker")
    if breach := _breach(tracker):
        raise GazedError(f"tracker.driver: in {entry.value}, {breach}")
    return tracker


def built_in_trackers() -> dict[str, type[Tracker]]:
    """Import them all, by their names. That is too slow for anything but an error's advice."""
    return {name: find_tracker(name) for name in _BUILT_IN}


def _breach(tracker: type[Tracker]) -> str | None:
    """Return how a class breaks the contract, where that would otherwise fail obscurely or give wrong gaze."""
    can = tracker.capabilities
    if not (isinstance(can, Capabilities) and can.spaces and set(can.spaces) <= {"screen", "scene"}):
        return '`capabilities` must be like Capabilities(spaces=("screen",)), with "screen", "scene" or both'
    if not (isinstance(tracker.Settings, type) and issubclass(tracker.Settings, Settings)):
        return "`Settings` must be a subclass of gazed.drivers.tracker.Settings"
    for method in ("start", "run", "stop"):
        if not inspect.iscoroutinefunction(getattr(tracker, method)):
            return f"`{method}` must be an `async def`"
    try:
        inspect.signature(tracker).bind(None, None)
    except TypeError:
        return "`__init__` must take `settings` and `sink`, and pass them on to `super().__init__`"
    return None
