"""Gaze and markers from Lab Streaming Layer. Only `network` and `tracker` do I/O; the XDF reader shares the rest."""
