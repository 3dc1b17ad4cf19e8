"""Find the screen with no idea where it is, or which of its stills it shows. This may run on a thread of its own."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import matching
from ..follow import GUESSED
from ..index import ReferenceIndex
from ..optics import Optics
from ..outlines import WITHIN_BEZEL, outlines
from ..schedule import Area
from ..view import Frame, Placement, shift
from .reel import Reel, Still, When, view_of
from .sheet import Keyframe
from .sighting import Sighting, closer, sight, slid

_ALIKE = 0.45  # The likeness of content that makes a placed screen this screen,
_CONVINCING = 0.75  # and that of content at rest which needs no edge.
_DESCRIBED = 4  # The most stills whose features are detected for one search,
_SLID = 40  # and that are tried around one guess.


class Chance(NamedTuple):
    """A frame to search, and the time of what it shows."""

    frame: Frame
    when: When


def search(chances: Sequence[Chance], reel: Reel, areas: Sequence[Area], optics: Sequence[Optics]) -> Keyframe | None:
    """Return the screen's place in one of the frames. Outlines are tried in all of them, and features in the last."""
    for each in optics:
        for chance in chances:
            for guess in _outlined(chance, reel, each):
                if found := _verified(chance, reel, guess):
                    return Keyframe(chance.frame, found.screen)
    for each in optics:
        for guess in _matched(chances[-1], reel, areas, each):
            if found := _verified(chances[-1], reel, guess) or _unscrolled(chances[-1], reel, guess):
                return Keyframe(chances[-1].frame, found.screen)
    return None


def _outlined(chance: Chance, reel: Reel, optics: Optics) -> list[Placement]:
    """Guess that an outline is that of the real pixels, of the screen, or of its casing."""
    within = [np.eye(3), shift(0, 0, WITHIN_BEZEL, WITHIN_BEZEL)]
    if not (still := reel.during(chance.when)[-1]).has_edge:
        within.append(np.linalg.inv(still.to_screen))
    places = [outline.adjusted(each) for outline, _ in outlines(chance.frame, optics) for each in within]
    scores = {
        index: float((reel.signatures @ view_of(chance.frame, place)).max())
        for index, place in enumerate(places)
        if place.in_view
    }
    return [places[index] for index in sorted(scores, key=lambda index: -scores[index])[:3] if scores[index] > 0.3]


def _matched(chance: Chance, reel: Reel, areas: Sequence[Area], optics: Optics) -> Iterator[Placement]:
    """Guess from features. A still that has scrolled gives a guess that is off by as much."""
    stills = {still.reference: still for still in _varied(reel.during(chance.when))}
    for area in areas:
        for reference, place in matching.guesses(chance.frame, area, optics, ReferenceIndex(stills), ()):
            if place.in_view:
                yield place.adjusted(np.linalg.inv(stills[reference].to_screen))


def _varied(stills: Sequence[Still]) -> list[Still]:
    """Return a few stills that are unlike each other, starting from the middle one."""
    signatures, chosen = np.array([still.signature for still in stills]), [len(stills) // 2]
    while len(chosen) < _DESCRIBED:
        likeness = (signatures @ signatures[chosen].T).max(axis=1) + 1 - np.vecdot(signatures, signatures)
        if likeness.min() > 0.7:
            break
        chosen.append(int(likeness.argmin()))
    return [stills[index] for index in chosen]


def _unscrolled(chance: Chance, reel: Reel, guess: Placement) -> Sighting | None:
    """Try the stills that fit best anywhere near a guess."""
    stills = reel.during(chance.when)
    alike = [still for still in stills[:: math.ceil(len(stills) / _SLID)] if still.part == stills[0].part]
    for score, _, place in slid(chance.frame, alike, None, guess, math.sqrt(abs(guess.area_px)) / 1.5)[:2]:
        if score > 0.2 and (found := _verified(chance, reel, place)):
            return found
    return None


def _verified(chance: Chance, reel: Reel, guess: Placement) -> Sighting | None:
    """Align twice, since a better place may resemble another still."""
    frame, found = chance.frame, None
    for _ in range(2):
        if not guess.in_view:
            return None
        moment = reel.moment(view_of(frame, guess), chance.when)
        nearer = closer(frame, moment, None, guess, GUESSED)
        if not (found := nearer and sight(frame, moment, None, nearer, GUESSED, rounds=8)):
            return None
        guess = found.screen
    if not (found and found.is_precise and (likeness := found.likeness)):
        return None
    resting = not (found.sheet.moving.any() or found.sheet.moment.behind)
    if not ((found.is_placed and likeness > _ALIKE) or (resting and likeness > _CONVINCING)):
        return None
    return found
