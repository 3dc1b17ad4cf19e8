"""What changed in a picture, and whether people saw it."""

from typing import NamedTuple

from .estimates import Estimate, estimate
from .study import Picture


class ChangeRow(NamedTuple):
    """One picture's line in the report. The counts are of all showings, and the estimates across participants."""

    seen: int
    missed: int
    seen_share: Estimate | None
    time_to_seen_us: Estimate | None


def change_row(picture: Picture) -> ChangeRow | None:
    """Return None if no change was found in the picture."""
    changes = [(look.participant, change) for look in picture.looks for change in look.changes]
    waits_us = [(who, change.t_us - change.start_us) for who, change in changes if change.phase == "seen"]
    share = estimate((who, float(change.phase == "seen")) for who, change in changes)
    return ChangeRow(len(waits_us), len(changes) - len(waits_us), share, estimate(waits_us)) if changes else None
