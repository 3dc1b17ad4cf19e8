"""gazed.js in Chromium, on a page of another origin."""

import json
import math
import re
import shutil
import threading

import pytest
from websockets.sync.server import serve

from gazed.client import TOPICS
from gazed.client.protocol.commands import COMMANDS
from gazed.client.testing import Daemon, private_daemon, wait_until
from tests.service.devices import Tracker
from tests.support import ROOT, free_port, png

PAGE = """<!doctype html><body style="margin: 0; width: 3000px; height: 3000px">
<div id="box" style="position: absolute; left: 300px; top: 900px; width: 40px; height: 30px"></div>
<canvas width="100" height="50"
  style="position: absolute; left: 400px; top: 1000px; width: 200px; border: 5px solid"></canvas>
<script type="module">
  import { Gazed } from "http://127.0.0.1:7480/gazed.js";
  window.gazed = new Gazed();
  window.events = [];
  gazed.on("gaze", (gaze) => gaze.valid && (window.place = [gaze.pageX, gaze.pageY]));
  gazed.observe(box, { dwellMs: 200 });
  for (const type of ["gazeenter", "gazedwell", "gazeleave"]) box.addEventListener(type, () => events.push(type));
</script>"""
VISIT = ["gazeenter", "gazedwell", "gazeleave"]


def visit(site, page, daemon, html=PAGE):
    page.goto(site.add(daemon, html, script=""))
    daemon.wait_for_subscribers("gaze")


def import_a_copy(site, page):
    """The page has its own copy of the module, as it would from a bundler."""
    shutil.copy(ROOT / "client/gazed.js", site.folder)
    (site.folder / "index.html").write_text("<!doctype html>")
    page.goto(site.url)
    page.evaluate("async () => { window.Gazed = (await import('/gazed.js')).Gazed; }")


def zoomed(chromium, profile, scale, zoom):
    (profile / "Default").mkdir(parents=True)
    preferences = {"partition": {"default_zoom_level": {"x": math.log(zoom, 1.2)}}}
    (profile / "Default/Preferences").write_text(json.dumps(preferences))
    return chromium(profile, f"--force-device-scale-factor={scale}", "--window-size=900,600")


@pytest.mark.parametrize(("scale", "zoom"), [(1, 1), (1.5, 1), (2, 0.8)])
def test_a_page_tells_its_screens_size_in_device_pixels(chromium, site, tmp_path, scale, zoom):
    with (
        zoomed(chromium, tmp_path / "profile", scale, zoom) as browser,
        Tracker() as tracker,
        Daemon("run", settings={**tracker.settings, "tracker.space": "screen"}) as daemon,
    ):
        visit(site, browser.pages[0], daemon)
        assert wait_until(lambda: daemon.client.status()["screen_size_px"]) == pytest.approx([2560, 1600], abs=1)


@pytest.mark.parametrize(("scale", "zoom"), [(1.5, 1), (1, 1.5), (2, 0.8)])
def test_elements_are_hit_under_scrolling_zoom_and_a_moved_window(chromium, daemon, site, tmp_path, scale, zoom):
    with zoomed(chromium, tmp_path / "profile", scale, zoom) as browser:
        page = browser.pages[0]
        visit(site, page, daemon)
        assert page.evaluate("devicePixelRatio") == pytest.approx(scale * zoom)
        session = browser.new_cdp_session(page)
        window = session.send("Browser.getWindowForTarget")["windowId"]
        for (left, top), (across, down) in [((0, 0), (0, 800)), ((130, 70), (200, 760))]:
            session.send("Browser.setWindowBounds", {"windowId": window, "bounds": {"left": left, "top": top}})
            page.evaluate(f"scrollTo({across}, {down})")
            page.wait_for_function(f"screenX === {left}")
            toolbar = 600 - page.evaluate("innerHeight") * zoom
            centre = (left + (320 - across) * zoom) * scale, (top + toolbar + (915 - down) * zoom) * scale
            daemon.follow([((centre[0] + 45 * zoom * scale, centre[1]), 200), (centre, 300)])
            page.wait_for_function("events.length >= 3")
            assert page.evaluate("events.splice(0)") == VISIT
            assert page.evaluate("place") == pytest.approx([320, 915], abs=2)


