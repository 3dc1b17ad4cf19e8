"""Tries a configuration with the daemon's own parts, and finds every fault where a start would stop at the first."""

import asyncio
import shutil
import tempfile
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

from msgspec import convert
from msgspec.structs import replace

from ...client import Client, Status
from ...client.protocol.errors import GazedError
from ...drivers.part import Part
from ...drivers.tracker import SURVEY_ADVICE
from ..config.settings import Config
from ..lifecycle import start
from ..outputs.recorder import MIN_FREE_BYTES
from ..service import Service
from ..wiring import live_service

_MIN_WATCH_S, _MAX_WATCH_S = 1.2, 3.0
_PORTS = ("keys", "control", "events", "maps", "web", "pupil")


class Finding(NamedTuple):
    """One line of `gazed doctor`."""

    subject: str
    ok: bool
    text: str


async def examine(config: Config) -> list[Finding]:
    """Return what works and what does not. A daemon that is running on this configuration is not disturbed."""
    status = await asyncio.to_thread(_running, config)
    if status and status.station != config.station:
        return [Finding("ports", False, f"station {status.station!r} has them. Give this one its own.")]
    quiet = replace(config, recording=replace(config.recording, autostart=False), mqtt=replace(config.mqtt, topics=()))
    quiet = replace(quiet, lsl=replace(config.lsl, outlet=False))  # A recorder would take it for the daemon.
    try:
        service = live_service(quiet)
    except GazedError as error:
        return [Finding("configuration", False, str(error)), _recording(config)]
    tracker = service.source.tracker
    streams = [Finding("stream", True, line) for line in await tracker.survey()] if tracker else []
    if status:  # A second reader would disturb its tracker and camera, so only the files are tried.
        ports = "this station is running on them; the tracker and camera are as it reports them"
        refusals, _ = await _try(service, service.core.parts, watch=False)
    else:
        ports = "free"
        refusals, status = await _try(service, service.parts, watch=True)
    failed = {finding.subject for finding in refusals}
    if status is None:
        return [*refusals, *streams, _recording(config)]
    return [
        *[Finding("ports", True, ports)] * ("ports" not in failed),
        *refusals,
        *(finding for finding in _devices(status, service) if finding.subject not in failed),
        *streams,
        _recording(config),
    ]


def _running(config: Config) -> Status | None:
    address = config.zmq.control.replace("://*:", "://127.0.0.1:").replace("://0.0.0.0:", "://127.0.0.1:")
    key = config.zmq.secret_key
    with suppress(GazedError), Client(address, timeout_s=0.3, secret_key=key, server_key=key) as client:
        return convert(client.status(), Status)
    return None


async def _try(service: Service, parts: list[Part], *, watch: bool) -> tuple[list[Finding], Status | None]:
    refusals, started = [], []
    async with AsyncExitStack() as stack:
        for part in list(parts):
            try:
                await start(part)
            except GazedError as error:
                refusals.append(Finding("ports" if part.name in _PORTS else part.name, False, str(error)))
                service.parts.remove(part)
                if part.name in ("keys", "control"):  # A daemon that we cannot ask may be using the devices.
                    return refusals, None
            else:
                stack.push_async_callback(part.stop)
                started.append(part)
        return refusals, await _watch(service, started) if watch else None


async def _watch(service: Service, parts: list[Part]) -> Status:
    monitor, tracker = service.monitor, service.source.tracker
    tasks = [asyncio.create_task(part.run()) for part in (*parts, monitor)]
    await asyncio.sleep(_MIN_WATCH_S + (tracker.startup_s if tracker else 0))
    with suppress(TimeoutError):  # A camera or a screen may take a while to open.
        async with asyncio.timeout(_MAX_WATCH_S - _MIN_WATCH_S):
            while any(problem.part in ("camera", "screen") for problem in monitor.status().problems):
                await asyncio.sleep(0.1)
    status = monitor.status()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    return status


def _devices(status: Status, service: Service) -> list[Finding]:
    problems = [replace(it, advice="") if it.advice == SURVEY_ADVICE else it for it in status.problems]  # They follow.
    faults = [Finding(fault.part, False, str(fault).removeprefix(f"{fault.part}: ")) for fault in problems]
    sound = {"tracker": f"{status.rate_hz:.0f} samples a second, {status.loss or 0:.0%} of them with no eye"}
    if status.space == "screen":
        sound["camera"] = "a remote tracker needs none"
        sound["screen"] = _screen(status)
    elif status.counts.get("pipeline.frames") and status.frame_size_px:
        sound["camera"] = "frames of {} x {}".format(*status.frame_size_px)
    elif status.source == service.source.description and not service.core.registration and service.source.tracker:
        faults = [fault for fault in faults if fault.subject != "camera"]
        advice = service.source.tracker.camera_advice()
        faults.append(Finding("camera", False, f"there is none, so gaze cannot be placed on a picture. {advice}"))
    if status.counts.get("screen.snapshots"):
        sound["screen"] = "; ".join(filter(None, ["screen.source gives its pixels", sound.get("screen")]))
    sound["saliency"] = f"the model {status.model} is loaded"
    if "stimuli.images" in status.counts:
        sound["stimuli"] = f"{status.counts['stimuli.images']:,} pictures"
    failed = {fault.subject for fault in faults}
    return [*faults, *(Finding(subject, True, text) for subject, text in sound.items() if subject not in failed)]


def _screen(status: Status) -> str:
    size = "{} x {}".format(*status.screen_size_px) if status.screen_size_px else None
    size = size or "unknown: `show` needs a `rect` until screen.size_px is set or a page tells it"
    scale = f"{status.px_per_degree:.1f} pixels to a degree" if status.px_per_degree else None
    return f"{size}; {scale or 'figures in degrees need screen.size_mm and screen.distance_mm too'}"


def _recording(config: Config) -> Finding:
    folder = config.recording_folder
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        free_bytes = shutil.disk_usage(nearest).free
    except OSError as error:
        advice = "Change its owner, or set recording.folder."
        return Finding("recording", False, f"cannot write in {folder}: {error.strerror}. {advice}")
    text = f"{folder} has {free_bytes / 2**30:.1f} GiB free"
    if free_bytes < MIN_FREE_BYTES:
        return Finding("recording", False, f"{text}. Free some space, or set recording.folder.")
    return Finding("recording", True, text)
