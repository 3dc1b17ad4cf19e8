"""Recordings as a data set, so that a lab can fit and score models on its own viewers."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np

from ...client.protocol.errors import GazedError
from ...drivers.stimuli import StimulusData
from ...models.geometry.screen import Size, is_inside
from ...models.saliency.depth import decode_depth
from ..session import Session
from ..viewing import Viewing
from .dataset import Example, Scanpath

log = logging.getLogger(__name__)


def recorded_examples(sessions: Iterable[Session]) -> list[Example]:
    """Return one example for each picture that was looked at, with a scanpath for each showing of it.

    Showings that no one image stands for are left out with a warning, or with a GazedError if they are all there is.
    """
    left_out = 0
    pictures: dict[tuple[str, str], tuple[StimulusData, Size]] = {}  # By id and digest.
    scanpaths = defaultdict(list)
    for session in sessions:
        for viewing in session.viewings:
            shown = viewing.stimulus
            if not viewing.is_comparable:
                left_out += bool(viewing.fixations)
                continue
            if not (viewing.data and shown.stimulus and shown.digest and shown.size_px):
                continue
            if points := _points(viewing, shown.size_px):
                key = shown.stimulus, shown.digest
                pictures.setdefault(key, (viewing.data, shown.size_px))
                scanpaths[key].append(Scanpath(session.participant, np.array(points), viewing.px_per_degree))
    if left_out:
        why = "their pictures changed, were only partly in view, or had no pixels"
        if not pictures:
            raise GazedError(f"no showing can be used: {why}")
        log.warning("Warning: %d of the showings are left out: %s", left_out, why)
    versions = Counter(id for id, _ in pictures)
    return [
        Example(
            id if versions[id] == 1 else f"{id} ({digest[:8]})",
            partial(bytes, data.image),
            size_px,
            tuple(scanpaths[id, digest]),
            partial(decode_depth, data.depth, data.focal_px) if data.depth else None,
            data.content,
        )
        for (id, digest), (data, size_px) in pictures.items()
    ]


def _points(viewing: Viewing, size_px: Size) -> list[tuple[float, float]]:
    points = ((fixation.image_x, fixation.image_y) for fixation in viewing.fixations)
    return [(x, y) for x, y in points if x is not None and y is not None and is_inside(x, y, size_px)]
