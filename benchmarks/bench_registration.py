"""Registration on simulated scenes with known truth: `val` photographs, a library of 100, seeds used nowhere else."""

import dataclasses
import time
import tracemalloc
from collections.abc import Iterator

import cv2
import numpy as np
from pupil_apriltags import Detector

from gazed.drivers.simulation.pictures import dashboard
from gazed.drivers.simulation.scenes import SCENES
from gazed.drivers.simulation.world import World
from gazed.models.images import decode_image
from gazed.models.registration import Reference
from tools.data import DATA
from tools.measuring.filming import Tally, judge, registrar_for, uncalibrated
from tools.measuring.published_gaze import Published, publish
from tools.saliency_data import examples

from .sift_peer import chin_rest_ms
from .table import Row, cpu_ms

SEEDS = (9001, 9002, 9003)
TIMES_US = range(0, 21_600_000, 40_000)  # Four slides and their grey gaps.


def accuracy(what: str, tally: Tally, mapped=None, median_px=None, false=None) -> Iterator[Row]:
    yield Row(f"{what}: mapped", tally.mapped_percent, "%", at_least=mapped)
    yield Row(f"{what}: median error", tally.median_px, "px", at_most=median_px)
    yield Row(f"{what}: false", tally.false_percent, "%", at_most=false)


def slides(pictures: dict, seed: int, count: int = 4) -> dict:
    return {id: pictures[id] for id in map(str, np.random.default_rng(seed).choice(sorted(pictures), count, False))}


def filmed(pictures: dict, references: dict, scene: str, *, calibrated: bool = False, **options) -> Tally:
    tally = Tally()
    for seed in SEEDS:
        world = World(slides(pictures, seed + sum(scene.encode())), seed=seed, scene=SCENES[scene])
        judge(world, references, TIMES_US, lens=world.lens if calibrated else None, tally=tally, **options)
    return tally


def scenes(photographs: dict, references: dict, sift_ms: float) -> Iterator[Row]:
    for scene in ("chin_rest", "free_head", "small"):
        yield from accuracy(scene, tally := filmed(photographs, references, scene), 99, 0.2, 0.1)
        yield Row(f"{scene}: CPU per frame, whole run", np.mean(tally.cpu_ms), "ms", "SIFT", sift_ms, times_less=50)
    yield from accuracy("hard", filmed(photographs, references, "hard"), 92, 0.5, 0.1)
    yield from accuracy("near, calibrated", filmed(photographs, references, "near", calibrated=True), 99, 0.2, 0.1)
    yield from accuracy("near, not calibrated", filmed(photographs, references, "near"), 99, 2, 0.1)
    strangers = {id: photographs[id] for id in sorted(photographs)[:30]}
    known = {id: reference for id, reference in references.items() if id not in strangers}
    yield Row("unknown photographs: false", filmed(strangers, known, "free_head").false_percent, "%", at_most=0.1)
    ncc = filmed(photographs, references, "chin_rest", method="ncc", hint=True)
    yield from accuracy("the paper's NCC with `show`, chin_rest", ncc)


def lookalikes() -> Iterator[Row]:
    pages = {f"page {seed}": dashboard(seed) for seed in range(700, 720)}
    references = {id: Reference.build(id, rgb) for id, rgb in pages.items()}
    yield from accuracy("20 look-alike pages", filmed(pages, references, "free_head"), false=1)
    yield from accuracy("the same with `show`", filmed(pages, references, "free_head", hint=True), 99, 0.3, 0.1)
    strangers = {f"page {seed}": dashboard(seed) for seed in range(720, 740)}
    yield Row("unknown look-alikes: false", filmed(strangers, references, "free_head").false_percent, "%", at_most=1)


def samples(photographs: dict, references: dict) -> Iterator[Row]:
    """What subscribers get, with frames 80 ms late. The simulated tracker's own noise is 0.06 degrees of it."""
    for scene, show in (("free_head", False), ("free_head", True), ("hard", True)):
        result, what = Published(), f"samples, {scene}{', `show`' * show}"
        for seed in SEEDS:
            world = World(slides(photographs, seed), seed=seed, scene=SCENES[scene])
            publish(world, references, TIMES_US.stop, show=show, result=result)
        yield Row(f"{what}: mapped", result.steady.mapped_percent, "%")
        yield Row(f"{what}: median error", np.median(result.steady.errors_deg), "degrees")
        yield Row(f"{what}: 99th percentile", np.percentile(result.steady.errors_deg, 99), "degrees")
        yield Row(f"{what}: mapped within 200 ms of a change", result.changing.mapped_percent, "%")
        stale = (result.changing.stale + result.steady.stale) / (len(SEEDS) * 4)
        yield Row(f"{what}: name the old picture, per change", stale, at_most=0 if show else None)


