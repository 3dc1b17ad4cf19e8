"""Faint, sparse text in a shared template: simulated, and in real frames of a projector."""

from dataclasses import replace

import pytest

from gazed.drivers.simulation.lectures import lecture, partly_revealed, sentences, slide, written_on
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.registration import Reference
from gazed.models.registration.evidence import LEAST, SURE
from tools.measuring.filming import judge, registrar_for, uncalibrated
from tools.measuring.real_slides import judge_slides, slide_references

PROJECTOR = replace(SCENES["projector"], slide_us=200_000, gap_us=0)


@pytest.fixture(scope="module")
def slides():
    return lecture(1)


@pytest.fixture(scope="module")
def references(slides):
    return {id: Reference.build(id, rgb) for id, rgb in slides.items()}


def poses(rgb, references, expected=None):
    world = World({"it": rgb}, seed=2, scene=replace(PROJECTOR, slide_us=10**8))
    registrar = registrar_for(uncalibrated(world.lens), references.values())
    registrar.expect(expected)
    return [registrar.process(world.frame(t_us), t_us) for t_us in range(0, 200_000, 40_000)]


@pytest.mark.parametrize(("hint", "mapped"), [(True, 96), (False, 85)])
def test_a_projected_lecture_is_followed_and_never_misplaced(slides, references, hint, mapped):
    tally = judge(World(slides, seed=1, scene=PROJECTOR), references, range(0, 2_400_000, 40_000), hint=hint)
    assert tally.mapped_percent >= mapped and tally.false == 0


def test_after_show_no_other_slide_is_locked(slides, references):
    assert {pose.stimulus for pose in poses(slides["slide 1"], references, "slide 2")} == {None}
    assert {pose.stimulus for pose in poses(slides["slide 1"], references, "not built yet")} == {None}


def test_confidence_falls_for_a_slide_that_is_partly_revealed_or_written_on():
    rgb = slide("Many points", sentences(3, 9))
    versions, references = (rgb, partly_revealed(rgb, 0.6), written_on(rgb, 1)), {"it": Reference.build("it", rgb)}
    whole, *others = (poses(version, references, "it")[-1] for version in versions)
    assert whole.confidence > SURE
    assert all(pose.stimulus == "it" and LEAST <= pose.confidence < whole.confidence for pose in others)


def test_real_slides_with_a_border_faint_text_or_a_shared_paragraph(data):
    references = slide_references(folder := data / "registration/slides")
    ids = "s02_4", "s02_10", "s09_14", "s09_20", "s09_21", "s09_26"
    for show in (False, True):
        assert judge_slides(folder, references, ids, show=show, frames=2) == {"right": len(ids)}
    del references["s09_20"]
    assert judge_slides(folder, references, ["s09_20"], show=False, frames=2) == {"refused": 1}
