"""Recognising, choosing, decoding and dating, with no network."""

import math
import random
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazed.client import GazedError
from gazed.drivers.trackers.lsl.choice import LslSettings, camera_advice, check_area, check_space, choose, describe
from gazed.drivers.trackers.lsl.clock import GazeClock, marker_time_us
from gazed.drivers.trackers.lsl.decoder import decoder_for
from gazed.drivers.trackers.lsl.layouts import parse_channels, recognise
from gazed.drivers.trackers.lsl.streams import marker_label
from tests.drivers.trackers.lsl.connectors import CONNECTORS, HOME_MADE, MARKERS, NAN, Connector, Look

TOBII, NEON, EYELINK = (CONNECTORS[name] for name in ("tobii", "neon", "eyelink"))


def decoded(layout, rows, area_px=(1920, 1080), times_us=None, counts=None):
    decoder = decoder_for(layout, Counter() if counts is None else counts)
    dated = zip(times_us or range(0, 10**9, 50_000), rows, strict=False)
    samples = [it for t_us, row in dated for it in decoder.take(row, t_us, t_us, area_px)]
    return [*samples, *decoder.release(10**6, 0)]


@pytest.mark.parametrize("name", CONNECTORS)
def test_each_connector_gives_pixels_pupils_and_losses(name):
    connector = CONNECTORS[name]
    layout = recognise(connector.stream())
    looks = [Look(0, (100, 200), (110, 210)), Look(1, None, (300, 50)), Look(2, None, None)]
    both, one, none = decoded(layout, map(connector.encode, looks), connector.area_px)
    assert (both.x, both.y, one.x, one.y) == pytest.approx((105, 205, 300, 50))
    assert (none.x, none.y) == (None, None)
    assert (both.pupil, layout.pupil_unit) == (connector.pupil, connector.pupil_unit)
    assert layout.format.space == (None if name.startswith("smi") else connector.space)
    if connector.pupil:
        assert both.left.pupil < both.right.pupil
    if connector.space == "screen" and name != "gazepoint":
        assert (both.left.x, both.right.y, one.left.x) == pytest.approx((100, 210, None))


@pytest.mark.parametrize("name", CONNECTORS)
@given(st.data())
def test_any_values_give_finite_samples_in_order(name, data):
    connector = CONNECTORS[name]
    rows = data.draw(st.lists(st.floats().map(lambda value: [value] * connector.count), max_size=5))
    times_us = data.draw(st.lists(st.integers(0, 10**7), min_size=5, max_size=5))
    samples = decoded(recognise(connector.stream()), rows, times_us=times_us)
    assert all(before.t_us < after.t_us for before, after in pairwise(samples))
    assert all(value is None or math.isfinite(value) for it in samples for value in (it.x, it.y, it.pupil))


@pytest.mark.parametrize("labels", ["x y", "left_x left_y right_x right_y", "Screen_X_left Screen_Y_left"])
def test_common_labels_alone_are_no_connector(labels):
    labels += " Screen_X_right Screen_Y_right"
    assert recognise(Connector("mine", "Gaze", 60, [(label,) for label in labels.split()]).stream()) is None


def test_the_quirks_of_eyelink_gazepoint_and_pupil():
    counts, first, second = Counter(), Look(2**25, (1, 2), (0, 0)), Look(2**25, (3, 4), (0, 0))
    samples = decoded(recognise(EYELINK.stream()), map(EYELINK.encode, [first, first, second]), counts=counts)
    assert [(it.x, it.y) for it in samples] == [(1, 2), (3, 4)] and counts == {"repeated": 1}

    assert decoded(recognise(CONNECTORS["gazepoint"].stream()), [[56816, 0.5, 1, 1, 1, 1]])[0].x is None

    right, shut_left = [0.9, 0.5, 0.25, *[0] * 15, 40, NAN, 4, NAN], [0.1, 0.9, 0.9, *[0] * 15, NAN, 0, NAN, 0]
    layout = recognise(CONNECTORS["pupil"].stream())
    samples = decoded(layout, [right, shut_left] * 5, (1280, 720), range(0, 10**6, 2500))
    assert [(it.x, it.y, it.right.pupil) for it in samples] == [(639.5, 539.5, 4)] * 5


