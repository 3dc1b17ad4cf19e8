"""Fixations as their showings count them, so that a table of fixations adds up to the table of showings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from msgspec.structs import replace

from ..client.protocol.messages import Fixation
from ..models.attention.showing import Showing
from ..models.pipeline.layer import Layer, is_on


@dataclass
class _Entry:
    fixation: Fixation  # With the end that it was published with.
    until_us: int | None = None  # Up to when its picture's showing counts it, once that has ended.


class CountedFixations:
    """Holds the fixations since the pipeline's last Start.

    A showing's end may cut one short or take it off the picture, and a showing that is announced late may take it over.
    """

    def __init__(self) -> None:
        self._ended: list[_Entry] = []
        self._open: Fixation | None = None
        self._open_until_us: dict[str, int | None] = {}  # What the showings that have ended first made of it, by id.

    def add(self, fixation: Fixation) -> None:
        """Take a `fixation` message of either phase."""
        if fixation.phase == "start":
            self._open = fixation
        else:
            self._ended.append(_Entry(fixation, self._open_until_us.get(fixation.stimulus or "")))
            self._open, self._open_until_us = None, {}

    def begin(self, layer: Layer) -> None:
        """Take a showing that has begun, perhaps before the latest fixations."""
        for entry in self._since(layer.showing.start_us):
            at = entry.fixation
            if at.screen_x is not None and at.screen_y is not None:
                hit = layer.hit_screen(at.start_us, at.screen_x, at.screen_y)
                if hit and is_on(hit):
                    place = {"stimulus": layer.showing.picture.id, "image_x": hit[1][0], "image_y": hit[1][1]}
                    entry.fixation, entry.until_us = replace(at, beside_x=None, beside_y=None, **place), None

    def settle(self, showing: Showing, end_us: int) -> list[Fixation]:
        """Take a showing that has ended at `end_us`, and return the fixations that it counts, in order."""
        id = showing.picture.id
        own = [entry for entry in self._since(showing.start_us) if entry.fixation.stimulus == id][::-1]
        for entry in own:
            entry.until_us = showing.counted_until_us(entry.fixation.start_us, entry.fixation.end_us)
        if (at := self._open) and showing.start_us <= at.start_us < end_us:
            self._open_until_us[id] = showing.counted_until_us(at.start_us, at.end_us)
            own += [_Entry(at, self._open_until_us[id])] if at.stimulus == id else []
        return [replace(entry.fixation, end_us=entry.until_us) for entry in own if entry.until_us is not None]

    def drain(self) -> list[tuple[Fixation, int]]:
        """Give up the ended fixations, once no showing is open. Each comes with the end that it was published with."""
        ended, self._ended = self._ended, []
        return [(_counted(entry), entry.fixation.end_us) for entry in ended]

    def _since(self, t_us: int) -> Iterator[_Entry]:
        return takewhile(lambda entry: entry.fixation.start_us >= t_us, reversed(self._ended))


def _counted(entry: _Entry) -> Fixation:
    if entry.until_us is None:
        return replace(entry.fixation, stimulus=None, image_x=None, image_y=None)
    return replace(entry.fixation, end_us=entry.until_us)
