import re

import pytest

from gazed.client import GazedError
from gazed.daemon.config.loading import KEYS, load_config
from gazed.daemon.config.settings import Config, MqttSettings, ScreenSettings
from gazed.drivers.trackers.lsl.choice import LslSettings
from tests.support import ROOT, VERSION_1_CONFIG, gazed

SHIPPED = ROOT / "config.toml"


def test_the_shipped_file_shows_the_defaults_and_every_key():
    assert load_config(SHIPPED) == Config()
    section, listed = "", set()
    for line in SHIPPED.read_text().splitlines():
        if match := re.match(r"\[(\w+)\]", line):
            section = f"{match[1]}."
        elif match := re.match(r"(?:# )?(\w+) = ", line):
            listed.add(section + match[1])
    assert listed == {*KEYS, *(f"tracker.{name}" for name in LslSettings.__struct_fields__)}


def test_a_copy_of_version_1s_file_keeps_its_screen_and_drops_its_guesses(tmp_path):
    screen = ScreenSettings((1280, 1024), (376, 301), 700)
    topics = "gaze", "fixation", "stimulus", "region", "stats", "prediction", "marker", "status"
    assert load_config(VERSION_1_CONFIG) == Config(screen=screen, mqtt=MqttSettings(topics=topics))
    edited = VERSION_1_CONFIG.read_text().replace("latency_ms = 0", "latency_ms = 60").replace('"photo"', '"page"')
    (tmp_path / "lab.toml").write_text(edited.replace("[62, 44]", "[70, 50]").replace("127.0.0.1:4444", "127.0.0.2:4"))
    config = load_config(tmp_path / "lab.toml")
    assert (config.camera.latency_ms, config.camera.fov_deg) == (60, (70, 50))
    assert (config.tracker.address, config.saliency.content) == ("udp://127.0.0.2:4", "page")


def test_version_2_and_the_command_line_mean_what_they_say(tmp_path):
    (tmp_path / "lab.toml").write_text("version = 2\n[camera]\nlatency_ms = 0\n")
    assert load_config(tmp_path / "lab.toml").camera.latency_ms == 0
    assert load_config(VERSION_1_CONFIG, ["camera.latency_ms=0"]).camera.latency_ms == 0


def test_a_value_is_toml_or_else_a_bare_string():
    overrides = [
        "screen.size_px=[800, 600]",
        "tracker.space=Screen",
        'station="a"',
        "recording.participant=007",
    ]
    config = load_config(None, [*overrides, "recording.trial=12", "web.listen=", "camera.source=0"])
    assert (config.screen.size_px, config.tracker.space, config.station) == ((800, 600), "screen", "a")
    assert (config.recording.participant, config.recording.trial) == ("007", "12")
    assert (config.web.listen, config.camera.source) == ("", 0)


def test_overrides_win_and_paths_are_relative_to_the_file(tmp_path):
    path = tmp_path / "gazed.toml"
    path.write_bytes(b'\xef\xbb\xbfstation = "a"\r\n[stimuli]\r\nfolder = "pictures"\r\n')
    config = load_config(path, ["station=b"], defaults=["stimuli.folder=other", "camera.share=true"])
    assert (config.station, config.stimuli.folder, config.camera.share) == ("b", tmp_path / "pictures", True)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("tracker.adress=x", "tracker.adress is not a configuration key; did you mean tracker.address"),
        ("tracker.space=head", "tracker.space cannot be 'head'"),
        ("tracker.address=127.0.0.1:4444", "tracker.address must be"),
        ("tracker.address=lsl://mine", "'lsl://mine' needs tracker.driver=lsl"),
        ("tracker.channels=x=1,y=2,unit=px", "tracker.channels needs tracker.driver=lsl"),
        ("tracker.transport=tcp", "tracker.transport needs tracker.driver=neon"),
        ("tracker.listen=nowhere", "tracker.listen"),
        ("camera.latency_ms=-1", "camera.latency_ms"),
        ("camera.latency_ms=nan", "camera.latency_ms"),
        ("screen.size_px=[1]", "screen.size_px"),
        ("recording.frames=true", "camera.share"),
        ("version=3", "version"),
        ("station", "key=value"),
    ],
)
def test_a_mistake_names_its_key(override, words):
    with pytest.raises(GazedError, match=re.escape(words)):
        load_config(None, [override])


@pytest.mark.parametrize(
    ("text", "words"),
    [(b"[tracker]\nspeed = 1", "tracker.speed"), (b"[tracker\n", "line 1"), ("a = 1".encode("utf-16"), "UTF-8")],
)
def test_a_bad_file_stops_the_start_without_a_traceback(tmp_path, text, words):
    (tmp_path / "bad.toml").write_bytes(text)
    result = gazed("run", "--config", tmp_path / "bad.toml")
    assert result.returncode == 1
    assert "bad.toml" in result.stderr and words in result.stderr and "Traceback" not in result.stderr
