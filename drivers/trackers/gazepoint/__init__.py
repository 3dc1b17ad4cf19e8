"""Gazepoint trackers, through the Open Gaze API of Gazepoint Control."""
