import shlex

import pytest

from gazed.client.protocol.errors import GazedError
from gazed.client.testing import private_daemon
from gazed.models.pipeline.inputs import Eye
from tests.drivers.readers.files import read, samples, story, write_video
from tests.support import first, gazed, rows

SCREEN_PX = (800, 600)
PLAIN = "t=t:ms,x=gx,y=gy"


def table(position, count=60):
    return "t,gx,gy\n" + "".join(f"{i * 10},{position(i)}\n" for i in range(count))


@pytest.mark.parametrize(
    ("unit", "cell"),
    [("s", "1700000000.123456"), ("ms", "1700000000123.456"), ("us", 1700000000123456), ("ns", 1700000000123456015)],
)
def test_times_are_exact_in_every_unit(tmp_path, unit, cell):
    text = f"A title\n\nGaze Y;Time (h:m), total;Gaze X\n2,5;{str(cell).replace('.', ',')};1,5\n"
    _, items = read(tmp_path, text, columns=f"t=Time (h:m), total:{unit}, x=gaze_x, y=Gaze Y")
    assert samples(items) == [(1_700_000_000_123_456, 1.5, 2.5)]


def test_flags_and_pictures_come_from_the_named_columns(tmp_path):
    flags = ["1", "0", "TRUE", "False", "Valid", "", "1.0", "4"]
    text = "t,gx,gy,ok,slide\n" + "".join(f"{i * 10},5,6,{ok},{'ab'[i // 4]}.png\n" for i, ok in enumerate(flags))
    columns = f"{PLAIN},valid=ok,stimulus=slide"
    source, items = read(tmp_path, text, columns=columns)
    assert [x for _, x, _ in samples(items)] == [5, None] * 4
    assert [told for told in story(items) if told[0] != "Sample"] == [("Show", 0, "a"), ("Show", 40_000, "b")]
    assert len(source.warnings) == 1 and "neither 1 nor 0: 1 (line 9" in source.warnings[0]
    assert len(samples(read(tmp_path, text, columns=columns, select={"stimulus": "b"})[1])) == 4


def test_two_eyes_give_their_mean(tmp_path):
    text = "t,lx,ly,rx,ry,lv,rv,lp,rp\n0,10,20,30,40,1,1,3,4\n10,10,20,30,40,0,1,3,4\n20,nan,nan,30,40,1,0,3,4\n"
    _, items = read(tmp_path, text, columns="t=t:ms,x=lx+rx,y=ly+ry,valid=lv+rv,pupil=lp+rp")
    assert [(item.x, item.y, item.pupil) for item in items] == [(20, 30, 3.5), (30, 40, 4), (None, None, None)]
    assert (items[0].left, items[0].right) == (Eye(10, 20, 3), Eye(30, 40, 4))


@pytest.mark.parametrize(
    ("origin", "pixels", "fractions"),
    [
        ("top-left", (200, 150), (199.5, 149.5)),
        ("bottom-left", (200, 449), (199.5, 449.5)),
        ("centre-down", (599.5, 449.5), (599.5, 449.5)),
        ("center-up", (599.5, 149.5), (599.5, 149.5)),
    ],
)
def test_every_origin_gives_pixels_from_the_top_left(tmp_path, origin, pixels, fractions):
    for cells, unit, expected in (("200,150", "", pixels), ("0.25,0.25", ":fraction", fractions)):
        columns = f"t=t:ms,x=gx{unit},y=gy{unit},origin={origin}"
        assert samples(read(tmp_path, f"t,gx,gy\n0,{cells}\n", columns=columns, screen_px=SCREEN_PX)[1]) == [
            (0, *expected)
        ]


def test_with_a_video_fractions_are_of_its_frame(tmp_path):
    video = write_video(tmp_path / "scene.mp4", (160, 120), 1)
    columns = "t=t:ms,x=gx:fraction,y=gy:fraction"
    _, items = read(tmp_path, "t,gx,gy\n0,0.5,0.5\n", video=video, columns=columns, screen_px=SCREEN_PX)
    assert samples(items) == [(0, 79.5, 59.5)]


def test_positions_about_the_centre_are_never_placed_from_the_corner(tmp_path):
    centred = table(lambda i: f"{100 + i % 50},{100 + i % 7}" if i < 3000 else f"{-i / 20},100", 9000)
    plain = centred.replace("t,gx,gy", "t_us,x,y").replace("0,", "0000,")
    for text, columns in ((centred, PLAIN), (plain, None)):
        with pytest.raises(GazedError, match="origin=centre-down"):
            read(tmp_path, text, columns=columns, screen_px=SCREEN_PX)
    assert "not screen pixels" in read(tmp_path, centred, columns=PLAIN)[0].warnings[0]
    assert not read(tmp_path, centred, columns=f"{PLAIN},origin=top-left", screen_px=SCREEN_PX)[0].warnings
    mostly_lost = table(lambda i: "-1,-1" if i % 3 else f"{i},100", 300)
    assert not read(tmp_path, mostly_lost, columns=PLAIN, screen_px=SCREEN_PX)[0].warnings


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("", "takes t=NAME:UNIT"),
        ("t=t:ms,x=gx", "lacks y="),
        ("t=t,x=gx,y=gy", "UNIT is s, ms, us or ns"),
        (f"{PLAIN},z=gz", "not 'z=gz'"),
        (f"{PLAIN},x=gy", "x= twice"),
        (f"{PLAIN},origin=centre", "the way that y points"),
        (f"{PLAIN},valid=ok", "no column named 'ok'. Its columns, in line 1, are 't', 'gx', 'gy'"),
        ("t=t:ms,x=gx+gy,y=gy", "two eyes"),
        ("t=t:s,x=gx,y=gy", "10 s apart"),
        ("t=t:us,x=gx,y=gy", "only 10 us apart"),
        ("t=t:ms,x=gx:fraction,y=gy:fraction", "too large for fractions"),
    ],
)
def test_wrong_columns_say_what_is_wrong(tmp_path, columns, message):
    with pytest.raises(GazedError, match=message):
        read(tmp_path, table(lambda i: f"{100 + i},5"), columns=columns, screen_px=SCREEN_PX)


def test_an_unknown_tables_error_shows_an_option_that_reads_it_in_any_command(tmp_path):
    path = tmp_path / "study.tsv"
    lines = (f"{i}\t0.9\t{i / 60:.4f}\t0.25\t0.5\n" for i in range(60))
    path.write_text("Exported by a tracker\nIndex\tTarget X\tTime stamp\tGazeX\tGazeY\n" + "".join(lines))
    with pytest.raises(GazedError, match="'Index', 'Target X', 'Time stamp', 'GazeX', 'GazeY'") as refused:
        read(tmp_path, path.read_text())
    (columns,) = shlex.split(str(refused.value).rpartition("--columns")[2])
    assert columns == "t=Time stamp:s,x=GazeX:fraction,y=GazeY:fraction"
    with pytest.raises(GazedError, match=r"screen\.size_px"):
        read(tmp_path, path.read_text(), columns=columns)
    done = gazed("export", path, "--columns", columns, "--set", "screen.size_px=[800,600]", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert [(float(row["x"]), float(row["y"])) for row in rows(tmp_path / "out/gaze.csv")] == [(199.5, 299.5)] * 60
    with private_daemon(path, columns=columns, settings={"screen.size_px": SCREEN_PX}) as daemon:
        gaze = daemon.client.subscribe("gaze")
        daemon.client.resume()
        assert first(gaze).x == 199.5
