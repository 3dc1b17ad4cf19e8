import pytest

from gazed.client.protocol.errors import GazedError
from gazed.models.pipeline.inputs import Eye
from tests.drivers.readers.files import read, samples, story

EXPORT = """\
MEDIA_NAME,TIME(2022/09/19 13:34:49.156),CNT,BPOGX,BPOGY,BPOGV,USER,LPOGX,LPOGY,LPOGV,LPMM,LPMMV,RPMM,RPMMV,
menu.png,0.00000,100,0.50000,0.25000,1,0,0.25,0.25,1,3.0,1,4.0,1,
menu.png,0.01600,200,0.50000,0.25000,0,go,0.25,0.25,0,3.0,0,4.0,0,
menu.png,0.03200,300,-0.25000,1.50000,1,go,0.25,0.25,0,3.0,0,5.0,1,
Page 2,0.04800,400,0.50000,0.50000,1,,0.25,0.25,0,3.0,0,5.0,0,
Page 2,0.06400,500,0.50000,0.50000,1,go,0.25,0.25,0,3.0,0,5.0,0,
"""
SCREEN_PX = (800, 600)


@pytest.mark.parametrize("save", [str, lambda text: text.replace(",", ";").replace(".", ",").replace(",png", ".png")])
def test_flags_decide_and_fractions_become_pixels(tmp_path, save):
    source, items = read(tmp_path, save(EXPORT), screen_px=SCREEN_PX)
    assert samples(items)[:3] == [(0, 399.5, 149.5), (16_000, None, None), (32_000, -200.5, 899.5)]
    assert [item.pupil for item in items if hasattr(item, "pupil")] == [3.5, None, 5, None, None]
    assert (items[1].left, items[1].right) == (Eye(199.5, 149.5, 3), Eye(pupil=4))
    assert [told for told in story(items) if told[0] != "Sample"] == [
        ("Show", 0, "menu"),
        ("Mark", 16_000, "go"),
        ("Show", 48_000, "Page 2"),
        ("Mark", 64_000, "go"),
    ]
    assert (source.area_px, source.pupil_unit, source.warnings) == (SCREEN_PX, "mm", [])


def test_a_medium_with_its_own_clock_is_kept_apart_or_selected(tmp_path):
    text = "MEDIA_NAME,TIME,BPOGX,BPOGY,BPOGV\n"
    text += "".join(f"{name},{i / 60:.5f},0.5,0.5,1\n" for name in "ab" for i in range(30))
    told = [told for told in story(read(tmp_path, text, screen_px=SCREEN_PX)[1]) if told[0] != "Sample"]
    assert told == [("Show", 0, "a"), ("ClockReset", 0), ("Show", 0, "b")]
    _, items = read(tmp_path, text, screen_px=SCREEN_PX, select={"stimulus": "b"})
    assert story(items)[0] == ("Show", 0, "b") and len(items) == 31


def test_it_is_refused_without_the_screens_size_or_without_samples(tmp_path):
    with pytest.raises(GazedError, match=r"fractions of the screen.*screen\.size_px"):
        read(tmp_path, EXPORT)
    fixations = "TIME,FPOGID,BPOGX,BPOGY,BPOGV\n" + "".join(f"{i / 4},{i},0.5,0.5,1\n" for i in range(9))
    with pytest.raises(GazedError, match="export of fixations"):
        read(tmp_path, fixations, screen_px=SCREEN_PX)
