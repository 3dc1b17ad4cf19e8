import math

import numpy as np
import pytest
from pytest import approx

from gazed.client.protocol.attention import Region
from gazed.client.protocol.messages import MAPS
from gazed.models import load_model
from gazed.models.attention import drawing
from gazed.models.attention.maps import likeliest_targets, unseen
from tests.models.attention.viewing import SIZE_PX, Viewing, saliency_of


def two_spots():
    """Cells are a degree square. The spots are at pixels (104.5, 104.5) and (304.5, 104.5)."""
    cells = np.full((20, 40), 1e-4)
    cells[10, 10], cells[10, 30] = 3, 1
    return cells


@pytest.mark.parametrize("topic", MAPS)
def test_every_map_is_a_distribution(topic):
    drawn = Viewing(saliency=saliency_of(two_spots())).fixate(100, 0, 0).fixate(100, 399, 199).showing.map(topic)
    assert drawn.dtype == np.float32
    assert drawn.min() >= 0
    assert drawn.sum() == approx(1, abs=1e-5)


def test_there_is_no_map_or_prediction_until_there_is_something_to_make_it_from():
    viewing = Viewing()
    assert [viewing.showing.map(topic) for topic in MAPS] == [None] * 4
    viewing.fixate(100, 50, 50)
    assert [topic for topic in MAPS if viewing.showing.map(topic) is not None] == ["map.fixations"]
    assert viewing.on("prediction") == []


def test_the_fixation_map_is_a_gaussian_of_one_degree():
    drawn = Viewing().fixate(100, 101, 101).showing.map("map.fixations")
    xs = (np.arange(drawn.shape[1]) + 0.5) * 400 / drawn.shape[1] - 0.5
    mean = drawn.sum(axis=0) @ xs
    assert (mean, math.sqrt(drawn.sum(axis=0) @ (xs - mean) ** 2)) == approx((101, 10), abs=0.2)


def test_a_fixation_fades_the_unseen_map_to_a_twentieth():
    viewing = Viewing(saliency=saliency_of(two_spots()))
    assert viewing.showing.map("map.unseen") == approx(viewing.showing.map("map.saliency"), rel=1e-4)
    left = viewing.fixate(100, 104.5, 104.5).showing.map("map.unseen")
    assert left[10, 10] / left[10, 30] == approx(3 * math.exp(-3), rel=0.02)


def test_after_hours_the_least_seen_place_is_still_the_peak_of_the_unseen_map():
    counts = np.full((20, 40), 500, np.float32)
    counts[:6, :6] = 0
    left = unseen(np.full((20, 40), 1 / 800, np.float32), counts, SIZE_PX, 10)
    assert (left.argmax(), left.sum()) == (0, approx(1))


def test_a_map_is_drawn_only_on_request_and_only_once_per_change(monkeypatch):
    drawn = []
    monkeypatch.setattr(drawing, "unseen", lambda *_: drawn.append("unseen") or np.ones((1, 1)))
    monkeypatch.setattr(drawing, "fixation_density", lambda *_: drawn.append("fixations"))
    viewing = Viewing(saliency=saliency_of(two_spots())).fixate(100, 50, 50).fixate(100, 150, 50)
    assert drawn == []
    assert viewing.showing.map("map.unseen") is viewing.gaze(100, 50, 50).showing.map("map.unseen")
    assert drawn == ["unseen"]


def test_targets_are_the_peaks_with_the_mass_around_them():
    density = np.zeros((20, 40), np.float32)
    density[10, 10], density[10, 30], density[11, 31] = 0.4, 0.35, 0.25
    targets = [(t.image_x, t.image_y, t.probability) for t in likeliest_targets(density, SIZE_PX, 10)]
    assert targets == [approx((304.5, 104.5, 0.6)), approx((104.5, 104.5, 0.4))]


def test_a_flat_map_has_five_targets_that_do_not_overlap():
    targets = likeliest_targets(np.full((20, 40), 1 / 800, np.float32), SIZE_PX, 10)
    assert [target.probability for target in targets] == approx([9 / 800] * 5)
    assert all(
        max(abs(a.image_x - b.image_x), abs(a.image_y - b.image_y)) >= 30 for a in targets for b in targets if a != b
    )


def test_each_fixation_starts_with_the_prediction_that_the_model_gives_in_python():
    halves = Region("left", (0, 0, 200, 200)), Region("right", (200, 0, 200, 200))
    saliency, path = saliency_of(two_spots()), [(20.0 * i, 150.0) for i in range(15)]
    viewing = Viewing(*halves, saliency=saliency)
    for point in path:
        viewing.fixate(100, *point)
    expected = load_model("fast").next_fixation(saliency.map.unpack(), path, image_size=SIZE_PX, px_per_degree=10)
    assert viewing.showing.map("map.prediction") == approx(expected)
    assert [prediction.fixation for prediction in viewing.on("prediction")] == list(range(1, 16))
    last = viewing.on("prediction")[-1]
    assert last.regions == approx({"left": expected[:, :20].sum(), "right": expected[:, 20:].sum()}, abs=1e-5)
    assert last.targets == likeliest_targets(expected, SIZE_PX, 10)
