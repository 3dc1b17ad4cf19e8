"""The settings of the live screen, and what `gazed doctor` makes of them."""

import asyncio

import pytest

from gazed.client import GazedError
from gazed.client.testing import FREE_PORTS
from gazed.daemon.config.loading import load_config
from gazed.daemon.health import checkup


@pytest.mark.parametrize("source", [":0", ":0.0", "lab.example:1.0", ":0/DP-1.2", "/dev/video0", "rtsp://lab/a.sdp", 1])
def test_only_a_file_is_relative_to_the_configuration(tmp_path, source):
    (path := tmp_path / "lab.toml").write_text(f"[screen]\nsource = {source!r}")
    assert load_config(path).screen.source == load_config(None, [f"screen.source={source}"]).screen.source == source
    path.write_text("[screen]\nsource = 'session.mkv'")
    assert load_config(path).screen.source == str(tmp_path / "session.mkv")


def test_the_sessions_display_is_only_a_default(tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":6")
    assert load_config().screen.source is None and not load_config().screen.share
    monkeypatch.setenv("GAZED_SCREEN_SOURCE", ":7")
    assert load_config().screen.source == ":7"
    for text, source in ((":7/HDMI-1", ":7/HDMI-1"), ("", None)):
        (tmp_path / "lab.toml").write_text(f"[screen]\nsource = '{text}'")
        assert load_config(tmp_path / "lab.toml").screen.source == source


def test_the_offset_may_be_negative_and_is_within_an_hour():
    assert load_config(None, ["screen.offset_ms=-3600000"]).screen.offset_ms == -3_600_000
    for wrong in ("3600001", "-inf", "nan"):
        with pytest.raises(GazedError, match=r"screen\.offset_ms cannot be"):
            load_config(None, [f"screen.offset_ms={wrong}"])


def test_the_doctor_tries_the_source(xvfb, tmp_path):
    for source, ok, words in (
        (xvfb().name, True, "screen.source gives its pixels"),
        (xvfb(depth=16).name, False, "colour depth of 16"),
        (tmp_path / "video9", False, "cannot be opened"),
    ):
        settings = {**FREE_PORTS, "tracker.driver": "push", "screen.source": source, "recording.folder": tmp_path}
        findings = asyncio.run(
            checkup.examine(load_config(None, [f"{key}={value}" for key, value in settings.items()]))
        )
        (finding,) = (finding for finding in findings if finding.subject == "screen")
        assert finding.ok == ok and words in finding.text
