"""The pictures that the pipeline has been told of, and their saliency."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ...client.protocol.attention import Region
from ..attention.showing import Showing
from .inputs import NO_PIXELS, Input, Picture, Predictor, Saliency


class Pictures:
    """Remembers the picture that was described last. Those that are shown are kept by their showings."""

    def __init__(self) -> None:
        self.described: Picture | None = None
        self._saliency: Saliency | None = None  # Of the described picture.
        self._predictors: dict[str, Predictor] = {}
        self.blind_predictor: Predictor | None = None

    def describe(self, picture: Picture, showings: Iterable[Showing]) -> None:
        """Take a picture that is about to be shown or recognised. It inherits the maps of the same pixels."""
        known = (self._saliency, *(showing.saliency for showing in showings))
        self.described = picture
        self._saliency = next((saliency for saliency in known if saliency and _is_of(saliency, picture)), None)

    def set_regions(self, id: str, regions: tuple[Region, ...]) -> None:
        """Replace the regions of the described picture, if it is this one."""
        if self.described and self.described.id == id:
            self.described = replace(self.described, regions=regions)

    def redescribe(self, picture: Picture) -> None:
        """A shown picture has changed."""
        if self.described and self.described.id == picture.id:
            self.describe(picture, ())

    def add_predictor(self, predictor: Predictor, showings: Iterable[Showing]) -> None:
        """Take weights for the maps that will name them, or for pictures without pixels."""
        self._predictors[predictor.key] = predictor
        if predictor.blind:
            self.blind_predictor = predictor
            for showing in showings:
                showing.set_blind_weights(predictor.weights)

    def has_predictor(self, key: str) -> bool:
        """Whether these weights need not be given again."""
        return key in self._predictors

    def add_saliency(self, saliency: Saliency, showings: Iterable[Showing]) -> None:
        """Give finished maps to whichever picture lacks them. Those of a part go to the shown picture in any case."""
        if self.described and self._saliency is None and _is_of(saliency, self.described):
            self._saliency = saliency
        for showing in showings:
            is_of_part = saliency.rect is not None and saliency.id == showing.picture.id
            if is_of_part or (showing.saliency is None and _is_of(saliency, showing.picture)):
                self._give(showing, saliency)

    def equip(self, showing: Showing) -> None:
        """Give a new showing its picture's maps, if they are finished."""
        if self.blind_predictor:
            showing.set_blind_weights(self.blind_predictor.weights)
        if self._saliency and _is_of(self._saliency, showing.picture):
            self._give(showing, self._saliency)

    def lacks_saliency(self, id: str, digest: str, showings: Iterable[Showing]) -> bool:
        """Whether these pixels are described or shown, and their maps have not been given."""
        known = ((self.described, self._saliency), *((showing.picture, showing.saliency) for showing in showings))
        return any(picture and (picture.id, picture.digest) == (id, digest) and not maps for picture, maps in known)

    def restated(self, showing: Showing, *, of_part: bool) -> Iterator[Input]:
        """Yield a showing's newest maps for a pipeline that starts afresh, if they are of this kind.

        Those of a part must follow its Show, and the others precede it.
        """
        if self.blind_predictor and not of_part and showing.picture.digest == NO_PIXELS:
            yield self.blind_predictor
        if showing.saliency and (showing.saliency.rect is not None) == of_part:
            yield from filter(None, [self._predictors.get(showing.saliency.predictor)])
            yield showing.saliency

    def _give(self, showing: Showing, saliency: Saliency) -> None:
        predictor = self._predictors.get(saliency.predictor)
        showing.set_saliency(saliency, predictor.weights if predictor else ())


def _is_of(saliency: Saliency, picture: Picture) -> bool:
    return saliency.rect is None and (saliency.id, saliency.digest) == (picture.id, picture.digest)
