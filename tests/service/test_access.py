import socket
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from gazed.client import Client, GazedError, TimedOut
from gazed.client.testing import Daemon, private_daemon
from gazed.daemon.config.rig import plan_rig
from gazed.daemon.config.settings import Config
from tests.support import FREE_PORTS, gazed, png


def test_everything_listens_on_loopback_by_default():
    config = Config()
    listen = plan_rig(config).settings.listen
    addresses = config.zmq.control, config.zmq.events, config.zmq.maps, config.web.listen, listen
    assert all("127.0.0.1:" in address for address in addresses) and not (config.pupil.listen or config.mqtt.url)


@pytest.mark.parametrize(("key", "host"), [("zmq.control", "0.0.0.0"), ("zmq.events", "*"), ("zmq.maps", "[::]")])
def test_zeromq_beyond_loopback_is_refused_by_name(key, host):
    with pytest.raises(GazedError, match=f"{key}.*gazed keys"):
        private_daemon(settings={key: f"tcp://{host}:0"})


def test_curve_admits_only_the_listed_keys(tmp_path):
    assert gazed("keys", tmp_path, "ui", "revoked").returncode == 0
    assert "already" in gazed("keys", tmp_path, "ui").stderr and gazed("keys", tmp_path, "../x").returncode
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("*.key_secret")} == {0o600}
    (tmp_path / "clients/revoked.key").unlink()
    settings = {"zmq.secret_key": tmp_path / "server.key_secret", "zmq.allowed_keys": tmp_path / "clients"}

    def keys(name):
        return {"secret_key": tmp_path / f"{name}.key_secret", "server_key": tmp_path / "server.key"}

    with private_daemon(settings=settings) as daemon:
        with Client(daemon.address, **keys("ui")) as client:
            assert client.subscribe("gaze").receive().seq
        options = [f"--{name.replace('_', '-')}={path}" for name, path in keys("ui").items()]
        assert gazed("status", "--address", daemon.address, *options).returncode == 0
        options = [f"--set={key}={value}" for key, value in {**settings, "zmq.control": daemon.address}.items()]
        assert "is running" in gazed("doctor", *FREE_PORTS, *options).stdout
        for others in ({}, keys("revoked")):
            with Client(daemon.address, timeout_s=0.3, **others) as client, pytest.raises(TimedOut):
                client.hello()
        with zmq.Context() as context, context.socket(zmq.SUB) as plain:
            plain.linger = 0
            plain.subscribe("")
            plain.connect(daemon.hello["events"])
            assert not plain.poll(300)
        assert daemon.log.count("refused a client") == 1


def post(address, *frames):
    """Send what a page's POST could: bytes that ZeroMQ's oldest framing reads as a message. Return the answer."""
    body = b"".join(bytes([len(frame) + 1, index < len(frames) - 1]) + frame for index, frame in enumerate(frames))
    with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), timeout=0.3) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nX: ".ljust(77, b"x") + b"\r\n\r\n" + body)
        answer = b""
        try:
            while len(answer) < 1000 and (more := connection.recv(1000)):
                answer += more
        except TimeoutError, ConnectionResetError:
            pass
        return answer


def test_a_web_page_can_neither_command_nor_read_a_zeromq_port():
    mark = msgpack.packb({"cmd": "mark", "label": "from a page"})
    with zmq.Context() as context, context.socket(zmq.ROUTER) as unguarded:
        post(f"tcp://127.0.0.1:{unguarded.bind_to_random_port('tcp://127.0.0.1')}", mark)
        assert unguarded.poll(5000) and unguarded.recv_multipart()[-1] == mark
    with private_daemon(settings={"pupil.listen": "127.0.0.1:0"}) as daemon, daemon.client.subscribe("gaze"):
        post(daemon.address, mark)
        post(daemon.hello["pupil"], b"", b"annotation", mark)
        assert b"gaze" not in post(daemon.hello["events"], b"\1")
        assert daemon.client.latest("marker", 0) is None


def test_no_name_reaches_a_path_and_the_log_holds_no_gaze(tmp_path):
    name = "../../x/\0.."
    with private_daemon(settings={"recording.folder": tmp_path / "a/b"}) as daemon:
        path = Path(daemon.client.record_start(name, trial=name)["path"])
        daemon.client.show(name, png())
        daemon.look_at((987.25, 654.75), 200)
        daemon.client.record_stop()
        assert "987.25" not in daemon.log
    for layout in ("tables", "bids"):
        assert gazed("export", path, "-o", tmp_path / "a/b" / layout, "--format", layout).returncode == 0
    assert path.parent == tmp_path / "a/b" and [p.name for p in (*tmp_path.iterdir(), *tmp_path.glob("a/*"))] == [
        "a",
        "b",
    ]


def test_doctor_passes_a_sound_set_up_and_asks_a_running_daemon(tracker, tmp_path):
    settings = {**tracker.settings, "tracker.space": "screen", "recording.folder": tmp_path / "new"}
    options = [
        *FREE_PORTS,
        *(f"--set={key}={value}" for key, value in settings.items()),
        "--set=recording.autostart=true",
    ]
    result = gazed("doctor", *options)
    assert result.returncode == 0 and "samples a second" in result.stdout and not (tmp_path / "new").exists()
    with Daemon("run", settings=settings) as daemon:
        daemon.client.latest("gaze")
        time.sleep(0.5)  # For the end of its own handshake.
        tracker.commands.clear()
        result = gazed("doctor", *options, f"--set=zmq.control={daemon.address}")
        assert result.returncode == 0 and "is running" in result.stdout and not tracker.commands
        for wrong, words in (("station=second", "its own"), ("saliency.model=none", "unknown model")):
            result = gazed("doctor", *options, f"--set=zmq.control={daemon.address}", f"--set={wrong}")
            assert result.returncode == 1 and words in result.stdout


def test_doctor_names_every_fault_at_once(tracker, tmp_path):
    tracker.answers = False
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        settings = {
            **tracker.settings,
            "web.listen": "{}:{}".format(*holder.getsockname()),
            "camera.source": tmp_path / "video9",
            "saliency.model": "deep",
            "recording.folder": tmp_path / "file/below",
        }
        options = [f"--set={key}={value}" for key, value in settings.items()]
        result = gazed("doctor", *FREE_PORTS, *options, env={"XDG_DATA_HOME": str(tmp_path)})
    failures = {line.split()[1]: line for line in result.stdout.splitlines() if line.startswith("FAIL")}
    advice = {"ports": "web.listen", "tracker": "Setup > Hardware", "camera": "cable", "saliency": "gazed fetch deep"}
    assert result.returncode == 1 and all(words in failures[subject] for subject, words in advice.items())
    assert "recording.folder" in failures["recording"] and "Traceback" not in result.stderr
