"""Everything that the pipeline consumes. A recording stores these, so a change here is a change of its format.

The format grows by new inputs, and by new fields whose defaults mean what was meant before they existed.
"""

import zlib
from array import array
from typing import Literal

import msgspec

from ...client.protocol.attention import Region
from ...client.protocol.envelope import Point, PupilUnit, Rect, Values
from ..changes.findings import Findings
from ..geometry.lens import Lens
from ..geometry.screen import ScreenFacts, Size, Space
from ..grid import Grid
from ..registration.pose import Pose

Content = Literal["photo", "page"]

DEFAULT_DWELL_US = 500_000
SCREEN = "screen"  # The surface that `show` speaks of, and the id of the live screen as a picture.
NO_PIXELS = ""  # The digest of a picture of which only the size is known.


class _Input(msgspec.Struct, frozen=True, tag=str.lower, omit_defaults=True, gc=False):
    t_us: int  # When it happened.
    arrival_us: int  # When gazed learned of it. The same as `t_us` for a file.


class Start(_Input, frozen=True):
    """Forget everything, and number fixations, showings and changes from here."""

    first_fixation: int = 1
    first_showing: int = 1
    first_change: int = 1


class Stop(_Input, frozen=True):
    """End the open fixation and showing."""


class Tick(_Input, frozen=True):
    """Time has passed without a sample."""


class Setup(_Input, frozen=True):
    """The geometry and settings for the inputs that follow."""

    space: Space
    px_per_degree: float  # Of the samples' pixels.
    screen: ScreenFacts
    lens: Lens | None = None
    dwell_us: int = DEFAULT_DWELL_US  # How long a visit to a region lasts before its `dwell` event.
    scale_is_rough: bool = False  # Then `px_per_degree` is a guess, and no figure is given in degrees.
    frame_is_rough: bool = False  # Then even the size of the lens's frame is one.
    pupil_unit: PupilUnit | None = None  # Of the samples' pupil sizes, if they have any and it is known.

    @property
    def known_px_per_degree(self) -> float | None:
        """The scale, if it may be reported."""
        return None if self.scale_is_rough else self.px_per_degree

    @property
    def area_px(self) -> Size | None:
        """The size of the scene frame or the screen that samples refer to, if it is known."""
        if self.lens:
            return None if self.frame_is_rough else self.lens.size_px
        return self.screen.size_px


class Eye(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a tracker measured of one eye. It may have a position, a pupil size or both."""

    x: float | None = None
    y: float | None = None
    pupil: float | None = None


class Sample(_Input, frozen=True):
    """Gaze in scene or screen pixels. `x` and `y` are None while the eye is lost."""

    x: float | None = None
    y: float | None = None
    device_us: int | None = None
    pupil: float | None = None  # The mean of the eyes that have one, in the Setup's `pupil_unit`.
    confidence: float | None = None  # The tracker's own, from 0 to 1.
    left: Eye | None = None
    right: Eye | None = None


class Registered(_Input, frozen=True):
    """What registration found in a scene frame. The pose is dated `latency_us` before the frame's own time."""

    pose: Pose
    latency_us: int = 0
    latency_doubt_us: int = 0
    surface: str = SCREEN  # Each surface in view has poses of its own.
    more: bool = False  # Another surface's pose in the same frame follows.


class Picture(_Input, frozen=True):
    """Describes a picture, before the first input that names it."""

    id: str
    digest: str  # Of the image file's bytes.
    size_px: Size
    regions: tuple[Region, ...] = ()


class Predictor(_Input, frozen=True):
    """The weights that predict the next fixation, before the first Saliency that names their `key`."""

    weights: tuple[float, ...]
    blind: bool = False  # They are also those for pictures without pixels.

    @property
    def key(self) -> str:
        """A short name that differs wherever the weights do."""
        return f"{zlib.crc32(array('d', self.weights)):08x}"


class Saliency(_Input, frozen=True):
    """The finished maps of the picture with this id and digest.

    One with a `rect` is of that part of the shown picture, as it was at `t_us`, whatever its digest. That is
    `live` if the picture has no pixels, and the live screen's were used.
    """

    id: str
    digest: str
    model: str
    map: Grid
    predictor: str = ""  # The key of the Predictor that was fitted to such maps.
    raw: Grid | None = None  # What the second paper's s is scored on, where that is not a multiple of `map`.
    depth_m: Grid | None = None  # NaN where unknown.
    depth_edges: Grid | None = None  # 1 at a gap or an orientation discontinuity.
    rect: Rect | None = None  # In image pixels.


class Changing(_Input, frozen=True):
    """A `show` is being decoded, so the old picture is void. Its Show follows, or this again with `refused`."""

    refused: bool = False


class Show(_Input, frozen=True):
    """This picture is on the screen from now on: at `rect`, or else fitted to it."""

    id: str
    rect: Rect | None = None
    keep: bool = False  # The pictures that are there already stay, under this one.
    clip: Rect | None = None  # It is visible only in this part of the screen,
    bounded: bool = False  # and only within the screen's edges. Version 1 did not heed them, and may have them wrong.
    firm: bool = False  # No recognised picture takes its place, as none takes a `bounded` one's. In version 1 any did.


class Update(_Input, frozen=True):
    """Changes a shown picture within its showing. What is None stays as it is."""

    id: str
    rect: Rect | None = None
    clip: Rect | None = None
    size_px: Size | None = None
    digest: str | None = None
    regions: tuple[Region, ...] | None = None


class Hide(_Input, frozen=True):
    """This picture is no longer on the screen. Without an `id`, none is."""

    id: str | None = None
    everywhere: bool = False  # Nor is any in view elsewhere, since the scene video has ended.


class LiveScreen(_Input, frozen=True):
    """The screen itself is the picture whenever no other is shown. Without a size, that is over."""

    size_px: Size | None = None


class Changed(_Input, frozen=True):
    """What was found to have changed in a shown picture's pixels."""

    id: str
    findings: Findings


class SetRegions(_Input, frozen=True):
    """Replaces a picture's regions, within its showing if it has one."""

    id: str
    regions: tuple[Region, ...]


class Mark(_Input, frozen=True):
    """A marker, which is published and changes nothing."""

    label: str
    values: Values | None = None  # The results of a validation, say.


class Correct(_Input, frozen=True):
    """Add this offset, in the samples' pixels, to every later sample."""

    offset_px: Point


class Participant(_Input, frozen=True):
    """Whose gaze follows. It comes straight after a Start, so that no showing has two participants."""

    name: str | None = None


class Trial(_Input, frozen=True):
    """Names the stretch of time up to the next Start. Like a Participant, it comes before any picture is shown."""

    name: str
    values: Values | None = None


Input = (
    Start | Stop | Tick | Setup | Participant | Trial | Sample | Registered | Picture | Predictor | Saliency | Changing
    | Show | Update | Hide | LiveScreen | Changed | SetRegions | Mark | Correct
)  # fmt: skip
