"""A web page as a picture, in Chromium and Firefox."""

import numpy as np
import pytest

from gazed.client import GazedError
from gazed.client.testing import private_daemon, wait_until
from tests.client.sites import taken, until
from tests.support import first, free_port, png

VISITS = "enter", "dwell", "leave"
SHOP = """<style>
  body { margin: 0; height: 3000px }
  header { position: fixed; top: 0; left: 0; width: 100%; height: 80px; background: navy; z-index: 2 }
  .card { position: absolute; left: 100px; width: 300px; height: 200px; background: wheat }
  #pane { position: absolute; left: 500px; top: 150px; width: 200px; height: 200px; overflow: auto }
  #pane div { height: 100px }
  #pane h2 { position: sticky; top: 0; height: 40px; margin: 0; background: white }
  dialog { margin: 150px 0 0 150px; width: 150px; height: 100px }
</style>
<header id="bar" data-gaze-region="bar"></header>
<main id="view">
  <div class="card" id="hat" data-gaze-region="hat" style="top: 150px"></div>
  <div class="card" id="coat" data-gaze-region="coat" style="top: 1000px"><span id="price">10</span></div>
</main>
<div id="pane"><h2>Sizes</h2><div id="s" data-gaze-region="size"></div><div></div><div></div>
  <div id="xl" data-gaze-region="size"></div></div>
<dialog id="ask" data-gaze-region="ask">Sure?</dialog>"""
BUTTONS = """<style>button { display: block; width: 200px; height: 30px }</style><body style="margin: 100px">
<button id="open">Open</button><button id="remove">Delete</button><button id="save">Save</button>"""


def regions(page, daemon):
    page.evaluate("gazed.update(gazed.latest('stimulus').stimulus)")
    return {region.name: region for region in daemon.client.latest("stimulus").regions}


def test_regions_follow_scrolling_panes_dialogs_and_navigation(any_page, daemon, site):
    page = any_page
    site.open(page, daemon, SHOP)
    showing = page.evaluate("gazed.showPage('shop')")["showing"]
    now = regions(page, daemon)
    assert now["coat"].rect == (100, 1000, 300, 200) and now["coat"].parts is None
    assert now["size"].parts is None and now["size 2"].parts == () and "ask" not in now
    with pytest.raises(GazedError, match="scrolled away"):
        daemon.look_at(page.locator("#coat"), 100)
    daemon.look_at(page.locator("#hat"), 600)
    assert taken(page, *VISITS) == ["enter hat", "dwell hat", "leave hat"]

    page.evaluate("scrollTo(0, 960); pane.scrollTop = 20")
    now = regions(page, daemon)
    assert now["bar"].rect[1] == 960 and now["coat"].parts == ((100, 1040, 300, 160),)
    daemon.follow([("coat", 200), (page.locator("#bar"), 200)])
    assert taken(page, *VISITS) == ["enter coat", "leave coat", "enter bar", "leave bar"]
    assert page.evaluate("gaze.pageY") == pytest.approx(1000, abs=1)

    page.evaluate("scrollTo(0, 0)")
    assert [part[1::2] for part in regions(page, daemon)["size"].parts] == [(190, 80)]  # Under the sticky heading.
    under_dialog = page.locator("#hat").evaluate("(element) => window[Symbol.for('gazed.aim')](element)")
    page.evaluate("ask.showModal()")
    assert {name for name, region in regions(page, daemon).items() if region.parts != ()} == {"ask"}
    daemon.look_at(tuple(under_dialog), 200)
    assert taken(page, *VISITS) == ["enter ask", "leave ask"]

    page.evaluate(
        """ask.close(); view.innerHTML = '<div class=card id=paid data-gaze-region=paid style="top: 150px">'"""
    )
    assert regions(page, daemon)["hat"].parts == ()
    daemon.look_at(tuple(under_dialog), 200)
    assert taken(page, *VISITS) == ["enter paid", "leave paid"]
    stats = daemon.client.latest("stats")
    looks = {region.name: (region.visits, region.fixations) for region in stats.regions if region.visits}
    assert stats.showing == showing and looks == dict.fromkeys(["hat", "coat", "bar", "ask", "paid"], (1, 1))


