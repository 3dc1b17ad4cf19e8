"""Scene frames from a camera or a file, the pixels of a screen, and the files that describe a lens."""
