"""Clients for a running gazed daemon.

with Client() as gazed:
    gazed.show("menu", image=png_bytes)
    sample = gazed.latest("gaze")
"""

from typing import TYPE_CHECKING, Any

from .blocking import Client, Subscription
from .protocol.attention import Change, Prediction, Region, RegionEvent, Stats
from .protocol.envelope import Message
from .protocol.errors import GazedError, RequestError, TimedOut
from .protocol.messages import (
    TOPICS,
    Blink,
    Calibration,
    Fixation,
    Gaze,
    Map,
    Marker,
    Saccade,
    ScenePose,
    Status,
    Stimulus,
)

if TYPE_CHECKING:
    from .aio import AsyncClient, AsyncSubscription
else:

    def __getattr__(name: str) -> Any:
        """Import asyncio only for programs that use it."""
        if name not in ("AsyncClient", "AsyncSubscription"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import aio

        return getattr(aio, name)


__all__ = [
    "TOPICS", "AsyncClient", "AsyncSubscription", "Blink", "Calibration", "Change", "Client", "Fixation", "Gaze",
    "GazedError", "Map", "Marker", "Message", "Prediction", "Region", "RegionEvent", "RequestError", "Saccade",
    "ScenePose", "Stats", "Status", "Stimulus", "Subscription", "TimedOut",
]  # fmt: skip