@pytest.mark.parametrize("show", ["null", "gazed.showPage('menu')"])
def test_only_the_button_that_gaze_rests_on_is_dwelt_on(any_page, daemon, site, show):
    page = any_page
    site.open(page, daemon, BUTTONS)
    page.evaluate(
        f"for (const it of document.querySelectorAll('button')) gazed.observe(it, {{ dwellMs: 300 }}); {show}"
    )
    x, y = page.locator("#save").evaluate("(element) => window[Symbol.for('gazed.aim')](element)")
    for rest in (y, y - 12):  # In its middle, and three pixels from Delete.
        daemon.follow([((x, y - 30), 100), ((x, rest), 440)])
        assert taken(page, *VISITS) == ["enter remove", "leave remove", "enter save", "dwell save", "leave save"]


def test_mutations_are_changes_until_they_are_seen(any_page, daemon, site):
    page = any_page
    site.open(page, daemon, SHOP + "<p id=clock>0</p><p id=mine data-gaze-ignore></p>")
    page.evaluate("gazed.showPage('shop', { unseenMs: 300 })")
    page.evaluate("addEventListener('gazeunseen', ({ target }) => (target.style.background = 'red'))")
    page.evaluate("price.textContent = 12; mine.textContent = 'Look below'; hat.outerHTML = hat.outerHTML; 0")
    until(page, "log.includes('unseen coat')")
    assert taken(page, "change", "unseen") == ["change:appeared coat", "unseen coat"]
    assert page.evaluate("details.at(-1).pageRect")[:2] == [100, pytest.approx(1000, abs=3)]
    unseen = daemon.client.latest("map.unseen").array
    assert np.unravel_index(unseen.argmax(), unseen.shape)[0] / len(unseen) * 3016 == pytest.approx(1010, abs=40)

    page.evaluate("scrollTo(0, 990)")  # It is under the header now, a few pixels from the gaze.
    daemon.look_at(page.locator("#bar"), 200)
    assert taken(page, "change") == [] and "coat" in page.evaluate("gazed.unseen().map((it) => it.id)")
    page.evaluate("scrollTo(0, 800)")
    daemon.look_at(page.locator("#price"), 200)
    assert taken(page, "change") == ["change:seen coat"]
    assert page.evaluate("gazed.unseen().map((it) => it.id)") == ["s", "xl", "ask", "hat"]

    page.evaluate("window.toast = bar.appendChild(document.createElement('h1')); toast.textContent = 'Sale'")
    until(page, "log.includes('change:appeared bar')")
    page.evaluate("toast.remove()")
    until(page, "log.includes('change:gone bar')")
    page.evaluate("log.length = 0; window.ticks = 0; setInterval(() => (clock.innerHTML = `<b>${++ticks}</b>`), 30)")
    until(page, "ticks > 20")
    assert 1 <= len(taken(page, "change:appeared")) <= 2


def test_a_replay_gives_the_same_events_wherever_the_page_is_scrolled(page, site, tmp_path):
    start = "gazed.observe(price, { dwellMs: 100 }); gazed.showPage('shop', { unseenMs: 200 })"
    with private_daemon(settings={"recording.folder": tmp_path}) as daemon:
        site.open(page, daemon, SHOP)
        daemon.client.record_start()
        page.evaluate(start)
        page.evaluate("price.textContent = 12")
        daemon.follow([(page.locator("#hat"), 600), (page.locator("#s"), 300)])
        page.evaluate("scrollTo(0, 800)")
        daemon.look_at(page.locator("#price"), 300)
        live, place = taken(page, ""), page.evaluate("[gaze.pageX, gaze.pageY]")
        path = daemon.client.record_stop()["path"]
    assert {"dwell hat", "predict bar", "unseen price", "dwell price", "change:seen price"} <= set(live), live
    with private_daemon(path) as daemon:
        site.open(page, daemon, SHOP)
        assert page.evaluate(start) == {"applied": False}
        daemon.play()
        until(page, "gazed.status.replay.state === 'ended'")
        assert page.evaluate("log") == live
        assert page.evaluate("[gaze.pageX, gaze.pageY]") == pytest.approx(place, abs=0.2)
        assert page.evaluate("scrollY") == 800


