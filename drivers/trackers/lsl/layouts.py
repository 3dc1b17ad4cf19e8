"""Which of a stream's channels hold what: for the connectors that are known by their labels, or as the user says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....client.protocol.envelope import PupilUnit
from ....client.protocol.errors import GazedError
from ....models.geometry.lens import Lens
from ....models.geometry.screen import Size, Space
from ...origins import parse_origin
from ..pupil.lenses import NEON_PX, pupil_lens
from .streams import Stream

EXAMPLE = "x=1,y=2,unit=px"
SIDES = ("", "left_", "right_")
_ROLES = tuple(side + role for side in SIDES for role in ("x", "y", "pupil", "valid"))
_PUPIL_UNITS: dict[str, PupilUnit] = {"mm": "mm", "millimeters": "mm", "px": "px", "pixels": "px"}


@dataclass(frozen=True)
class Format:
    """How a connector writes gaze. NaN is always a lost eye, as is 0 in a `valid` channel."""

    connector: str
    labels: Mapping[str, str]  # By role, and in the stream's order if they repeat. It must have those of x and y.
    space: Space | None = "screen"  # None if only the user knows.
    is_fraction: bool = False
    origin: str = "top-left"
    lost: tuple[float, ...] = ()  # An eye is lost if its x and y both have one of these values,
    limit: float = 1e6  # or if either is this far from 0.
    pupil_unit: PupilUnit | None = None  # If its channels do not say.
    frame_px: Size | None = None  # Of the scene camera.
    lens: Callable[[Size], Lens | None] | None = None
    driver: str = ""  # Of gazed's own for the same tracker, if that brings scene frames.
    fits: Callable[[Stream], bool] = lambda _: True  # For labels that other streams have too, with another meaning.


@dataclass(frozen=True)
class Layout:
    """A format, as one stream has it."""

    format: Format
    channels: Mapping[str, int]  # By role, from 0.
    pupil_unit: PupilUnit | None

    @property
    def needs_area(self) -> bool:
        """Whether its positions become pixels only with the size of the screen or scene frame."""
        return self.format.is_fraction or self.format.origin != "top-left"


def _eyes(**labels: str) -> dict[str, str]:
    return {f"{eye}_{role}": label.format(eye) for eye in ("left", "right") for role, label in labels.items()}


def _says(label: str, unit: str) -> Callable[[Stream], bool]:
    return lambda stream: any((channel.label, channel.unit) == (label, unit) for channel in stream.channels)


def _is_neon(stream: Stream) -> bool:
    return stream.model == "Neon" or stream.name.endswith("_Neon Gaze")


_SMI = _eyes(x="Screen_X_{}", y="Screen_Y_{}")
_TITTA = "position_on_display_area.gaze_point.{}_eye"
_TOBIILSL = "{}_gaze_point_on_display_area"
PUPIL_CAPTURE = Format(
    "Pupil Capture's relay",
    {"x": "norm_pos_x", "y": "norm_pos_y", "confidence": "confidence"}
    | {"right_pupil": "diameter0_3d", "left_pupil": "diameter1_3d"}
    | {"right_detected": "diameter0_2d", "left_detected": "diameter1_2d"},
    "scene",
    is_fraction=True,
    origin="bottom-left",
    pupil_unit="mm",
    lens=pupil_lens,
    driver="pupil",
)
_CONNECTORS = (
    Format(
        "the Tobii Pro app",
        _eyes(x="{}_x", y="{}_y", pupil="{}_pupil"),
        is_fraction=True,
        pupil_unit="mm",
        fits=_says("left_x", "screencoords"),
    ),
    Format(
        "TittaLSL",
        _eyes(x=f"x.{_TITTA}", y=f"y.{_TITTA}", valid="valid.gaze_point.{}_eye", pupil="diameter.pupil.{}_eye"),
        is_fraction=True,
        pupil_unit="mm",
    ),
    Format(
        "tobiilsl",
        _eyes(x=f"{_TOBIILSL}_0", y=f"{_TOBIILSL}_1", valid="{}_gaze_point_validity", pupil="{}_pupil_diameter"),
        is_fraction=True,
        pupil_unit="mm",
    ),
    Format(
        "the EyeLink app",
        _eyes(x="{}EyeX", y="{}EyeY", pupil="{}PupilArea") | {"device_ms": "eyelink_timestamp"},
        lost=(0,),
        limit=32768,
    ),
    # The script garbles a negative position into a large whole number.
    Format("Gazepoint's script", {"x": "FPOGX", "y": "FPOGY", "valid": "FPOGV"}, is_fraction=True, limit=2),
    Format(
        "Neon Companion",
        {"x": "x", "y": "y"} | _eyes(pupil="PupilDiameter"),
        "scene",
        frame_px=NEON_PX,
        lens=lambda _: pupil_lens(NEON_PX),
        driver="neon",
        fits=_is_neon,
    ),
    Format("Pupil Labs' phone relay", {"x": "x", "y": "y"}, "scene", fits=lambda stream: stream.maker == "Pupil Labs"),
    PUPIL_CAPTURE,
    # Both of SMI's apps serve remote and head-mounted trackers alike.
    Format(
        "SMI's iView X app",
        _SMI | _eyes(pupil="Diameter_X_{}", pupil_height="Diameter_Y_{}"),
        None,
        lost=(0,),
        fits=lambda stream: _says("Screen_X_left", "pixels")(stream) and _says("Diameter_X_left", "pixels")(stream),
    ),
    Format(
        "SMI's iView app", _SMI | _eyes(pupil="Diameter_{}"), None, lost=(0,), fits=_says("Screen_X_left", "pixels")
    ),
)


def recognise(stream: Stream) -> Layout | None:
    """Return the layout of a known connector's stream."""
    for format in () if stream.is_text else _CONNECTORS:
        found = {role: _find_known(stream, format, role) for role in format.labels}
        if all(index is not None for role, index in found.items() if role[-1] in "xy") and format.fits(stream):
            return _layout(stream, format, {role: index for role, index in found.items() if index is not None})
    return None


