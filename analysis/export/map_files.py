"""The pair of files that `gazed saliency` writes for an image, and how to tell them from a user's own."""

import hashlib
import os
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL.PngImagePlugin import PngInfo

from ...client.protocol.errors import GazedError
from ...models.grid import Map
from ...models.images import Image, decode_image
from ..overlay import overlay

_KEY = "gazed map"  # A text field of the overlay, which holds the SHA-256 of the map's file.


def write_pair(image: Path, folder: Path, rgb: Image, attention: Map) -> None:
    """Write the map as <stem>.npy, and drawn over the picture as <stem>.png."""
    map_file, overlay_file = _pair(image, folder)
    drawn, fields = Pillow.fromarray(overlay(rgb, attention)), PngInfo()
    np.save(map_file, attention)
    fields.add_text(_KEY, _digest(map_file))
    drawn.save(overlay_file, pnginfo=fields, compress_level=1)


def in_the_way(image: Path, folder: Path, inputs: set[Path]) -> Path | None:
    """Return a file that `write_pair` would replace, though it is one of the resolved `inputs` or no earlier run's."""
    existing = [path for path in _pair(image, folder) if os.path.lexists(path)]
    if existing and (inputs & {path.resolve() for path in existing} or not _is_earlier_run(image, folder)):
        return existing[0]
    return None


def _pair(image: Path, folder: Path) -> tuple[Path, Path]:
    return folder / f"{image.stem}.npy", folder / f"{image.stem}.png"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_earlier_run(image: Path, folder: Path) -> bool:
    map_file, overlay_file = _pair(image, folder)
    try:
        with Pillow.open(overlay_file) as drawn:
            if _KEY in drawn.info:
                return not os.path.lexists(map_file) or drawn.info[_KEY] == _digest(map_file)
        # gazed 0.1 left no such field, but its overlay is exactly this map over this image.
        attention = np.load(map_file, mmap_mode="r")
        if getattr(attention, "dtype", None) != np.float32 or attention.ndim != 2:
            return False
        is_map = np.isclose(attention.sum(), 1, atol=1e-3) or np.isin(attention, (0, 1)).all()
        rgb, drawn_rgb = decode_image(image.read_bytes()), decode_image(overlay_file.read_bytes())
        return bool(is_map) and np.array_equal(overlay(rgb, np.array(attention)), drawn_rgb)
    except OSError, ValueError, EOFError, GazedError, Pillow.DecompressionBombError:
        return False