def test_a_page_comes_back_with_its_unseen_change_and_sends_no_old_command(page, site):
    settings = {"web.listen": f"127.0.0.1:{free_port()}"}
    with private_daemon(settings=settings) as daemon:
        site.open(page, daemon, SHOP)
        page.evaluate("gazed.showPage('shop').then(() => (price.textContent = 12))")
        until(page, "log.includes('change:appeared coat')")
    until(page, "!gazed.connected && log.includes('change:gone coat')")
    assert page.evaluate("gazed.mark('late').catch((error) => error.code)") == "disconnected"
    page.evaluate("log.length = 0")
    with private_daemon(settings=settings) as daemon:
        until(page, "log.includes('change:appeared coat')")
        assert daemon.client.latest("marker", 0) is None
        with daemon.client.subscribe("stimulus") as shown:
            daemon.client.show("theirs", png())
            page.evaluate("scrollTo(0, 500); gazed.update('shop').then(() => gazed.update('shop'))")
            assert daemon.client.status()["stimulus"] == "theirs"  # It waits for its turn.
            first(shown, lambda it: it.stimulus == "theirs")
            daemon.client.hide()
            first(shown, lambda it: it.stimulus == "shop")


def test_a_refused_show_leaves_the_picture_that_was_showing(any_page, daemon, site):
    page = any_page
    site.open(page, daemon, SHOP + "<canvas id=chart style='position: absolute; top: 500px'></canvas>")
    refused = "gazed.show('other', chart, { regions: [{ name: 'no shape' }] }).catch((error) => error.code)"
    for show in ("gazed.show('chart', chart)", "gazed.showPage('shop')"):
        page.evaluate("scrollTo(0, 0)")
        showing, top = page.evaluate(show)["showing"], daemon.client.latest("stimulus").rect[1]
        assert page.evaluate(f"Promise.all([{refused}, {refused}])") == ["bad_request"] * 2
        page.evaluate("scrollTo(0, 200)")
        wait_until(lambda top=top: daemon.client.latest("stimulus").rect[1] == top - 200)
        assert daemon.client.latest("stimulus").showing == showing


TRAPS = """<style>body { margin: 0 } button { width: 200px; height: 60px }</style>
<details><summary>More</summary><button id=folded>Delete</button></details>
<p id=text style="height: 60px; margin: 0">Text</p>
<div style="position: absolute; opacity: 0; pointer-events: none"><button id=faded>Delete</button></div>
<button id=save></button>
<svg width=300 height=300><path id=upper d="M0 0H300L0 300Z"/><path id=lower d="M300 300H0L300 0Z"/></svg>"""


def test_what_is_folded_faded_or_beside_a_shape_gets_no_gaze_and_observing_again_ends_no_visit(any_page, daemon, site):
    page = any_page
    site.open(page, daemon, TRAPS)
    page.evaluate("""for (const it of [folded, faded, upper, lower]) gazed.observe(it);
      let stop = gazed.observe(save, { dwellMs: 200 });
      save.addEventListener("gazeenter", () => { stop(); stop = gazed.observe(save, { dwellMs: 200 }); })""")
    x, y = page.locator("svg").evaluate("(element) => window[Symbol.for('gazed.aim')](element)")
    daemon.follow([(page.locator("#text"), 100), (page.locator("#save"), 300), ((x - 60, y - 60), 100)])
    assert taken(page, *VISITS) == ["enter save", "dwell save", "leave save", "enter upper", "leave upper"]


