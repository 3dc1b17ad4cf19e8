"""The parts of the Gazepoint driver that do no I/O."""

import itertools
import re
from collections import Counter
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazed.client.protocol.errors import GazedError
from gazed.drivers.tracker import BadCalibration
from gazed.drivers.trackers.gazepoint.calibration import Dialogue
from gazed.drivers.trackers.gazepoint.markers import MAX_WAITING, Markers
from gazed.drivers.trackers.gazepoint.protocol import Protocol
from gazed.drivers.trackers.gazepoint.wire import MAX_LINE_BYTES, Element, ElementReader
from gazed.models.pipeline.inputs import Eye
from tests.drivers.trackers.gazepoint.control import TICK_HZ, line

SCREEN_PX = 1920, 1080
GAZE = {"BPOGX": "0.5", "BPOGY": "0.25", "BPOGV": "1"}
CLEARED = Element("ACK", {"ID": "CALIBRATE_CLEAR"})


@pytest.fixture(scope="module")
def session(data):
    return (data / "trackers/today/gazepoint_session.txt").read_bytes()


def read(*pieces):
    reader = ElementReader(counts := Counter())
    return [element for piece in pieces for element in reader.read(piece)], counts


def sampled(*pieces):
    """The samples in these bytes, whose records arrive at 60.9 Hz, and the counts."""
    elements, counts = read(*pieces)
    protocol, samples = Protocol(counts), []
    for element in elements:
        if element.tag == "REC":
            samples.append(protocol.sample(element.fields, 10**9 + len(samples) * 16_420, SCREEN_PX))
        else:
            protocol.note(element)
    return samples, counts


@given(st.lists(st.integers(0, 194_429), max_size=400))
def test_a_real_session_reads_the_same_however_it_is_split(session, cuts):
    pieces = [session[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), len(session)])]
    assert read(*pieces) == read(session)


def test_a_real_session_gives_its_counts_byte_by_byte(session):
    elements, counts = read(*(session[index : index + 1] for index in range(len(session))))
    assert Counter(element.tag for element in elements) == {"ACK": 41, "CAL": 12, "REC": 312} and not counts

    samples, counts = sampled(session)  # Its client never asked for the ticks' frequency.
    assert len(samples) == 312 and not counts
    assert (samples[0].x, samples[0].y) == pytest.approx((0.58249 * 1920 - 0.5, 0.42488 * 1080 - 0.5))
    assert (samples[0].left.x, samples[0].right.x) == pytest.approx((0.57369 * 1920 - 0.5, 0.59129 * 1920 - 0.5))
    assert (samples[0].left.pupil, samples[0].pupil) == (None, pytest.approx(4.69))
    assert (samples[0].device_us, samples[-1].device_us) == (712_770_870, 717_880_000)
    assert all(None not in (sample.x, sample.left.x, sample.right.x) for sample in samples)
    assert sum(sample.left.pupil is None for sample in samples) == 169

    ticked, counts = sampled(line("ACK", ID="TIME_TICK_FREQUENCY", FREQ=TICK_HZ), session)
    assert ticked[0].device_us == 1155508731205 * 10**6 // TICK_HZ and not counts
    assert ticked[-1].t_us - ticked[0].t_us == pytest.approx(5_109_130, abs=3000)


def test_only_the_flags_say_what_is_lost():
    corner = {"BPOGX": 0, "BPOGY": 0, "LPOGX": 0, "LPOGY": 0, "RPOGX": 0.5, "RPOGY": 0.5, "LPMM": 3, "RPMM": 4}
    stale = {"RPOGV": 0, "RPMMV": 0, "RPUPILD": 0.004, "RPUPILV": 1}
    (seen, lost), _ = sampled(*(line("REC", **corner, **stale, BPOGV=on, LPOGV=on, LPMMV=on) for on in (1, 0)))
    assert (seen.x, seen.y, seen.pupil, seen.left, seen.right) == (-0.5, -0.5, 3, Eye(-0.5, -0.5, 3), Eye())
    assert (lost.x, lost.y, lost.pupil, lost.left, lost.right) == (None, None, None, Eye(), Eye())


def test_losses_are_counted_by_the_records_numbers_and_not_by_their_times():
    numbers = [*range(30), 33, 34, 35, 0, 1]  # A gap, and a restart.
    times_s = [index / 60.9 + 0.05 * (index >= 25) for index in range(len(numbers))]
    _, counts = sampled(*(line("REC", CNT=n, TIME=t_s, **GAZE) for n, t_s in zip(numbers, times_s, strict=True)))
    assert counts == {"missed": 3}


