"""Find the screen with no idea where it is, or which of its stills it shows. This may run on a thread of its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from .. import matching
from ..follow import GUESSED
from ..index import ReferenceIndex
from ..optics import Optics
from ..outlines import WITHIN_BEZEL, outlines
from ..schedule import Area
from ..view import Frame, Placement, shift
from .reel import Chance, Moment, Reel, Still
from .sighting import Sighting, closer, sight, slid
from .surround import BEZELS, Keyframe
from .unscroll import unscrolled

_ALIKE = 0.45  # The likeness of content that makes a placed screen this screen,
_CONVINCING = 0.62  # and that which it needs without an edge.
_RESTING = 0.95  # Stills whose signatures correlate more are as good as the same.
_HOPELESS = 0.35  # No other bezel would make content of less likeness alike.
_DESCRIBED = 4  # The most stills whose features are detected for one search.


class Found(NamedTuple):
    """Where a search found the screen's content. Unless it is `certain`, the screen may be a scroll away from there."""

    keyframe: Keyframe
    certain: bool


def search(
    chances: Sequence[Chance],
    frames: Sequence[Frame],
    reel: Reel,
    hint: Placement | None,
    areas: Sequence[Area],
    optics: Sequence[Optics],
) -> Found | None:
    """Look for the screen in the chances, which are among the latest `frames`.

    The `hint` and outlines are tried in all of them, and features in the last.
    """
    last = chances[-1]
    hinted = ((chance, guess) for chance in chances for guess in _hinted(chance, reel, hint))
    outlined = ((chance, guess) for each in optics for chance in chances for guess in _outlined(chance, reel, each))
    matched = ((last, guess) for each in optics for guess in _matched(last, reel, areas, each))
    doubted: dict[Chance, Found] = {}
    for chance, guess in chain(hinted, outlined, matched):
        if chance in doubted or not (found := _recognised(chance, reel, guess)):
            continue
        if verified := _verified(chance, frames, reel, found):
            return Found(verified.keyframe(chance.frame), certain=True)
        if (found.likeness or 0) > _CONVINCING:
            doubted[chance] = Found(found.keyframe(chance.frame), certain=False)
            if chance is last:
                break
    return next(iter(doubted.values()), None)


def _hinted(chance: Chance, reel: Reel, hint: Placement | None) -> list[Placement]:
    if not (hint and (moment := chance.moment(reel, hint))):
        return []
    return [place for _, _, place in slid(chance.frame, [moment.still], None, hint, math.sqrt(hint.area_px) / 2)]


def _outlined(chance: Chance, reel: Reel, optics: Optics) -> list[Placement]:
    """Guess that an outline is that of the real pixels, of the screen, or of its casing."""
    within = [np.eye(3), shift(0, 0, 1 / WITHIN_BEZEL, 1 / WITHIN_BEZEL)]
    if not (still := reel.during(chance.when)[-1]).has_edge:
        within.append(still.to_screen)
    places = [outline.before(each) for outline, _ in outlines(chance.frame, optics) for each in within]
    scores = {
        index: float((reel.signatures @ reel.view(chance.frame, place)).max())
        for index, place in enumerate(places)
        if place.in_view
    }
    return [places[index] for index in sorted(scores, key=lambda index: -scores[index])[:3] if scores[index] > 0.3]


def _matched(chance: Chance, reel: Reel, areas: Sequence[Area], optics: Optics) -> Iterator[Placement]:
    """Guess from features. A still that has scrolled gives a guess that is off by as much."""
    for area in areas:
        stills = {still.reference: still for still in _varied(reel.during(chance.when))}
        for reference, place in matching.guesses(chance.frame, area, optics, ReferenceIndex(stills), ()):
            if place.in_view:
                yield place.before(stills[reference].to_screen)


def _varied(stills: Sequence[Still]) -> list[Still]:
    """Return a few stills that are unlike each other, starting from the middle one."""
    signatures, chosen = np.array([still.signature for still in stills]), [len(stills) // 2]
    while len(chosen) < _DESCRIBED:
        likeness = (signatures @ signatures[chosen].T).max(axis=1) + 1 - np.vecdot(signatures, signatures)
        if likeness.min() > 0.7:
            break
        chosen.append(int(likeness.argmin()))
    return [stills[index] for index in chosen]


def _recognised(chance: Chance, reel: Reel, guess: Placement) -> Sighting | None:
    """Find content near a guess, at any scroll offset. Align twice: a better place may resemble another still."""
    for _ in range(2):
        if not (moment := chance.moment(reel, guess)) or not (found := _alone(chance.frame, moment.still, guess)):
            return None
        guess = found.screen
    return found if found and found.screen.is_plausible and (found.likeness or 0) > _ALIKE / 2 else None


def _verified(chance: Chance, frames: Sequence[Frame], reel: Reel, found: Sighting) -> Sighting | None:
    """Return the screen's place, near content that was found, if the scroll offset is certain."""
    if anchored := anchor(chance, reel, found, BEZELS[1::2]):  # Later keyframes try those between.
        return anchored
    moment = chance.moment(reel, found.screen)
    if not moment or (moment.behind and (chance.when.behind or not moment.rival)) or (found.likeness or 0) < _ALIKE:
        return None
    if moment.rival:
        told = unscrolled(chance, frames, reel, moment.still, found.screen)
        if not (told and (better := _alone(chance.frame, *told))):
            return None
        found = better
    return found if _is_convincing(found) else None


def anchor(chance: Chance, reel: Reel, near: Sighting, bezels: Sequence[float]) -> Sighting | None:
    """Place the screen by its edge and by content at rest, without any learnt surroundings. Each bezel is tried."""
    frame, guess, timely = chance.frame, near.screen, reel.moment(None, chance.when)
    steady = timely.rival is None or timely.rival.signature @ timely.still.signature > _RESTING
    resting = steady and chance.when.is_telling
    if not (moment := timely if resting else chance.moment(reel, guess)):
        return None
    if resting and (near.likeness or 0) < _CONVINCING:  # It may be held a line of text off.
        for _, _, place in slid(frame, [timely.still], None, guess, math.sqrt(guess.area_px) / 8):
            guess = place
    rough = replace(near.keyframe(frame), screen=guess, sure=False)
    keyframes = [replace(rough, bezel=bezel) for bezel in bezels] if moment.still.has_edge else [None]
    sightings = filter(None, (sight(frame, moment, keyframe, guess, GUESSED, coarser=-1) for keyframe in keyframes))
    hopeful = takewhile(lambda found: (found.likeness or 0) > _HOPELESS, sightings)
    placed = [found for found in hopeful if found.is_placed and (found.likeness or 0) > _ALIKE]
    return max(placed, key=lambda found: found.edge_score, default=None)


def _alone(frame: Frame, still: Still, guess: Placement) -> Sighting | None:
    """Align as if the screen had never shown anything else."""
    moment = Moment(still, None, overtaken=False, behind=False)
    nearer = closer(frame, moment, None, guess, GUESSED)
    return sight(frame, moment, None, nearer, GUESSED, rounds=8) if nearer else None


def _is_convincing(found: Sighting) -> bool:
    return found.is_precise and (found.likeness or 0) > _CONVINCING
