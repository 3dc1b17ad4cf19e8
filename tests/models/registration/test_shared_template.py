from dataclasses import replace

from gazed.drivers.simulation.lectures import lecture
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.registration import Reference, matching
from gazed.models.registration.index import ReferenceIndex
from gazed.models.registration.optics import Optics
from gazed.models.registration.schedule import Area
from gazed.models.registration.view import Frame


def test_features_put_the_projected_slide_first_among_those_of_its_template():
    slides = {id: rgb for id, rgb in lecture(1).items() if id.startswith("slide")}
    index = ReferenceIndex(map(Reference.build, slides, slides.values(), strict=True))
    world = World(slides, seed=1, scene=replace(SCENES["projector"], slide_us=500_000, gap_us=0))
    area, optics = Area((0, 0, *world.lens.size_px), 1), Optics(world.lens)
    frames = (Frame(world.frame(500_000 * n), 0) for n in range(len(slides)))
    assert [next(matching.guesses(frame, area, optics, index, []))[0].id for frame in frames] == list(slides)
