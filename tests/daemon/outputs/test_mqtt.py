"""Against a real mosquitto."""

import itertools
import json
import queue
import signal
import socket
import subprocess
import time

import paho.mqtt.client as paho
import pytest

from gazed.client import GazedError
from gazed.client.testing import private_daemon, wait_until
from tests.conftest import program
from tests.support import first, free_port, problems


class Broker:
    def __init__(self, folder):
        self.port, self.config, self.clients = free_port(), folder / "mosquitto.conf", []
        self.settings = {"mqtt.url": f"mqtt://127.0.0.1:{self.port}"}
        self.config.write_text(
            f"user root\nper_listener_settings true\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
        )

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self.config], stderr=subprocess.DEVNULL)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(listens)

    def stop(self):
        for client in self.clients:
            client.disconnect()
        self.process.kill()
        self.process.wait()

    def read(self, topic):
        """An iterator over topics and their decoded payloads."""
        messages, client = queue.Queue(), paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_message = lambda _, __, message: messages.put((message.topic, json.loads(message.payload)))
        client.on_subscribe = lambda *_: messages.put(None)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic)
        client.loop_start()
        self.clients.append(client)
        messages.get(timeout=10)
        return (messages.get(timeout=20) for _ in itertools.count())


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    broker.start()
    yield broker
    broker.stop()


def test_two_stations_publish_their_chosen_topics_and_say_when_they_go(broker):
    with (
        private_daemon(settings={**broker.settings, "station": "a", "mqtt.topics": ["gaze"]}) as a,
        private_daemon(settings={**broker.settings, "station": "b", "mqtt.topics": ["marker"]}) as b,
    ):
        b.wait_for_subscribers("marker")
        messages = broker.read("gazed/#")
        for daemon in (a, b):
            daemon.client.mark("é")
        received = list(itertools.islice(messages, 20))
        assert {topic for topic, _ in received} == {
            "gazed/a/status",
            "gazed/b/status",
            "gazed/a/gaze",
            "gazed/b/marker",
        }
        assert next(fields["label"] for topic, fields in received if "marker" in topic) == "é"
        seqs = [fields["seq"] for topic, fields in received if topic == "gazed/a/gaze"]
        assert 4 <= (seqs[-1] - seqs[0]) / (len(seqs) - 1) <= 7  # 10 of 50 a second.
        a.process.kill()
    for name in "ab":  # By the will, and by an orderly goodbye.
        wait_until(lambda name=name: not next(broker.read(f"gazed/{name}/status"))[1]["online"])


def test_it_follows_a_restarted_broker(broker):
    with private_daemon(settings=broker.settings) as daemon:
        daemon.wait_for_subscribers("gaze")
        broker.stop()
        wait_until(lambda: "mqtt: cannot publish" in problems(daemon))
        broker.start()
        assert next(broker.read("gazed/default/status"))[1]["online"]
        wait_until(lambda: not problems(daemon))


def test_a_frozen_broker_costs_no_gaze_and_holds_up_no_exit(broker):
    with private_daemon(settings={**broker.settings, "mqtt.gaze_hz": 1000}) as daemon:
        daemon.wait_for_subscribers("gaze")
        gaze = daemon.client.subscribe("gaze")
        broker.process.send_signal(signal.SIGSTOP)
        for _ in range(3000):
            daemon.client.mark("x" * 1000)
        wait_until(lambda: "mqtt: cannot publish" in problems(daemon) and daemon.client.latest("gaze", 0))
        samples = list(gaze.pending())
        assert {after.t_us - before.t_us for before, after in itertools.pairwise(samples)} == {20_000}
        assert daemon.client.status()["counts"]["mqtt.dropped"] > 0
        broker.process.send_signal(signal.SIGCONT)
        assert any(fields["seq"] > samples[-1].seq for _, fields in broker.read("gazed/default/gaze"))
        broker.process.send_signal(signal.SIGSTOP)
        time.sleep(1.1)
        daemon.process.terminate()
        assert daemon.process.wait(2) == 0


def test_tls_checks_the_certificate_and_the_password_comes_from_a_file(tmp_path):
    broker, port = Broker(tmp_path), free_port()
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *make.split()], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "station", "s3cret"], check=True)
    with broker.config.open("a") as file:
        file.write(f"listener {port} 127.0.0.1\ncertfile {tmp_path}/cert\nkeyfile {tmp_path}/key\n")
        file.write(f"password_file {tmp_path}/users\n")
    (tmp_path / "password").write_text("s3cret\n")
    untrusting = {"mqtt.url": f"mqtts://127.0.0.1:{port}", "mqtt.username": "station"}
    trusting = {**untrusting, "mqtt.ca_file": tmp_path / "cert"}
    broker.start()
    try:
        for settings, words in ((untrusting, "CERTIFICATE_VERIFY_FAILED"), (trusting, "authorized")):
            with private_daemon(settings=settings) as daemon:
                assert words in first(daemon.client.subscribe("status"), lambda s: s.problems).problems[0].message
        with private_daemon(settings={**trusting, "mqtt.password_file": tmp_path / "password"}) as daemon:
            assert next(broker.read("gazed/default/status"))[1]["online"] and "s3cret" not in daemon.log
    finally:
        broker.stop()


def test_a_password_in_the_url_is_refused_without_being_repeated():
    with pytest.raises(GazedError, match=r"mqtt\.password_file") as refusal:
        private_daemon(settings={"mqtt.url": "mqtt://me:s3cret@127.0.0.1:1"})
    assert "s3cret" not in str(refusal.value)


def test_a_scroll_is_thinned_but_its_end_and_every_showing_arrive(broker):
    with private_daemon(settings={**broker.settings, "mqtt.gaze_hz": 1}) as daemon:
        daemon.wait_for_subscribers("stimulus")
        messages = (fields for _, fields in broker.read("gazed/+/stimulus") if fields["stimulus"])
        for id in "ab":
            daemon.client.show(id, size_px=(100, 4000), rect=(0, 0, 100, 4000))
        for y in range(1, 61):
            daemon.client.update("b", rect=(0, -y, 100, 4000))
        before_end = list(itertools.takewhile(lambda fields: fields["rect"][1] != -60, messages))
        assert [fields["stimulus"] for fields in before_end[:2]] == ["a", "b"]
        assert len(before_end) < 20
