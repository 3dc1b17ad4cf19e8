"""Pictures with the fixations that people made on them, for training and evaluation."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...client.protocol.errors import GazedError
from ...models.attention.metrics import fixation_counts, fixation_density
from ...models.attention.scanpath import FOVEA_DEG
from ...models.cells import Shape
from ...models.geometry.screen import Size, is_inside
from ...models.grid import Map
from ...models.images import Image, decode_image, displayed_size
from ...models.pipeline.inputs import Content
from ...models.saliency.depth import DEPTH_SUFFIXES, Depth, decode_depth
from .dataset_tables import read_rows, split_name

Points = NDArray[np.float64]  # (n, 2) image pixels

ASSUMED_SPAN_DEG = 100 / 3  # Of an image's longer side, where the scale is not given. OSIE's, and typical of the field.


@dataclass(frozen=True, eq=False)
class Scanpath:
    """The fixations of one viewer in one viewing of a picture."""

    viewer: str
    points_xy: Points  # On the image, oldest first.
    px_per_degree: float  # Of the image's pixels, as it was shown.


@dataclass(frozen=True, eq=False)
class Example:
    """One picture with its scanpaths. Its files are read when needed, so a data set of any size is cheap to hold."""

    name: str
    read_image: Callable[[], bytes]
    size_px: Size
    scanpaths: tuple[Scanpath, ...]
    read_depth: Callable[[], Depth] | None = None
    content: Content = "photo"

    def image(self) -> Image:
        """Read and decode the picture. A bad file raises GazedError with the picture's name."""
        try:
            return decode_image(self.read_image())
        except GazedError as error:
            raise GazedError(f"{self.name}: {error}") from None

    def depth(self) -> Depth:
        """Read the picture's depth, or raise GazedError if it has none."""
        if self.read_depth is None:
            raise GazedError(f"the model needs depth, and {self.name} has none: put it in depth/, named as the image")
        return self.read_depth()

    @cached_property
    def points_xy(self) -> Points:
        """Every viewer's fixations together."""
        return np.concatenate([np.empty((0, 2)), *(path.points_xy for path in self.scanpaths)])

    @cached_property
    def px_per_degree(self) -> float:
        """The image's pixels to a degree, as the mean over its scanpaths."""
        return float(np.mean([path.px_per_degree for path in self.scanpaths]))

    def counts(self, shape: Shape) -> Map:
        """Return the number of fixations in each cell of a grid over the picture."""
        return fixation_counts(self.points_xy, self.size_px, shape)

    def density(self, shape: Shape, sigma_deg: float = FOVEA_DEG) -> Map:
        """Return the human saliency map: a Gaussian of `sigma_deg` at each fixation, summing to 1."""
        return fixation_density(self.counts(shape), self.size_px, sigma_deg * self.px_per_degree)

    def first(self, count: int | None) -> Example:
        """Keep only each scanpath's first fixations."""
        return replace(self, scanpaths=tuple(replace(p, points_xy=p.points_xy[:count]) for p in self.scanpaths))


def load_folder(folder: Path, split: str | None, px_per_degree: float | None = None) -> list[Example]:
    """Read `fixations.csv` and `images/`, with `depth/` and `index.csv` if they are there.

    Rows of other splits are left out, unless `split` is None or neither table has such a column.
    """
    table = folder / "fixations.csv"
    if not table.is_file():
        raise GazedError(f"{folder} has no fixations.csv; a data set is that table and a folder named images")
    index = _read_index(folder)
    wanted = split and split_name(split)
    # Where index.csv gives the splits, an image that it leaves out is in none.
    unlisted = _Entry(split="" if any(entry.split is not None for entry in index.values()) else None)
    viewings: dict[str, dict[str, list[tuple[float, float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in read_rows(table, ("image", "x", "y"), numbers=("x", "y", "index")):
        name, x, y = row.text["image"], row.numbers["x"], row.numbers["y"]
        own_split = row.text.get("split", index.get(name, unlisted).split)
        if (wanted is None or own_split in (None, wanted)) and x is not None and y is not None:
            viewings[name][row.text.get("subject", "")].append((row.numbers.get("index") or 0, x, y))

    places = {
        abs(side) for viewers in viewings.values() for rows in viewers.values() for row in rows for side in row[1:]
    }
    if len(places) > 2 and max(places) < 1.5:
        raise GazedError(f"{table} seems to give x and y as fractions of the image; give them in its pixels")
    examples = []
    for name, viewers in viewings.items():
        size = _displayed_size(folder / "images" / name)
        scale = px_per_degree or max(size) / ASSUMED_SPAN_DEG
        scanpaths = tuple(
            Scanpath(viewer, np.array(points), scale)
            for viewer, rows in viewers.items()
            if (points := [(x, y) for _, x, y in sorted(rows, key=lambda row: row[0]) if is_inside(x, y, size)])
        )
        if scanpaths:
            examples.append(_example(folder, name, size, scanpaths, index))
    if not examples:
        where = "" if split is None else f" in the split {split!r}; choose another with --split"
        raise GazedError(f"{table} has no fixations on its images{where}")
    return examples


def load_range_images(folder: Path, split: str) -> list[Example]:
    """Read the pictures that `index.csv` lists, which have depth and no fixations."""
    index = _read_index(folder)
    if all(entry.split is None for entry in index.values()):
        raise GazedError(f"{folder} needs an index.csv with the columns image and split")
    names = [name for name, entry in index.items() if entry.split == split_name(split)]
    return [_example(folder, n, _displayed_size(folder / "images" / n), (), index) for n in names]


def find_depth(folder: Path, image_name: str, infixes: tuple[str, ...] = (".depth", "")) -> Path | None:
    """Return the depth file in `folder` that has the image's stem: `room.depth.png` or `room.png` for `room.jpg`."""
    suffixes = (infix + suffix for infix in infixes for suffix in DEPTH_SUFFIXES)
    candidates = (folder / Path(image_name).with_suffix(suffix) for suffix in suffixes)
    return next((path for path in candidates if path.is_file()), None)


def read_depth(path: Path, focal_px: float | None) -> Depth:
    """Read a depth file, whose focal length is in its own pixels. A bad one raises GazedError with its path."""
    try:
        return decode_depth(path.read_bytes(), focal_px)
    except GazedError as error:
        raise GazedError(f"{path}: {error}") from None


class _Entry(NamedTuple):
    """What index.csv says of an image."""

    depth_name: str | None = None
    focal_px: float | None = None
    split: str | None = None


_Index = dict[str, _Entry]


def _read_index(folder: Path) -> _Index:
    table = folder / "index.csv"
    return {
        row.text["image"]: _Entry(row.text.get("depth"), row.numbers.get("focal_px"), row.text.get("split"))
        for row in (read_rows(table, ("image",), numbers=("focal_px",)) if table.is_file() else ())
    }


def _example(folder: Path, name: str, size: Size, scanpaths: tuple[Scanpath, ...], index: _Index) -> Example:
    depth_name, focal_px, _ = index.get(name, _Entry())
    depth = folder / "depth" / depth_name if depth_name else find_depth(folder / "depth", name)
    reader = None if depth is None else lambda: read_depth(depth, focal_px)
    return Example(name, (folder / "images" / name).read_bytes, size, scanpaths, reader)


def _displayed_size(path: Path) -> Size:
    if not path.is_file():
        raise GazedError(f"the data set names the image {path}, which is missing")
    try:
        return displayed_size(path.read_bytes())
    except GazedError as error:
        raise GazedError(f"{path}: {error}") from None
