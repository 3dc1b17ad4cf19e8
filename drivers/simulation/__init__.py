"""A simulated viewer, screen and scene camera, whose truth is known."""
