"""Draws a showing's four maps, and keeps each until what it was drawn from changes."""

from collections import deque
from collections.abc import Collection

import cv2
import numpy as np

from ...client.protocol.envelope import Point, Rect
from ..cells import grid_shape, transfer
from ..changes.findings import Findings
from ..geometry.rects import whole
from ..geometry.screen import Size
from ..grid import Map
from ..prediction.next_fixation import HISTORY_LENGTH, next_fixation
from .maps import led_by, unseen
from .metrics import fixation_density
from .mosaic import Mosaic, featureless
from .scanpath import FOVEA_DEG, CountedFixation, Scanpath
from .seen import SeenContent
from .view import View


class Drawing:
    """Every map covers the whole picture, whatever part of it is in `view`.

    A `blank` picture has no pixels. Until the screen's give it saliency, its predictions and what is unseen of it are
    drawn as if every place were as salient as any other.
    """

    def __init__(self, size_px: Size, scanpath: Scanpath, *, blank: bool) -> None:
        self._is_blank = blank
        self.view = View(whole(size_px))
        self._size_px = size_px
        self._scanpath = scanpath
        self._mosaic = Mosaic(size_px)
        self._prediction_weights: tuple[float, ...] = ()
        self._history: deque[Point] = deque(maxlen=HISTORY_LENGTH)
        self._begun = 0  # Fixations.
        self._resting: Point | None = None  # The open one, until the content moves under it.
        self._seen: SeenContent | None = None  # Until the content changes, the scanpath says what has been seen.
        self._news: list[Rect] = []
        self._drawn: dict[str, Map | None] = {}

    def map(self, topic: str, px_per_degree: float) -> Map | None:
        """Return the map of a `map.*` topic, or None while there is nothing to make it from."""
        if topic not in self._drawn:
            self._drawn[topic] = self._draw(topic, px_per_degree)
        return self._drawn[topic]

    def saliency_seen(self, px_per_degree: float) -> float | None:
        """Return the share of the present saliency that has been in the fovea."""
        if (saliency := self._mosaic.map) is None:
            return None
        looked = self._scanpath.looked()
        if self._seen:
            looked = self._seen.looked(self._size_px, looked.shape, FOVEA_DEG * px_per_degree)
        shares = cv2.resize(looked.astype(np.float32), saliency.shape[::-1], interpolation=cv2.INTER_AREA)
        return min(1.0, float(np.vdot(saliency, shares)))

    def add_saliency(self, part: Map, rect: Rect, prediction_weights: tuple[float, ...]) -> None:
        """Take the newest map of the picture or of a part of it, and the weights to predict with."""
        self._mosaic.lay(part, rect)
        self._prediction_weights = prediction_weights
        self._outdate("map.saliency", "map.unseen", "map.prediction")

    def set_blind_weights(self, prediction_weights: tuple[float, ...]) -> None:
        """Take the weights to predict with, if there is no saliency that has brought its own."""
        if self._mosaic.map is None:
            self._prediction_weights = prediction_weights

    def set_view(self, view: View) -> None:
        """Say what can be seen, and so predicted."""
        if view != self.view:
            self.view = view
            self._outdate("map.prediction")

    def resize(self, size_px: Size, *, blank: bool) -> None:
        """The picture has grown or shrunk. If it has become `blank`, its saliency is void."""
        self._mosaic = Mosaic(size_px) if blank and not self._is_blank else self._mosaic
        self._size_px, self._is_blank = size_px, blank
        self._mosaic.resize(size_px)
        self._drawn.clear()

    def begin_fixation(self, x: float, y: float) -> None:
        """Predict from here."""
        self._history.append((x, y))
        self._begun, self._resting = self._begun + 1, (x, y)
        self._outdate("map.prediction")

    def note_scanpath(self, new: CountedFixation | None) -> None:
        """The scanpath has gained this fixation, or lost one."""
        self._resting = None
        if new and self._seen:
            self._seen.add(new.x, new.y)
        self._outdate("map.fixations", "map.unseen")

    def note_findings(self, findings: Findings, px_per_degree: float) -> None:
        """Move what has been seen as the content has moved, and forget it where the content is new."""
        if findings.scrolls or findings.appeared:
            self._seen = self._seen or SeenContent((it.x, it.y) for it in self._scanpath.latest)
            if findings.scrolls and self._resting:
                self._seen.add(*self._resting)
                self._resting = None
            for scroll in findings.scrolls:
                self._seen.scroll(scroll)
            for spot in findings.appeared:
                self._seen.forget(spot.rect, FOVEA_DEG * px_per_degree)
            self._outdate("map.unseen")

    def set_news(self, rects: Collection[Rect]) -> None:
        """Say where the changes are that have not been seen."""
        if list(rects) != self._news:
            self._news = list(rects)
            self._outdate("map.unseen")

    def _outdate(self, *topics: str) -> None:
        for topic in topics:
            self._drawn.pop(topic, None)

    def _draw(self, topic: str, px_per_degree: float) -> Map | None:
        size_px, counts, saliency = self._size_px, self._scanpath.counts, self._mosaic.map
        if topic == "map.fixations" and self._scanpath.latest:
            return fixation_density(counts, size_px, FOVEA_DEG * px_per_degree)
        if topic == "map.saliency" or (saliency is None and not self._is_blank):
            return saliency
        if saliency is None:
            saliency = featureless(size_px, self.view.rect)
        if topic == "map.unseen":
            counts = self._seen.counts(size_px, counts.shape) if self._seen else counts
            left = unseen(saliency, counts, size_px, px_per_degree)
            return led_by(self._news, left, saliency, size_px) if self._news else left
        if topic == "map.prediction" and self._history and self._prediction_weights:
            return self._predict(saliency, px_per_degree)
        return None

    def _predict(self, saliency: Map, px_per_degree: float) -> Map | None:
        """The model was fitted to what is on a screen, so it is given just the part that is."""
        picture, rect = whole(self._size_px), self.view.rect
        size_px = round(rect[2]), round(rect[3])
        if not all(size_px):
            return None
        part = saliency if rect == picture else transfer(saliency, picture, rect, grid_shape(size_px))
        history = np.array(self._history) - rect[:2]
        density = next_fixation(
            self._prediction_weights, part, history, image_size=size_px, px_per_degree=px_per_degree, count=self._begun
        )
        if self.view == View(picture):
            return density
        density = transfer(density, rect, picture, saliency.shape) * self.view.cells(self._size_px, saliency.shape)
        return density / density.sum() if density.any() else None
