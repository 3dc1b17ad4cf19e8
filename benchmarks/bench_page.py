"""A web page as the picture: what it costs the page's thread, how soon a change is told, and how well it predicts."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from gazed.analysis.training.evaluation import Baselines, Judge
from gazed.client.testing import private_daemon
from gazed.models import load_model
from tests.client.sites import served
from tools.saliency_data import examples

from .table import Row

SECONDS = 4
CARD = (
    '<div data-gaze-region="card {}"><h3>Title</h3><p>Some <b>text</b> and <a href="#">a link</a></p><ul>{}</ul></div>'
)
STYLE = """<style>header { position: sticky; top: 0; height: 60px; background: navy }
main { display: grid; grid-template-columns: repeat(4, 1fr) }</style><header data-gaze-region="header"></header>"""
SCROLL = "(function step() { scrollBy(0, 5); window.scrolling = requestAnimationFrame(step); })()"
CHANGE = """() => new Promise((done) => {
  const start = performance.now();
  addEventListener("gazechange", () => done(performance.now() - start), { once: true });
  document.querySelector("header").append(document.createElement("hr"));
})"""


def run() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        served(Path(folder)) as site,
        private_daemon() as daemon,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for cards in (100, 999):
            html = "".join(CARD.format(number, "<li>item</li>" * 4) for number in range(cards))
            site.open(page, daemon, f"{STYLE}<main>{html}</main>")
            without = list(busy_percent(page))
            page.evaluate("gazed.showPage('cards')")
            for what, percent, peer in zip(("still", "scrolling"), busy_percent(page), without, strict=True):
                yield Row(f"the page's thread, {cards + 1} regions, {what}", percent, "%", "without showPage", peer)
            taken_ms = [page.wait_for_timeout(300) or page.evaluate(CHANGE) for _ in range(9)]
            yield Row(f"from a mutation to its `gazechange`, {cards + 1} regions", statistics.median(taken_ms), "ms")
    yield blind_prediction()


def busy_percent(page) -> Iterator[float]:
    """Yield the thread's share of a core while the page is still, and then while it scrolls."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def busy_s() -> float:
        return next(
            it["value"] for it in session.send("Performance.getMetrics")["metrics"] if it["name"] == "ThreadTime"
        )

    for script in ("0", SCROLL):
        page.evaluate(script)
        page.wait_for_timeout(500)
        before_s = busy_s()
        page.wait_for_timeout(SECONDS * 1000)
        yield (busy_s() - before_s) / SECONDS * 100
    page.evaluate("cancelAnimationFrame(scrolling); scrollTo(0, 0)")


def blind_prediction() -> Row:
    pages, model = examples("fiwi", "val"), load_model("fast", "page")
    baselines, bits = Baselines(pages), ([], [])
    for example in pages:
        judge, saliency = Judge(example, baselines), model.maps(example.image(), None)[0]
        for gains, map in zip(bits, (np.ones_like(saliency), saliency), strict=True):
            gains.extend(judge.next_fixation_bits(model, map, path) for path in example.scanpaths)
    blind, sighted = (float(np.concatenate(gains).mean()) for gains in bits)
    return Row("next fixation without pixels, over the centre bias", blind, "bits", "with pixels", sighted)
