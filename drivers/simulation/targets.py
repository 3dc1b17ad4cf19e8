"""Has the simulated viewer sit through a validation that gazed leads."""

from ...models.geometry.backdrop import BACKDROP, backdrop
from ...models.geometry.screen import Space, fitted, image_to_screen
from ..tracker import Target
from .world import World

_PATIENCE_US = 10_000_000  # A target that stays longer was left by a daemon that has gone.


class TargetFollower:
    """Looks at each target. With `owns_screen` it also displays the backdrop, for the scene camera to see."""

    def __init__(self, world: World, space: Space, *, owns_screen: bool) -> None:
        self._world = world
        self._space = space
        self._owns_screen = owns_screen
        self._shows_backdrop = False
        self._since_us: int | None = None

    def follow(self, t_us: int, target: Target | None) -> None:
        """Take a target, or None at the validation's end."""
        self._since_us = t_us if target else None
        self._world.keep_still(t_us, is_still=target is not None)
        if target is None:
            self._world.look_at(t_us, None)
            if self._shows_backdrop:
                self._world.resume_slides(t_us)
            self._shows_backdrop = False
        elif self._space == "screen":  # A remote tracker measures in its client's pixels.
            self._world.look_at(t_us, target.at)
        else:
            rect = fitted(target.screen_px, self._world.screen.size_px)  # The client's screen may have another shape.
            if target.on_backdrop and self._owns_screen and not self._shows_backdrop:
                size_px = max(round(rect[2]), 1), max(round(rect[3]), 1)
                self._world.display(t_us, BACKDROP, backdrop(self._space, size_px), rect)
                self._shows_backdrop = True
            self._world.look_at(t_us, image_to_screen(*target.at, target.screen_px, rect))

    def poll(self, t_us: int) -> None:
        """Let time pass."""
        if self._since_us is not None and t_us - self._since_us > _PATIENCE_US:
            self.follow(t_us, None)
