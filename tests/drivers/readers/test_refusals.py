import gzip
import math
import os
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazed.client.protocol.errors import GazedError
from gazed.drivers.readers import open_source
from gazed.drivers.readers.gaze_file import ClockReset
from tests.drivers.readers.files import SMI_HEADER, SMI_NAMES, read, samples

CSV = "t_us,x,y,stimulus\n0,1,2,café\n"
REFUSED = [
    ("a.csv", "", "is empty"),
    ("a.csv", "t_us,x,y\n", "no usable sample"),
    ("a.csv", "title\ntime,x,y\n0,1,2\n", "in line 2, are 'time', 'x', 'y'.* --columns t=time:UNIT,x=x,y=y"),
    ("a.csv", "0,1,2\n3,4,5\n", "no row of column names"),
    ("a.edf", b"SR_RESEARCH_1000FILE\n\0\xff", "edf2asc"),
    ("a.csv", "timestamp,index,id,confidence,norm_pos_x,norm_pos_y,diameter\n1,0,0,1,0.5,0.5,30\n", "eye cameras"),
    ("a.csv", "t_us,x,y,x\n0,1,2,3\n", "more than one column named 'x'"),
    ("a.csv", "t_us,x,y\n0,1,2\ny,x,t_us\n2,1,5\n", "line 3: the columns change here"),
    ("a.csv", CSV.encode("utf-16"), "save it as UTF-8"),
    ("a.csv", CSV.encode("cp1252"), "line 2: the name 'caf\ufffd' is not UTF-8"),
    ("a.csv.gz", gzip.compress(CSV.encode())[:-8] + bytes(8), "damaged gzip"),
    ("a.idf", b"\x09\0\0\0\xff", "IDF Converter"),
    ("a.mp4", b"\0\0\0\x18ftyp", "--video"),
    ("a.png", b"\x89PNG\r\n", "--stimuli"),
    ("a.xlsx", b"PK\3\4", "CSV UTF-8"),
    ("a.txt", "[iView]\n\nTable Header for Fixations:\nEvent Type\tTrial\n", "Events file.*export Samples"),
    ("a.txt", SMI_HEADER, "SMI header but no samples"),
    ("a.txt", "Time\tType\tTrial\tL Raw X [px]\n1\tSMP\t1\t5\n", "with Gaze Position"),
    ("a.txt", f"{SMI_NAMES}\n1\tMSG\t1\t# Message: a\n", "no usable sample"),
    ("a.txt", f"{SMI_NAMES}\n900000\tMSG\t1\t# Message: a\n1\tSMP\t1\t5\t6\n", "no usable sample.*far off"),
    ("gaze.csv", "timestamp [ns],gaze position on surface x [normalized]\n", "Neon surface export"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    with pytest.raises(GazedError, match=message):
        read(tmp_path, content, name)


def test_content_counts_and_the_name_does_not(tmp_path):
    assert samples(read(tmp_path, CSV, "renamed.idf")[1]) == [(0, 1, 2)]


def test_a_path_that_is_no_gaze_file_says_why(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("absent", "does not exist"), ("pipe", "not a regular file"), (".", "folder without")]:
        with pytest.raises(GazedError, match=message):
            open_source(tmp_path / name)


HEADS = [
    "",
    "t_us,x,y,stimulus\n",
    SMI_HEADER,
    f"{SMI_HEADER}{SMI_NAMES}\tFrame\tStimulus\n".replace("\t", ","),
    "gaze_timestamp,norm_pos_x,norm_pos_y,confidence\n",
    "RecordingTime [ms],Point of Regard Left X [px],Point of Regard Left Y [px],Participant\n",
    "TIME(2022/09/19),BPOGX,BPOGY,BPOGV,USER,LPMM,LPMMV\n",
    "timestamp [ns],gaze x [px],gaze y [px],worn,blink id\n",
    "timestamp,confidence,norm_pos_x,norm_pos_y\n",
    "when,where x,where y\n",
]
cell = st.sampled_from(["", "SMP", "MSG", "nan", "inf", "1E+400", '"', "a.png", "1.5", "# x"]) | st.text(max_size=3)
row = st.lists(cell | st.integers(-5, 10**6).map(str), max_size=7).map(",".join)


@settings(max_examples=200)
@given(st.sampled_from(HEADS), st.lists(row, max_size=12), st.binary(max_size=4))
def test_any_file_gives_finite_gaze_in_order_or_a_message(tmp_path_factory, head, rows, tail):
    try:
        _, items = read(tmp_path_factory.getbasetemp(), (head + "\n".join(rows)).encode() + tail, screen_px=(8, 6))
    except GazedError as error:
        assert "gaze.csv" in str(error)
    else:
        assert samples(items)
        assert all((x, y) == (None, None) or math.isfinite(x + y) for _, x, y in samples(items))
        assert all(a.t_us <= b.t_us or isinstance(b, ClockReset) for a, b in pairwise(items))
