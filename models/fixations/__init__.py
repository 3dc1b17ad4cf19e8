"""Finds fixations in a live stream of gaze."""

from .detector import MAX_DELAY_US, Boundary, Detector

__all__ = ["MAX_DELAY_US", "Boundary", "Detector"]
