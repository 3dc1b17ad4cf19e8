import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazed.client.protocol.errors import GazedError
from gazed.models.pipeline.inputs import Eye, Show
from tests.drivers.readers.files import read, samples, story

PREAMBLE = "** CONVERTED FROM p1.edf using edfapi 4.2\n**\n\n"


def block(start, eyes, *lines, rate=1000, more=""):
    opening = f"START\t{start} \t{eyes}\tSAMPLES\tEVENTS\nPRESCALER\t1\nSAMPLES\tGAZE\t{eyes}{more}\tRATE\t{rate}.00\n"
    return opening + "".join(f"{line}\n" for line in lines) + f"END\t{start + 900} \tSAMPLES\tEVENTS\n"


def one_sample(start, x=10, y=20):
    return block(start, "LEFT", f"{start}\t {x}\t {y}\t 300.0\t...")


@pytest.mark.parametrize("save", [str, str.expandtabs, lambda text: text.replace(".0", ",0").replace("\n", "\r\n")])
def test_each_block_has_its_own_eyes_and_columns(tmp_path, save):
    both = (
        "1000\t 10.0\t 20.0\t 300.0\t 30.0\t 40.0\t 500.0\t.....",
        "1001\t .\t .\t 0.0\t 31.0\t 41.0\t 500.0\t.C...",
    )
    remote = ("3000\t 50.0\t 60.0\t 700.0\t... \t 4717.0\t 2908.0\t 611.2 .............", "3002\t .\t .\t 0.0\t...")
    text = (
        PREAMBLE
        + block(1000, "LEFT\tRIGHT", both[0], "SFIX L   1001", both[1])
        + "MSG\t2000 !CAL Cal coeff:\n   132.75 -13.023  242.52 -0.051945  1.6939\n16815  266.37  426.48  1.4366\n"
        + block(3000, "RIGHT", *remote, rate=500, more="\tHTARGET")
        + one_sample(5000, -32768, -32768)
    )
    source, items = read(tmp_path, save(text))
    lost = (None, None)
    expected = [(1_000_000, 20, 30), (1_001_000, 31, 41), (3_000_000, 50, 60), (3_002_000, *lost), (5_000_000, *lost)]
    assert samples(items) == expected and len(items) == 5
    assert [(item.left, item.right, item.pupil) for item in (items[0], items[2])] == [
        (Eye(10, 20, 300), Eye(30, 40, 500), 400),
        (None, Eye(50, 60, 700), 700),
    ]
    assert (source.warnings, source.area_px, source.pupil_unit) == ([], None, "arbitrary")


