import asyncio
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import zmq

from gazed.client import AsyncClient, Client, Gaze, GazedError, Marker, Region, RequestError, TimedOut
from gazed.client.latest import Asker
from gazed.client.protocol.messages import Status
from gazed.client.testing import private_daemon, wait_until
from tests.support import first, free_port, png


def test_messages_are_typed_and_maps_are_arrays(daemon):
    with Client(daemon.address) as gazed, gazed.subscribe("map.saliency", "marker") as messages:
        gazed.show("a", image=png(), rect=np.array([0, 0, 320, 256]), regions=[{"name": "r", "rect": (0, 0, 9, 9)}])
        saliency = messages.receive(20)
        assert saliency.array.shape == saliency.shape and saliency.array.sum() == pytest.approx(1, abs=1e-4)
        assert gazed.latest("stimulus").regions == (Region("r", (0, 0, 9, 9)),)
        t_us = gazed.mark("hello")["t_us"]
        marker = first(messages, lambda message: isinstance(message, Marker))
        assert (marker.label, marker.t_us) == ("hello", t_us)


def test_latest_is_never_a_backlog(daemon):
    with Client(daemon.address) as gazed:
        gazed.latest("gaze")
        time.sleep(0.5)
        asked_us = gazed.time()["t_us"]
        sample = gazed.latest("gaze")
    assert isinstance(sample, Gaze) and sample.t_us > asked_us - 250_000


def test_a_mistyped_topic_lists_the_real_ones(daemon):
    for call in (daemon.client.subscribe, daemon.client.latest):
        with pytest.raises(GazedError, match=r"'fixations'.*gaze, fixation, .*map.unseen"):
            call("fixations")


def test_a_refusal_has_its_code_and_silence_its_timeout(daemon):
    with pytest.raises(RequestError) as refusal:
        daemon.client.show("never sent")
    assert refusal.value.code == "unknown_stimulus"
    with pytest.raises(TimedOut, match="no message on prediction"):
        daemon.client.subscribe("prediction").receive(0.05)


def test_both_clients_time_out_without_a_daemon():
    address = f"tcp://127.0.0.1:{free_port()}"

    async def ask():
        async with AsyncClient(address, timeout_s=0.05) as gazed:
            await gazed.status()

    with Client(address, timeout_s=0.05) as gazed, pytest.raises(TimedOut, match=address):
        gazed.show("a", png())
    with pytest.raises(TimedOut, match=address):
        asyncio.run(ask())


def test_the_asyncio_client_does_the_same(daemon):
    async def use():
        async with AsyncClient(daemon.address, timeout_s=20) as gazed, await gazed.subscribe("marker") as markers:
            await asyncio.gather(*(gazed.mark(label) for label in "abc"))
            with pytest.raises(RequestError):
                await gazed.show("never sent")
            labels = [(await markers.receive()).label for _ in range(3)]
            with pytest.raises(TimedOut):
                await markers.receive(0.05)
            return labels, await gazed.latest("gaze")

    labels, sample = asyncio.run(use())
    assert labels == ["a", "b", "c"] and isinstance(sample, Gaze)


def test_a_client_and_its_subscription_outlive_a_restart(tmp_path):
    settings = {f"zmq.{name}": f"ipc://{tmp_path}/{name}" for name in ("control", "events", "maps")}
    with Client(settings["zmq.control"], timeout_s=20) as gazed:
        with private_daemon(settings=settings):
            gaze = gazed.subscribe("gaze")
            epoch = gaze.receive().epoch
        with private_daemon(settings=settings):
            assert first(gaze, lambda sample: sample.epoch != epoch).epoch == gazed.hello()["epoch"]


def test_the_client_imports_nothing_heavy_and_nothing_else_of_ours():
    code = "import sys, gazed.client; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in modules if name.startswith("gazed.")} == {"client"}
    assert not {"cv2", "numpy", "asyncio"} & set(modules)


def test_a_script_names_the_regions_that_exist_and_finds_the_inside_of_a_polygon(daemon):
    cup = Region("cup", polygon=((0, 0), (90, 0), (90, 200), (230, 200), (230, 0), (300, 0), (300, 250), (0, 250)))
    daemon.client.show("cup", png(), regions=[cup])
    with pytest.raises(GazedError, match="no region 'mug'; it has cup"):
        daemon.look_at("mug", ms=100)
    events = daemon.client.subscribe("region")
    daemon.look_at("cup", ms=200)
    assert first(events, lambda event: event.phase == "leave").dwell_us == 180_000


@pytest.mark.parametrize("kind", [Client, AsyncClient])
def test_a_drawing_loop_never_waits_for_a_daemon_that_is_down_or_frozen(tmp_path, kind):
    settings = {"zmq.control": f"ipc://{tmp_path}/control"}
    client = kind(settings["zmq.control"], timeout_s=1000)  # A wait for that would outlast the test.

    def latest(timeout_s=0):
        result = client.latest("gaze", timeout_s)
        return result if kind is Client else asyncio.run(result)

    for _ in range(2):
        assert [latest() for _ in range(300)] == [None] * 300
        with private_daemon(settings=settings) as daemon:
            wait_until(latest)
            daemon.process.send_signal(signal.SIGSTOP)
            wait_until(lambda: latest() is None)
            assert [latest() for _ in range(300)] == [None] * 300
            thawed_us = time.monotonic_ns() // 1000
            daemon.process.send_signal(signal.SIGCONT)
            assert wait_until(latest).t_us > thawed_us - 250_000
    client.timeout_s = 0.01
    with pytest.raises(TimedOut, match="no reply"):
        latest(None)
    client.close()


def test_the_first_call_gets_its_answer_and_only_one_waits_for_silence(daemon, monkeypatch):
    monkeypatch.setattr("gazed.client.latest.ANSWER_S", 20)  # So that a busy machine cannot decide this.
    daemon.client.latest("gaze")
    with Client(daemon.address) as gazed:
        assert isinstance(gazed.latest("status", 0), Status)
    monkeypatch.undo()
    with zmq.Context.instance().socket(zmq.DEALER) as nowhere:
        asker = Asker(nowhere)
        assert list(asker.ask("gaze", 0)) and not list(asker.ask("gaze", 0))
