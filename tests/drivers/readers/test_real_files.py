"""The expected values were computed without gazed, and come with the files."""

from statistics import fmean

import pytest

from gazed.client.protocol.errors import GazedError
from gazed.drivers.readers import open_source
from gazed.models.pipeline.inputs import Sample
from tests.drivers.readers.files import eye_summary, samples, story

# File: samples, valid, first and last time, largest gap, area, messages
FILES = {
    "smi_hed/hed50_constructed_Samples.txt": (3000, 2144, 10000019979, 10059888958, 21489, (752, 480), 0),
    "smi_red/red50_Samples.txt": (627, 623, 2709448047, 2721905853, 20022, (1280, 1024), 1),
    "smi_red/redn60_Samples.txt": (5786, 5625, 2882291263, 2978687208, 33218, (800, 600), 2),
    "smi_hispeed/hispeed500_Samples.txt": (18281, 18208, 19527997760, 19564571122, 2062, (1280, 1024), 1),
    "smi_hispeed/hispeed500_nocolumns_Samples.txt": (5651, 5452, 10250551815, 10261855874, 2044, (1280, 1024), 1),
    "smi_etg/etg60_raw.csv": (4329, 2981, 86386700, 158212100, 17500, None, 0),
}


@pytest.mark.parametrize("name", FILES)
def test_a_trackers_file_gives_its_known_values(data, name):
    source = open_source(data / "trackers" / name)
    items = list(source.items())
    times = [t_us for t_us, _, _ in samples(items)]
    valid = sum(x is not None for _, x, _ in samples(items))
    gap_us = max(map(int.__sub__, times[1:], times, strict=False))
    messages = sum(told[0] in ("Show", "Mark") for told in story(items))
    assert (len(times), valid, times[0], times[-1], gap_us, source.area_px, messages) == FILES[name]
    assert [warning for warning in source.warnings if "blink" not in warning] == []


@pytest.mark.parametrize(
    ("name", "mean"),
    [
        ("smi_hed/hed50_constructed_Samples.txt", (357.38, 301.86)),
        ("smi_hispeed/hispeed500_Samples.txt", (474.48, 517.82)),
        ("smi_hispeed/hispeed500_nocolumns_Samples.txt", (496.8, 231.2)),
    ],
)
def test_a_monocular_file_gives_its_known_mean(data, name, mean):
    points = [(x, y) for _, x, y in samples(open_source(data / "trackers" / name).items()) if x is not None]
    assert tuple(map(fmean, zip(*points, strict=True))) == pytest.approx(mean, abs=0.005)


# Worked out with awk. For each eye: its samples, their mean x, and their mean pupil size.
@pytest.mark.parametrize(
    ("name", "unit", "left", "right"),
    [
        ("smi_red/red50_Samples.txt", "mm", (623, 625.431, 3.8188), (623, 625.431, 3.6419)),
        ("smi_red/redn60_Samples.txt", "mm", (5620, 375.292, 4.9181), (5515, 421.189, 5.1850)),
        ("smi_hed/hed50_constructed_Samples.txt", "px", (2144, 357.376, 78.4908), None),
        ("smi_hispeed/hispeed500_Samples.txt", "px", (18208, 474.475, 40.7135), None),
        ("smi_hispeed/hispeed500_nocolumns_Samples.txt", "px", (5452, 496.800, 38.7449), None),
        ("smi_etg/etg60_raw.csv", "mm", None, (2972, 473.754, 4.3495)),
    ],
)
def test_each_eye_gives_its_known_means(data, name, unit, left, right):
    source = open_source(data / "trackers" / name)
    found = [item for item in source.items() if isinstance(item, Sample)]
    assert source.pupil_unit == unit
    assert eye_summary(sample.left for sample in found) == pytest.approx(left, abs=0.0006)
    assert eye_summary(sample.right for sample in found) == pytest.approx(right, abs=0.0006)
    for sample in found:
        sizes = [eye.pupil for eye in (sample.left, sample.right) if eye and eye.pupil]
        assert sample.pupil == (fmean(sizes) if sizes else None)


def test_the_head_mounted_file_has_every_frame_after_32_stale_rows(data):
    told = story(open_source(data / "trackers/smi_hed/hed50_constructed_Samples.txt").items())
    assert [kind for kind, *_ in told].index("FrameTime") == 32
    assert [item[2] for item in told if item[0] == "FrameTime"] == list(range(1481))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smi_events/redn60_Events.txt", "Events file"),
        ("smi_events/red120_comma_Events.txt", "Events file"),
        ("neon_surface/gaze.csv", "Neon surface export"),
        ("smi_stream/default_format_capture.txt", "capture of iView X's stream"),
    ],
)
def test_a_file_without_usable_gaze_is_recognised(data, name, message):
    with pytest.raises(GazedError, match=message):
        open_source(data / "trackers" / name)


def test_a_gzipped_lund_trial_reads_without_a_warning(data):
    source = open_source(data / "events/lund2013/img/TH34_img_vy.csv.gz")
    assert len(samples(source.items())) == 4988
    assert source.warnings == []