def parse_channels(text: str) -> Format:
    """Return the format that `tracker.channels` spells. Raises GazedError."""
    pairs = [[part.strip() for part in item.partition("=")] for item in text.split(",")]
    given = {key: value for key, _, value in pairs}
    keys = (*_ROLES, "unit", "origin", "lost")
    if len(given) < len(pairs) or not all(key in keys and value for key, value in given.items()):
        raise GazedError(f'tracker.channels is like "{EXAMPLE}", not {text!r}. It takes, once each: {", ".join(keys)}')
    unit, origin, lost = given.pop("unit", None), given.pop("origin", "top-left"), given.pop("lost", None)
    named = [(f"{side}x" in given, f"{side}y" in given) for side in SIDES]
    if (True, True) not in named or any(x != y for x, y in named):
        raise GazedError("tracker.channels needs both x and y, or both of an eye, such as left_x and left_y")
    if unit not in ("px", "fraction"):
        raise GazedError("tracker.channels needs unit=px or unit=fraction")
    origin = parse_origin(origin, "tracker.channels")
    try:
        values = () if lost is None else (float(lost),)
    except ValueError:
        raise GazedError(f"tracker.channels: lost is a number, not {lost!r}") from None
    return Format("tracker.channels", given, None, unit == "fraction", origin, values)


def named_layout(stream: Stream, format: Format, space: Space) -> Layout:
    """Return the layout of channels that the user has named, by label or by number from 1. Raises GazedError.

    Their gaze is in `space`, unless the stream is known to be in another.
    """
    if stream.is_text:
        raise GazedError(f"the stream {stream.name!r} holds text, not gaze; name another in tracker.address")
    channels = {}
    for role, label in format.labels.items():
        index = _find(stream, role, label)
        if index is None and len(found := _labelled(stream, label)) > 1:
            numbers = " or ".join(str(index + 1) for index in found)
            raise GazedError(f"tracker.channels: {stream.name!r} has {label!r} more than once; say {role}={numbers}")
        if index is None and label in map(str, range(1, stream.channel_count + 1)):
            index = int(label) - 1
        if index is None:
            raise GazedError(f"tracker.channels: {stream.name!r} has no channel {label!r}; {list_channels(stream)}")
        channels[role] = index
    if known := recognise(stream):
        format = replace(format, space=known.format.space, frame_px=known.format.frame_px, lens=known.format.lens)
    else:
        format = replace(format, space=space)
    return _layout(stream, format, channels)


def list_channels(stream: Stream) -> str:
    """Return the channels in words, for whoever has to name them."""
    labels = [channel.label for channel in stream.channels if channel.label]
    shown = ", ".join(labels[:40]) + (" and more" if len(labels) > 40 else "")
    return f"its channels are 1 to {stream.channel_count}" + (f": {shown}" if labels else ", with no labels")


def suggest_channels(stream: Stream) -> str:
    """Return an example of `tracker.channels`, with the stream's own labels if they are the names of roles."""
    roles = [role for role in _ROLES if len(_labelled(stream, role)) == 1]
    text = "".join(f"{role}={role}," for role in roles) + "unit=px"
    try:
        parse_channels(text)
    except GazedError:
        text = EXAMPLE
    return f'"{text}", or with unit=fraction'


def _labelled(stream: Stream, label: str) -> list[int]:
    return [index for index, channel in enumerate(stream.channels) if channel.label == label]


def _of_eye(stream: Stream, role: str, found: list[int]) -> int | None:
    eye = role.partition("_")[0] if "_" in role else "both"
    return next((index for index in found if stream.channels[index].eye == eye), None)


def _find(stream: Stream, role: str, label: str) -> int | None:
    """Where a label comes twice, the channel's eye decides."""
    found = _labelled(stream, label)
    return found[0] if len(found) == 1 else _of_eye(stream, role, found)


def _find_known(stream: Stream, format: Format, role: str) -> int | None:
    """Where both eyes have one label and a relay has dropped their `<eye>` tags, the connector's order decides."""
    label = format.labels[role]
    sharing, found = [other for other, its in format.labels.items() if its == label], _labelled(stream, label)
    if len(sharing) == 1:
        return _find(stream, role, label)
    if len(found) == len(sharing) and not any(stream.channels[index].eye for index in found):
        return found[sharing.index(role)]
    return _of_eye(stream, role, found)


def _layout(stream: Stream, format: Format, channels: Mapping[str, int]) -> Layout:
    pupil = next((index for role, index in channels.items() if role.endswith("pupil")), None)
    if pupil is None:
        return Layout(format, channels, None)
    said = _PUPIL_UNITS.get(stream.channels[pupil].unit) if pupil < len(stream.channels) else None
    return Layout(format, channels, format.pupil_unit or said or "arbitrary")
