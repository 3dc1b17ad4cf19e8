"""Hands each command to its handler, and turns the outcome into a reply, for every transport."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

import msgspec

from ...client.protocol import commands
from ...client.protocol.commands import Command
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.replies import AppliedReply, RecordReply, Refusal, Reply
from .request import Decode, parse_request

log = logging.getLogger(__name__)
Handlers = Mapping[type[Command], Callable[[Any], Awaitable[Reply]]]  # Each returns its reply's own fields.

# These would change what a recording publishes. They succeed without effect, so a UI under test runs unchanged.
_NOT_APPLIED = (
    commands.Show, commands.Hide, commands.Forget, commands.Regions, commands.Correct, commands.Screen,
    commands.Participant, commands.Update,
)  # fmt: skip
_NO_POINTER = "not_available", 'gaze can be steered only with tracker.driver = "pointer"'
_NO_REPLAY = "not_replaying", "only a replay can be paused, resumed, sought or sped up"
_WHY_UNHANDLED: dict[type[Command], tuple[str, str]] = {
    commands.Sample: ("not_available", 'samples are taken only with tracker.driver = "push"'),
    **dict.fromkeys((commands.PointAt, commands.Scanpath), _NO_POINTER),
    **dict.fromkeys((commands.Pause, commands.Resume, commands.Seek, commands.SetSpeed), _NO_REPLAY),
    commands.Timeline: ("not_replaying", "only a replay has a time line"),
}


def failure(code: str, message: str) -> Refusal:
    """Return the reply that refuses a request."""
    return {"ok": False, "error": {"code": code, "message": message}}


class Dispatcher:
    """Answers requests with the handler for each command's type.

    With `is_exact`, the source is a recording, whose messages no command may change.
    """

    def __init__(self, handlers: Handlers, *, is_exact: bool) -> None:
        self._handlers = handlers
        self._is_exact = is_exact

    async def answer(
        self, data: bytes, decode: Decode = msgspec.msgpack.decode, envelope: Collection[str] = ()
    ) -> Reply:
        """Return the reply to a request's bytes, whatever they are. `envelope` names the transport's own keys."""
        try:
            command, ignored = parse_request(data, decode, envelope)
            reply: Reply = {"ok": True, **await self.execute(command)}
        except RequestError as error:
            return failure(error.code, error.message)
        except GazedError as error:
            return failure("bad_request", str(error))
        except Exception as error:
            log.exception("a request failed")
            return failure("internal", f"gazed failed on this request ({type(error).__name__}); see its log")
        if ignored:
            reply["ignored"] = ignored
        return reply

    async def execute(self, command: Command) -> Reply:
        """Return the reply's own fields, or raise GazedError."""
        if self._is_exact:
            if isinstance(command, _NOT_APPLIED):
                return AppliedReply(applied=False)
            if isinstance(command, commands.RecordStart | commands.RecordStop):
                return RecordReply(applied=False, path=None)
        if handler := self._handlers.get(type(command)):
            return await handler(command)
        otherwise = "not_available", f"this daemon cannot {command.__struct_config__.tag}"
        raise RequestError(*_WHY_UNHANDLED.get(type(command), otherwise))
