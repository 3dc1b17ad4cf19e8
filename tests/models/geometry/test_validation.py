"""A validation's figures and its verdict, from errors whose answer is known. A degree is 10 pixels."""

import pytest

from gazed.models.geometry.validation import Findings
from gazed.models.geometry.verdict import judge

NONE = (0, 0)


def findings(*errors_px, lost=0, **options):
    """Each target has ten samples with its error, of which the last are lost."""
    return Findings.of([[error] * (10 - lost) + [None] * lost for error in errors_px], 10, **options)


def test_accuracy_precision_and_loss_have_known_answers():
    trembling = [(30, 37), (30, 43)] * 4
    assert Findings.of([trembling, [(30, 40)] * 6 + [None] * 2, [None] * 8], 10).results() == pytest.approx(
        {"targets": 3, "measured": 2, "accuracy_deg": 5, "worst_deg": 5, "precision_rms_deg": 0.3, "loss": 10 / 24}
        | {"offset_x": 30, "offset_y": 40, "residual_deg": 0}
    )
    assert findings((100, 0), (-100, 0)).results()["offset_x"] is None
    assert findings(None, None) is None


@pytest.mark.parametrize(
    ("found", "verdict", "advice", "no_offset"),
    [
        (findings(NONE, NONE), "good", "go on", "gain less"),
        (findings((10, 0), (10, 0), lost=2), "good", "go on", None),
        (findings((11, 0), (11, 0)), "usable", "correct the offset", None),
        (findings(NONE, NONE, (16, 0)), "usable", "calibrate", "gain less"),
        (findings(NONE, NONE, None), "usable", "1 of 3 targets", "gain less"),
        (findings(NONE, NONE, lost=4), "usable", "40% of the samples", "gain less"),
        (findings(NONE, NONE, lost=5), "poor", "50% of the samples", "gain less"),
        (findings((21, 0), (21, 0)), "poor", "correct the offset", None),
        (findings((21, 0), (21, 0), lost=3), "poor", "correct the offset", None),
        (findings(NONE, NONE, (31, 0)), "poor", "calibrate", "gain less"),
        (findings((30, 0), (-30, 0)), "failed", "did not follow", "differs from target to target"),
        (findings(NONE, None), "failed", "1 of 2 targets", "Too few"),
    ],
)
def test_each_verdict_has_a_next_step_and_an_offset_or_a_reason(found, verdict, advice, no_offset):
    judged = judge(found, NONE)
    assert judged.verdict == verdict and advice in judged.advice
    if no_offset:
        assert no_offset in judged.no_offset_reason and judged.offset_px is None
    else:
        assert judged.no_offset_reason is None and judged.offset_px == found.best_px


def test_the_error_follows_the_correction_in_force():
    found = findings(NONE, NONE, correction_px=(18, 0))
    kept, removed = judge(found, (18, 0)), judge(found, NONE)
    assert (kept.verdict, kept.accuracy_px, kept.uncorrected_px, kept.is_estimate) == ("good", 0, 18, False)
    assert (removed.verdict, removed.accuracy_px, removed.is_estimate) == ("usable", 18, True)
    assert (removed.offset_px, removed.residual_px) == ((18, 0), 0)