def tagged(rgb: np.ndarray) -> np.ndarray:
    """With an AprilTag in each corner, as Pupil Labs' surfaces need."""
    rgb, tags = rgb.copy(), cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    for number, (rows, columns) in enumerate((r, c) for r in np.s_[:120, -120:] for c in np.s_[:120, -120:]):
        rgb[rows, columns] = np.pad(tags.generateImageMarker(number, 96), 12, constant_values=255)[..., None]
    return rgb


def tracking(photographs: dict, references: dict) -> Iterator[Row]:
    rgb = tagged(next(iter(photographs.values())))
    world = World({"tagged": rgb}, seed=SEEDS[0], scene=dataclasses.replace(SCENES["free_head"], slide_us=10**8))
    library = [*references.values(), Reference.build("tagged", rgb)]
    detector = Detector(families="tag36h11", quad_decimate=2)
    for size_px in ((752, 480), (320, 240), (1920, 1080)):
        frames = [cv2.resize(world.frame(t_us), size_px, interpolation=cv2.INTER_AREA) for t_us in TIMES_US[:151]]
        registrar, poses = registrar_for(uncalibrated(world.lens).scaled(size_px), library), []
        ours, theirs = zip(frames, TIMES_US, strict=False), iter(frames)
        ours_ms, theirs_ms = cpu_ms(
            lambda registrar=registrar, poses=poses, ours=ours: poses.append(registrar.process(*next(ours))),
            lambda theirs=theirs: detector.detect(cv2.cvtColor(next(theirs), cv2.COLOR_BGR2GRAY)),
            repeats=150,
        )
        what = "tracking at {} x {} ({:.0%} locked)".format(*size_px, np.mean([p.state == "locked" for p in poses]))
        yield Row(what, ours_ms, "ms", "AprilTags", theirs_ms, times_less=4 if size_px[0] == 752 else 1)


def thousand(photographs: dict, references: dict, sift_ms: float) -> Iterator[Row]:
    """The data sets' pictures, mirrored where there are too few."""
    others = [decode_image(path.read_bytes()) for path in sorted(DATA.glob("saliency/osie/images/*.jpg"))[:450]]
    others += [np.ascontiguousarray(rgb[:, ::-1]) for rgb in others]
    stored = [reference.to_bytes() for reference in references.values()]
    stored += [Reference.build("", rgb).to_bytes() for rgb in others]
    del others
    ids = [*references, *map(str, range(len(stored) - len(references)))]
    world = World({}, seed=0, scene=SCENES["chin_rest"])
    empty = world.frame(0)
    tracemalloc.start()
    registrar = registrar_for(uncalibrated(world.lens), map(Reference.from_bytes, ids, stored, strict=True))
    registrar.process(empty, 0)
    yield Row(f"index of {len(ids):,} pictures", tracemalloc.get_traced_memory()[0] / 1e6, "MB", at_most=100)
    tracemalloc.stop()
    taken_ms, found = [], []
    for seed, (id, rgb) in enumerate(slides(photographs, SEEDS[0], 30).items()):
        frame = World({id: rgb}, seed=seed, scene=SCENES["free_head"]).frame(0)
        registrar.reset()
        start_s = time.process_time()
        found.append(registrar.process(frame, 0).stimulus == id)
        taken_ms.append((time.process_time() - start_s) * 1e3)
    yield Row("recognised among them on the first frame", 100 * np.mean(found), "%")
    yield Row("cold recognition, median", np.median(taken_ms), "ms", "SIFT", sift_ms, at_most=2)
    yield Row("cold recognition, slowest of 30", max(taken_ms), "ms", "SIFT", sift_ms, at_most=2)


def run() -> Iterator[Row]:
    photographs = {example.name: example.image() for example in examples("osie", "val")[:100]}
    references, sift_ms = {id: Reference.build(id, rgb) for id, rgb in photographs.items()}, chin_rest_ms()
    yield from tracking(photographs, references)
    yield from scenes(photographs, references, sift_ms)
    yield from lookalikes()
    yield from samples(photographs, references)
    yield from thousand(photographs, references, sift_ms)
