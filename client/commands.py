"""The daemon's commands as methods, written once for the blocking and the asyncio client."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable, Mapping
from numbers import Real
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, SupportsFloat, TypeVar, cast, overload

from .arrays import FileOrArray, with_copies
from .protocol.attention import Region
from .protocol.codec import Fields
from .protocol.envelope import Point, Rect
from .protocol.replies import (
    AppliedReply,
    EpochReply,
    HelloReply,
    HideReply,
    OverviewReply,
    RecordReply,
    ShowReply,
    StatusReply,
    TimedReply,
    TimelineReply,
    TimeReply,
)

Result = TypeVar("Result")  # Of `request`: the reply's fields, or a coroutine for them.
RegionList = Iterable[Region | Mapping[str, Any]]
_Parameters = ParamSpec("_Parameters")
_Reply = TypeVar("_Reply", covariant=True)


class _Command(Protocol[_Parameters, _Reply]):
    """A method as a type checker sees it: it returns its reply, or a coroutine for it if `request` does."""

    @overload
    def __get__(self, client: None, owner: type, /) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: "Commands[Fields]", owner: type, /) -> Callable[_Parameters, _Reply]: ...
    @overload
    def __get__(
        self, client: "Commands[Coroutine[Any, Any, Fields]]", owner: type, /
    ) -> Callable[_Parameters, Coroutine[Any, Any, _Reply]]: ...


def _command(method: Callable[Concatenate[Any, _Parameters], _Reply]) -> _Command[_Parameters, _Reply]:
    """Change only the method's type, since Python's types cannot say "awaitable in one subclass"."""
    return cast("_Command[_Parameters, _Reply]", method)


class Commands(ABC, Generic[Result]):
    """Each command returns its reply as a dict, or raises RequestError or TimedOut. The asyncio client awaits it."""

    @abstractmethod
    def request(self, cmd: str, /, **arguments: Any) -> Result:
        """Send any command of docs/protocol.md and return its reply. Warn of arguments that the daemon ignored."""

    @_command
    def hello(self) -> HelloReply:
        """Ask which daemon this is, and where its sockets are."""
        return self._send(HelloReply, "hello")

    @_command
    def status(self) -> StatusReply:
        """Ask for the daemon's source, rates and problems, as in a `status` message."""
        return self._send(StatusReply, "status")

    @_command
    def time(self) -> TimeReply:
        """Read the clock that every `t_us` is on."""
        return self._send(TimeReply, "time")

    @_command
    def show(
        self,
        id: str,
        image: "FileOrArray | None" = None,
        *,
        rect: Rect | None = None,
        regions: RegionList | None = None,
        content: Literal["photo", "page"] | None = None,
        depth: "FileOrArray | None" = None,
        focal_px: float | None = None,
        clip: Rect | None = None,
        size_px: tuple[int, int] | None = None,
        keep: bool = False,
        t_us: SupportsFloat | None = None,
    ) -> ShowReply:
        """Say what is displayed. `image` and `depth` are needed once for each id.

        Each is a file's bytes or a NumPy array: uint8 RGB, RGBA or grey, and float metres.
        """
        listed = None if regions is None else list(regions)
        details = {"rect": rect, "regions": listed, "content": content, "depth": depth, "focal_px": focal_px}
        placing = {"clip": clip, "size_px": size_px, "keep": keep, "t_us": _whole(t_us)}
        return self._send(ShowReply, "show", id=id, image=image, **details, **placing)

    @_command
    def update(
        self,
        id: str,
        image: "FileOrArray | None" = None,
        *,
        rect: Rect | None = None,
        clip: Rect | None = None,
        size_px: tuple[int, int] | None = None,
        regions: RegionList | None = None,
        changes: Iterable[Mapping[str, Any]] | None = None,
        t_us: SupportsFloat | None = None,
    ) -> ShowReply:
        """Repaint, move or scroll a shown picture. Its showing goes on, and what is left out stays as it is."""
        listed = None if regions is None else list(regions)
        details = {"rect": rect, "clip": clip, "size_px": size_px, "regions": listed, "t_us": _whole(t_us)}
        reported = None if changes is None else list(changes)
        return self._send(ShowReply, "update", id=id, image=image, changes=reported, **details)

    @_command
    def screen(
        self,
        image: "FileOrArray | None" = None,
        *,
        size_px: tuple[int, int] | None = None,
        t_us: SupportsFloat | None = None,
        stop: bool = False,
        rect: Rect | None = None,
        lasts_ms: int | None = None,
    ) -> AppliedReply:
        """Send what the screen displays, as captured at `t_us`, or `stop` that.

        The image is of the whole screen, whose own size is `size_px`, or only of `rect`. With `lasts_ms`, gazed drops
        it unless another follows by then.
        """
        details = {"size_px": size_px, "rect": rect, "lasts_ms": lasts_ms, "t_us": _whole(t_us)}
        return self._send(AppliedReply, "screen", image=image, stop=stop, **details)

    @_command
    def hide(self, id: str | None = None, *, t_us: SupportsFloat | None = None) -> HideReply:
        """Say that this picture is not displayed any more, or that none is."""
        return self._send(HideReply, "hide", id=id, t_us=_whole(t_us))

    @_command
    def forget(self, id: str) -> AppliedReply:
        """Drop a picture that a client sent, and hide it if it is shown."""
        return self._send(AppliedReply, "forget", id=id)

    @_command
    def set_regions(self, regions: RegionList, id: str | None = None) -> AppliedReply:
        """Replace the regions of the picture `id`, or of the one that is shown."""
        return self._send(AppliedReply, "regions", regions=list(regions), id=id)

    @_command
    def mark(
        self, label: str, values: Mapping[str, Any] | None = None, t_us: SupportsFloat | None = None
    ) -> TimedReply:
        """Publish and record a marker, with `values` of numbers and text.

        `t_us` is when it really happened, on the clock of `time`. Without it, that is when the daemon hears of it.
        """
        return self._send(TimedReply, "mark", label=label, values=values, t_us=_whole(t_us))

    @_command
    def participant(self, name: str) -> AppliedReply:
        """Say who sits there now. One person's correction and validations do not pass to the next."""
        return self._send(AppliedReply, "participant", name=name)

    @_command
    def sample(
        self,
        x: SupportsFloat | None,
        y: SupportsFloat | None,
        t_us: SupportsFloat | None = None,
        pupil: SupportsFloat | None = None,
    ) -> TimedReply:
        """Give the `push` driver one sample, in the tracker's pixels. None or NaN is a lost eye.

        `t_us` is when it was measured, on the clock of `time`. A sample never waits behind another command.
        """
        return self._send(TimedReply, "sample", x=x, y=y, t_us=_whole(t_us), pupil=pupil)

    @_command
    def correct(self, offset_px: Point) -> AppliedReply:
        """Add this offset to later samples. (0, 0) ends that."""
        return self._send(AppliedReply, "correct", offset_px=offset_px)

    @_command
    def record_start(
        self, participant: str | None = None, *, trial: str | None = None, frames: bool | None = None
    ) -> RecordReply:
        """Start a recording. `frames` says whether it keeps the scene camera's."""
        return self._send(RecordReply, "record_start", participant=participant, trial=trial, frames=frames)

    @_command
    def record_stop(self) -> RecordReply:
        """Finish the recording. The reply has its file's `path`."""
        return self._send(RecordReply, "record_stop")

    @_command
    def pause(self) -> EpochReply:
        """Hold a replay where it is."""
        return self._send(EpochReply, "pause")

    @_command
    def resume(self) -> EpochReply:
        """Continue a replay that is held."""
        return self._send(EpochReply, "resume")

    @_command
    def seek(
        self,
        showing: int | None = None,
        *,
        nth: int | None = None,
        t_us: SupportsFloat | None = None,
        elapsed_us: SupportsFloat | None = None,
    ) -> EpochReply:
        """Take a replay to one of these, and return once it is there.

        `showing` is a showing's number, or 0 for the source's start. `nth` counts the source's showings from 1.
        `t_us` is on the source's clock, and `elapsed_us` counts from its start.
        """
        return self._send(
            EpochReply, "seek", showing=showing, nth=nth, t_us=_whole(t_us), elapsed_us=_whole(elapsed_us)
        )

    @_command
    def timeline(self) -> TimelineReply:
        """Ask for the length, the showings and the markers of a replay's source."""
        return self._send(TimelineReply, "timeline")

    @_command
    def overview(self) -> OverviewReply:
        """Ask what has just happened: in the open showings, and the latest changes and markers."""
        return self._send(OverviewReply, "overview")

    @_command
    def set_speed(self, speed: float | Literal["max"]) -> EpochReply:
        """Replay at this multiple of real time, or as fast as the subscribers read."""
        return self._send(EpochReply, "speed", speed=speed)

    def _send(self, _: type[_Reply], cmd: str, /, **arguments: Any) -> _Reply:
        # Arrays are copied here, since an asyncio task may start long after the call.
        return cast(_Reply, self.request(cmd, **with_copies(arguments)))


def _whole(t_us: object) -> object:
    """Round a time that arithmetic has made a float. What is no time at all is left for the daemon to refuse."""
    return round(t_us) if isinstance(t_us, Real) and math.isfinite(t_us) else t_us