@pytest.mark.parametrize("frequency", ["0", "-5", "fast", "4704405731611246592"])
def test_a_senseless_tick_frequency_gives_way_to_the_seconds(frequency):
    answer = line("ACK", ID="TIME_TICK_FREQUENCY", FREQ=frequency)
    assert sampled(answer, line("REC", TIME=2.5, TIME_TICK=7, **GAZE))[0][0].device_us == 2_500_000


def test_what_is_unreadable_is_counted_and_another_clients_marker_does_no_harm():
    record = line("REC", **GAZE, USER='a "b" <c> & d')
    samples, counts = sampled(b"x" * (MAX_LINE_BYTES + 1), b"\r\n", record[:30], b"\r\n", line("REC", CNT=1), record)
    assert [sample and sample.x for sample in samples] == [None, 959.5] and counts == {"garbled": 3}


NAMES = "CNT TIME TIME_TICK BPOGX BPOGV LPOGX LPOGY LPOGV LPMM LPMMV RPUPILD RPUPILV FREQ WIDTH HEIGHT PT CALX CALY LV1"
VALUES = st.sampled_from(["1", "0", "nan", "inf", "1e308", "9" * 400, ""]) | st.floats().map(str) | st.text(max_size=4)
FIELDS = st.dictionaries(st.sampled_from(NAMES.split()), VALUES)


@given(st.lists(FIELDS, max_size=8), st.binary(max_size=40))
def test_any_values_give_samples_that_can_be_recorded_or_a_count(changes, noise):
    pieces = [noise, b"\r\n"]
    for fields in changes:
        pieces += [line("ACK", ID=id, **fields) for id in ("SCREEN_SIZE", "TIME_TICK_FREQUENCY")]
        pieces.append(line("REC", **(GAZE | fields)))
        for id in ("CALIB_START_PT", "CALIB_RESULT"):
            with suppress(GazedError):
                assert started().take(Element("CAL", {"ID": id, **fields})) is False
    samples, counts = sampled(*pieces)
    good = [sample for sample in samples if sample]
    assert len(good) + counts["garbled"] + counts["out_of_order"] >= len(changes)
    assert all(msgspec.msgpack.decode(msgspec.msgpack.encode(each), type=type(each)) == each for each in good)


def started():
    dialogue = Dialogue(5, SCREEN_PX, lambda *_: None)
    dialogue.take(CLEARED)
    dialogue.take(Element("CAL", {"ID": "CALIB_START_PT", "PT": "1", "CALX": "0.5", "CALY": "0.5"}))
    return dialogue


def test_a_real_calibration_is_followed_and_an_earlier_ones_steps_are_not(session):
    shown, (elements, _) = [], read(session)
    dialogue = Dialogue(5, (1000, 1000), lambda *target: shown.append(target))
    assert not any(map(dialogue.take, elements)) and not shown
    assert sum(map(dialogue.take, [CLEARED, *elements])) == 1
    from_corner = [(turn, (x + 0.5, y + 0.5)) for turn, (x, y) in shown]
    assert from_corner == [(1, (500, 500))] * 2 + [(2, (850, 150)), (3, (850, 850)), (4, (150, 850)), (5, (150, 150))]


def test_a_calibration_is_judged_by_its_result(session):
    real = next(element.fields for element in read(session)[0] if element.id == "CALIB_RESULT")

    def ends_with(**changes):
        return started().take(Element("CAL", real | changes))

    assert ends_with(LV2="0", LX2="0.00000", RV3="0")
    with pytest.raises(BadCalibration, match="no eye was found at targets 2 and 4"):
        ends_with(LV2="0", RV2="0", LV4="0", RV4="0")
    with pytest.raises(BadCalibration, match="more than 192 pixels from target 3"):
        ends_with(LX3="0.7", RX3="0.7")
    with pytest.raises(GazedError, match="CALIB_RESULT cannot be read"):
        ends_with(LX1="")


def test_each_marker_waits_for_a_record_to_carry_the_last():
    def values(commands):
        return [re.fullmatch(r'<SET ID="USER_DATA" VALUE="(.*)" />', command)[1] for command in commands]

    markers = Markers(counts := Counter())
    sent = values(command for label in ("a", "a", 'é,"/>\r\n<') for command in markers.add(label, 0))
    assert sent == ["a"] and not markers.advance("0", 1)
    while commands := markers.advance(sent[-1], 2):
        sent += values(commands)
    assert sent == ["a", "0", "a", "___/____", "0"]

    for index in range(MAX_WAITING + 3):
        markers.add(f"m{index}", 10)
    assert counts == {"markers_dropped": 2} and values(markers.advance(None, 10**7)) == ["m1"]
    assert values(markers.abandon()) == ["0"] and counts == {"markers_dropped": MAX_WAITING + 1}
