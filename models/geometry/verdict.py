"""Judges a validation in words, and says what to do next."""

from typing import NamedTuple

from ...client.protocol.calibration import Validation, Verdict
from ...client.protocol.envelope import Point
from .validation import Findings


class Limits(NamedTuple):
    """The most that a verdict allows. docs/calibration.md states them."""

    accuracy_deg: float
    worst_deg: float
    loss: float


GOOD, USABLE = Limits(1.0, 1.5, 0.2), Limits(2.0, 3.0, 0.4)
MIN_GAIN_DEG = 0.1  # A correction that gains less would only fit the noise.
SEE_THE_EYES = "Check that the eyes are tracked and the screen is in view"


def judge(findings: Findings, correction_px: Point, participant: str | None = None) -> Validation:
    """Return what a validation says of gaze under this correction, which need not be the one that it measured."""
    verdict, reason = _verdict(findings, correction_px), _why_no_offset(findings, correction_px)
    return Validation(
        participant=participant,
        verdict=verdict,
        advice=_advice(findings, verdict, can_correct=reason is None),
        is_estimate=correction_px != findings.made_under_px,
        px_per_degree=None if findings.scale_is_rough else findings.px_per_degree,
        accuracy_px=findings.accuracy_px(correction_px),
        worst_px=findings.worst_px(correction_px),
        uncorrected_px=findings.accuracy_px((0, 0)),
        precision_rms_px=findings.precision_rms_px,
        loss=findings.loss,
        offset_px=None if reason else findings.best_px,
        residual_px=None if reason else findings.accuracy_px(findings.best_px),
        no_offset_reason=reason,
    )


def _verdict(findings: Findings, correction_px: Point) -> Verdict:
    def is_within(limits: Limits) -> bool:
        return (
            findings.accuracy_px(correction_px) <= limits.accuracy_deg * findings.px_per_degree
            and findings.worst_px(correction_px) <= limits.worst_deg * findings.px_per_degree
            and findings.loss <= limits.loss
        )

    if not (findings.is_enough and findings.is_coherent):
        return "failed"
    if is_within(GOOD) and len(findings.offsets_px) == findings.targets:
        return "good"
    return "usable" if is_within(USABLE) else "poor"


def _why_no_offset(findings: Findings, correction_px: Point) -> str | None:
    if not findings.is_enough:
        return "Too few targets were measured to work out a correction."
    if not findings.is_coherent:
        return "No correction can help, since the error differs from target to target."
    if correction_px == findings.best_px != findings.made_under_px:
        return "No other suits these targets better."
    gain_px = findings.accuracy_px(correction_px) - findings.accuracy_px(findings.best_px)
    if gain_px < MIN_GAIN_DEG * findings.px_per_degree:
        return f"Correcting the offset would gain less than {MIN_GAIN_DEG:g}°."
    return None


def _advice(findings: Findings, verdict: Verdict, *, can_correct: bool) -> str:
    if verdict == "good":
        return "Gaze is accurate enough to go on."
    if missed := findings.targets - len(findings.offsets_px):
        fault = f"{missed} of {findings.targets} targets had too little gaze on the screen"
        return f"{fault}. {SEE_THE_EYES}, then validate again."
    if verdict == "failed":
        return "Gaze did not follow the targets. Ask the participant to look at each, or calibrate the tracker again."
    helps = can_correct and _verdict(findings, findings.best_px) != verdict
    if findings.loss > GOOD.loss and not helps:
        return f"{findings.loss:.0%} of the samples were lost. {SEE_THE_EYES}, then validate again."
    step = f"{'correct the offset' if helps else 'calibrate the tracker again'}, then validate again"
    if verdict == "usable":
        return f"Gaze will do for large regions. For small ones, {step}."
    return f"Gaze is too far from the targets: {step}."
