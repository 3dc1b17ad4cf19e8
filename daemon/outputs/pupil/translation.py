"""gazed's messages in Pupil's shapes. Pure."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from ....client.protocol.envelope import Message, Point, Rect
from ....client.protocol.messages import Blink, Fixation, Gaze, Position, Saccade, ScenePose, Stimulus
from ....drivers.trackers.pupil import shapes
from ....models.geometry.rects import area
from ....models.geometry.screen import Size, is_inside, screen_to_image
from ....models.pipeline.inputs import Setup
from .eyes import detections, unknown_eyes
from .subscriptions import SCREEN_SURFACE, Subscriptions

_UNGRADED = 1.0  # The confidence of what is only known to be there. Scripts drop whatever is not above a threshold.
_MAX_SOURCES = 1000  # Of one fixation. Pupil too describes only its latest part.
_CORNERS = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], np.float32)  # Clockwise from the top left, with y up.
_UNKNOWN_TRANSFORMS = {name: [[nan] * 3] * 3 for name in shapes.PupilSurface.__struct_fields__ if "_trans" in name}

Shape = (
    shapes.PupilGaze | shapes.PupilDetection | shapes.PupilFixation | shapes.PupilSaccade | shapes.PupilBlink
    | shapes.PupilSurface
)  # fmt: skip


class _Sent(NamedTuple):
    t_us: int
    x: float
    y: float
    confidence: float


class Translator:
    """Turns gazed's messages into Pupil's. `note` must see every message, and `translate` those to be sent."""

    def __init__(self) -> None:
        self.offset_s = 0.0  # This endpoint's clock, less the stream's.
        self.subscriptions = Subscriptions()
        self._shown: dict[str, Stimulus] = {}  # By id, the top one first.
        self._pose: ScenePose | None = None
        self._outlined: Rect | None = None
        self._transforms: dict[str, dict[str, Any] | None] = {}  # By id.
        self._recent: deque[_Sent] = deque(maxlen=_MAX_SOURCES)
        self._fixations: dict[int | None, list[shapes.FixationOnSurface]] = {}  # For each showing's next message.

    def seconds(self, t_us: int) -> float:
        """Return a time of the stream on this endpoint's clock."""
        return t_us / 1e6 + self.offset_s

    def note(self, message: Message, outlined: Rect | None = None) -> None:
        """Take the state that later messages depend on. A pose's corners are those of `outlined`, on the screen."""
        if type(message) is Stimulus:
            self._shown = {it.stimulus: it for it in message.in_view if it.stimulus}
            self._fixations = {it.showing: self._fixations.get(it.showing, []) for it in self._shown.values()}
            self._transforms = {}
        elif type(message) is ScenePose:
            self._pose, self._outlined, self._transforms = message, outlined, {}

    def translate(self, message: Message, setup: Setup) -> Iterator[Shape]:
        """Yield what stands for a message on Pupil's bus. A position needs the size of its area, or it is left out."""
        if type(message) is Gaze:
            yield from self._gaze(message, setup)
        elif type(message) is Blink:
            yield shapes.PupilBlink(type="onset", confidence=_UNGRADED, timestamp=self.seconds(message.start_us))
            yield shapes.PupilBlink(type="offset", confidence=_UNGRADED, timestamp=self.seconds(message.end_us))
        elif type(message) is Saccade and setup.area_px:
            yield self._saccade(message, setup.area_px)
        elif type(message) is Fixation and (fixation := self._fixation(message, setup)):
            yield fixation
            for shown, placed in self._on_surfaces(message):
                moved = msgspec.structs.asdict(fixation) | _moved(fixation, *placed)
                waiting = self._fixations[shown.showing]
                waiting[:] = *waiting[-3:], shapes.FixationOnSurface(**moved)

    def _gaze(self, message: Gaze, setup: Setup) -> Iterator[Shape]:
        timestamp = self.seconds(message.t_us)
        confidence = _UNGRADED if message.confidence is None else message.confidence
        eyes = detections(message, setup, confidence, timestamp)
        yield from (eye for eye in eyes if eye.pupil is not None)
        if setup.area_px is None or message.x is None or message.y is None:
            return
        self._recent.append(_Sent(message.t_us, message.x, message.y, confidence))
        fields: dict[str, Any] = {
            "norm_pos": shapes.to_norm_pos(message.x, message.y, setup.area_px),
            "confidence": confidence,
            "timestamp": timestamp,
            "pupil": message.pupil,
            "pupil_unit": setup.pupil_unit,
        }
        forms = [
            shapes.SentGaze(base_data=eyes, **fields)
            if topic == shapes.GAZE_TOPIC
            # PsychoPy makes no sample of gaze that lists no eye.
            else shapes.SentGaze3d(topic=topic, base_data=eyes or unknown_eyes(confidence, timestamp), **fields)
            for topic in self.subscriptions.gaze_topics
        ]
        yield from forms
        for shown, placed in self._on_surfaces(message):
            if surface := self._surface(shown, message.t_us, setup):
                form = forms[-1 if shown.stimulus == SCREEN_SURFACE else 0]
                surface.gaze_on_surfaces.append(_gaze_on_surface(form, *placed))
                yield surface
        has_screen = SCREEN_SURFACE in self._shown  # A picture with that id stands for the screen.
        if self.subscriptions.wants_screen and not has_screen and (surface := _screen(message, forms[-1], setup)):
            yield surface

    def _saccade(self, saccade: Saccade, area_px: Size) -> shapes.PupilSaccade:
        return shapes.PupilSaccade(
            timestamp=self.seconds(saccade.start_us),
            duration=(saccade.end_us - saccade.start_us) / 1000,
            from_fixation=saccade.from_fixation,
            to_fixation=saccade.to_fixation,
            from_norm_pos=shapes.to_norm_pos(saccade.from_x, saccade.from_y, area_px),
            to_norm_pos=shapes.to_norm_pos(saccade.to_x, saccade.to_y, area_px),
            amplitude=saccade.amplitude_deg,
        )

    def _on_surfaces(self, at: Position) -> Iterator[tuple[Stimulus, tuple[Point, bool]]]:
        """Yield each picture that a position is on or beside. On a hidden part of one, it is neither."""
        if at.stimulus not in self._shown and (at.stimulus or at.beside_x is None):
            return
        for depth, shown in enumerate(self._shown.values()):
            x, y, is_on = at.image_x, at.image_y, at.stimulus == shown.stimulus
            if not shown.size_px:
                continue
            if not at.stimulus and depth == 0:
                x, y = at.beside_x, at.beside_y
            elif not is_on:
                if at.screen_x is None or at.screen_y is None or not shown.rect:
                    continue
                x, y = screen_to_image(at.screen_x, at.screen_y, shown.size_px, shown.rect)
                if is_inside(x, y, shown.size_px):
                    continue
            if x is not None and y is not None:
                yield shown, (shapes.to_norm_pos(x, y, shown.size_px), is_on)

    def _fixation(self, fixation: Fixation, setup: Setup) -> shapes.PupilFixation | None:
        samples = [sample for sample in self._recent if fixation.start_us <= sample.t_us <= fixation.end_us]
        if not samples or setup.area_px is None or fixation.x is None or fixation.y is None:
            return None
        hull = cv2.convexHull(np.array([(sample.x, sample.y) for sample in samples], np.float32)).reshape(-1, 2)
        spread_px = float(np.linalg.norm(hull[:, None] - hull, axis=2).max())
        px_per_degree = setup.known_px_per_degree
        return shapes.PupilFixation(
            id=fixation.id,
            norm_pos=shapes.to_norm_pos(fixation.x, fixation.y, setup.area_px),
            confidence=sum(sample.confidence for sample in samples) / len(samples),
            timestamp=self.seconds(fixation.start_us),
            duration=(fixation.end_us - fixation.start_us) / 1000,
            dispersion=spread_px / px_per_degree if px_per_degree else None,
            base_data=[(self.subscriptions.gaze_topics[0], self.seconds(sample.t_us)) for sample in samples],
        )

    def _surface(self, shown: Stimulus, t_us: int, setup: Setup) -> shapes.PupilSurface | None:
        name = shown.stimulus or ""
        if name not in self._transforms:
            self._transforms[name] = self._find_transforms(shown, setup)
        if (transforms := self._transforms[name]) is None:
            return None
        t_us = self._pose.t_us if setup.lens and self._pose else t_us
        fixations, self._fixations[shown.showing] = self._fixations[shown.showing], []
        return shapes.PupilSurface(
            topic=f"surfaces.{name}",
            name=name,
            timestamp=self.seconds(t_us),
            gaze_on_surfaces=[],
            fixations_on_surfaces=fixations,
            **transforms,
        )

    def _find_transforms(self, shown: Stimulus, setup: Setup) -> dict[str, shapes.Matrix] | None:
        pose, part, rect = self._pose, self._outlined, shown.rect
        if not setup.lens:
            return _rect_transforms(rect) if rect else None
        poses = (pose, *pose.others) if pose else ()
        on_screen = (it for it in poses if rect and it.stimulus in self._shown and self._shown[it.stimulus].rect)
        pose = next((it for it in poses if it.stimulus == shown.stimulus), None) or next(on_screen, None)
        if not pose or not pose.corners or pose.stimulus not in self._shown or (part and not area(part)):
            return None
        if part and rect:  # The pose may be of another picture, or of the part of this one that is in view.
            on_surface = np.abs(_CORNERS - (0, 1)) * part[2:] + part[:2] - rect[:2]
            on_surface = on_surface / rect[2:] * (1, -1) + (0, 1)
        elif pose.stimulus == shown.stimulus:
            on_surface = _CORNERS
        else:
            return None
        undistorted = np.array([setup.lens.undistort(*corner) for corner in pose.corners])
        return _transforms(np.array(pose.corners), undistorted, on_surface)


