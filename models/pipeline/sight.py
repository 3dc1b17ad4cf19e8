"""How a head-mounted tracker's camera sees one surface."""

from collections import deque
from collections.abc import Iterator, Sequence

from ...client.protocol.messages import ScenePose
from ..geometry.lens import Lens
from ..geometry.screen import Size
from ..registration.pose import Pose
from ..registration.track import PoseTrack
from .inputs import Registered, Setup
from .layer import Layer

_CARRIED_POSES = 4  # Enough for the head's velocity and acceleration.


class Sight:
    """Keeps the surface's poses in `track`. They are those of one picture, or of the whole screen."""

    def __init__(self, setup: Setup, lens: Lens) -> None:
        self.track = PoseTrack(lens)
        self.screen_px: Size | None = None  # While the poses are the whole screen's: how much of it they vouch for.
        self._setup = setup
        self._lens = lens
        self._latency: tuple[int, int] = 0, 0  # Of the track's poses, and its doubt.
        self._poses: deque[Registered] = deque(maxlen=_CARRIED_POSES)

    def take(self, registered: Registered) -> None:
        """Take a frame's pose."""
        pose = registered.pose
        self._poses.append(registered)
        if (latency := (registered.latency_us, registered.latency_doubt_us)) != self._latency:
            self.track.set_latency(latency[0] - self._latency[0], latency[1])
            self._latency = latency
        self.track.update(pose)
        if pose.state == "locked":
            self.screen_px = pose.image_size_px if pose.of_screen else None

    def void(self, t_us: int) -> None:
        """Distrust a picture's poses from before `t_us`. The screen stays where it is, whatever it shows."""
        if self.screen_px is None:
            self.track.void(t_us)

    def carried(self, id: str | None) -> Iterator[Registered]:
        """Yield the latest poses, if the last is of this picture. With None, if it is of the whole screen."""

        def is_wanted(pose: Pose) -> bool:
            return pose.state == "locked" and (
                pose.of_screen if id is None else not pose.of_screen and pose.stimulus == id
            )

        if self._poses and is_wanted(self._poses[-1].pose):
            yield from (registered for registered in self._poses if is_wanted(registered.pose))

    def describe(self, pose: Pose, layers: Sequence[Layer], message: ScenePose) -> None:
        """Fill in a locked pose's message, and give the showings the scale at which they are seen."""
        setup, part = self._setup, None
        if pose.of_screen:
            seen = [(layer, layer.placement.magnification) for layer in layers if layer.placement.rect]
            if not seen:
                return
            top = seen[0][0]
            message.stimulus, part = top.showing.picture.id, top.placement.window or top.placement.rect
        else:
            seen = [(layer, 1.0) for layer in layers if layer.showing.picture.id == pose.stimulus]
            message.stimulus = pose.stimulus
        message.corners = self.track.corners(pose, part)
        if scale := self.track.px_per_degree(pose):
            given = setup.px_per_degree / self._lens.px_per_degree  # It is 1 unless the user has set the scale.
            rough = setup.scale_is_rough or (given == 1 and pose.refutes(self._lens))
            message.px_per_degree = None if rough else scale * given / (seen[0][1] if seen else 1)
            for layer, magnification in seen:
                layer.showing.set_scale(scale * given / magnification, rough=rough)
