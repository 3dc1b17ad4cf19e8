"""Gaze that human coders labelled, and the scores of a detector against them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gazed.models.fixations import Boundary, Detector
from gazed.models.fixations.detector import Judge

FIXATION, PURSUIT = 1, 4  # Codes in the data sets' label columns.
LUND_PX_PER_DEGREE = 31.5, 29.9  # Along x and y.
HOOGE_PX_PER_DEGREE = 42.8, 42.8

Span = tuple[int, int]  # The times of a fixation's first and last sample.


@dataclass(frozen=True)
class Trial:
    """One stretch of gaze, with each coder's label for every sample."""

    name: str
    t_us: NDArray[np.int64]
    gaze_deg: NDArray[np.complex128]  # x + iy, NaN where lost.
    labels: NDArray[np.int8]  # (coders, samples)

    @property
    def interval_us(self) -> float:
        """The median time from one sample to the next."""
        return float(np.median(np.diff(self.t_us)))

    @property
    def participant(self) -> str:
        """Who was recorded, for a trial of Lund 2013: the number that follows two letters in its name."""
        return self.name[2:4]

    def samples(self) -> list[tuple[int, float | None, float | None]]:
        """Return the time, x and y of each sample as `Detector.update` takes them, with None where gaze is lost."""
        rows = zip(self.t_us.tolist(), self.gaze_deg.tolist(), strict=True)
        return [(t_us, None, None) if math.isnan(z.real) else (t_us, z.real, z.imag) for t_us, z in rows]

    def take(self, kept: slice | NDArray[np.intp]) -> Trial:
        """Return the trial with only these samples and their labels."""
        return Trial(self.name, self.t_us[kept], self.gaze_deg[kept], self.labels[:, kept])


def read_trials(folder: Path, px_per_degree: tuple[float, float]) -> list[Trial]:
    """Read files of `t_us,x,y,label...`."""
    trials = []
    for path in sorted(folder.glob("*.csv.gz")):
        t_us, x, y, *labels = np.genfromtxt(path, delimiter=",", skip_header=1).T
        gaze_deg = x / px_per_degree[0] + 1j * y / px_per_degree[1]
        trials.append(Trial(path.name.partition(".")[0], t_us.astype(np.int64), gaze_deg, np.array(labels, np.int8)))
    return trials


def at_50_hz(trial: Trial, phase: float = 0.0) -> Trial:
    """Keep every nth sample, for about 50 Hz. `phase`, from 0 to below 1, chooses which of the n."""
    every = round(20_000 / trial.interval_us)
    return trial.take(slice(int(phase * every), None, every))


def with_noise(trial: Trial, rng: np.random.Generator) -> Trial:
    """Add 0.3 degrees of white noise (0.212 on each axis), and lose 5% of the samples."""
    noise = rng.normal(0, 0.212, (len(trial.t_us), 2)) @ [1, 1j]
    return replace(trial, gaze_deg=np.where(rng.random(len(noise)) < 0.05, np.nan, trial.gaze_deg + noise))


def announcements(trial: Trial, judge: Judge | None = None) -> Iterator[tuple[int, Boundary]]:
    """Feed a trial to the live detector. Yield each boundary with the time of the sample that revealed it."""
    detector = Detector(judge)
    for sample in trial.samples():
        for boundary in detector.update(*sample):
            yield sample[0], boundary
    for boundary in detector.flush():
        yield int(trial.t_us[-1]), boundary


def detected(trial: Trial, judge: Judge | None = None) -> list[Span]:
    """Return the fixations that the live detector finds in a trial. `judge` replaces its network."""
    return [(found.start_us, found.end_us) for _, found in announcements(trial, judge) if found.phase == "end"]


def spans_of(t_us: NDArray[np.int64], fixating: NDArray[np.bool_]) -> list[Span]:
    """Return the first and last time of each unbroken run of samples that are marked as fixating."""
    edges = np.flatnonzero(np.diff(fixating, prepend=False, append=False))
    return list(zip(t_us[edges[::2]].tolist(), t_us[edges[1::2] - 1].tolist(), strict=True))


def matches(truth: Sequence[Span], found: Sequence[Span], interval_us: float) -> list[tuple[int, int]]:
    """Pair events one to one where their intersection is half of their union. Each extends half a sample each way."""
    ours, theirs = np.reshape(found, (1, -1, 2)), np.reshape(truth, (-1, 1, 2))
    inner, outer = np.minimum(ours, theirs), np.maximum(ours, theirs)
    overlap = (inner[..., 1] - outer[..., 0] + interval_us) / (outer[..., 1] - inner[..., 0] + interval_us)
    pairs = {int(j): int(i) for i, j in dict(np.argwhere(overlap >= 0.5).tolist()).items()}
    return [(i, j) for j, i in pairs.items()]


def agreement(results: Iterable[tuple[Trial, Sequence[Span]]]) -> tuple[float, float]:
    """Return Cohen's kappa over samples and F1 over events, each pooled per coder and then averaged."""
    return scores(sum(tally(trial, found) for trial, found in results))


def scores(totals: NDArray[np.int64]) -> tuple[float, float]:
    """Return Cohen's kappa and the events' F1, each as the mean over coders, from a sum of `tally` results."""
    samples, theirs, ours, alike, events, matched = np.transpose(totals)
    chance = (theirs * ours + (samples - theirs) * (samples - ours)) / samples**2
    return float(np.mean((alike / samples - chance) / (1 - chance))), float(np.mean(2 * matched / events))


def tally(trial: Trial, found: Sequence[Span]) -> NDArray[np.int64]:
    """Return a row of counts for each coder. Those of several trials add up.

    The columns are samples, the coder's fixation samples, ours, samples labelled alike, both sides' events together,
    and matched pairs of events.
    """
    ours = np.zeros(len(trial.t_us), bool)
    for start_us, end_us in found:
        ours[trial.t_us.searchsorted(start_us) : trial.t_us.searchsorted(end_us, "right")] = True
    rows = []
    for theirs in trial.labels == FIXATION:
        truth = spans_of(trial.t_us, theirs)
        matched = len(matches(truth, found, trial.interval_us))
        rows.append([len(ours), theirs.sum(), ours.sum(), (ours == theirs).sum(), len(truth) + len(found), matched])
    return np.array(rows)
