"""What registration found in one scene frame."""

from typing import Literal

import msgspec

from ..geometry.lens import Lens
from ..geometry.screen import Size

_REFUTING_BEND = 0.15  # A lens that needs more correction than this is not the one that was assumed.

# locked: `stimulus` is verified in this frame. absent: the screen is in view and shows no known picture.
# ambiguous: it shows one of several look-alikes. searching: the screen was not found.
PoseState = Literal["locked", "absent", "ambiguous", "searching"]


class Pose(msgspec.Struct, frozen=True):
    """Which picture one frame shows, and where. Unless the state is "locked", only the time and the state are set."""

    t_us: int  # When the frame was captured.
    state: PoseState
    stimulus: str | None = None
    image_size_px: Size | None = None
    homography: tuple[float, ...] | None = None  # Row-major 3 x 3, from image pixels to undistorted scene pixels.
    confidence: float = 0.0  # The share of their detail on which the picture and the frame agree.
    # Distortion that the lens does not describe, estimated from the picture. See `registration.optics`.
    bend: float = 0.0
    error_px: float = 0.0  # The fit's own estimate, in scene pixels, for the worst visible part of the picture.
    without_lens: bool = False  # The picture was found only without the assumed lens's distortion.
    of_screen: bool = False  # It is the pose of the whole screen, whatever that shows: image pixels are screen pixels.

    def refutes(self, lens: Lens) -> bool:
        """Whether the picture shows that the camera does not have this assumed lens."""
        return lens.assumed and (self.without_lens or abs(self.bend) > _REFUTING_BEND)
