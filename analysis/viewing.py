"""One showing as reports and training see it, and what its pixels are good for."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..client.protocol.attention import Change, Stats
from ..client.protocol.messages import LIVE_DIGEST, Fixation, Stimulus
from ..daemon.stimuli.pixels import Preview
from ..drivers.stimuli import StimulusData
from ..models.geometry.rects import whole
from ..models.geometry.screen import Size
from ..models.grid import Map
from ..models.pipeline.inputs import NO_PIXELS, Saliency
from ..models.pipeline.layer import FinishedShowing, Layer

# A picture is `still` if it had the same pixels throughout, and `blank` if gazed was never given any.
Kind = Literal["still", "repainted", "live", "blank"]


class Glimpse(NamedTuple):
    """How a changing picture looked at one moment."""

    image: bytes  # A file, which may be scaled.
    size_px: Size  # Of the picture at that moment.


class Mosaic(NamedTuple):
    """The saliency of a still or blank picture, where that was worked out a screenful at a time."""

    map: Map
    size_px: Size  # Of the picture that it covers.


@dataclass
class Viewing:
    """One showing of one picture."""

    stimulus: Stimulus  # As last published, so with the regions that it ended with.
    stats: Stats
    fixations: list[Fixation]  # Those on the picture, in order.
    px_per_degree: float  # Of the picture's pixels.
    size_px: Size  # The most that it had, each way.
    data: StimulusData | None  # A still picture's files. Viewings of one picture share them.
    saliency: Saliency | None  # Of all of a still picture at once.
    elapsed_us: int = 0  # From the source's start to the showing's.
    scale_is_rough: bool = False  # Then `px_per_degree` is a guess.
    kind: Kind = "still"
    was_whole: bool = True  # It was never covered, nor much cut off.
    mosaic: Mosaic | None = None
    glimpse: Glimpse | None = None
    changes: list[Change] = field(default_factory=list)  # Each one's `seen` or `gone`.

    @property
    def is_comparable(self) -> bool:
        """Whether one image has what was on the screen at every fixation, so that a model may be judged by it."""
        return self.kind == "still" and self.was_whole


class OpenViewing:
    """Follows a showing until it ends. `data` has the files that it began with."""

    def __init__(self, layer: Layer, data: StimulusData | None) -> None:
        self.changes: list[Change] = []
        self.is_of_screen = layer.is_of_screen  # At some time, so that its preview may be private.
        self._layer = layer
        self._first = layer.showing.picture
        self._data = data
        self._size_px = self._first.size_px
        self._kind: Kind = "live" if layer.is_live else "blank" if self._first.digest == NO_PIXELS else "still"
        self._was_whole = True
        self._preview: Preview | None = None

    def note_display(self) -> None:
        """Take the picture as it is now. Call it at each `stimulus` message."""
        showing = self._layer.showing
        width, height = showing.picture.size_px
        self._size_px = max(self._size_px[0], width), max(self._size_px[1], height)
        if showing.picture.digest not in (self._first.digest, LIVE_DIGEST):
            self._kind = "repainted"
        self.is_of_screen |= self._layer.is_of_screen
        if self._layer.placement.is_partial or showing.view.covered:
            self._was_whole = False

    def note_preview(self, preview: Preview | None, until_us: int) -> None:
        """Take the newest pixels under this picture's id, unless they are another showing's."""
        if (
            preview
            and preview.t_us < until_us
            and (self._layer.is_live or preview.t_us >= self._layer.showing.start_us)
        ):
            self._preview = preview

    def finish(self, finished: FinishedShowing, fixations: list[Fixation], elapsed_us: int) -> Viewing:
        """Return all that is kept of the showing."""
        showing, is_still = finished.showing, self._kind == "still"
        saliency = showing.saliency if is_still else None
        is_of_part = saliency is not None and saliency.rect not in (None, whole(self._size_px))
        mosaic = showing.map("map.saliency") if is_of_part or self._kind == "blank" else None
        return Viewing(
            finished.stimulus,
            finished.stats,
            fixations,
            showing.px_per_degree,
            self._size_px,
            self._data if is_still else None,
            None if is_of_part else saliency,
            elapsed_us,
            showing.scale_is_rough,
            self._kind,
            self._was_whole,
            None if mosaic is None else Mosaic(mosaic, showing.picture.size_px),
            None if is_still else self._glimpse(),
            self.changes,
        )

    def _glimpse(self) -> Glimpse | None:
        if self._preview:
            return Glimpse(self._preview.jpeg(), self._preview.size_px)
        return Glimpse(self._data.image, self._first.size_px) if self._data else None
