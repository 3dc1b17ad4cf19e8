"""The demo's live summary, for people."""

import sys
from collections.abc import Mapping
from contextlib import suppress

import click

from ..client.protocol.attention import Change, Prediction, Stats
from ..client.protocol.envelope import Message
from ..client.protocol.messages import Fixation, Gaze, Status, Stimulus
from ..daemon.hub import Output
from ..drivers.simulation.operations import ALERTS, Operations

_ERASE_LINE = "\r\x1b[K"


class Summary(Output):
    """Prints a line for each picture, alert and second. On a terminal, the last kind overwrite each other."""

    def __init__(self, addresses: Mapping[str, str]) -> None:
        super().__init__()
        self._addresses = addresses
        self._terminal = sys.stdout.isatty()
        self._gaze: Gaze | None = None
        self._next: Prediction | None = None
        self._status: Status | None = None
        self._shown: set[str | None] = set()

    async def run(self) -> None:
        """Print the heading, with the addresses to try."""
        self._print("gazed demo: a simulated viewer with a head-mounted tracker. Ctrl-C stops it.", bold=True)
        if "web" in self._addresses:
            self._print(f"  In a browser:     {self._addresses['web']}")
        self._print(f"  In another shell: gazed watch fixation --address {self._addresses['control']}\n")

    async def stop(self) -> None:
        """Print the last line."""
        self._print("Stopped.")

    def send(self, message: Message) -> None:
        """Print what a published message changes, or keep it for the next line."""
        if isinstance(message, Gaze):
            self._gaze = message if message.valid else self._gaze
        elif isinstance(message, Prediction):
            self._next = message
        elif isinstance(message, Stimulus):
            for it in (it for it in (message, *message.others) if it.stimulus and it.stimulus not in self._shown):
                how = ", a dashboard that scrolls and changes" if it.stimulus == Operations.id else ""
                self._print(f"Showing {it.stimulus!r}{how if it.announced else ', recognised in the scene'}")
            self._shown = {it.stimulus for it in (message, *message.others)}
            self._next = self._next if self._next and self._next.stimulus == message.stimulus else None
        elif isinstance(message, Change) and message.stimulus == Operations.id:
            self._tell(message)
        elif isinstance(message, Stats) and message.final:
            self._print(f"  {_totals(message)}", fg="green")
        elif isinstance(message, Status) and message.rate_hz:
            self._status = message
            self._print(self._line(message), keep=not self._terminal)
        elif isinstance(message, Fixation) and self._terminal and self._status:
            self._print(self._line(self._status), keep=False)

    def _tell(self, change: Change) -> None:
        """Tell of the dashboard's alerts, and not of its figures that tick."""
        if name := next((alert.name for alert in ALERTS if alert.name in change.regions), None):
            after_s = (change.t_us - change.start_us) / 1e6
            words, colour = {
                "appeared": ("has appeared, and the viewer has not looked at it yet", "yellow"),
                "seen": (f"was seen after {after_s:.1f} s", "green"),
                "gone": (f"went UNSEEN: it was gone after {after_s:.1f} s, and the viewer never looked", "red"),
            }[change.phase]
            self._print(f"  The {name} {words}.", fg=colour, bold=change.phase == "gone")

    def _line(self, status: Status) -> str:
        parts = [f"{status.rate_hz:2.0f} Hz"]
        if status.lock is not None:
            parts.append(f"lock {status.lock:4.0%}")
        if self._gaze and self._gaze.image_x is not None:
            parts.append(f"looking at ({self._gaze.image_x:4.0f}, {self._gaze.image_y:4.0f})")
        if self._next and self._next.targets:
            target = self._next.targets[0]
            parts.append(f"next ({target.image_x:4.0f}, {target.image_y:4.0f}) {target.probability:3.0%}")
        return "  " + " | ".join(parts)

    def _print(self, text: str, *, keep: bool = True, bold: bool = False, fg: str | None = None) -> None:
        with suppress(OSError):
            click.echo(_ERASE_LINE * self._terminal + click.style(text, bold=bold, fg=fg), nl=keep)


def _totals(stats: Stats) -> str:
    parts = [f"{stats.fixations} fixations in {stats.duration_us / 1e6:.1f} s"]
    if stats.fixation_mean_us:
        parts.append(f"{stats.fixation_mean_us / 1e3:.0f} ms each")
    if stats.saccade_mean_deg:
        parts.append(f"saccades {stats.saccade_mean_deg:.1f} deg")
    if stats.data_loss is not None:
        parts.append(f"{stats.data_loss:.0%} lost")
    if stats.nss is not None:
        parts.append(f"saliency NSS {stats.nss:.1f}")
    return ", ".join(parts)
