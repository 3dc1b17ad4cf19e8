"""Tell the scroll offset of content that has no edge or header beside it, from how it moves against the room.

In one frame, every still of a scroll fits, each at its own place. Each also implies a delay, and so what the frames
before and after should show in that place. Only the true one is right about those, unless the speed is constant.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..egomotion import egomotion
from ..view import Frame, Matrix, Placement
from .reel import Chance, Reel, Still, When
from .sighting import slid

SPAN_US = 440_000  # Frames this long before and after are asked,
_APART_US = 75_000  # one every so often,
_LEAST_FRAMES = 4  # and at least so many: with fewer, a scroll at nearly one speed may fit a snapshot too late.
_STEP_US = 8_000  # Between the delays that are tried.
_UNTIMED_US = 600_000  # If the time tells nothing, they reach this far from the still that was recognised.
_BORNE_OUT = 0.85  # The other frames have to match this well, as a share of how well the frame itself does,
_CLEARLY = 0.05  # and by this much better than at any other place.
_FITS = 0.8  # A still that matches this well, likewise, fits at its own place.
_SAME_PX = 1.5  # Places that are closer are not another offset.


def unscrolled(
    chance: Chance, frames: Sequence[Frame], reel: Reel, like: Still, near: Placement
) -> tuple[Still, Placement] | None:
    """Return what a frame shows and about where, given that `like` fits it at `near`. None if `frames` do not tell."""
    frame, when = chance.frame, chance.when if chance.when.is_telling else When(like.t_us, _UNTIMED_US)
    others = [*_turns(frame, frames, near), *_turns(frame, frames[::-1], near)]
    after_us = np.array([other.t_us - frame.t_us for other, _ in others], np.int64)
    shown_us = np.arange(when.t_us - when.doubt_us, when.t_us + when.doubt_us, _STEP_US)
    shown = (np.searchsorted(reel.times_us, shown_us, "right") - 1).clip(0)
    stills = [still for still in reel.during(when) if still.part == like.part]
    if len(others) < _LEAST_FRAMES or not stills:
        return None
    tried = []
    for score, still, place in slid(frame, stills, None, near, math.sqrt(near.area_px) / 2):
        if score < 0.2 or not all(place.carried(turn).in_view for _, turn in others):
            continue
        scores = np.array([reel.view(other, place.carried(turn)) for other, turn in others]) @ reel.signatures.T
        times_us = shown_us[shown == reel.stills.index(still), None] + after_us
        indices = np.searchsorted(reel.times_us, times_us, "right") - 1
        told = (indices >= 0) & ((times_us <= frames[-1].t_us) | (not chance.when.is_telling))
        means = (scores[np.arange(len(others)), indices] * told).sum(axis=1) / told.sum(axis=1).clip(_LEAST_FRAMES)
        tried.append((float(means.max(initial=0)), float(still.signature @ reel.view(frame, place)), still, place))
    if not tried:
        return None
    best, _, still, place = max(tried, key=lambda each: each[0])
    own = max(each[1] for each in tried)
    elsewhere = [each for each in tried if abs(each[3].centre - place.centre) > _SAME_PX]
    # If the true still may be yet to come, only content that does not scroll at all will do.
    if reel.is_incomplete(chance.when) and any(each[1] > _FITS * own for each in elsewhere):
        return None
    rival = max((each[0] for each in elsewhere), default=0)
    return (still, place) if best > max(_BORNE_OUT * own, rival + _CLEARLY * own) else None


def _turns(frame: Frame, frames: Sequence[Frame], screen: Placement) -> list[tuple[Frame, Matrix]]:
    """Return some of the frames that follow `frame` in this order, each with the camera's turn from it."""
    turns = [(frame, np.eye(3))]
    for other in frames[frames.index(frame) :]:
        last, turn = turns[-1]
        if abs(other.t_us - last.t_us) >= _APART_US and abs(other.t_us - frame.t_us) <= SPAN_US:
            turns.append((other, egomotion(last, other, screen.optics, screen.carried(turn).box(1.3)).matrix @ turn))
    return turns[1:]
