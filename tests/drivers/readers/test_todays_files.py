"""Real files of today's trackers. The expected values were computed without gazed, and come with the files."""

import csv
from statistics import median

import pytest

from gazed.client.protocol.errors import GazedError
from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Sample
from tests.drivers.readers.files import story

SCREEN_PX = (1920, 1080)


@pytest.fixture
def today(data):
    return data / "trackers/today"


def read(path, **options):
    source = open_source(path, **options)
    gaze = [item for item in source.items() if isinstance(item, Sample)]
    return source, gaze, round((gaze[-1].t_us - gaze[0].t_us) / 1e6, 3)


def middle(points):
    return tuple(median(getattr(point, axis) for point in points if point and point.x is not None) for axis in "xy")


def test_eyelink_agrees_with_pymovements(today):
    from pymovements.gaze import from_asc

    source, gaze, _ = read(today / "eyelink_binocular.asc")
    left = [sample.left for sample in gaze if sample.left]
    assert (len(gaze), len(left), middle(left)) == (368, 271, (960.6, 538.2))
    assert (source.area_px, source.warnings) == (SCREEN_PX, [])
    assert ("Mark", 1_408_866_000, "TRIALID I902C_low") in story(source.items())
    theirs = from_asc(today / "eyelink_binocular.asc").samples
    assert [sample.t_us / 1000 for sample in gaze] == theirs["time"].to_list()
    ours = [[n for eye in (s.left, s.right) for n in ((eye.x, eye.y) if eye else (None, None))] for s in gaze]
    assert ours == theirs["pixel"].to_list()


def test_gazepoint(today):
    source, gaze, span_s = read(today / "gazepoint_blinks.csv", screen_px=SCREEN_PX)
    seen = [((s.x + 0.5) / 1920, (s.y + 0.5) / 1080) for s in gaze if s.x is not None]
    assert (len(gaze), span_s, len(gaze) - len(seen), source.warnings) == (1165, 19.124, 30, [])
    assert sum(not (0 <= x <= 1 and 0 <= y <= 1) for x, y in seen) == 191
    assert (min(seen)[0], max(seen)[0]) == pytest.approx((-1.58734, 1.49599))


def test_pupil_cloud(today):
    source, gaze, span_s = read(today / "pupil_cloud")
    assert (len(gaze), span_s, source.area_px, source.warnings) == (3385, 16.944, (1088, 1080), [])
    assert sum(sample.x is None for sample in gaze) == 110  # The rows with a blink id.
    _, with_blinks, _ = read(
        today / "pupil_cloud", columns="t=timestamp [ns]:ns,x=gaze x [px],y=gaze y [px],valid=worn"
    )
    assert middle(with_blinks) == pytest.approx((504.81, 557.24), abs=0.005)
    assert all(s.x is None or s == other for s, other in zip(gaze, with_blinks, strict=True))


def test_pupil_player_before_2019(today):
    source, gaze, _ = read(today / "old_pupil")
    assert (sum(sample.x is not None for sample in gaze), source.area_px) == (191, (1280, 720))
    assert middle(gaze) == pytest.approx((496, 303), abs=1)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("tobii_spectrum_600hz.tsv", (12_959, 21.597, 2, 33)), ("eyelink_1000hz.tsv", (20_916, 20.915, 0, 0))],
)
def test_positions_from_the_centre_land_on_their_targets(today, name, counts):
    columns = "t=timestamp:ms,x=left_x+right_x,y=left_y+right_y"
    with pytest.raises(GazedError, match=f"--columns {columns}".replace("+", r"\+")):
        open_source(today / name)
    with pytest.raises(GazedError, match="centre"):
        open_source(today / name, columns=columns, screen_px=SCREEN_PX)
    _, gaze, span_s = read(today / name, columns=f"{columns},origin=centre-down", screen_px=SCREEN_PX)
    assert (len(gaze), span_s, sum(not s.left for s in gaze), sum(not s.right for s in gaze)) == counts
    with (today / name).open() as file:
        targets = [(row["tar_x"], row["tar_y"]) for row in csv.DictReader(file, delimiter="\t")]
    at_top_left = [sample for sample, target in zip(gaze, targets, strict=True) if target == ("-480", "-270")]
    assert middle(at_top_left) == pytest.approx((480, 270), abs=40)