@pytest.mark.parametrize("time", [lambda i: 1000 + i // 2, lambda i: 1000 + i / 2])
def test_2000_hz_has_half_milliseconds_however_it_was_converted(tmp_path, time):
    _, items = read(tmp_path, block(1000, "LEFT", *(f"{time(i)}\t10.0\t20.0\t300.0" for i in range(40)), rate=2000))
    assert [item.t_us for item in items] == list(range(1_000_000, 1_020_000, 500))


@pytest.mark.parametrize(
    ("messages", "size_px", "point"),
    [
        (["DISPLAY_COORDS 0 0 1279 1023"], (1280, 1024), (10, 20)),
        (["DISPLAY_COORDS = 0 0 1920 1080"], (1920, 1080), (10, 20)),
        (["GAZE_COORDS 0.00 0.00 1023.00 767.00", "DISPLAY_COORDS 0 0 1919 1079"], (1024, 768), (10, 20)),
        (["GAZE_COORDS -400.00 300.00 400.00 -300.00"], (800, 600), (410, 280)),
    ],
)
def test_the_screen_comes_from_its_coordinates(tmp_path, messages, size_px, point):
    source, items = read(tmp_path, "".join(f"MSG\t900 {text}\n" for text in messages) + one_sample(1000))
    assert (source.area_px, samples(items), len(items)) == (size_px, [(1_000_000, *point)], 1)


def test_messages_are_markers_at_the_time_that_their_offset_gives(tmp_path):
    lines = [f"{t}\t10.0\t20.0\t300.0" for t in range(1000, 1800)]
    lines[5:5] = ["MSG\t1005 -11 flip", 'MSG\t1005 said "a', "MSG\t1005 7", "MSG\t1005 !MODE RECORD CR 1000 2 1 L"]
    lines += ["MSG\t1799 750 onset", "MSG\t1799 !V TRIAL_VAR image cat.png"]
    source, items = read(tmp_path, "MSG\t990 TRIALID 1\n" + block(1000, "LEFT", *lines))
    assert [told[1:] for told in story(items) if told[0] != "Sample"] == [
        (990_000, "TRIALID 1"),
        (1_005_000, 'said "a'),
        (1_005_000, "7"),
        (1_016_000, "flip"),
        (1_049_000, "onset"),
        (1_799_000, "!V TRIAL_VAR image cat.png"),
    ]
    assert all(a.t_us <= b.t_us for a, b in pairwise(items)) and not source.warnings


@pytest.mark.parametrize(
    ("place", "rect"),
    [
        (r"FILL ..\my images\cat.png", (0, 0, 800, 600)),
        ("CENTER cat.png", (300, 250, 200, 100)),
        ("CENTER images/cat.png 200 300", (100, 250, 200, 100)),
        ("CENTER cat.png 200 300 40 20", (180, 290, 40, 20)),
        ("TOP_LEFT cat.png 5 6", (5, 6, 200, 100)),
    ],
)
def test_a_picture_lies_where_data_viewer_would_draw_it_until_its_block_ends(tmp_path, place, rect):
    text = (
        f"MSG\t900 DISPLAY_COORDS 0 0 799 599\nMSG\t999 -1 !V IMGLOAD {place}\n" + one_sample(1000) + one_sample(3000)
    )
    _, items = read(tmp_path, text, picture_size={"cat": (200, 100)}.get)
    assert items[0] == Show(1_000_000, 1_000_000, "cat", rect)
    assert story(items[1:]) == [("Sample", 1_000_000), ("Hide", 1_900_000), ("Sample", 3_000_000)]


REFUSED = {
    "events but no samples": PREAMBLE + block(1000, "LEFT", "EFIX L 1000\t1100\t100\t 961.2\t 540.5\t 284"),
    "no START line": PREAMBLE + "1000\t10.0\t20.0\t300.0\n",
    "HREF positions": one_sample(1000).replace("GAZE", "HREF"),
    "line 6: the clock starts again": one_sample(5000) + one_sample(1000),
    "coordinates change": "".join(f"MSG\t{t} GAZE_COORDS 0 0 {t} 599\n{one_sample(t)}" for t in (799, 1999)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_without_one_recording_of_gaze_says_why(tmp_path, message):
    with pytest.raises(GazedError, match=message):
        read(tmp_path, REFUSED[message])


starts = st.sampled_from(["MSG 5", "MSG 5 GAZE_COORDS", "MSG 5 !V IMGLOAD CENTER a.png", "START", "PRESCALER", "7", ""])
word = st.sampled_from([".", "LEFT", "RIGHT", "END", "inf", "nan", '"', "0", "800", "-3", "1.5"]) | st.text(max_size=2)


@settings(max_examples=150, derandomize=True)
@given(st.lists(st.tuples(starts, st.lists(word, max_size=7).map("\t".join)).map(" ".join), max_size=8))
def test_any_lines_give_finite_gaze_in_order_or_a_message(tmp_path_factory, lines):
    try:
        _, items = read(tmp_path_factory.getbasetemp(), block(1, "LEFT", *lines, "9\t10.0\t20.0\t300.0"))
    except GazedError as error:
        assert "gaze.csv" in str(error)
    else:
        assert all(x is None or math.isfinite(x + y) for _, x, y in samples(items))
        assert all(a.t_us <= b.t_us or story([b])[0][0] == "ClockReset" for a, b in pairwise(items))
