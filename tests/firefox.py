"""Debian's Firefox over WebDriver BiDi, since Playwright needs a build of its own. It mimics a little of a Page."""

import json
import os
import subprocess
from contextlib import suppress
from types import SimpleNamespace

from websockets.sync.client import connect

from gazed.client.testing import wait_until

# What no test needs, and would take much of a start's CPU time.
UNUSED = dict.fromkeys(
    (
        *("dom.ipc.processPrelaunch.enabled", "fission.autostart", "extensions.webextensions.remote"),
        *("browser.newtab.preload", "browser.newtabpage.enabled", "browser.aboutwelcome.enabled"),
        *("network.process.enabled", "browser.translations.enable", "browser.ml.enable", "app.normandy.enabled"),
        *("browser.urlbar.quicksuggest.enabled", "browser.safebrowsing.malware.enabled", "toolkit.telemetry.unified"),
    ),
    False,
) | {"browser.startup.page": 0, "gfx.webrender.software": True}


class Firefox:
    def __init__(self, executable, profile, *, display=None, ratio=1):
        preferences = {"network.dns.disabled": True, "layout.css.devPixelsPerPx": str(ratio)}
        preferences["media.navigator.permission.disabled"] = True  # It shares the entire screen without asking.
        profile.mkdir()
        lines = (
            f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in (UNUSED | preferences).items()
        )
        (profile / "user.js").write_text("".join(lines))
        command = [executable, "--profile", profile, "--remote-debugging-port=0", "--width=1000", "--height=700"]
        window = {"DISPLAY": display} if display else {"MOZ_HEADLESS": "1"}
        environment = {**os.environ, "HOME": str(profile), **window}
        self._process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        def address():
            with suppress(FileNotFoundError, ValueError):
                return json.loads((profile / "WebDriverBiDiServer.json").read_text())

        self._socket = connect(f"ws://127.0.0.1:{wait_until(address, 60)['ws_port']}/session", proxy=None).__enter__()
        self.errors = []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]

    def close(self):
        self._socket.close()
        self._process.terminate()
        self._process.wait()

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, script):
        wrapped = f"Promise.resolve((0, eval)({json.dumps(script)})).then((it) => JSON.stringify(it) ?? 'null')"
        reply = self._send("script.evaluate", expression=wrapped, target={"context": self._context}, awaitPromise=True)
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"]["value"])

    def click(self, selector):
        box = self.locator(selector).evaluate("(element) => element.getBoundingClientRect()")
        move = {"type": "pointerMove", "x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        actions = [move, *({"type": type, "button": 0} for type in ("pointerDown", "pointerUp"))]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self._send("input.performActions", context=self._context, actions=[mouse])

    def locator(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        return SimpleNamespace(evaluate=lambda function: self.evaluate(f"({function})({element})"))

    def _send(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(60)))["type"] == "event":
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
