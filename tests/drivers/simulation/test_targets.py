"""The simulated viewer sits through a validation that gazed leads."""

import dataclasses

import pytest

from gazed.drivers.simulation.iview import IViewX
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.drivers.tracker import Target
from gazed.drivers.trackers.smi.calibration import target_remark
from gazed.drivers.trackers.smi.protocol import remark


@pytest.mark.parametrize("is_ended", [True, False])
def test_the_viewer_faces_a_target_on_the_backdrop_until_the_end_or_the_daemon_has_gone(is_ended):
    world = World({}, seed=1, scene=dataclasses.replace(SCENES["free_head"], sway_deg=0))
    iview = IViewX(world, owns_screen=True)
    iview.receive(remark(target_remark(Target((640, 360), (2560, 1440), on_backdrop=True))).encode(), 1_000_000)
    assert (world.shown(2_000_000), world.image_gaze(2_000_000)) == ("gazed calibration", (319.75, 179.75))
    assert len({world.homography(t_us).tobytes() for t_us in range(1_400_000, 9_000_000, 100_000)}) == 1

    if is_ended:
        iview.receive(remark(target_remark(None)).encode(), 9_000_000)
    else:
        list(iview.poll(12_000_000))
    assert world.shown(12_000_000) is None
    assert world.gaze(13_000_000) != pytest.approx(world.gaze(2_000_000), abs=3)
