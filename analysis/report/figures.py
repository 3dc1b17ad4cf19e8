"""Pictures with maps on them as `data:` addresses, and the shapes that the template draws over them."""

import base64
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from ...client.protocol.attention import Region
from ...models.attention.metrics import fixation_counts, fixation_density
from ...models.attention.scanpath import FOVEA_DEG
from ...models.cells import grid_shape, size_of, transfer
from ...models.geometry.rects import whole
from ...models.geometry.screen import Size
from ...models.grid import Map
from ...models.images import Image, decode_image, encode_jpeg
from ...models.saliency.depth import Depth, depth_grids
from ..overlay import overlay
from .study import Look, Picture, SourceSummary

DRAWN_FIXATIONS = 30  # Of one scanpath.
TIMELINE_STEPS = 1000  # The width of a timeline, in its SVG's units.
_PANEL_PIXELS = 720 * 540
_MAX_SIDE_PX = 4000
_PAGE_PX = 520, 16_000  # A tall page is drawn this wide, unless that makes it longer than this.


class Dot(NamedTuple):
    """One fixation of a drawn scanpath, in the pixels of `panel_size`."""

    x: int
    y: int
    radius: int


class Outline(NamedTuple):
    """A region's border as the `points` of an SVG polygon, in the pixels of `panel_size`."""

    points: str
    x: float  # Where its number goes.
    y: float


def data_uri(kind: str, content: bytes) -> str:
    """Return an address that embeds an image file. `kind` is its MIME subtype, such as "jpeg"."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg(rgb: Image) -> str:
    """Return a `data:` address that embeds the picture as a JPEG file."""
    return data_uri("jpeg", encode_jpeg(rgb, 78))


def panel_size(size_px: Size, pixels: int = _PANEL_PIXELS) -> Size:
    """Return the size at which a picture is drawn: its own shape, with about this many pixels, or more if it is tall.

    Shapes are drawn in these units, so that lines look alike on pictures of every size.
    """
    scale = min(math.sqrt(pixels / math.prod(size_px)), _MAX_SIDE_PX / max(size_px))
    if size_px[1] > 1.5 * size_px[0]:
        scale = max(scale, min(_PAGE_PX[0] / size_px[0], _PAGE_PX[1] / size_px[1], 1))
    return max(round(size_px[0] * scale), 1), max(round(size_px[1] * scale), 1)


def original(picture: Picture) -> Image | None:
    """Return the picture's pixels at full size, or None if no source had them."""
    return decode_image(picture.data.image) if picture.data else None


def backdrop(rgb: Image | None, size: Size) -> Image:
    """Return the picture resized to draw on, or plain grey if its pixels are unknown."""
    if rgb is None:
        return np.full((size[1], size[0], 3), 96, np.uint8)
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)


def mosaic_map(picture: Picture) -> Map | None:
    """Return the saliency of what came into view, over the whole picture, which may have been taller at other times."""
    if picture.mosaic is None:
        return None
    mosaic, size_px = picture.mosaic
    shape = round(mosaic.shape[0] * picture.size_px[1] / size_px[1]), mosaic.shape[1]
    return transfer(mosaic, whole(size_px), whole(picture.size_px), shape)


def glimpse_panel(picture: Picture) -> Image | None:
    """Draw a changing picture as it once looked, if that is known. What it had yet to grow by stays grey."""
    if picture.glimpse is None:
        return None
    panel = backdrop(None, size := panel_size(picture.size_px))
    width, height = np.ceil(np.multiply(picture.glimpse.size_px, size) / picture.size_px).clip(1, size).astype(int)
    panel[:height, :width] = backdrop(decode_image(picture.glimpse.image), (int(width), int(height)))
    return panel


def depth_panel(depth: Depth, under: Image) -> Image:
    """Draw depth at the size of `under`: near is light, far is dark, unknown is grey, and discontinuities are red."""
    metres, edges = depth_grids(depth)
    known = np.isfinite(metres)
    levels = np.zeros(metres.shape, np.uint8)
    if known.any():
        logs = np.log(metres[known])
        levels[known] = 255 - 255 * (logs - logs.min()) / (np.ptp(logs) or 1)
    rgb = cv2.applyColorMap(levels, cv2.COLORMAP_CIVIDIS)[..., ::-1].copy()
    rgb[~known], rgb[edges > 0] = 225, rgb[edges > 0] * 0.6 + (102, 16, 16)  # A rough surface is all edges.
    return np.asarray(cv2.resize(rgb, size_of(under), interpolation=cv2.INTER_NEAREST), np.uint8)


def bare_heat(source: SourceSummary) -> Image:
    """Draw where a source's fixations fell on the screen or in the scene frame, over grey.

    If that area's size is unknown, it is taken to end just beyond the fixations.
    """
    assert source.setup
    width, height = np.quantile(source.points_xy, 0.98, axis=0).clip(16, 100_000) * 1.1
    area = source.setup.area_px or (round(width), round(height))
    counts = fixation_counts(source.points_xy, area, grid_shape(area))
    density = fixation_density(counts, area, FOVEA_DEG * source.setup.px_per_degree)
    return overlay(backdrop(None, panel_size(area, _PANEL_PIXELS // 3)), density)


def dots(look: Look, size_px: Size) -> list[Dot]:
    """Return the dots of a scanpath's first fixations. A dot's area follows its duration, up to a second and a half."""
    points = (look.points_xy[:DRAWN_FIXATIONS] + 0.5) * panel_size(size_px) / size_px
    radii = 11 * np.sqrt(look.durations_us[:DRAWN_FIXATIONS].clip(40_000, 1_500_000) / 250_000)
    return [Dot(*row) for row in np.column_stack([points, radii]).round().astype(int).tolist()]


def outline(region: Region, size_px: Size) -> Outline:
    """Return a region's border on the drawn picture, with a place for its number near the top left corner."""
    if region.rect:
        x, y, width, height = region.rect
        corners = np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])
    else:
        corners = np.array(region.polygon) + 0.5
    size = panel_size(size_px)
    corners = corners * size / size_px
    left, top = np.minimum(np.maximum(corners[corners.sum(axis=1).argmin()] + 14, 20), np.subtract(size, 20))
    return Outline(" ".join(f"{x:.0f},{y:.0f}" for x, y in corners), round(left), round(top))


def timeline(spans_us: Iterable[tuple[int, int]], duration_us: int, *, apart: bool = False) -> str:
    """Return an SVG path along y = 0 over the spans, whose length has a bound however many there are.

    `apart` leaves a step free after each span that is long enough, so that neighbours can be told apart.
    """
    covered = np.zeros(TIMELINE_STEPS, bool)
    for span_us in spans_us:
        start, end = (min(t_us * TIMELINE_STEPS // max(duration_us, 1), TIMELINE_STEPS - 2) for t_us in span_us)
        covered[start : end - 2 if apart and end - start > 6 else max(end, start + 2)] = True
    edges = np.flatnonzero(np.diff(covered, prepend=False, append=False))
    return "".join(f"M{start} 0H{end}" for start, end in edges.reshape(-1, 2).tolist())


def ticks(times_us: Iterable[int], duration_us: int) -> str:
    """Return an SVG path like that of `timeline`, with a short stroke at each time."""
    return timeline(((t_us, t_us) for t_us in times_us), duration_us)
