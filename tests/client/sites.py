"""Pages that use gazed.js, served from another origin than the daemon's."""

import functools
import http.server
import threading
from contextlib import contextmanager

from gazed.client.testing import wait_until

# `log` has each event that gazed.js fires, as "enter save" or "change:seen alert".
_SCRIPT = """<script type="module">
  import { Gazed } from "http://127.0.0.1:7480/gazed.js";
  window.gazed = new Gazed();
  [window.log, window.details] = [[], []];
  for (const type of ["enter", "dwell", "leave", "predict", "change", "unseen"]) {
    addEventListener(`gaze${type}`, (event) => {
      const { detail } = event, [target] = event.composedPath();
      log.push(`${type}${detail.phase ? `:${detail.phase}` : ""} ${target.id || target.localName}`);
      details.push(detail);
    });
  }
  gazed.on("gaze", (gaze) => gaze.valid && (window.gaze = gaze));
</script>"""


class Site:
    def __init__(self, folder, port):
        self.folder, self.url, self._pages = folder, f"http://127.0.0.1:{port}/", 0

    def add(self, daemon, html, script=_SCRIPT):
        """Return the address of a new page."""
        self._pages += 1
        text = f"<!doctype html><meta charset=utf-8>{html}{script}".replace(
            "http://127.0.0.1:7480/", daemon.hello["web"]
        )
        (self.folder / f"{self._pages}.html").write_text(text, "utf-8")
        return f"{self.url}{self._pages}.html"

    def open(self, page, daemon, html):
        page.goto(self.add(daemon, html))
        until(page, "window.gazed?.status")


@contextmanager
def served(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield Site(folder, server.server_port)
        server.shutdown()


def until(page, expression):
    return wait_until(lambda: page.evaluate(expression), 20, expression)


def taken(page, *kinds):
    """Empty the log once the page has all that the daemon has sent, and return its entries of these kinds."""
    log = page.evaluate(
        """new Promise((done) => { const stop = gazed.on("gaze", () => gazed.request("time").then(({ t_us }) => {
          stop(); const again = gazed.on("gaze", (gaze) => gaze.t_us >= t_us && (again(), done())); })); })
        .then(() => log.splice(0))"""
    )
    return [entry for entry in log if entry.startswith(kinds)]
