"""Markerless registration: which picture a scene frame shows, and where. docs/registration.md has the method."""

from .reference import Reference
from .registrar import Registrar
from .scene import SCREEN, SceneRegistrar
from .search import Method
from .track import PoseTrack

__all__ = ["SCREEN", "Method", "PoseTrack", "Reference", "Registrar", "SceneRegistrar"]
