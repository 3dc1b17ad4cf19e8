"""The commands about the shown pictures: `show`, `update`, `hide`, `forget` and `regions`."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...client.protocol import commands
from ...client.protocol.errors import GazedError, RequestError
from ...client.protocol.replies import AppliedReply, HideReply, ShowReply
from ...drivers.stimuli import StimulusData
from ...models.attention.ledger import REWIND_US
from ...models.attention.regions import check_regions
from ...models.images import Image, displayed_size, open_image
from ...models.pipeline import inputs
from ...models.pipeline.layer import Layer
from ..core import Core
from ..sources.source import Source
from ..stimuli.library import Entry
from ..stimuli.pixels import MAX_SHOWN
from .dispatch import Handlers

_MAX_LEAD_US = 100_000  # A flip may be announced a few frames ahead. Until it, gaze is on neither picture.
_OWN_CHANGES = "`changes` are for a picture without pixels; in pixels gazed finds them itself"


class DisplayCommands:
    """Checks and decodes what a client sends, and gives it to the presenter. `send_screen` takes the live screen's."""

    def __init__(
        self, core: Core, source: Source, send_screen: Callable[[commands.Screen], Awaitable[AppliedReply]]
    ) -> None:
        self._engine, self._presenter = core.engine, core.presenter
        self._library, self._saliency = core.library, core.saliency
        self._default_content = core.config.saliency.default_content
        self._source = source
        self._send_screen = send_screen
        self.handlers: Handlers = {
            commands.Show: self._show,
            commands.Update: self._update,
            commands.Hide: self._hide,
            commands.Forget: self._forget,
            commands.Regions: self._regions,
        }

    async def _show(self, show: commands.Show) -> ShowReply:
        engine, presenter = self._engine, self._presenter
        presenter.check_place(show.rect)
        _check(show)
        async with presenter.lock:
            now_us, t_us = engine.now_us(), self._when(show.t_us)
            if show.id == inputs.SCREEN and engine.live_size_px:
                raise GazedError("`screen` is the id of the live screen; give the picture another")
            if show.keep and len(engine.layers) >= MAX_SHOWN and not engine.layer(show.id):
                raise GazedError(f"at most {MAX_SHOWN} pictures can be shown at once; `hide` one")
            if not show.keep:  # Decoding takes a while, during which no sample may name the old picture.
                engine.feed(inputs.Changing(now_us, now_us))
            try:
                entry, rgb = await self._entry(show)
            except BaseException:
                engine.feed(inputs.Changing(now_us, engine.now_us(), refused=True))
                raise
            if show.regions is not None:
                entry.regions = show.regions
            since_us = t_us if engine.now_us() >= now_us else engine.now_us()  # A replay may have looped meanwhile.
            presenter.show(entry, inputs.Show(since_us, now_us, show.id, show.rect, show.keep, show.clip, True), rgb)
            self._tell_source()
        return {"applied": True, "t_us": t_us, "showing": engine.showing_number, "size_px": list(entry.size_px)}

    async def _entry(self, show: commands.Show) -> tuple[Entry, Image | None]:
        """Return the picture to show, and its pixels if they had to be decoded."""
        if show.size_px and show.image is None:
            return self._library.add_blank(show.id, show.size_px, show.content), None
        if (data := await self._data(show)) is None:
            entry = await self._presenter.fetch(show.id)
            if not entry.lacks_reference:
                return entry, None
            data = entry.read()
        self._saliency.check(data)
        return await self._library.add(show.id, data)

    async def _data(self, show: commands.Show) -> StimulusData | None:
        """Return the files that a `show` describes, or None if it changes nothing about a known picture."""
        if show.image is not None:
            known = None
            with suppress(GazedError):  # A picture in the folder brings its regions, even if it is not loaded yet.
                known = (await self._presenter.fetch(show.id)).read()
            content = show.content or (known.content if known else self._default_content)
            if known and known.image == show.image and show.depth is None:
                return StimulusData(known.image, content, known.depth, show.focal_px or known.focal_px)
            return StimulusData(show.image, content, show.depth, show.focal_px)
        if show.depth is None and show.content is None and show.focal_px is None:
            return None
        known = (await self._presenter.fetch(show.id)).read()
        content, depth = show.content or known.content, show.depth or known.depth
        return StimulusData(known.image, content, depth, show.focal_px or known.focal_px)

    async def _update(self, update: commands.Update) -> ShowReply:
        _check(update)
        t_us = self._when(update.t_us)
        if update.id == inputs.SCREEN and ((layer := self._engine.layer(update.id)) is None or layer.is_live):
            return await self._update_screen(update, t_us)
        async with self._presenter.lock:
            layer = self._shown(update.id)
            shown, snapshot = layer.showing.picture, None
            entry = self._library.in_use(shown.id, shown.digest) or await self._presenter.fetch(shown.id)
            is_resized = update.size_px not in (None, entry.size_px)
            if update.changes and (update.image is not None or (entry.digest and not is_resized)):
                raise GazedError(_OWN_CHANGES)
            if update.image is not None:
                self._saliency.check(StimulusData(update.image, entry.content))
                entry, snapshot = await self._library.repaint(entry, update.image, t_us)
            elif update.size_px and is_resized:
                entry = self._library.add_blank(entry.id, update.size_px)
            change = inputs.Update(
                t_us, t_us, entry.id, update.rect, update.clip, entry.size_px, entry.digest, update.regions
            )
            self._presenter.update(entry, change, snapshot)
            if update.changes:
                self._presenter.report(entry.id, t_us, update.changes)
            self._tell_source()
        return {"applied": True, "t_us": t_us, "showing": layer.showing.number, "size_px": list(entry.size_px)}

    async def _update_screen(self, update: commands.Update, t_us: int) -> ShowReply:
        if update.rect or update.clip:
            raise GazedError("the live screen fills the screen, so it takes no `rect` or `clip`")
        if update.changes:
            raise GazedError(_OWN_CHANGES)
        applied = True
        if update.image is not None:
            applied = (await self._send_screen(commands.Screen(image=update.image, t_us=t_us)))["applied"]
        elif self._engine.live_size_px is None:
            self._shown(update.id)
        if update.regions is not None:
            self._presenter.set_regions(update.id, update.regions)
        layer, size_px = self._engine.layer(update.id), list(self._engine.live_size_px or ())
        number = layer.showing.number if layer else None
        return {"applied": applied, "t_us": t_us, "showing": number, "size_px": size_px}

    async def _hide(self, hide: commands.Hide) -> HideReply:
        async with self._presenter.lock:
            t_us, applies = self._when(hide.t_us), hide.id is None or self._can_hide(hide.id)
            if applies:
                self._clear(t_us, hide.id)
        return {"applied": applies, "t_us": t_us}

    async def _forget(self, forget: commands.Forget) -> AppliedReply:
        async with self._presenter.lock:
            if forget.id not in self._library.sent:
                raise RequestError("unknown_stimulus", f"no client has sent a picture called {forget.id!r}")
            if self._can_hide(forget.id):
                self._clear(self._engine.now_us(), forget.id)
            self._library.forget(forget.id)
            self._source.on_forget(forget.id)
        return {"applied": True}

    async def _regions(self, change: commands.Regions) -> AppliedReply:
        check_regions(change.regions)
        async with self._presenter.lock:
            shown = self._engine.seen()
            if (id := change.id or (shown.showing.picture.id if shown else None)) is None:
                raise RequestError("unknown_stimulus", "nothing is shown; say which picture with `id`")
            if id != inputs.SCREEN or self._engine.live_size_px is None:
                await self._presenter.find(id)
            self._presenter.set_regions(id, change.regions)
        return {"applied": True}

    def _when(self, given_us: int | None) -> int:
        now_us = self._engine.now_us()
        t_us = now_us if given_us is None else given_us
        if not -REWIND_US <= t_us - now_us <= _MAX_LEAD_US:
            raise GazedError(
                f"`t_us` is {t_us}, but the clock of `time` is at {now_us}. A change of the screen may be dated "
                f"{REWIND_US // 10**6} s at most before that, or {_MAX_LEAD_US // 1000} ms ahead"
            )
        return t_us

    def _shown(self, id: str) -> Layer:
        if layer := self._engine.layer(id):
            return layer
        advice = "`show` it first, and show any other picture with `keep` so that it stays"
        raise RequestError("unknown_stimulus", f"{id!r} is not shown, so it cannot be updated; {advice}")

    def _can_hide(self, id: str) -> bool:
        layer = self._engine.layer(id)
        return layer is not None and not layer.is_live

    def _clear(self, t_us: int, id: str | None) -> None:
        self._presenter.hide(t_us, id)
        self._tell_source()

    def _tell_source(self) -> None:
        shown = ((layer.showing.picture, layer.placement) for layer in self._engine.layers)
        self._source.on_display(
            [(entry, placement) for it, placement in shown if (entry := self._library.in_use(it.id, it.digest))]
        )


def _check(command: commands.Show | commands.Update) -> None:
    """Refuse what can be refused without decoding the image."""
    check_regions(command.regions or ())
    if command.image is not None:
        open_image(command.image)
        if command.size_px and command.size_px != (size_px := displayed_size(command.image)):
            raise GazedError("the `image` is {} x {}, which is not `size_px`; give only one of them".format(*size_px))
