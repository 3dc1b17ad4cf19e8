"""Fits any saliency model, and its next-fixation model, to pictures with fixations."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from ...client.protocol.errors import GazedError
from ...models.cells import Shape, softmax, to_distribution
from ...models.grid import Map
from ...models.prediction.next_fixation import WEIGHT_SHAPE
from ...models.saliency.cues import combine, cue_maps
from ...models.saliency.fitting import Report, SaccadeExample, Schedule, fit_prediction, fit_readout, fit_sharpness
from ...models.saliency.itti import centre_surround
from ...models.saliency.likelihood import LikelihoodMap
from ...models.saliency.model import most_salient
from ...models.saliency.readout import Bank, Features, Matrix
from ...models.saliency.svm import SvmMap, svm_features
from ...models.saliency.weights import Cues, Likelihood, Readout, Svm, Weights
from .dataset import Example

HumanMap = Callable[[Example, Shape], Map]

SCHEDULES = {
    "fast": Schedule(epochs=6, rate=0.02, penalty=3, damping=0.01),
    "deep": Schedule(epochs=5, rate=0.003, penalty=60, damping=2),
}
PREDICTION_SCHEDULE = Schedule(epochs=12, rate=0.03, penalty=4, damping=0, batch=256)
SVM_SAMPLES = 200  # From each class of each image, as in the depth paper.
MAX_SACCADES = 80_000  # More no longer improve the fit. Each takes 5 kB.

_FOLDS = 3  # Of the cross-validation.
_CAUTIONS = (64, 8, 1)  # Factors on the penalty. Cross-validation chooses one, unless there are `_MANY_IMAGES`.
_MANY_IMAGES = 300
_USUAL_FIXATIONS = 120  # A picture counts in proportion to its fixations, up to twice as much as one with this many.
_ADAPTING_PENALTY = 100  # For next-fixation weights that were already fitted to other people.
_TRACKER_NOISE_DEG = 0.2  # The blur of the fixations that a readout is fitted to.
_DIGITS = 6  # The decimals of a weight in a model file.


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
    """Fit a linear SVM that tells the most looked-at cells from the rest, as in the depth paper's section 2.5.

    `human_map` says where people looked. Returns the fitted readout, and its map of each example.
    """
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    rng = np.random.default_rng(0)
    banks, samples, labels = [], [], []
    for example in _reporting(examples, report):
        features = svm_features(example.image(), example.depth() if "depth" in settings.features else None, settings)
        banks.append(features)
        top = most_salient(human_map(example, features.shape[1:]))
        for label in (False, True) if top.any() else ():
            samples.append(rng.choice(features[:, top == label].T, SVM_SAMPLES, replace=bool(top.sum() < SVM_SAMPLES)))
            labels += [label] * SVM_SAMPLES
    if not samples:
        raise GazedError("no place on any picture was looked at more than the rest, so there is nothing to learn")
    scaler = StandardScaler()
    svm = LinearSVC(
        C=1 / (2 * SVM_SAMPLES), dual=False
    )  # One picture's pixels are far from independent: they count once.
    svm.fit(scaler.fit_transform(np.concatenate(samples, dtype=float)), labels)
    weights = svm.coef_[0] / scaler.scale_
    fitted = replace(settings, weights=_rounded(weights), bias=_rounded(svm.intercept_ - weights @ scaler.mean_)[0])
    return fitted, [to_distribution(raw) for raw in map(SvmMap(fitted).from_features, banks)]


def long_term_maxima(settings: Cues, cues: Sequence[Features]) -> Cues:
    """Return the method with the mean over images of each cue's maximum: the cue-combination paper's equation 8.

    A method that normalises peak to peak has no maxima, and is returned as it is.
    """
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


class _View(NamedTuple):
    features: Features
    target: Map


def _fit_likelihood(
    start: Likelihood, examples: Sequence[Example], mirror: bool, report: Report
) -> tuple[Likelihood, list[Map]]:
    """Also return each example's map from a fit that never saw it, or prediction would learn to trust maps too much."""
    model, schedule = LikelihoodMap(start), SCHEDULES[start.bank]
    bank = model.bank
    views = [_views(bank, example, mirror) for example in _reporting(examples, _part(report, 0, 0.4))]
    counts = [example.counts(own[0].target.shape) for example, own in zip(examples, views, strict=True)]

    def fit(caution: float, left_out: int | None, report: Report) -> tuple[Matrix, Matrix | None]:
        chosen = [view for index, own in enumerate(views) if index % _FOLDS != left_out for view in own]
        if not chosen:
            return model.linear, model.products
        cautious = schedule._replace(penalty=schedule.penalty * caution * (1 + mirror))  # A mirror is no new data.
        features, targets = zip(*chosen, strict=True)
        return fit_readout(bank, features, targets, (model.linear, model.products), cautious, report)

    cautions = _CAUTIONS if len(examples) < _MANY_IMAGES else _CAUTIONS[-1:]
    trials = []
    for caution in _reporting(cautions, _part(report, 0.4, 0.85)):
        folds = [fit(caution, fold, lambda _: None) for fold in range(min(_FOLDS, len(examples)))]
        held_out = [bank.logits(own[0].features, *folds[index % _FOLDS]) for index, own in enumerate(views)]
        likelihood = sum(float(np.vdot(np.log(softmax(x)), cells)) for x, cells in zip(held_out, counts, strict=True))
        trials.append((likelihood, caution, held_out))
        if max(trials)[1] != caution:
            break
    _, caution, held_out = max(trials)
    sharpness = fit_sharpness(held_out, counts)
    linear, products = fit(caution, None, _part(report, 0.85, 1))
    weights = _rounded(sharpness * linear), () if products is None else _rounded(sharpness * products)
    return Likelihood(start.bank, *weights, *_centre_bias(examples)), [softmax(sharpness * x) for x in held_out]


