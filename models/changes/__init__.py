"""Finds what has changed from one snapshot of a picture to the next. It knows nothing of gaze."""
