"""Regions in parts, neighbours, reported changes and predictions, as a web page has them."""

import pytest

from gazed.client import Region
from gazed.client.protocol.commands import ReportedChange
from gazed.daemon.stimuli.saliency import blind_weights
from gazed.models.attention.showing import Showing
from gazed.models.changes.findings import Findings
from gazed.models.pipeline.inputs import NO_PIXELS, Picture

DELETE, SAVE = Region("Delete", (100, 100, 200, 30)), Region("Save", (100, 130, 200, 30), dwell_ms=300)


def page(*regions):
    return Picture(0, 0, "page", NO_PIXELS, (1280, 1024), regions)


def showing_of(*regions):
    showing = Showing(1, page(*regions), 0)
    showing.set_scale(60)  # The margin of 18 pixels reaches past the middle of a button.
    return showing


def look(showing, ys, from_us=0):
    messages = (showing.sample(from_us + 20_000 * index, True, 200, y) for index, y in enumerate(ys))
    return [message for some in messages for message in some]


def test_a_neighbour_in_which_gaze_rests_gets_the_visit_from_its_first_sample():
    events = look(showing_of(DELETE, SAVE), [115] * 5 + [145] * 30)
    assert [(it.phase, it.region, it.start_us, it.dwell_us) for it in events] == [
        ("enter", "Delete", 0, 40_000),
        ("leave", "Delete", 0, 80_000),
        ("enter", "Save", 100_000, 200_000),
        ("dwell", "Save", 100_000, 300_000),
    ]


def test_no_dwell_falls_due_while_gaze_is_in_the_neighbour():
    assert "dwell" not in [it.phase for it in look(showing_of(DELETE, SAVE), [115] * 22 + [145] * 12)]


def test_only_the_parts_of_a_region_are_visited_and_predicted():
    cut = Region("cut", (100, 100, 200, 400), parts=((100, 100, 200, 50), (100, 450, 200, 50)))
    showing = showing_of(cut, Region("whole", cut.rect), Region("hidden", cut.rect, parts=()))
    assert [it.region for it in look(showing, [300] * 5)] == ["whole"]
    assert [it.region for it in look(showing, [470] * 5, 100_000)] == ["cut"]
    showing.set_blind_weights(blind_weights())
    [prediction] = showing.fixation_started(200_000, 1, 100_000, 200, 470)
    assert 0 == prediction.regions["hidden"] < prediction.regions["cut"] < prediction.regions["whole"]
    assert showing.map("map.saliency") is None and showing.map("map.prediction").sum() == pytest.approx(1)


def test_a_fixation_counts_in_the_regions_as_they_lay_during_it():
    showing = showing_of(DELETE, Region("beneath", DELETE.rect, parts=()))
    showing.set_picture(280_000, page(Region("Delete", DELETE.rect, parts=()), Region("beneath", DELETE.rect)))
    [stats] = showing.fixation_ended(350_000, 1, 0, 300_000, 200, 115)
    assert [region.fixations for region in stats.regions] == [1, 0]


def test_a_reported_change_is_seen_only_where_it_is_visible_and_has_its_own_regions():
    showing = showing_of(DELETE, SAVE)
    changes = [
        ReportedChange("appeared", 7, DELETE.rect, (), ("Save",)),
        ReportedChange("stirred", regions=("Delete",)),
    ]
    [appeared] = showing.note_findings(Findings.reported(0, changes))
    assert (appeared.key, appeared.regions) == (7, ("Save",))
    assert [(it.topic, it.changed) for it in look(showing, [115] * 10)] == [("region", True)]
    showing.note_findings(Findings.reported(200_000, [ReportedChange("moved", 7, DELETE.rect)]))
    assert [(it.phase, it.key) for it in look(showing, [115] * 10, 200_000)] == [("seen", 7)]