def _screen(message: Gaze, gaze: shapes.PupilGaze, setup: Setup) -> shapes.PupilSurface | None:
    """Return the whole screen as a surface with this gaze, if its place there is known."""
    x, y, size_px = message.screen_x, message.screen_y, setup.screen.size_px
    if x is None or y is None or size_px is None:
        return None
    return shapes.PupilSurface(
        topic=f"surfaces.{SCREEN_SURFACE}",
        name=SCREEN_SURFACE,
        timestamp=gaze.timestamp,
        gaze_on_surfaces=[_gaze_on_surface(gaze, shapes.to_norm_pos(x, y, size_px), is_inside(x, y, size_px))],
        fixations_on_surfaces=[],
        **(_UNKNOWN_TRANSFORMS if setup.lens else _rect_transforms((0, 0, *size_px))),
    )


def _gaze_on_surface(gaze: shapes.PupilGaze, norm_pos: Point, on_surf: bool) -> shapes.GazeOnSurface:
    return shapes.GazeOnSurface(confidence=gaze.confidence, timestamp=gaze.timestamp, **_moved(gaze, norm_pos, on_surf))


def _moved(shape: shapes.PupilGaze | shapes.PupilFixation, norm_pos: Point, on_surf: bool) -> dict[str, Any]:
    """Return the fields in which an entry of a surface differs from the message that it was made from."""
    source = shape.topic, shape.timestamp
    return {"topic": f"{shape.topic}_on_surface", "base_data": source, "norm_pos": norm_pos, "on_surf": on_surf}


@lru_cache(maxsize=2)  # The picture's and the screen's.
def _rect_transforms(rect: Rect) -> dict[str, shapes.Matrix]:
    corners = np.abs(_CORNERS - (0, 1)) * rect[2:] + rect[:2] - 0.5
    return _transforms(corners, corners)


def _transforms(
    frame: NDArray[Any], undistorted: NDArray[Any], on_surface: NDArray[Any] = _CORNERS
) -> dict[str, shapes.Matrix]:
    transforms, on_surface = {}, on_surface.astype(np.float32)
    for image, corners in (("img", undistorted.astype(np.float32)), ("dist_img", frame.astype(np.float32))):
        transforms[f"surf_to_{image}_trans"] = cv2.getPerspectiveTransform(on_surface, corners).tolist()
        transforms[f"{image}_to_surf_trans"] = cv2.getPerspectiveTransform(corners, on_surface).tolist()
    return transforms
