"""Several pictures at once: simulated walls of `val` photographs among a library of 100, and two real boxes."""

import csv
import dataclasses
import time
from collections.abc import Iterator

import cv2
import numpy as np

from gazed.drivers.simulation.scenes import SCENES
from gazed.models.geometry.lens import Lens
from gazed.models.images import decode_image
from gazed.models.registration import PoseTrack, Reference
from tools.data import DATA
from tools.measuring.filming import registrar_for, uncalibrated
from tools.measuring.wall import Exhibit, Wall, WallTally, hung, judge_wall, scene_registrar_for
from tools.saliency_data import examples

from .table import Row

SEEDS = (9101, 9102, 9103)
TIMES_US = range(0, 12_000_000, 40_000)


def chosen(photographs: dict, seed: int, count: int) -> list[str]:
    return list(map(str, np.random.default_rng(seed).choice(sorted(photographs), count, False)))


def monitors_and_a_hand(ids: list[str], _seed: int) -> list[Exhibit]:
    left = Exhibit([*ids[:3], None], -400, -60, slide_us=1_700_000)
    right = Exhibit(ids[3:7], 400, -60, behind=300, slide_us=1_300_000)
    return [left, right, Exhibit(ids[7:], 0, 80, width=200, behind=-700, waved=40)]


def walls(photographs: dict, references: dict) -> Iterator[Row]:
    wide = dataclasses.replace(SCENES["free_head"], turn_deg=50)
    for what, count, layout, scene in (
        ("four pictures", 4, hung, SCENES["free_head"]),
        ("eight pictures", 8, hung, SCENES["free_head"]),
        ("eight, wider than the view", 8, lambda ids, seed: hung(ids, seed, spacing=640), wide),
        ("eight, hard", 8, hung, SCENES["hard"]),
        ("two slide shows and a print in the hand", 8, monitors_and_a_hand, SCENES["free_head"]),
    ):
        tally = WallTally()
        for seed in SEEDS:
            wall = Wall(photographs, layout(chosen(photographs, seed, count), seed), seed, scene)
            judge_wall(wall, references, TIMES_US, tally=tally)
        yield Row(f"{what}: samples on the right picture", tally.right_percent, "%", at_least=97)
        yield Row(f"{what}: median error of all poses", np.median(tally.errors_px), "px")
        yield Row(f"{what}: false poses", 100 * tally.false / (tally.false + len(tally.errors_px)), "%", at_most=0.1)
        yield Row(f"{what}: CPU per frame, whole run", np.mean(tally.cpu_ms), "ms")


def cost(photographs: dict, references: dict) -> Iterator[Row]:
    """The median frame has no search in it. The mean has them all, from a cold start."""
    films = {"Registrar": (1, registrar_for)} | {count: (count, scene_registrar_for) for count in (1, 4, 8)}
    taken_ms = {name: [] for name in films}
    for seed in SEEDS:
        for name, (count, make) in films.items():
            wall = Wall(photographs, hung(chosen(photographs, seed, 8)[:count], seed), seed)
            registrar = make(uncalibrated(wall.lens), references.values())
            for frame, t_us in [(wall.frame(t_us, None), t_us) for t_us in TIMES_US]:
                gaze = [wall.looked_at(t_us)[1]] * (make is scene_registrar_for)
                start_s = time.thread_time()
                registrar.process(frame, t_us, *gaze)
                taken_ms[name].append((time.thread_time() - start_s) * 1e3)
    for what, average, most in (("median frame", np.median, 1.2), ("whole run", np.mean, None)):
        plain_ms, one_ms, four_ms, eight_ms = map(average, taken_ms.values())
        yield Row(f"CPU with one picture, {what}", one_ms, "ms", "Registrar", plain_ms, at_most=most)
        yield Row(f"CPU with four, {what}", four_ms, "ms", "one", one_ms, at_most=2)
        yield Row(f"CPU with eight, {what}", eight_ms, "ms", "one", one_ms)


def boxes() -> Iterator[Row]:
    folder, lens = DATA / "registration/etg_boxes", Lens.from_fov((1280, 960), (60, 46))
    pictures = [Reference.build(path.stem, decode_image(path.read_bytes())) for path in folder.glob("pictures/*")]
    registrar = scene_registrar_for(lens, sorted(pictures, key=lambda each: each.id))
    capture, tracks = cv2.VideoCapture(str(folder / "p3-recording.mp4")), {}
    sizes, frame_us, right = {each.id: each.size_px for each in pictures}, 0, []
    for row in csv.DictReader((folder / "blue_then_pink.csv").read_text().splitlines()):
        t_us, gaze = int(row["t_us"]), (float(row["x"]), float(row["y"]))
        while frame_us <= t_us:
            for name, pose in registrar.process(capture.read()[1], frame_us, gaze).items():
                tracks.setdefault(name, PoseTrack(lens)).update(pose)
            frame_us += 41_667
        located = filter(None, (track.locate(t_us, *gaze) for track in tracks.values()))
        hit = [id for id, x, y in located if 0 <= x < sizes[id][0] and 0 <= y < sizes[id][1]]
        right.append(hit == ["blue" if t_us < 2_000_000 else "pink"])
    yield Row("two real boxes: samples on the right one", 100 * np.mean(right), "%", at_least=97)


def run() -> Iterator[Row]:
    photographs = {example.name: example.image() for example in examples("osie", "val")[:100]}
    references = {id: Reference.build(id, rgb) for id, rgb in photographs.items()}
    yield from boxes()
    yield from cost(photographs, references)
    yield from walls(photographs, references)
