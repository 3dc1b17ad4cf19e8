"""Find the screen with no idea where it is, or which of its stills it shows. This may run on a thread of its own."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from .. import matching
from ..follow import GUESSED
from ..index import ReferenceIndex
from ..optics import Optics
from ..outlines import WITHIN_BEZEL, outlines
from ..schedule import Area
from ..view import Frame, Placement, shift
from .reel import Chance, Moment, Reel, Still, view_of
from .sheet import Keyframe, Sheet
from .sighting import Sighting, closer, sight, slid

_ALIKE = 0.45  # The likeness of content that makes a placed screen this screen,
_CONVINCING = 0.62  # and that which it needs without an edge.
_CUT = 0.72  # The least correlation at the ends of moving content,
_CLEARLY = 0.04  # and by how much it has to beat that at any other scroll offset.
_SAME_PX = 1.5  # Places that are closer are not another offset.
_RESTING = 0.95  # Stills whose signatures correlate more are as good as the same.
_CLEAR = 0.75  # An alignment that scores less may have stuck a little way off.
_DESCRIBED = 4  # The most stills whose features are detected for one search,
_TRIED = 40  # and that are aligned around one guess.


def search(chances: Sequence[Chance], reel: Reel, areas: Sequence[Area], optics: Sequence[Optics]) -> Keyframe | None:
    """Return the screen's place in one of the frames. Outlines are tried in all of them, and features in the last."""
    outlined = ((chance, guess) for each in optics for chance in chances for guess in _outlined(chance, reel, each))
    matched = ((chances[-1], guess) for each in optics for guess in _matched(chances[-1], reel, areas, each))
    doubted = []  # The frames in which the content was found, but not its scroll offset.
    for chance, guess in chain(outlined, matched):
        if chance in doubted or not (found := _recognised(chance, reel, guess)):
            continue
        if verified := _verified(chance, reel, found):
            return Keyframe(chance.frame, verified.screen)
        if _is_convincing(found):
            doubted.append(chance)
            if chance is chances[-1]:
                break
    return None


def _outlined(chance: Chance, reel: Reel, optics: Optics) -> list[Placement]:
    """Guess that an outline is that of the real pixels, of the screen, or of its casing."""
    within = [np.eye(3), shift(0, 0, 1 / WITHIN_BEZEL, 1 / WITHIN_BEZEL)]
    if not (still := reel.during(chance.when)[-1]).has_edge:
        within.append(still.to_screen)
    places = [outline.before(each) for outline, _ in outlines(chance.frame, optics) for each in within]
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
    return found if found and (found.likeness or 0) > _ALIKE / 2 else None


def _verified(chance: Chance, reel: Reel, found: Sighting) -> Sighting | None:
    """Return the screen's place, near content that was found, if the scroll offset is certain."""
    if anchored := anchor(chance, reel, found.screen):
        return anchored
    moment = chance.moment(reel, found.screen)
    if not moment or moment.behind or (moment.rival and moment.overtaken) or (found.likeness or 0) < _ALIKE:
        return None
    if moment.rival:
        return _unscrolled(chance, reel, found)
    return found if _is_convincing(found) else None


def anchor(chance: Chance, reel: Reel, guess: Placement) -> Sighting | None:
    """Place the screen from a close guess, by its edge and by content at rest, without any learnt surroundings."""
    timely = reel.moment(None, chance.when)
    steady = timely.rival is None or timely.rival.signature @ timely.still.signature > _RESTING
    resting = steady and chance.when.is_telling
    moment = timely if resting else chance.moment(reel, guess)
    found = sight(chance.frame, moment, None, guess, GUESSED) if moment else None
    if resting and not (found and found.alignment.score > _CLEAR):
        nearer = closer(chance.frame, timely, None, guess, GUESSED)
        found = sight(chance.frame, timely, None, nearer, GUESSED) if nearer else None
    return found if found and found.is_placed and (found.likeness or 0) > _ALIKE else None


def _unscrolled(chance: Chance, reel: Reel, found: Sighting) -> Sighting | None:
    """Try every still of the time near a place where one matches. Return the best, unless another is nearly as good."""
    frame, own = chance.frame, found.sheet.moment.still
    stills = [still for still in reel.around(own, chance.when) if still.part == own.part]
    tried = []
    for score, still, place in slid(frame, stills, None, found.screen, math.sqrt(found.screen.area_px) / 2)[:_TRIED]:
        if score > 0.2 and (each := _alone(frame, still, place)) and (each.likeness or 0) > _ALIKE:
            tried.append((_cut_likeness(frame, each, stills), each))
    if not tried:
        return None
    cut, best = max(tried, key=lambda each: each[0])
    elsewhere = [score for score, each in tried if abs(each.screen.centre - best.screen.centre) > _SAME_PX]
    certain = cut > max(_CUT, max(elsewhere, default=0) + _CLEARLY)
    return best if certain and _is_convincing(best) else None


def _cut_likeness(frame: Frame, found: Sighting, stills: Sequence[Still]) -> float:
    """Return how well the ends of the moving content match, amid the surroundings as the frame has them."""
    alone, keyframe = found.sheet.moment, Keyframe(frame, found.screen)
    rival = min(stills, key=lambda still: float(still.signature @ alone.still.signature))
    if not (framed := sight(frame, alone, keyframe, found.screen, GUESSED, rounds=1)):
        return 0.0
    return framed.cut_likeness(Sheet(alone._replace(rival=rival), framed.sheet.layout, keyframe).changing)


def _alone(frame: Frame, still: Still, guess: Placement) -> Sighting | None:
    """Align as if the screen had never shown anything else."""
    moment = Moment(still, None, overtaken=False, behind=False)
    nearer = closer(frame, moment, None, guess, GUESSED)
    return sight(frame, moment, None, nearer, GUESSED, rounds=8) if nearer else None


def _is_convincing(found: Sighting) -> bool:
    return found.is_precise and (found.likeness or 0) > _CONVINCING
