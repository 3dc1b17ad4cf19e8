"""The typed configuration. config.toml explains each key. None means that the user has not said."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from ...client.protocol.codec import DEFAULT_CONTROL
from ...client.protocol.commands import Label, Side
from ...client.protocol.envelope import PupilUnit
from ...drivers.folders import state_folder

# Upper bounds also keep out infinity and NaN.
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Milliseconds = Annotated[float, Meta(ge=0, le=60_000)]
Angle = Annotated[float, Meta(ge=1, lt=180)]
VideoSource = Annotated[int, Meta(ge=0, le=255)] | str
StationName = Annotated[
    str, Meta(pattern=r"\A[\w.-]{1,64}\Z", description="up to 64 letters, digits, dots, dashes and underscores")
]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the configuration file."""


class TrackerSettings(Section, frozen=True):
    """`[tracker]`: which driver gives the gaze, and how."""

    driver: str = "smi"
    address: str | None = None  # These three go to the drivers that declare them, and each has its own defaults.
    listen: str | None = None
    baud: Annotated[int, Meta(ge=300, le=12_000_000)] | None = None
    space: Literal["scene", "screen"] | None = None
    forward_markers: bool = False
    px_per_degree: Annotated[float, Meta(ge=1e-3, le=1e6)] | None = None
    pupil_unit: PupilUnit | None = None
    own: dict[str, Any] = {}  # No key itself: it holds those that only the driver knows.


class CameraSettings(Section, frozen=True):
    """`[camera]`: a head-mounted tracker's scene camera."""

    source: VideoSource | None = None
    fov_deg: tuple[Angle, Angle] | None = None
    distortion: tuple[Annotated[float, Meta(ge=-1e4, le=1e4)], ...] = ()
    calibration: Path | None = None
    gaze_area_px: tuple[Side, Side] | None = None
    latency_ms: Milliseconds | None = None
    share: bool = False


class ScreenSettings(Section, frozen=True):
    """`[screen]`: the display that the viewer looks at."""

    size_px: tuple[Side, Side] | None = None
    size_mm: tuple[Positive, Positive] | None = None
    distance_mm: Positive | None = None
    source: VideoSource | None = None
    share: bool = False
    offset_ms: Annotated[float, Meta(ge=-3_600_000, le=3_600_000)] | None = None


class StimuliSettings(Section, frozen=True):
    """`[stimuli]`: the pictures that are known from the start."""

    folder: Path | None = None
    focal_px: Positive | None = None


class RegistrationSettings(Section, frozen=True):
    """`[registration]`: how pictures are found in scene frames."""

    method: Literal["features", "ncc"] = "features"


class SaliencySettings(Section, frozen=True):
    """`[saliency]`: the model that draws the maps."""

    model: str | None = None
    content: Literal["photo", "page"] | None = None

    @property
    def model_in_use(self) -> str:
        """The model's name or file."""
        return self.model or "fast"

    @property
    def default_content(self) -> Literal["photo", "page"]:
        """What a picture is taken for unless its `show` says."""
        return self.content or "photo"


class RegionsSettings(Section, frozen=True):
    """`[regions]`: when visits become events."""

    dwell_ms: Milliseconds | None = None


class ZmqSettings(Section, frozen=True):
    """`[zmq]`: the ZeroMQ sockets."""

    control: str = DEFAULT_CONTROL
    events: str = "tcp://127.0.0.1:7471"
    maps: str = "tcp://127.0.0.1:7472"
    secret_key: Path | None = None
    allowed_keys: Path | None = None


class WebSettings(Section, frozen=True):
    """`[web]`: the pages and the WebSocket."""

    listen: str = "127.0.0.1:7480"
    origins: tuple[str, ...] = ()
    token_file: Path | None = None


class MqttSettings(Section, frozen=True):
    """`[mqtt]`: what goes to a broker."""

    url: str | None = None
    topics: tuple[str, ...] = (
        "gaze", "fixation", "stimulus", "region", "change", "stats", "prediction", "marker", "status",
    )  # fmt: skip
    gaze_hz: Positive = 10
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None


class PupilSettings(Section, frozen=True):
    """`[pupil]`: the endpoint that stands in for Pupil Capture."""

    listen: str = ""


class LslSettings(Section, frozen=True):
    """`[lsl]`: what goes out on the Lab Streaming Layer."""

    outlet: bool = False


class RecordingSettings(Section, frozen=True):
    """`[recording]`: where and what to record."""

    folder: Path | None = None
    autostart: bool = False
    frames: bool = False
    participant: Label | None = None
    trial: Label | None = None


class Config(Section, frozen=True):
    """The whole configuration."""

    version: Literal[1, 2] = 2
    station: StationName = "default"
    tracker: TrackerSettings = TrackerSettings()
    camera: CameraSettings = CameraSettings()
    screen: ScreenSettings = ScreenSettings()
    stimuli: StimuliSettings = StimuliSettings()
    registration: RegistrationSettings = RegistrationSettings()
    saliency: SaliencySettings = SaliencySettings()
    regions: RegionsSettings = RegionsSettings()
    zmq: ZmqSettings = ZmqSettings()
    web: WebSettings = WebSettings()
    mqtt: MqttSettings = MqttSettings()
    pupil: PupilSettings = PupilSettings()
    lsl: LslSettings = LslSettings()
    recording: RecordingSettings = RecordingSettings()

    @property
    def recording_folder(self) -> Path:
        """Where recordings go."""
        return self.recording.folder or state_folder() / "recordings"
