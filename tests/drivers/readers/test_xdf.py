import gzip
import random

import numpy as np
import pytest

from gazed.client import GazedError
from gazed.daemon.config.loading import load_config
from gazed.daemon.sources.opening import open_file
from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Mark, Sample
from tests.drivers.trackers.lsl.connectors import CONNECTORS, HOME_MADE, MARKERS, Look, write_xdf

SCREEN = "screen.size_px=[1920,1080]"


def opened(path, *settings):
    return open_file(path, load_config(None, settings))


def gaze(name, count=300):
    connector = CONNECTORS[name]
    looks = [Look(index * 10, (100 + index, 200), (100 + index, 200)) for index in range(count)]
    return connector, [(50 + look.t_ms / 1000, connector.encode(look)) for look in looks], 50


@pytest.fixture
def neon(data):
    return data / "trackers/today/neon_lsl.xdf"


def test_a_real_neon_recording(neon):
    source = open_source(neon)
    samples = list(source.items())
    assert (len(samples), source.space, source.area_px, source.pupil_unit) == (10_548, "scene", (1600, 1200), "mm")
    assert (samples[0].x, samples[0].y) == pytest.approx((715.022, 183.383), abs=1e-3)
    assert (samples[0].left.pupil, samples[0].right.pupil) == pytest.approx((3.949, 4.022), abs=1e-3)
    assert np.mean([(it.x, it.y) for it in samples], axis=0) == pytest.approx((999.525, 331.590), abs=1e-2)
    assert (samples[-1].t_us - samples[0].t_us) / 1e6 == pytest.approx(53.02, abs=0.01)
    assert 13_000 < samples[0].t_us / 1e6 < 14_000  # The recorder's clock; the phone's is 70,987 s ahead.
    assert source.lens.size_px == (1600, 1200) and not source.warnings


def test_its_home_made_stream_is_read_once_its_channels_are_named(neon):
    named = "tracker.driver=lsl", "tracker.address=lsl://SurfaceGaze_0"
    with pytest.raises(GazedError, match=r"1 to 3, with no labels; name them as in tracker\.channels"):
        opened(neon, *named)
    samples = list(opened(neon, *named, SCREEN, "tracker.channels=x=1,y=2,unit=fraction,origin=bottom-left").steps())
    assert len(samples) == 1590
    assert (samples[0].x, samples[0].y) == pytest.approx((1.2364634 * 1920 - 0.5, 0.3381971 * 1080 - 0.5), abs=1e-2)


@pytest.mark.parametrize("name", CONNECTORS)
def test_each_connectors_recording(name, tmp_path):
    connector = CONNECTORS[name]
    sizes = [SCREEN, "tracker.space=screen"] if connector.space == "screen" else []
    sizes += ["camera.gaze_area_px=[1280,720]"] * (name == "pupil")
    file = opened(write_xdf(tmp_path / "any name", gaze(name)), *sizes)
    expected = [(100_000_000 + index * 10_000, 100 + index, 200) for index in range(300)]
    np.testing.assert_allclose([(it.t_us, it.x, it.y) for it in file.steps()], expected, atol=0.01, rtol=0)
    assert (file.geometry.space, file.geometry.setup(0).pupil_unit) == (connector.space, connector.pupil_unit)


@pytest.mark.parametrize(
    ("names", "settings", "words"),
    [
        (["tobii"], [], r"set screen\.size_px"),
        (["pupil"], [], r"set camera\.gaze_area_px"),
        (["smi"], [], r"set tracker\.space"),
        (["neon"], ["tracker.space=screen"], 'set tracker.space = "scene"'),
        (["neon"], ["camera.gaze_area_px=[800,600]"], r"= \[1600, 1200\]"),
        (["neon", "eyelink"], [], "lsl://EyeLink or lsl://phone_Neon Gaze, along with tracker.driver = lsl"),
    ],
)
def test_what_could_be_wrong_is_refused(names, settings, words, tmp_path):
    with pytest.raises(GazedError, match=words):
        opened(write_xdf(tmp_path / "a.xdf", *map(gaze, names)), *settings)


def test_fractions_do_not_pass_for_pixels(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", (HOME_MADE, [(100 + index / 50, [0.4, 0.6, 0]) for index in range(50)], 0))
    with pytest.raises(GazedError, match="unit=fraction"):
        opened(path, "tracker.driver=lsl", "tracker.address=lsl://mine", "tracker.channels=x=1,y=2,unit=px")


def test_markers_fall_among_the_samples_by_their_own_clocks(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf",
        gaze("eyelink"),
        (MARKERS, [(1001.005, ["go"]), (1002, [""])], -900),
        (MARKERS._replace(name="gazed markers"), [(101, ["own"])], 0),
        (MARKERS._replace(name="unix"), [(1.7e9, ["far"])], 0),
    )
    (packed := tmp_path / "a.xdfz").write_bytes(gzip.compress(path.read_bytes()))
    source = open_source(packed)
    items = list(source.items())
    assert [(index, it.t_us, it.label) for index, it in enumerate(items) if type(it) is Mark] == [
        (101, 101_005_000, "go")
    ]
    assert source.warnings == ["1 markers of 'unix' left out because they are not on the gaze's clock"]


def test_a_trigger_line_gives_a_marker_at_each_change_to_a_code(tmp_path):
    line = MARKERS._replace(rate_hz=100, format="float32")
    held = [(101 + index / 100, [code]) for index, code in enumerate([0, 5, 5, 7, 0, np.nan, np.nan, 7, 7])]
    items = open_source(write_xdf(tmp_path / "a.xdf", gaze("eyelink"), (line, held, 0))).items()
    marks = [(it.t_us, it.label) for it in items if type(it) is Mark]
    assert marks == [(101_010_000, "5"), (101_030_000, "7"), (101_070_000, "7")]


def test_the_streams_of_a_restarted_connector_are_joined_but_not_two_at_once(tmp_path):
    connector, rows, _ = gaze("tobii", 50)

    def run(uid, offset_s):
        class Run(type(connector)):
            def xml(self):
                return super().xml().replace(b"<info>", b"<info><uid>%s</uid>" % uid)

        return Run(*connector), rows, offset_s

    samples = opened(write_xdf(tmp_path / "a.xdf", run(b"b", 60), run(b"a", 50)), SCREEN).steps()
    assert [it.t_us for it in samples] == [s * 10**6 + index * 10_000 for s in (100, 110) for index in range(50)]
    with pytest.raises(GazedError, match="2 different streams are named 'Tobii@booth'"):
        opened(write_xdf(tmp_path / "b.xdf", run(b"a", 50), run(b"b", 50.1)), SCREEN)


def test_a_file_that_is_cut_short_gives_its_whole_chunks(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", gaze("eyelink"))
    path.write_bytes(path.read_bytes()[:-1000])
    source = open_source(path)
    assert len(list(source.items())) == 200 and "cut short" in source.warnings[0]


def test_any_damage_gives_samples_or_a_refusal(tmp_path):
    path, seeded = write_xdf(tmp_path / "a.xdf", gaze("eyelink", 30), (MARKERS, [(100, ["go"])], 0)), random.Random(1)
    whole = path.read_bytes()
    for _ in range(15):
        at = seeded.randrange(4, len(whole))
        path.write_bytes(whole[:at] + (seeded.randbytes(1) + whole[at + 1 :]) * (seeded.random() < 0.7))
        try:
            times_us = [it.t_us for it in open_source(path).items() if type(it) is Sample]
        except GazedError as error:
            assert str(path) in str(error)
        else:
            assert times_us == sorted(set(times_us))