def test_missed_samples_are_counted_but_not_late_ones_or_bursts():
    def missed(times_us):
        counts = Counter()
        decoded(recognise(TOBII.stream()), [[0.5] * 6] * len(times_us), times_us=times_us, counts=counts)
        return counts["missed"]

    assert missed([index * 1000 for index in range(300) if index not in (20, 100, 101)]) == 3
    assert missed([index * 1000 + 900 * (index % 50 == 7) for index in range(300)]) == 0
    assert missed([index // 8 * 16_000 + index % 8 * 10 for index in range(300)]) == 0
    assert missed([index // 2 * 16_000 + index % 2 * 1000 for index in range(300)]) == 0
    assert missed([round(index / 0.6) * 1000 for index in range(300)]) == 0
    noise = random.Random(1)
    assert missed(sorted(noise.sample(range(3_000_000), 300))) == 0
    for every in (10, 5, 4, 3):
        kept = [index for index in range(400) if index % every][:257]
        assert missed([index * 1000 + noise.randrange(100) for index in kept]) == kept[-1] - kept[0] - 256


@pytest.mark.parametrize(
    ("channels", "row", "point"),
    [
        ("x=2,y=1,unit=px", [5, 7, 0], (7, 5)),
        ("x=1,y=2,unit=fraction", [0.5, 0.25, 0], (959.5, 269.5)),
        ("x=1,y=2,unit=fraction,origin=bottom-left", [0.5, 0.25, 0], (959.5, 809.5)),
        ("x=1,y=2,unit=px,origin=bottom-left", [0, 0, 0], (0, 1079)),
        ("x=1,y=2,unit=px,origin=centre-down", [10, 20, 0], (969.5, 559.5)),
        ("left_x=1, left_y=2, unit=px, origin=centre-up", [10, 20, 0], (969.5, 519.5)),
        ("x=1,y=2,valid=3,unit=px", [5, 7, 0], (None, None)),
        ("x=1,y=2,lost=-1,unit=px", [-1, -1, 0], (None, None)),
    ],
)
def test_named_channels(channels, row, point):
    _, layout = choose([HOME_MADE.stream()], LslSettings("lsl://mine", channels))
    (sample,) = decoded(layout, [row])
    assert (sample.x, sample.y) == point


@given(st.lists(st.sampled_from(["x=1", "y=2", "unit=px", "unit=", "lost=a", "origin=x", "left_x=1", "=", "y"])))
def test_any_channels_are_whole_or_refused_by_name(parts):
    try:
        assert set(parse_channels(",".join(parts)).labels) == {"x", "y"}
    except GazedError as error:
        assert "tracker.channels" in str(error)


@pytest.mark.parametrize(
    ("streams", "settings", "words"),
    [
        ([TOBII.stream(), EYELINK.stream()], {}, "set tracker.address to lsl://EyeLink or lsl://Tobii$"),
        ([TOBII.stream("a"), TOBII.stream("b")], {"address": "lsl://Tobii"}, "lsl://Tobii@a or lsl://Tobii@b"),
        ([TOBII._replace(name="gazed").stream()], {}, "no stream is of a known connector"),
        ([TOBII.stream()], {"address": "lsl://tobii"}, "no stream is named 'tobii'; choose among 'Tobii'"),
        ([HOME_MADE.stream()], {"address": "lsl://mine"}, "1 to 3, with no labels; name them as in tracker.channels"),
        ([HOME_MADE.stream()], {"address": "lsl://mine", "channels": "x=0,y=1,unit=px"}, "has no channel '0'"),
        ([], {"channels": "x=1,y=2,unit=px"}, "tracker.channels needs the stream"),
        ([], {"address": "tcp://host:1"}, "must be lsl://NAME"),
        ([NEON.stream()], {}, 'set tracker.space = "scene"'),
        ([NEON.stream()], {"address": f"lsl://{NEON.name}", "channels": "x=x,y=y,unit=px"}, 'space = "scene"'),
        ([CONNECTORS["pupil"].stream()], {"space": "screen"}, 'set tracker.space = "scene"'),
        ([CONNECTORS["pupil"].stream()], {"space": "scene"}, "set camera.gaze_area_px"),
        ([CONNECTORS["smi"].stream()], {}, 'set tracker.space to "screen" or "scene"'),
        ([TOBII.stream()], {"space": "scene"}, 'set tracker.space = "screen"'),
        ([TOBII.stream("a"), TOBII.stream("b")], {"address": "lsl://Tobii@b"}, "set screen.size_px"),
    ],
)
def test_what_could_be_wrong_is_refused_by_its_setting(streams, settings, words):
    with pytest.raises(GazedError, match=words):
        chosen = choose(streams, LslSettings(**settings))
        check_space(*chosen, settings.get("space"))
        check_area(*chosen, settings.get("space"), None)


def test_which_streams_are_markers():
    own, codes = MARKERS._replace(name="gazed markers"), MARKERS._replace(name="codes", type="TTL", format="int32")
    streams = [it.stream() for it in (MARKERS, own, codes, TOBII)]
    assert [it.name for it in streams if it.has_markers(None)] == ["experiment"]
    assert [it.name for it in streams if it.has_markers(["codes", "gazed markers", "Tobii"])] == ["codes"]
    assert "add it to tracker.markers" in describe(streams[0], streams, LslSettings(markers=()))
    assert (marker_label([b"caf\xe9", b""]), marker_label([12.0, 0.5])) == ("caf\ufffd", "12 0.5")


def test_a_streams_own_times_are_kept_through_jitter_corrections_and_a_backlog():
    clock, noise, times_us = GazeClock(), random.Random(1), []
    for index in range(12_000):
        t_us = 10**9 + index * 1000
        arrival_us = max(t_us + noise.randrange(2000, 4000), 10**9 + 8_000_000 * (index >= 3000))
        times_us.append(clock.map(t_us / 1e6 + 70_987, -70_987 + index // 2000 % 2 * 0.001, arrival_us))
        assert abs(times_us[-1] - t_us) <= 1001 and not clock.is_foreign
    assert all(before < after for before, after in pairwise(times_us))


@pytest.mark.parametrize(
    ("stamp_s", "correction_s"),
    [(lambda s: s + 1.7e9, 0), (lambda s: s - 5, 0), (lambda s: s * 1000, 0), (lambda _: NAN, 0), (lambda s: s, None)],
)
def test_times_on_another_clock_give_way_to_arrivals(stamp_s, correction_s):
    clock = GazeClock()
    for arrival_us in range(10**9, 10**9 + 500_000, 5000):
        assert abs(clock.map(stamp_s(arrival_us / 1e6), correction_s, arrival_us) - arrival_us) <= 1
    assert clock.is_foreign


def test_a_marker_keeps_its_time_unless_that_is_on_another_clock():
    assert [marker_time_us(stamp_s, 10, 10**9) for stamp_s in (989.5, 1.7e9, NAN)] == [999_500_000, 10**9, 10**9]


def test_one_channel_is_never_both_pupils():
    def pupils(channels):
        found = recognise(NEON._replace(channels=channels).stream()).channels
        return found.get("left_pupil"), found.get("right_pupil")

    untagged = [channel[:2] for channel in NEON.channels]
    assert pupils(untagged) == pupils(NEON.channels) == (2, 9)
    assert (pupils(untagged[:9]), pupils(NEON.channels[:9])) == ((None, None), (2, None))
    settings = LslSettings("lsl://mine", "x=x,y=y,left_pupil=PupilDiameter,right_pupil=PupilDiameter,unit=px")
    with pytest.raises(GazedError, match="more than once; say left_pupil=3 or 10"):
        choose([HOME_MADE._replace(channels=untagged).stream()], settings)


def test_doctor_suggests_a_streams_own_labels_and_knows_when_they_are_set():
    stream = TOBII._replace(channels=[channel[:1] for channel in TOBII.channels]).stream()
    said = describe(stream, [stream], LslSettings())
    assert "unknown" in said and said.endswith("or with unit=fraction")
    settings = LslSettings("lsl://Tobii", said.split('"')[-2])
    assert choose([stream], settings)[1].channels == recognise(TOBII.stream()).channels
    assert "the tracker's, as tracker.channels says" in describe(stream, [stream], settings)


def test_the_advice_for_a_missing_camera_can_work():
    neon = NEON.stream()
    for said in (camera_advice(neon), describe(neon, [neon], LslSettings())):
        assert "camera.source" in said and 'tracker.driver = "neon"' in said and "screen" not in said
    assert camera_advice(TOBII.stream()) == 'Set tracker.space = "screen".'
    assert camera_advice(CONNECTORS["smi"].stream()) is camera_advice(HOME_MADE.stream()) is None


def test_only_what_could_be_gaze_is_offered():
    codes = MARKERS._replace(name="codes", format="int32", undescribed=2)
    others = [
        it.stream() for it in (MARKERS, codes, MARKERS._replace(name="gazed markers"), TOBII._replace(name="gazed"))
    ]
    with pytest.raises(GazedError, match="choose among 'mine' with"):
        choose([*others, HOME_MADE.stream()], LslSettings())
    with pytest.raises(GazedError, match="none could be a tracker's gaze"):
        choose(others, LslSettings())