def test_the_mouse_steers_gaze_and_a_shown_canvas_is_followed(page, daemon, site):
    visit(site, page, daemon)
    page.evaluate("scrollTo(0, 800); gazed.show('chart', document.querySelector('canvas'))")
    for down in (800, 900):
        page.evaluate(f"scrollTo(0, {down})")
        page.mouse.move(405 + 51, 1005 + 21 - down)

        def lands_on_its_pixel():
            gaze = daemon.client.latest("gaze")
            return gaze.stimulus == "chart" and math.dist((gaze.image_x, gaze.image_y), (25, 10)) < 0.5

        page.wait_for_timeout(100)
        wait_until(lands_on_its_pixel)


def test_calls_keep_their_order_and_a_page_withdraws_only_its_own_picture(page, daemon, site):
    visit(site, page, daemon)
    page.evaluate("""() => {
      const canvas = document.querySelector("canvas");
      const image = Object.assign(document.body.appendChild(new Image()), { src: canvas.toDataURL() + "#new" });
      return Promise.all([gazed.show("first", image), gazed.show("second", canvas)]);
    }""")
    assert daemon.client.status()["stimulus"] == "second"
    page.goto("about:blank")
    wait_until(lambda: daemon.client.status()["stimulus"] is None)
    daemon.client.show("theirs", png())
    assert not daemon.client.request("hide", id="second")["applied"] and daemon.client.status()["stimulus"] == "theirs"


def test_a_busy_page_gets_no_backlog(page, daemon, site):
    visit(site, page, daemon)
    skipped = page.evaluate("""() => new Promise((resolve) => {
      const seqs = [];
      gazed.on("gaze", ({ seq }) => {
        if (seqs.push(seq) === 1) for (const end = performance.now() + 2000; performance.now() < end; );
        if (seqs.length === 30) resolve(seqs.at(-1) - seqs[0] - 29);
      });
    })""")
    assert skipped > 70


def test_it_reconnects_and_shows_its_picture_again(page, site):
    settings = {"web.listen": f"127.0.0.1:{free_port()}"}
    with private_daemon(settings=settings) as daemon:
        visit(site, page, daemon)
        page.evaluate("gazed.show('chart', document.querySelector('canvas'))")
    page.wait_for_function("!gazed.connected && gazed.latest('gaze') === null")
    with private_daemon(settings=settings) as daemon:
        wait_until(lambda: daemon.client.status()["stimulus"] == "chart")
        page.wait_for_function("gazed.latest('gaze')")


def test_the_example_is_anchored_by_its_chart_for_a_head_mounted_tracker(page, site):
    html = (ROOT / "examples/unseen_warning.html").read_text("utf-8")
    with Daemon("demo") as daemon:
        visit(site, page, daemon, html.replace("const gazed =", "const gazed = window.gazed ="))
        page.wait_for_selector("#warning.unseen")
        gaze = page.wait_for_function("gazed.latest('gaze')?.stimulus && gazed.latest('gaze')").json_value()
        chart = page.locator("canvas").bounding_box()
        assert gaze["pageX"] == pytest.approx(chart["x"] + gaze["image_x"] + 0.5)
        assert gaze["pageY"] == pytest.approx(chart["y"] + gaze["image_y"] + 0.5)


def test_the_example_notes_a_look_with_the_mouse(page, daemon, site):
    visit(site, page, daemon, (ROOT / "examples/unseen_warning.html").read_text("utf-8"))
    page.hover("#warning")
    assert page.wait_for_selector("#warning.seen").inner_text() == "Pump 3 is overheating."


def test_a_copy_looks_for_the_default_daemon_and_not_for_its_own_server(page, site):
    import_a_copy(site, page)
    assert page.evaluate("Gazed.defaultUrl") == "http://127.0.0.1:7480"


