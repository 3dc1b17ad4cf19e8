"""Finds fixations in a live stream of gaze."""

from .detector import MAX_DELAY_US, Boundary, Detector
from .steadier import Steadier

__all__ = ["MAX_DELAY_US", "Boundary", "Detector", "Steadier"]
