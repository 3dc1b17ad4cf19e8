import base64
import http.client
import json
import time

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from gazed.client import GazedError
from gazed.client.testing import private_daemon
from gazed.daemon.outputs.web.backlog import MAX_EVENTS, Backlog
from tests.support import png, write_gaze

TOKEN = "a-token-of-some-length"


@pytest.fixture(scope="module")
def daemon():
    with private_daemon(settings={"web.origins": ["https://ui.example.org"]}) as daemon:
        yield daemon


def open_socket(daemon, query="", **options):
    return connect(daemon.hello["web"].replace("http", "ws") + "ws" + query, proxy=None, **options)


def until(socket, condition):
    """Every message up to the first that meets the condition."""
    messages = [json.loads(socket.recv(20))]
    while not condition(messages[-1]):
        messages.append(json.loads(socket.recv(20)))
    return messages


def ask(socket, **request):
    """The reply to this request. Name it with `request` while an earlier reply may be unread."""
    socket.send(json.dumps(request))
    return until(socket, lambda message: "ok" in message and message["request"] == request.get("request"))[-1]


def test_commands_and_maps_are_the_same_as_on_zeromq(daemon):
    with open_socket(daemon) as socket:
        reply = ask(socket, cmd="show", id="a", image=base64.b64encode(png()).decode(), request="mine")
        assert (reply["request"], reply["size_px"]) == ("mine", [320, 256])
        socket.send(json.dumps({"cmd": "subscribe", "topics": ["map.saliency"]}))
        map = until(socket, lambda message: message.get("topic") == "map.saliency")[-1]
        pixels = np.frombuffer(base64.b64decode(map["pixels"]), map["dtype"]).reshape(map["shape"])
        assert np.array_equal(pixels, daemon.client.latest("map.saliency").array)
        assert ask(socket, cmd="unsubscribe", topics=["map.saliency"], request="off")["topics"] == []


def test_unknown_arguments_are_listed_and_the_transports_own_are_not(daemon):
    with open_socket(daemon) as socket:
        assert "ignored" not in ask(socket, cmd="mark", label="a", values={"n": 1}, request=1)
        assert ask(socket, cmd="mark", label="a", colour="red", request=2)["ignored"] == ["colour"]
        assert ask(socket, cmd="hide", topics=["gaze"], request=3)["ignored"] == ["topics"]
        assert "ignored" not in ask(socket, cmd="subscribe", topics=["marker"], pings=False, request=4)
        assert ask(socket, cmd="subscribe", topics=["marker"], every=2, request=5)["ignored"] == ["every"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "JSON"),
        ("[" * 100_000, "JSON"),
        ('{"cmd": "subscribe", "topics": ["gazes"]}', "fixation"),
        ('{"cmd": "mark", "label": 3}', "label"),
    ],
    ids=range(4),
)
def test_a_bad_request_is_explained_and_the_connection_stays(daemon, text, words):
    with open_socket(daemon) as socket:
        socket.send(text)
        assert words in json.loads(socket.recv(20))["error"]["message"]
        assert ask(socket, cmd="hello")["ok"]


@pytest.mark.parametrize("origin", ["http://localhost:5173", "http://[::1]:8000", "https://ui.example.org"])
def test_loopback_and_configured_origins_may_connect(daemon, origin):
    with open_socket(daemon, origin=origin) as socket:
        assert ask(socket, cmd="hello")["ok"]


@pytest.mark.parametrize(
    "origin", ["null", "", "https://example.com", "http://127.0.0.1.example.com", "http://ui.example.org", "file://"]
)
def test_other_origins_are_refused(daemon, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(daemon, additional_headers={"Origin": origin})


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [("/", "localhost", 200), ("/", "example.com", 403), ("/ws", "example.com", 403), ("/../server.py", "[::1]", 404)],
)
def test_a_foreign_host_is_refused_and_only_the_pages_are_served(daemon, path, host, status):
    connection = http.client.HTTPConnection(daemon.hello["web"].split("/")[2])
    connection.request("GET", path, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_listening_beyond_loopback_needs_a_token():
    with pytest.raises(GazedError, match=r"web\.listen.*web\.token_file"):
        private_daemon(settings={"web.listen": "0.0.0.0:0"})


def test_a_token_is_required_once_it_is_set_and_is_never_logged(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    with private_daemon(settings={"web.token_file": tmp_path / "token"}) as daemon:
        for query in ("", "?token=wrong", "?token=%C3%A9"):
            with pytest.raises(InvalidStatus, match="401"):
                open_socket(daemon, query)
        for options in ({"query": f"?token={TOKEN}"}, {"additional_headers": {"Authorization": f"Bearer {TOKEN}"}}):
            with open_socket(daemon, **options) as socket:
                assert ask(socket, cmd="hello")["ok"]
        assert TOKEN not in daemon.log


def test_a_slow_reader_gets_the_newest_gaze_and_is_told_what_it_lost(daemon):
    with open_socket(daemon, max_queue=1) as socket:
        ask(socket, cmd="subscribe", topics=["gaze", "marker"])
        time.sleep(2.5)
        for index in range(MAX_EVENTS + 50):
            last_us = daemon.client.mark(str(index))["t_us"]
        messages = until(socket, lambda message: message["topic"] == "gaze" and message["t_us"] > last_us)
    assert sum(message["topic"] == "gaze" for message in messages) < 50
    assert [message["counts"] for message in messages if message["topic"] == "lost"] == [{"marker": 50}]
    assert [int(message["label"]) for message in messages if "label" in message] == list(range(50, MAX_EVENTS + 50))


def test_what_a_page_sends_just_before_it_closes_is_carried_out(daemon):
    markers = daemon.client.subscribe("marker")
    with open_socket(daemon) as socket:
        socket.send(json.dumps({"cmd": "show", "id": "last", "image": base64.b64encode(png(7)).decode()}))
        for label in "abcde":
            socket.send(json.dumps({"cmd": "mark", "label": label}))
    assert [markers.receive().label for _ in range(5)] == list("abcde")


def test_a_backlog_keeps_the_stimulus_that_its_events_refer_to():
    backlog = Backlog()
    for topic, text in [("stimulus", "old"), ("stimulus", "new"), *[("fixation", "f")] * (MAX_EVENTS + 1)]:
        backlog.add(topic, text)
    lost, *kept = backlog
    assert json.loads(lost)["counts"] == {"stimulus": 1, "fixation": 1} and kept == ["new", *"f" * MAX_EVENTS]


def test_at_full_speed_a_page_loses_nothing(tmp_path):
    with private_daemon(write_gaze(tmp_path / "in.csv", 10_000)) as daemon, open_socket(daemon) as socket:
        ask(socket, cmd="subscribe", topics=["gaze"])
        daemon.client.resume()
        time.sleep(1)
        assert len(until(socket, lambda message: message["seq"] == 10_000)) == 10_000


def test_a_backlog_has_each_shown_pictures_map_and_scrolling_pushes_out_no_event():
    backlog = Backlog()
    backlog.add("map.unseen", "ended", (1,))
    backlog.add("stimulus", "shown", (3, 2))
    backlog.add("map.unseen", "below", (2,))
    backlog.add("change", "alert")
    for step in range(2 * MAX_EVENTS):
        backlog.add("stimulus", f"scrolled {step}", (3, 2))
        backlog.add("map.unseen", f"above {step}", (3,))
    assert list(backlog) == ["shown", "below", "alert", f"scrolled {step}", f"above {step}"]