def test_commands_carry_their_arguments_and_ignored_ones_are_warned_of_once(page, site):
    requests, warnings = [], []

    def answer(connection):
        for request in map(json.loads, connection):
            ignored = {"ignored": ["pupil"]} if "pupil" in request else {}
            if request["cmd"] != "subscribe":
                requests.append(request)
            connection.send(json.dumps({"request": request.pop("request"), "ok": True, **ignored}))
            if request["cmd"] == "hide":
                return

    page.on("console", lambda message: message.type == "warning" and warnings.append(message.text))
    import_a_copy(site, page)
    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = page.evaluate(
            """async (port) => {
              const gazed = new Gazed({ url: `http://127.0.0.1:${port}` });
              await gazed.sample(NaN, undefined);
              await gazed.participant("p01");
              await gazed.mark("flip", { n: 4 }, 11.6);
              for (const t_us of [1, 2]) await gazed.sample(3, 4, t_us, 2.5);
              await new Promise((resolve) => (gazed.on("connection", resolve), gazed.hide()));
              return gazed.sample(5, 6).catch((error) => error.code).finally(() => gazed.close());
            }""",
            server.socket.getsockname()[1],
        )
    assert requests[:-1] == [
        {"cmd": "sample", "x": None, "y": None},
        {"cmd": "participant", "name": "p01"},
        {"cmd": "mark", "label": "flip", "values": {"n": 4}, "t_us": 12},
        *({"cmd": "sample", "x": 3, "y": 4, "t_us": t_us, "pupil": 2.5} for t_us in (1, 2)),
    ]
    assert code == "disconnected" and warnings == ["gazed ignored what it does not know in sample: pupil"]


def test_the_types_name_every_topic_field_and_command():
    words = set(re.findall(r"[\w.]+", (ROOT / "client/gazed.d.ts").read_text()))
    assert {*TOPICS, *COMMANDS, *(field for kind in TOPICS.values() for field in kind.__struct_fields__)} <= words


def shown_when(daemon, condition):
    return wait_until(lambda: condition(shown := daemon.client.latest("stimulus")) and shown)


PANE = PAGE.replace(
    "<canvas",
    """<div id="pane" style="position: fixed; left: 50px; top: 60px; width: 300px; height: 200px; overflow: hidden">
<canvas id="list" width="300" height="2000"></canvas><canvas id="tip" width="60" height="40" style="position: fixed;
  left: 340px; top: 70px"></canvas></div><canvas""",
)
PAINT = """window.paint = (y) => {
  const context = list.getContext("2d");
  context.fillStyle = "red";
  context.fillRect(40, y, 120, 50);
}; 0"""


def test_scrolling_and_repainting_stay_within_one_showing(page, daemon, site):
    visit(site, page, daemon, PANE)
    page.evaluate(PAINT)
    showing = page.evaluate("gazed.show('list', list)")["showing"]
    top = daemon.client.latest("stimulus").rect[1]
    page.evaluate("pane.scrollTop = 700")
    shown = shown_when(daemon, lambda shown: shown.rect[1] == top - 700)
    assert shown.showing == showing and shown.clip == (shown.rect[0], top, 300, 200)
    with daemon.client.subscribe("change", "stimulus") as messages:
        replies = page.evaluate("Promise.all([750, 760, 770].map((y) => (paint(y), gazed.update('list'))))")
        assert replies == [replies[0]] * 3 and replies[0]["showing"] == showing
        while (change := messages.receive(10)).topic != "change":
            pass
    assert change.rect == pytest.approx((40, 750, 120, 70), abs=10)
    assert page.evaluate("gazed.update('other').catch((error) => error.code)") == "unknown_stimulus"


def test_kept_pictures_come_back_in_order_and_each_has_its_map(page, site):
    settings = {"web.listen": f"127.0.0.1:{free_port()}"}
    with private_daemon(settings=settings) as daemon:
        visit(site, page, daemon, PANE)
        page.evaluate("Promise.all([gazed.show('list', list), gazed.show('tip', tip, { keep: true })])")
        page.evaluate("window.first = new Set(); gazed.on('map.saliency', (map) => first.add(map.stimulus)); 0")
        page.wait_for_function("first.size === 2")
        page.evaluate("window.second = []; gazed.on('map.saliency', (map) => second.push(map.stimulus)); 0")
        assert set(page.evaluate("second")) == {"list", "tip"}
    page.wait_for_function("!gazed.connected")
    assert page.evaluate("gazed.update('list', { regions: [{ name: 'row', rect: [0, 0, 9, 9] }] })") == {
        "applied": False
    }
    with private_daemon(settings=settings) as daemon:
        shown = shown_when(daemon, lambda shown: shown and shown.under)
        assert (shown.stimulus, shown.clip) == ("tip", shown.rect)  # It is fixed, so the pane does not cut it.
        assert (shown.under[0].stimulus, shown.under[0].regions[0].name) == ("list", "row")
        page.evaluate("gazed.hide('tip')")
        assert daemon.client.status()["stimulus"] == "list"
        daemon.client.show("theirs", png())
        page.evaluate("pane.scrollTop = 100")
        shown_when(daemon, lambda shown: shown.stimulus == "list")
