"""Gathers every part's health into `status`."""

import asyncio
import logging
import time
from collections import Counter, deque

from ...client.protocol.codec import readable
from ...client.protocol.messages import TOPICS, Problem, Status
from ...drivers.part import Dispensable, Part
from ..core import Core
from ..outputs.recorder import Recorder
from ..sources.source import Source

log = logging.getLogger(__name__)
CHECK_S = 0.2
_CHECKS_PER_STATUS = 5


class Monitor(Part):
    """Publishes once a second, and with the first check after a change that a client should hear of."""

    def __init__(self, core: Core, source: Source, recorder: Recorder, parts: list[Part]) -> None:
        super().__init__()
        self._config, self._engine, self._hub = core.config, core.engine, core.hub
        self._registration = core.registration
        self._source = source
        self._recorder = recorder
        self._parts = parts
        self._history: deque[tuple[float, Counter[str]]] = deque(maxlen=_CHECKS_PER_STATUS)
        self._history_epoch = self._hub.epoch
        self._logged: tuple[Problem, ...] = ()
        self._published: tuple[object, ...] = ()

    async def start(self) -> None:
        """Publish a first status, for whoever subscribes early."""
        self.publish()

    async def run(self) -> None:
        """Check and publish until cancelled."""
        while True:
            for _ in range(_CHECKS_PER_STATUS):
                self.publish_change()
                self._history.append((time.monotonic(), self._engine.counts.copy()))
                await asyncio.sleep(CHECK_S)
            self.publish()

    def publish_change(self) -> None:
        """Publish if the problems, the participant, a calibration, the recording or the replay's state have changed."""
        if self._essentials() != self._published:
            self.publish()

    def publish(self) -> None:
        """Publish the status, and log the problems that have come or gone."""
        self._published = self._essentials()
        status = self.status()
        self._hub.publish(status)
        self._log(status.problems)

    def status(self) -> Status:
        """Return the present status. Its rates are of the last second."""
        source, engine = self._source, self._engine
        setup, shown, camera = engine.setup, engine.seen(), source.camera_latency()
        if self._hub.muted or self._history_epoch != self._hub.epoch:  # What a seek passes over is in no rate.
            self._history.clear()
            self._history_epoch = self._hub.epoch
        since_s, before = self._history[0] if self._history else (0.0, engine.counts)
        recent = engine.counts - before
        # Copied first, since other threads count too.
        counts = {f"{part.name}.{what}": count for part in self._parts for what, count in dict(part.counts).items()}
        return Status(
            t_us=engine.now_us(),
            epoch=self._hub.epoch,
            station=self._config.station,
            source=readable(source.description),
            simulated=source.simulated,
            replayed=source.replayed,
            problems=self._problems(),
            space=setup.space,
            px_per_degree=setup.known_px_per_degree,
            screen_size_px=setup.screen.size_px,
            frame_size_px=setup.area_px if setup.lens else None,
            model=readable(self._config.saliency.model_in_use),
            stimulus=shown.showing.picture.id if shown else None,
            rate_hz=recent["samples"] / max(time.monotonic() - since_s, CHECK_S),
            loss=recent["eye_lost"] / recent["samples"] if recent["samples"] else None,
            lock=recent["locked"] / recent["frames"] if recent["frames"] else None,
            latency_us=source.latency_us(),
            camera_latency_us=camera.latency_us if camera else None,
            camera_latency_doubt_us=camera.doubt_us if camera else None,
            screen_delay_us=self._registration.screen_delay_us if self._registration else None,
            calibrates=source.calibrates,
            pupil_unit=setup.pupil_unit,
            participant=engine.participant,
            participant_is_current=engine.seat.is_current,
            correction_px=engine.correction_px,
            run=engine.run,
            last_run=engine.seat.last_run,
            validation=engine.seat.validation,
            recording=readable(str(self._recorder.path)) if self._recorder.path else None,
            replay=source.playback(),
            subscribed=tuple(filter(self._hub.is_wanted, TOPICS)),
            counts={f"pipeline.{what}": count for what, count in engine.counts.items()} | counts,
        )

    def _problems(self) -> tuple[Problem, ...]:
        problems = [problem for part in self._parts for problem in part.problems()]
        problems += [problem for part in self._parts if isinstance(part, Dispensable) for problem in part.failures()]
        return tuple(Problem(*readable((problem.part, problem.message, problem.advice))) for problem in problems)

    def _essentials(self) -> tuple[object, ...]:
        playback = self._source.playback()
        seated = self._engine.participant, self._engine.seat.is_current, self._engine.correction_px, self._engine.run
        played = playback and (playback.state, playback.speed, playback.duration_us, self._hub.epoch)
        return self._problems(), seated, self._recorder.path, played

    def _log(self, problems: tuple[Problem, ...]) -> None:
        for problem in problems:
            if problem not in self._logged:
                log.warning("%s", problem)
        for part in {problem.part for problem in self._logged} - {problem.part for problem in problems}:
            log.info("%s: working again", part)
        self._logged = problems