def test_an_alert_outlasts_renderings_and_navigation_and_the_pages_answers_are_no_changes(page, daemon, site):
    site.open(page, daemon, SHOP + "<p id=unseen style='visibility: hidden'></p><late-card></late-card>")
    page.evaluate("gazed.showPage('shop', { unseenMs: 1e9 }).then(() => (price.textContent = 12))")
    until(page, "log.includes('change:appeared coat')")
    page.evaluate("""view.innerHTML = view.innerHTML; unseen.textContent = "Psst";
      for (const [type, colour] of [["gazeenter", "red"], ["gazeleave", ""]])
        addEventListener(type, ({ target }) => queueMicrotask(() => (target.style.background = colour)));
      gazed.showPage("shop", { unseenMs: 1e9 })""")
    daemon.look_at(page.locator("#hat"), 200)
    assert taken(page, "change") == ["change:appeared coat"]
    page.evaluate("gazed.showPage('sale')")
    until(page, "log.includes('change:appeared coat')")
    page.evaluate("""customElements.define("late-card", class extends HTMLElement {
      connectedCallback() { this.attachShadow({ mode: "open" }).innerHTML = "<p data-gaze-region=late>New</p>"; } })""")
    assert "late" in regions(page, daemon)


def test_a_hidden_twin_gets_no_events_and_keeps_no_removed_elements(page, daemon, site):
    site.open(page, daemon, SHOP)
    page.evaluate("""gazed.showPage("shop").then(() => {
      Object.defineProperty(document, "hidden", { value: true });
      document.dispatchEvent(new Event("visibilitychange"));
      window.removed = Array.from({ length: 50 }, () => new WeakRef((price.innerHTML = "<b></b>", price.firstChild)));
    })""")
    twin = page.context.new_page()
    site.open(twin, daemon, SHOP)
    twin.evaluate("gazed.showPage('shop')")
    daemon.look_at(twin.locator("#hat"), 100)
    assert (taken(twin, *VISITS), taken(page, *VISITS)) == (["enter hat", "leave hat"], [])
    wait_until(lambda: page.request_gc() or page.evaluate("removed.filter((it) => it.deref()).length < 5"))


RANDOM_PAGES = """(async () => {
  let seed = 1, wrong = [], compared = 0;
  const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const pick = (...choices) => choices[random(choices.length)];
  await gazed.showPage("random");
  for (let round = 0; round < 40; round++) {
    stage.replaceChildren();
    const boxes = [stage];
    for (let count = 0; count < 14; count++) {
      const box = pick(...boxes, stage, stage).appendChild(document.createElement("div"));
      box.dataset.gazeRegion = `box ${count}`;
      const position = pick("static", "relative", "absolute", "absolute", "fixed", "sticky");
      box.style = `position: ${position}; left: ${random(30) * 10}px; top: ${random(20) * 10}px; background: gray;
        width: ${50 + random(20) * 10}px; height: ${50 + random(15) * 10}px; z-index: ${pick("auto", "auto", 0, 1, 2)};
        overflow: ${pick("visible", "visible", "clip")};
        ${pick("", "", "", "opacity: 0.9", "transform: translateX(10px)")}`;
      boxes.push(box);
    }
    await gazed.update("random");
    const { regions } = (await gazed.request("latest", { topic: "stimulus" })).message;
    for (let x = 5; x < 600; x += 30) for (let y = 5; y < 450; y += 30) {
      const holds = ([left, top, width, height]) => x > left && x < left + width && y > top && y < top + height;
      const named = regions.filter((it) => (it.parts ?? [it.rect]).some(holds)).map((it) => it.name);
      const hit = document.elementFromPoint(x, y), truth = boxes.slice(1).filter((box) => box.contains(hit));
      compared += truth.length > 0;
      if (String(named.sort()) !== String(truth.map((box) => box.dataset.gazeRegion).sort())) wrong.push([round, x, y]);
    }
  }
  return { wrong, compared };
})()"""


def test_what_is_visible_of_random_boxes_is_what_the_browser_finds_there(any_page, daemon, site):
    site.open(any_page, daemon, "<body style='margin: 0'><div id=stage></div>")
    result = any_page.evaluate(RANDOM_PAGES)
    assert result["wrong"] == [] and result["compared"] > 3000
