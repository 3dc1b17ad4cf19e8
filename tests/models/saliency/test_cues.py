import numpy as np
import pytest

from gazed.models.saliency.cues import combine, transform
from gazed.models.saliency.gabor import gabor_features
from gazed.models.saliency.itti import centre_surround, peak_weight
from gazed.models.saliency.weights import Cues


def peaks(*heights):
    plane = np.zeros((1, 20, 40), np.float32)
    plane[0, 10, 5 : 5 + 8 * len(heights) : 8] = heights
    return plane


def test_the_first_weight_is_the_squared_lead_of_the_highest_peak():
    weights = [peak_weight(peaks(*heights)).item() for heights in ((4,), (4, 1, 3), (4, 4, 4))]
    assert weights == pytest.approx([1, 0.25, 0])


def test_the_linear_and_exponential_transforms_follow_their_equations():
    plane = np.float32([[[0, 1, 1, 2]]])
    assert transform(plane, Cues("linear", None)).ravel() == pytest.approx([0, 2, 2, 4])
    assert transform(plane, Cues("exponential", None, gamma=2)).ravel() == pytest.approx(np.array([0, 1, 1, 4]) * 4 / 3)


def test_each_iteration_widens_the_lead_of_the_strongest_peak():
    results = [transform(peaks(1, 0.5), Cues("iterative", None, iterations=n))[0, 10] for n in (1, 3, 5)]
    assert 0.5 > results[0][13] / results[0][5] > results[1][13] / results[1][5] > results[2][13] / results[2][5]


def test_only_long_term_normalisation_keeps_a_faint_cue_faint():
    cues = np.concatenate([peaks(1, 0), peaks(0, 0.1), peaks(0, 0)])
    stretched, kept = (combine(cues, Cues("linear", maxima))[10] for maxima in (None, (1, 1, 1)))
    assert (stretched[13] / stretched[5], kept[13] / kept[5]) == pytest.approx((1, 0.1))


def test_a_patch_of_equal_intensity_shows_in_colour_alone():
    rgb = np.full((192, 256, 3), 120, np.uint8)
    rgb[80:110, 100:130] = 180, 60, 120
    contrasts = centre_surround(rgb)
    assert contrasts.shape[:2] == (7, 6)
    assert (contrasts.max(axis=(1, 2, 3)) > 0.01).tolist() == [False] * 5 + [True, False]


def test_each_gabor_orientation_answers_its_own_stripes():
    y, x = np.mgrid[:192, :256]
    grey = (128 + 100 * np.sin(np.where(x < 128, x, y) * np.pi / 3)).astype(np.uint8)
    maps = gabor_features(np.dstack([grey] * 3))
    left, right = maps[..., 4:28].mean(axis=(1, 2)), maps[..., 36:60].mean(axis=(1, 2))
    assert len(maps) == 24 and maps.max() <= 1
    assert (left[:2] > 10 * right[:2]).all() and (right[12:14] > 10 * left[12:14]).all()
