"""A private daemon for the tests of an adaptive UI. docs/testing.md shows its use."""

import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Protocol, Self, TypeVar, runtime_checkable

from .aiming import aim_at
from .blocking import Client
from .protocol.envelope import Point
from .protocol.errors import GazedError, TimedOut
from .protocol.messages import Stimulus, check_topic

Value = TypeVar("Value")

# gazed.js answers this, and first sees that the daemon knows where the page's elements are.
_AIM = """(element) => {
  const aim = element.ownerDocument.defaultView[Symbol.for("gazed.aim")];
  return aim ? aim(element) : "its page has no `new Gazed()`";
}"""


@runtime_checkable
class Element(Protocol):
    """An element of a web page, as a Locator or an ElementHandle of Playwright's synchronous API is."""

    def evaluate(self, expression: str) -> Any:
        """Call a JavaScript function with the element, and return its result."""


Target = str | Element | Point | None  # A region's name, an element, a point on the screen, or a shut eye.

FREE_PORTS = {f"zmq.{name}": "tcp://127.0.0.1:0" for name in ("control", "events", "maps")} | {
    "web.listen": "127.0.0.1:0",
    "tracker.listen": "127.0.0.1:0",
}


def wait_until(condition: Callable[[], Value | None], timeout_s: float = 10.0, what: str = "the condition") -> Value:
    """Return the condition's value as soon as it is true."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimedOut(f"waited {timeout_s:g} s for {what}")
        time.sleep(0.01)
    return value


class Daemon:
    """A `gazed` command that serves on free ports, and keeps its recordings and caches in a temporary folder."""

    def __init__(
        self,
        *arguments: str | Path,
        settings: Mapping[str, Any] | None = None,
        environment: Mapping[str, str] | None = None,
        timeout_s: float = 30.0,
    ) -> None:
        self.timeout_s = timeout_s
        self._folder = tempfile.TemporaryDirectory(prefix="gazed-")
        self.folder = Path(self._folder.name)
        command = [*_executable(), *map(str, arguments), "--print-addresses"]
        for key, value in {**FREE_PORTS, "recording.folder": self.folder, **(settings or {})}.items():
            command += ["--set", f"{key}={json.dumps(value, default=str, ensure_ascii=False)}"]
        variables = {**os.environ, "CACHE_DIRECTORY": str(self.folder), **(environment or {})}
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=variables)
        assert self.process.stdout
        with self.process.stdout as out:
            line = out.readline() if select.select([out], [], [], timeout_s)[0] else b""
        if not line:
            self._end()
            log_text = self.log
            self._folder.cleanup()
            raise GazedError(f"gazed did not start: {log_text}")
        self.hello: dict[str, Any] = json.loads(line)
        self.address: str = self.hello["control"]
        self.client = Client(self.address, timeout_s=timeout_s)

    @property
    def log(self) -> str:
        """All that the daemon has written to stderr so far."""
        return (self.folder / "log").read_text(errors="replace")

    def wait_for_subscribers(self, *topics: str) -> None:
        """For a UI on another thread, process or page. `Client.subscribe` has already waited when it returns."""
        wanted = set(map(check_topic, topics))
        what = f"a subscriber to each of {', '.join(topics)}"
        wait_until(lambda: wanted <= set(self.client.status()["subscribed"]), self.timeout_s, what)

    def play(self, timeout_s: float = 600.0) -> None:
        """Play the source, and return once all of it has been published."""

        def ended() -> bool:
            if self.process.poll() is not None:
                raise GazedError(f"gazed stopped: {self.log}")
            replay = self.client.status()["replay"]
            return replay is not None and replay["state"] == "ended"

        self.client.resume()
        wait_until(ended, timeout_s, "the end of the replay")

    def look_at(self, target: Target, ms: float) -> None:
        """Look at the visible part of a region or an element, or at a point on the screen. Then the eye shuts."""
        self.follow([(target, ms)])

    def follow(self, scanpath: Iterable[tuple[Target, float]]) -> None:
        """Look at each target for its milliseconds, in real time."""
        looks = [(self._aim(target), ms) for target, ms in scanpath]
        self.client.request("scanpath", looks=looks)

    def close(self) -> None:
        """Stop the daemon and delete its folder, recordings included."""
        self.client.close()
        self._end()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _end(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _aim(self, target: Target) -> Point | None:
        if not isinstance(target, Element):
            return self._aim_at_region(target) if isinstance(target, str) else target
        if isinstance(found := target.evaluate(_AIM), str):
            raise GazedError(f"the element cannot be looked at: {found}")
        return found[0], found[1]

    def _aim_at_region(self, name: str) -> Point:
        def current() -> Stimulus | None:
            message = self.client.latest(Stimulus.topic, 0)
            return message if isinstance(message, Stimulus) and message.stimulus else None

        shown = wait_until(current, self.timeout_s, "the UI to show a picture")
        return aim_at(name, shown, self.client.status()["screen_size_px"])


def private_daemon(
    source: Path | str | None = None,
    *,
    speed: float | Literal["max"] = "max",
    video: Path | str | None = None,
    stimuli: Path | str | None = None,
    select: Mapping[str, str] | None = None,
    columns: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Daemon:
    """Start a daemon for one test, to be used as a context manager.

    With a `source` file, it replays that once `play` is called. Without, its gaze goes where `look_at` and `follow`
    say. `select` and `columns` are as on the command line. `settings` maps configuration keys to values.
    """
    if source is None:
        defaults = {"tracker.driver": "pointer", "stimuli.folder": stimuli or ""}
        return Daemon("run", settings={**defaults, **(settings or {})})
    files = [
        f"--{name}={value}" for name, value in (("video", video), ("stimuli", stimuli), ("columns", columns)) if value
    ]
    files += [f"--select={key}={value}" for key, value in (select or {}).items()]
    return Daemon(
        "replay", Path(source).absolute(), f"--speed={speed}", "--paused", "--stay", *files, settings=settings
    )


def _executable() -> list[str]:
    if find_spec("gazed.cli"):
        return [sys.executable, "-m", "gazed.cli"]
    if command := shutil.which("gazed"):  # With gazed-client alone, the daemon has an environment of its own.
        return [command]
    raise GazedError("a private daemon needs the `gazed` command on PATH")