def _views(bank: Bank, example: Example, mirror: bool) -> list[_View]:
    image = example.image()
    features = bank.extract(image)
    density = example.density((features.shape[1] * bank.zoom, features.shape[2] * bank.zoom), _TRACKER_NOISE_DEG)
    target = density * np.float32(min(len(example.points_xy) / _USUAL_FIXATIONS, 2))
    views = [_View(features, target)]
    if mirror:
        views.append(_View(bank.extract(np.asarray(cv2.flip(image, 1), np.uint8)), target[:, ::-1]))
    return views


def _centre_bias(examples: Sequence[Example]) -> tuple[tuple[float, float], tuple[float, float]]:
    unit = np.concatenate([(example.points_xy + 0.5) / example.size_px for example in examples])
    (x, y), (spread_x, spread_y) = _rounded(unit.mean(axis=0)), _rounded(np.maximum(unit.std(axis=0), 0.1))
    return (x, y), (spread_x, spread_y)


def _fit_next_fixation(
    start: tuple[float, ...], examples: Sequence[Example], maps: Sequence[Map], report: Report
) -> tuple[float, ...]:
    saccades = [
        SaccadeExample(saliency, path.points_xy[:end], example.size_px, path.px_per_degree)
        for example, saliency in zip(examples, maps, strict=True)
        for path in example.scanpaths
        for end in range(2, len(path.points_xy) + 1)
    ]
    if not saccades:
        return start
    chosen = [saccades[i] for i in np.sort(np.random.default_rng(0).permutation(len(saccades))[:MAX_SACCADES])]
    prior = np.array(start, np.float32).reshape(WEIGHT_SHAPE)
    schedule = PREDICTION_SCHEDULE._replace(penalty=_ADAPTING_PENALTY) if prior.any() else PREDICTION_SCHEDULE
    return _rounded(fit_prediction(chosen, prior, schedule, report))


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.round(values.astype(float), _DIGITS).ravel().tolist())


def _part(report: Report, start: float, end: float) -> Report:
    return lambda fraction: report(start + (end - start) * fraction)


def _reporting[Item](items: Sequence[Item], report: Report) -> Iterator[Item]:
    for done, item in enumerate(items, start=1):
        yield item
        report(done / len(items))
