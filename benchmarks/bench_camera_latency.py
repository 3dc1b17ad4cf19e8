"""Measuring a live camera's latency, on simulated films through the registrar, with seeds used nowhere else."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from gazed.drivers.simulation.pictures import demo_pictures
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.registration import Reference
from gazed.models.registration.latency import ASSUMED, Latency, LatencyMeter
from gazed.models.registration.pose import Pose
from tools.measuring.filming import registrar_for, uncalibrated
from tools.measuring.late_camera import arriving, errors_deg, estimates, pursuing, shaking, whole_pixels

from .table import Row

SEEDS = range(9201, 9207)
FILM_US = 21_600_000
CONDITIONS = {**SCENES, "sway": replace(SCENES["free_head"], turn_deg=0)}
PICTURES = demo_pictures()

Trial = tuple[int, dict[int, Latency | None]]  # The true latency, and what the meter said when.


def viewer(scene: str, seed: int, noise_deg: float = 0.05) -> World:
    return World(PICTURES, seed=seed, scene=replace(CONDITIONS[scene], gaze_noise_deg=noise_deg))


@cache
def film(scene: str, seed: int) -> list[Pose]:
    world = viewer(scene, seed)
    registrar = registrar_for(uncalibrated(world.lens), map(Reference.build, PICTURES, PICTURES.values(), strict=True))
    return [registrar.process(world.frame(t_us), t_us) for t_us in range(7_000, FILM_US, 40_000)]


def trials(scene: str, gaze=lambda world: world.gaze, *, noise_deg=0.05, hz=50, jitter_us=4_000) -> Iterator[Trial]:
    for seed in SEEDS:
        world = viewer(scene, seed, noise_deg)
        for true_us in (-30_000, 83_000, 250_000, 1_000_000):
            arrived = arriving(film(scene, seed), true_us, jitter_us)
            yield true_us, estimates(uncalibrated(world.lens), whole_pixels(gaze(world)), arrived, hz)


def measured(what: str, results: Iterable[Trial], within_ms: float | None = None) -> Iterator[Row]:
    results = list(results)
    for seconds in (10, 20):
        found = [(true_us, said[seconds * 1_000_000]) for true_us, said in results if said[seconds * 1_000_000]]
        yield Row(f"{what}, {seconds} s: measured", 100 * len(found) / len(results), "%")
        if found:
            worst_ms = max(abs(each.latency_us - true_us) for true_us, each in found) / 1e3
            yield Row(f"{what}, {seconds} s: worst error", worst_ms, "ms", at_most=within_ms)
            yield Row(f"{what}, {seconds} s: median doubt", np.median([each.doubt_us for _, each in found]) / 1e3, "ms")
    yield beyond_doubt(what, results)


def beyond_doubt(what: str, results: Iterable[Trial]) -> Row:
    wrong = [bool(e and abs(e.latency_us - true_us) > e.doubt_us) for true_us, said in results for e in said.values()]
    return Row(f"{what}: estimates beyond their doubt", 100 * np.mean(wrong), "%", at_most=1)


def measuring() -> Iterator[Row]:
    for scene in ("free_head", "near", "hard"):
        yield from measured(scene, trials(scene), 10)
    yield from measured("2000 Hz, noise 0.3", trials("free_head", noise_deg=0.3, hz=2000), 10)
    yield from measured("noise 0.3", trials("free_head", noise_deg=0.3), 10)
    yield from measured("30 Hz, noise 0.3", trials("free_head", noise_deg=0.3, hz=30))
    yield from measured("jitter 15 ms", trials("free_head", jitter_us=15_000))
    yield from measured("pursuit half the time", trials("free_head", lambda world: pursuing(world, 5)))
    yield from measured("sway only", trials("sway"))
    yield from measured("chin rest", trials("chin_rest"))
    yield from measured("another's gaze", trials("free_head", lambda _: viewer("free_head", 9100).gaze))
    shakes = []
    for seed, hz in zip(SEEDS, (0.5, 1, 1.5, 2, 3, 4), strict=True):
        world = viewer("chin_rest", seed)
        gaze, poses = shaking(world, hz, film("chin_rest", seed))
        shakes += [(true_us, estimates(world.lens, gaze, arriving(poses, true_us))) for true_us in (83_000, 600_000)]
    yield beyond_doubt("regular shaking", shakes)


def mapping() -> Iterator[Row]:
    """Gaze on the picture in the `free_head` scene, when latency 0 is taken, the assumed one, or the measured one."""
    for true_us in (0, 40_000, 80_000, 150_000, 250_000):
        errors = {(way, when): [] for way in ("latency 0", "assumed", "measured") for when in ("in turns", "between")}
        for seed in SEEDS:
            world, arrived = viewer("free_head", seed), arriving(film("free_head", seed), true_us)
            lens = uncalibrated(world.lens)
            found = estimates(lens, world.gaze, arrived)[10_000_000] or ASSUMED
            for way, taken in (("latency 0", Latency(0, 0)), ("assumed", ASSUMED), ("measured", found)):
                turning, resting = errors_deg(world, lens, arrived, taken)
                errors[way, "in turns"] += turning
                errors[way, "between"] += resting
        for (way, when), each in errors.items():
            what, mapped = f"{true_us // 1000} ms late, {way}, {when}", np.array([e for e in each if e is not None])
            yield Row(f"{what}: mapped", 100 * len(mapped) / len(each), "%")
            yield Row(f"{what}: median error", np.median(mapped), "degrees")
            yield Row(f"{what}: over 1 degree off", 100 * np.sum(mapped > 1) / len(each), "%")


def cost() -> Iterator[Row]:
    class Timed(LatencyMeter):
        def estimate(self) -> Latency | None:
            start_s = time.thread_time()
            latency = super().estimate()
            taken_ms.append((time.thread_time() - start_s) * 1e3)
            return latency

    world = viewer("free_head", SEEDS[0])
    for hz in (50, 2000):
        taken_ms, lens = [], uncalibrated(world.lens)
        estimates(lens, world.gaze, arriving(film("free_head", SEEDS[0]), 80_000), hz, Timed(lens))
        yield Row(f"CPU per estimate at {hz} Hz, median", np.median(taken_ms), "ms")


def run() -> Iterator[Row]:
    yield from cost()
    yield from measuring()
    yield from mapping()
