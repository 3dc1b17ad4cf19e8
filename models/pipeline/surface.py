"""A flat thing that gaze can land on: which pictures are on it, and where a gaze point falls on them."""

import math
from collections.abc import Generator, Iterator

from msgspec.structs import replace

from ...client.protocol.envelope import Message, Rect
from ...client.protocol.messages import LIVE_DIGEST, ScenePose, Stimulus
from ..attention.view import View
from ..geometry.rects import area, in_image, overlap, whole
from ..geometry.screen import Size, is_inside
from ..registration.pose import Pose
from ..registration.track import PoseTrack
from .inputs import SCREEN, Hide, Input, LiveScreen, Picture, Registered, SetRegions, Setup, Show, Update
from .layer import Hit, Layer, Placement, is_on
from .pictures import Pictures
from .showings import Showings
from .sight import Sight

# After `show` or `hide`, frames still hold the old picture until the monitor catches up.
VOID_US = 2_000_000
# A recognised picture's showing ends when the surface has shown something else, or been out of sight, this long.
ABSENT_US = 200_000
UNSEEN_US = 3_000_000


class Surface:
    """Holds the pictures that lie on one flat thing, and its pose in a head-mounted tracker's frames.

    A picture is announced by `show`, or recognised in those frames, or is the live screen.
    Each method that changes it yields the messages that follow from the change. `now_us` is the stream's present time.
    """

    def __init__(self, setup: Setup, t_us: int, pictures: Pictures, showings: Showings) -> None:
        self.layers: list[Layer] = []  # The top one first.
        self.changing = False  # A `show` is being decoded, so nothing on the surface can be trusted.
        self.live: Picture | None = None  # The live screen, shown or not.
        self._pictures = pictures
        self._showings = showings
        self._announced: dict[str, Show] = {}  # By id.
        self._changed_us = self._locked_us = self._frame_us = t_us
        self._commanded_us = -(2**62)
        self._void_until_us: dict[str, int] = {}  # By id.
        self._absent_us: int | None = None
        self._take_setup(setup)

    @property
    def track(self) -> PoseTrack | None:
        """The surface's poses. A remote tracker's surface does not move, and has none."""
        return self._sight.track if self._sight else None

    def locate(self, t_us: int, x: float, y: float) -> Hit | None:
        """Return the top picture under a sample, or else its place beside the top one. Give it every valid sample."""
        if (sight := self._sight) is None:
            return None if self.changing else self.locate_on_screen(t_us, x, y)
        located = sight.track.locate(t_us, x, y)  # The track learns from every sample.
        if located is None or self.changing:
            return None
        id, x, y = located
        if sight.screen_px:
            hit = self.locate_on_screen(t_us, x, y)
            return hit if hit is None or is_inside(x, y, sight.screen_px) else (*hit[:3], True)
        layer = self.layer(id)
        return layer.hit_image(x, y) if layer and t_us >= layer.showing.start_us else None

    def locate_on_screen(self, t_us: int, x: float, y: float) -> Hit | None:
        """As `locate`, for a point in screen pixels."""
        beside = None
        for layer in self.layers:
            if t_us >= layer.showing.start_us and (hit := layer.hit_screen(t_us, x, y)):
                if len(self.layers) == 1 or is_on(hit):
                    return hit
                beside = beside or hit
        return beside

    def layer(self, id: str | None) -> Layer | None:
        """Return the picture of this id, if it is on the surface."""
        for layer in self.layers:
            if layer.showing.picture.id == id:
                return layer
        return None

    def outlined(self, id: str | None) -> Rect | None:
        """Return the part of the screen whose corners a `pose` message that names this picture has now."""
        if (layer := self.layer(id)) is None:
            return None
        return (layer.placement.window if self._sight and self._sight.screen_px else None) or layer.placement.rect

    def picture(self, id: str | None) -> Picture | None:
        """Return the newest description of a picture that is about to be on this surface, or is."""
        known = (self._pictures.described, *(layer.showing.picture for layer in self.layers if not layer.is_live))
        return next((picture for picture in known if picture and picture.id == id), None)

    def set_up(self, setup: Setup) -> Iterator[Message]:
        """Take another geometry, and fit the pictures to it."""
        self._take_setup(setup)
        rects = [layer.placement.rect for layer in self.layers]
        self._arrange(self._changed_us)
        if rects != [layer.placement.rect for layer in self.layers]:
            yield self.stimulus(setup.t_us)

    def show(self, show: Show, now_us: int) -> Iterator[Message]:
        """Put an announced picture on the surface. One that has not been described clears it."""
        picture = self.picture(show.id)
        if picture is None:
            yield from self.hide(Hide(show.t_us, show.arrival_us), now_us)
            return
        if not show.keep:
            self._announced.clear()
            if any(layer is not self._layer_of(picture) for layer in self.layers) or not self.layers:
                self._void(show.t_us)
        self._void_until_us.pop(show.id, None)
        self._announced[show.id], self.changing = show, False
        yield from self._display(picture, show.t_us, now_us, keep=show.keep)

    def update(self, update: Update, now_us: int) -> Iterator[Message]:
        """Change a picture within its showing, if it is on this surface."""
        if (layer := self.layer(update.id)) is None:
            return
        before = layer.showing.picture
        changes = {name: new for name in ("size_px", "digest", "regions") if (new := getattr(update, name)) is not None}
        picture = replace(before, **changes)
        if layer.is_live:
            self.live = picture
        else:
            show = layer.show or Show(update.t_us, update.arrival_us, update.id)
            rect = update.rect or (show.rect and _regrown(show.rect, before.size_px, picture.size_px))
            self._announced[update.id] = replace(show, rect=rect, clip=update.clip or show.clip, bounded=True)
            self._pictures.redescribe(picture)
        yield from layer.showing.set_picture(now_us, picture)
        self._arrange(update.t_us)
        yield self.stimulus(update.t_us)

    def hide(self, hide: Hide, now_us: int) -> Iterator[Message]:
        """Take one picture off the surface, or all, because a client or a file says so. The live screen stays."""
        gone = [it for it in self.layers if hide.id in (None, it.showing.picture.id) and not it.is_live]
        if len(gone) == len(self.layers):
            self._void(hide.t_us)
        self._announced = {id: show for id, show in self._announced.items() if hide.id not in (None, id)}
        self.changing = False
        yield from self._remove(gone, hide.t_us, now_us)

    def stop(self, now_us: int) -> Iterator[Message]:
        """End every showing, the live screen's too."""
        self.live = None
        self._announced.clear()
        self.changing = False
        self._void(now_us)
        yield from self._remove(list(self.layers), now_us, now_us)

    def set_live(self, live: LiveScreen, now_us: int) -> Iterator[Message]:
        """Have the live screen shown whenever no picture is announced, or no longer."""
        regions = self.live.regions if self.live else ()
        self.live = live.size_px and Picture(live.t_us, live.arrival_us, SCREEN, LIVE_DIGEST, live.size_px, regions)
        # It takes the place of what was only recognised, and has the sole right to its id.
        gone = [it for it in self.layers if (not it.show or it is self.layer(SCREEN) if self.live else it.is_live)]
        yield from self._remove(gone, live.t_us, now_us)

    def set_regions(self, change: SetRegions, now_us: int) -> Iterator[Message]:
        """Replace the regions of a picture, if it is on this surface or is the live screen."""
        layer = self.layer(change.id)
        if self.live and change.id == SCREEN:
            self.live = replace(self.live, regions=change.regions)
        if layer:
            yield from layer.showing.set_picture(now_us, replace(layer.showing.picture, regions=change.regions))
            yield self.stimulus(change.t_us)

    @property
    def is_held(self) -> bool:
        """Whether the surface is kept for what was announced, or for the live screen, whatever frames show."""
        return bool(self.live) or any(it.show and (it.show.bounded or it.show.firm) for it in self.layers)

    def believes(self, pose: Pose) -> bool:
        """Whether the picture that a pose names is taken to be on this surface."""
        id = pose.stimulus or ""
        is_current = not self.changing and pose.t_us >= max(self._commanded_us, self._void_until_us.get(id, pose.t_us))
        return is_current and (not self.is_held or self.layer(id) is not None)

    def hand_over(self, id: str, other: Surface) -> None:
        """Move a recognised picture, with its showing, to a surface that is about to show or recognise it."""
        other.layers += filter(None, [self.layer(id)])
        self.layers = [layer for layer in self.layers if layer.showing.picture.id != id]

    def register(self, registered: Registered, now_us: int) -> Generator[Message, None, ScenePose]:
        """Take a frame's pose, which may show that the picture has changed. Returns where the picture is."""
        pose = registered.pose
        message = ScenePose(t_us=pose.t_us, state=pose.state, confidence=pose.confidence)
        if self._sight:
            self._sight.take(registered)
            self._frame_us = pose.t_us
            if pose.t_us >= self._commanded_us and not self.changing and not pose.of_screen:
                locked = pose.stimulus is not None and pose.state == "locked"
                yield from self._recognise(pose, now_us) if locked else self._miss(pose, now_us)
            if pose.state == "locked":
                self._sight.describe(pose, self.layers, message)
        return message

    def is_overdue(self, t_us: int) -> bool:
        """Whether a recognised picture has been out of sight for so long that `expire` has to end its showing."""
        return self._sight is not None and t_us - self._locked_us > UNSEEN_US and self._has_only_recognised

    def expire(self, t_us: int, now_us: int) -> Iterator[Message]:
        """End what is overdue. Where the frames themselves have stopped, nothing says that it outlasted them."""
        yield from self._remove(
            list(self.layers), self._frame_us if self._frame_us == self._locked_us else t_us, now_us
        )

    def restated(self, *, poses: bool) -> Iterator[Input]:
        """Yield the inputs that put the same pictures on a new surface, with the latest poses if they still hold."""
        sight = self._sight if poses else None
        live: list[Input] = []
        if self.live:
            live += [LiveScreen(0, 0, self.live.size_px)]
            live += [SetRegions(0, 0, SCREEN, self.live.regions)] if self.live.regions else []
        for index, layer in enumerate(reversed(self.layers)):
            carried = list(sight.carried(layer.showing.picture.id)) if sight else []
            if layer.is_live:
                yield from live
            elif carried or layer.show:
                yield layer.showing.picture
                yield from self._pictures.restated(layer.showing, of_part=False)
                yield from carried
                yield from [replace(layer.show, keep=index > 0)] if layer.show else ()
            yield from self._pictures.restated(layer.showing, of_part=True)
        yield from () if self.layer(SCREEN) else live  # After the pictures, or it would be shown for an instant.
        yield from sight.carried(None) if sight else ()

    @property
    def _has_only_recognised(self) -> bool:
        return bool(self.layers) and self.layers[0].show is None

    def _take_setup(self, setup: Setup) -> None:
        self._setup = setup
        self._sight = Sight(setup, setup.lens) if setup.lens else None

    def _layer_of(self, picture: Picture) -> Layer | None:
        """Return the showing that this picture would continue."""
        layer = self.layer(picture.id)
        shown = layer and layer.showing.picture
        return layer if shown and (shown.digest, shown.size_px) == (picture.digest, picture.size_px) else None

    def _display(self, picture: Picture, t_us: int, now_us: int, *, keep: bool) -> Iterator[Message]:
        """Put a picture on top, and end the showings that it replaces."""
        t_us, continued = max(t_us, self._changed_us), self._layer_of(picture)
        for other in list(self.layers):
            if other is not continued and (not keep or other.showing.picture.id == picture.id):
                yield from self._finish(other, t_us, now_us)
        if continued:
            yield from continued.showing.set_picture(now_us, picture)
            self.layers.remove(continued)
        else:
            self._changed_us = t_us
        self.layers.insert(0, layer := continued or self._showings.begin(picture, t_us, self._setup.dwell_us))
        self._arrange(t_us)
        yield self.stimulus(t_us)
        if not continued:
            by_screen = layer.show and (self._sight is None or self._sight.screen_px)
            yield from self._showings.admit(layer, now_us, self.locate_on_screen if by_screen else None)

    def _remove(self, gone: list[Layer], t_us: int, now_us: int) -> Iterator[Message]:
        """End these showings. If that leaves none, the live screen is shown."""
        if gone:
            t_us = self._changed_us = max(t_us, self._changed_us)
        for layer in gone:
            yield from self._finish(layer, t_us, now_us)
        if self.live and not self.layers:
            yield from self._display(self.live, t_us, now_us, keep=False)
        elif gone:
            self._arrange(t_us)
            yield self.stimulus(t_us)

    def _finish(self, layer: Layer, end_us: int, now_us: int) -> Iterator[Message]:
        self.layers.remove(layer)
        yield from self._showings.finish(layer, now_us, end_us)

    def stimulus(self, t_us: int) -> Stimulus:
        """Return the message that says what is on this surface."""
        t_us = max(t_us, self._changed_us)
        top, *under = [layer.stimulus(t_us) for layer in self.layers] or [Stimulus(t_us=t_us)]
        top.under = tuple(under)
        return top

    def _arrange(self, t_us: int) -> None:
        """Give each picture its place and its view from `t_us` on, and a remote tracker's scale."""
        setup = self._setup
        above: list[Rect] = []
        for layer in self.layers:
            id, size_px = layer.showing.picture.id, layer.showing.picture.size_px
            before = layer.placement, layer.showing.view
            layer.show = Show(0, 0, id, whole(size_px)) if layer.is_live else self._announced.get(id)
            layer.move(Placement.of(t_us, size_px, layer.show, setup.screen.size_px))
            _, _, rect, window = layer.placement
            view = View(whole(size_px))
            if rect:
                hidden = (part for other in above if area(part := overlap(other, window or rect)))
                covered = tuple(in_image(part, size_px, rect) for part in hidden)
                view = View(in_image(window, size_px, rect) if window else view.rect, covered)
                above.append(window or rect)
                if self._sight is None:  # A head-mounted tracker's comes with poses.
                    scale = setup.px_per_degree / layer.placement.magnification
                    layer.showing.set_scale(scale, rough=setup.scale_is_rough)
            layer.showing.set_view(view)
            if before[0].rect and before != (layer.placement, view):
                self._showings.note_rearranged(t_us)

    def _recognise(self, pose: Pose, now_us: int) -> Iterator[Message]:
        if (picture := self.picture(pose.stimulus)) and self.believes(pose):
            self._void_until_us.clear()  # The monitor has caught up.
            self._locked_us, self._absent_us = pose.t_us, None
            if not self.is_held and self.layers != [self._layer_of(picture)]:
                yield from self._display(picture, pose.t_us, now_us, keep=False)

    def _miss(self, pose: Pose, now_us: int) -> Iterator[Message]:
        if pose.state != "absent" or not self._has_only_recognised:
            self._absent_us = None
        elif self._absent_us is None:
            self._absent_us = pose.t_us
        elif pose.t_us - self._absent_us >= ABSENT_US:
            yield from self._remove(list(self.layers), self._absent_us, now_us)

    def _void(self, t_us: int) -> None:
        """Distrust the frames that may still show what was on the surface before `t_us`."""
        self._commanded_us = t_us
        self._void_until_us = {id: until_us for id, until_us in self._void_until_us.items() if until_us > t_us}
        self._void_until_us |= {layer.showing.picture.id: t_us + VOID_US for layer in self.layers}
        if self._sight:
            self._sight.void(t_us)


def _regrown(rect: Rect, before_px: Size, size_px: Size) -> Rect:
    """Return the rect for other pixels: the same if they have the same shape, or else one with the same scale."""
    across, down = size_px[0] / before_px[0], size_px[1] / before_px[1]
    return rect if math.isclose(across, down, rel_tol=0.002) else (rect[0], rect[1], rect[2] * across, rect[3] * down)
