"""Fits any saliency model, and its next-fixation model, to pictures with fixations."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import cv2
import numpy as np
from msgspec.structs import replace

from ..client.errors import GazedError
from ..models.cells import Shape, softmax, to_distribution
from ..models.grid import Map
from ..models.prediction import WEIGHT_SHAPE
from ..models.saliency.cues import combine, cue_maps
from ..models.saliency.fitting import Report, Saccade, Schedule, fit_prediction, fit_readout, fit_sharpness
from ..models.saliency.itti import centre_surround
from ..models.saliency.likelihood import LikelihoodMap
from ..models.saliency.model import most_salient
from ..models.saliency.readout import Features, Matrix
from ..models.saliency.svm import SvmMap, svm_features
from ..models.saliency.weights import Cues, Likelihood, Readout, Svm, Weights
from .dataset import Example

Item = TypeVar("Item")
HumanMap = Callable[[Example, Shape], Map]

SCHEDULES = {
    "fast": Schedule(epochs=6, rate=0.02, penalty=3, damping=0.01),
    "deep": Schedule(epochs=5, rate=0.004, penalty=35, damping=1.5),
}
PREDICTION_SCHEDULE = Schedule(epochs=12, rate=0.03, penalty=4, damping=0, batch=256)
SVM_SAMPLES = 200  # From each class of each image, as in the depth paper.
MAX_SACCADES = 80_000  # More no longer improve the fit. Each takes 5 kB.

_FOLDS = 3
_TRACKER_NOISE_DEG = 0.3
_DIGITS = 6


def train(
    start: Weights,
    examples: Sequence[Example],
    trained_on: str,
    report: Report = lambda _: None,
    *,
    mirror: bool = False,
) -> Weights:
    """Return `start`, fitted to the examples. The same examples always give the same model.

    `fast`, `deep` and the next-fixation weights move from `start` only as far as the data justify, so a small data set
    is safe. The papers' models keep only its settings. With `mirror`, `fast` and `deep` also learn from each picture's
    mirror image, which helps with photographs and hurts where reading has a direction.
    """
    readout: Readout
    early = _part(report, 0, 0.8)
    match start.readout:
        case Likelihood():
            readout, maps = _fit_likelihood(start.readout, examples, mirror, early)
        case Svm():
            readout, maps = fit_svm(start.readout, examples, lambda example, shape: example.density(shape), early)
        case Cues():
            readout, maps = _fit_cues(start.readout, examples, early)
    prediction = _fit_next_fixation(start.prediction, examples, maps, _part(report, 0.8, 1))
    return Weights(start.version, trained_on, readout, prediction)


def faded(weights: Weights, share: float) -> Weights:
    """Return a start for `train` that keeps only a share of the saliency weights. At 0 it has learned nothing."""
    readout = weights.readout
    if isinstance(readout, Likelihood):
        linear, products = (_rounded(share * np.array(part)) for part in (readout.linear, readout.products))
        readout = replace(readout, linear=linear, products=products)
    prediction = weights.prediction if share else (0.0,) * len(weights.prediction)
    return replace(weights, readout=readout, prediction=prediction)


def fit_svm(
    settings: Svm, examples: Sequence[Example], human_map: HumanMap, report: Report = lambda _: None
) -> tuple[Svm, list[Map]]:
    """The depth paper's section 2.5. Also return each example's map."""
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    rng = np.random.default_rng(0)
    banks, samples, labels = [], [], []
    for example in _reporting(examples, report):
        features = svm_features(example.image(), example.depth() if "depth" in settings.features else None, settings)
        banks.append(features)
        top = most_salient(human_map(example, features.shape[1:]))
        for label in (False, True) if top.any() else ():
            samples.append(rng.choice(features[:, top == label].T, SVM_SAMPLES, replace=top.sum() < SVM_SAMPLES))
            labels += [label] * SVM_SAMPLES
    if not samples:
        raise GazedError("no place on any picture was looked at more than the rest, so there is nothing to learn")
    scaler = StandardScaler()
    svm = LinearSVC(dual=False).fit(scaler.fit_transform(np.concatenate(samples, dtype=float)), labels)
    weights = svm.coef_[0] / scaler.scale_
    fitted = replace(settings, weights=_rounded(weights), bias=_rounded(svm.intercept_ - weights @ scaler.mean_)[0])
    return fitted, [to_distribution(raw) for raw in map(SvmMap(fitted).from_features, banks)]


def long_term_maxima(settings: Cues, cues: Sequence[Features]) -> Cues:
    """The cue-combination paper's equation 8: the mean over images of each cue's maximum."""
    if settings.maxima is None:
        return settings
    intensity, orientation, colour = np.mean([maps.max(axis=(1, 2)) for maps in cues], axis=0).tolist()
    if not min(intensity, orientation, colour) > 0:
        raise GazedError("long-term maxima need pictures with contrast in intensity, orientation and colour")
    return replace(settings, maxima=(intensity, orientation, colour))


def _fit_cues(settings: Cues, examples: Sequence[Example], report: Report) -> tuple[Cues, list[Map]]:
    cues = [cue_maps(centre_surround(example.image()), settings) for example in _reporting(examples, report)]
    fitted = long_term_maxima(settings, cues)
    return fitted, [to_distribution(combine(maps, fitted)) for maps in cues]


def _fit_likelihood(
    start: Likelihood, examples: Sequence[Example], mirror: bool, report: Report
) -> tuple[Likelihood, list[Map]]:
    """Also return each example's map from a fit that never saw it, or prediction would learn to trust maps too much."""
    model = LikelihoodMap(start)
    bank = model.bank
    features: list[Features] = []
    targets: list[Map] = []
    for example in _reporting(examples, _part(report, 0, 0.4)):
        image = example.image()
        features.append(bank.extract(image))
        rows, columns = features[-1].shape[1:]
        targets.append(example.density((rows * bank.zoom, columns * bank.zoom), _TRACKER_NOISE_DEG))
        if mirror:
            features.append(bank.extract(np.asarray(cv2.flip(image, 1), np.uint8)))
            targets.append(targets[-1][:, ::-1])

    views, each = range(len(features)), 1 + mirror
    schedule = SCHEDULES[start.bank]._replace(penalty=each * SCHEDULES[start.bank].penalty)  # A mirror is no new data.

    def fit(chosen: Sequence[int], report: Report) -> tuple[Matrix, Matrix | None]:
        if not chosen:
            return model.linear, model.products
        subset = [features[i] for i in chosen], [targets[i] for i in chosen]
        return fit_readout(bank, *subset, (model.linear, model.products), schedule, report)

    folds = [
        fit([i for i in views if i // each % _FOLDS != fold], _part(report, 0.4 + 0.13 * fold, 0.53 + 0.13 * fold))
        for fold in range(_FOLDS)
    ]
    held_out = [bank.logits(features[i], *folds[i // each % _FOLDS]) for i in views[::each]]
    counts = [example.counts(logits.shape) for example, logits in zip(examples, held_out, strict=True)]
    sharpness = fit_sharpness(held_out, counts)
    linear, products = fit(views, _part(report, 0.8, 1))
    unit = np.concatenate([(example.points_xy + 0.5) / example.size_px for example in examples])
    (x, y), (spread_x, spread_y) = _rounded(unit.mean(axis=0)), _rounded(np.maximum(unit.std(axis=0), 0.1))
    weights = _rounded(sharpness * linear), () if products is None else _rounded(sharpness * products)
    return Likelihood(start.bank, *weights, (x, y), (spread_x, spread_y)), [softmax(sharpness * x) for x in held_out]


def _fit_next_fixation(
    start: tuple[float, ...], examples: Sequence[Example], maps: Sequence[Map], report: Report
) -> tuple[float, ...]:
    saccades = [
        Saccade(saliency, path.points_xy[:end], example.size_px, path.px_per_degree)
        for example, saliency in zip(examples, maps, strict=True)
        for path in example.scanpaths
        for end in range(2, len(path.points_xy) + 1)
    ]
    if not saccades:
        return start
    chosen = [saccades[i] for i in np.sort(np.random.default_rng(0).permutation(len(saccades))[:MAX_SACCADES])]
    prior = np.array(start, np.float32).reshape(WEIGHT_SHAPE)
    return _rounded(fit_prediction(chosen, prior, PREDICTION_SCHEDULE, report))


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.round(values.astype(float), _DIGITS).ravel().tolist())


def _part(report: Report, start: float, end: float) -> Report:
    return lambda fraction: report(start + (end - start) * fraction)


def _reporting(items: Sequence[Item], report: Report) -> Iterator[Item]:
    for done, item in enumerate(items, start=1):
        yield item
        report(done / len(items))
