"""Reading an EyeLink's ASC file beside pymovements, and how the time grows with the file."""

import tempfile
import warnings
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pymovements.gaze import from_asc

from gazed.drivers.readers import open_source

from .table import Row, cpu_ms


def write_asc(path: Path, seconds: int) -> Path:
    """Both eyes at 1000 Hz in blocks of ten seconds, with a message every second."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("** CONVERTED FROM bench.edf\n")
        for start_ms in range(1_000_000, 1_000_000 + seconds * 1000, 10_000):
            file.write(f"MSG\t{start_ms} RECCFG CR 1000 2 1 LR\nMSG\t{start_ms} GAZE_COORDS 0 0 1919 1079\n")
            file.write(f"START\t{start_ms} \tLEFT\tRIGHT\tSAMPLES\tEVENTS\n")
            file.write("SAMPLES\tGAZE\tLEFT\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n")
            points = rng.uniform(100, 1000, (40, 2)).repeat(250, axis=0) + rng.normal(0, 1, (10_000, 2))
            for t_ms, (x, y) in enumerate(points.tolist(), start_ms):
                file.write(f"{t_ms}" + f"\t{x:7.1f}\t{y:7.1f}\t  300.0" * 2 + "\t.....\n")
                if t_ms % 1000 == 500:
                    file.write(f"MSG\t{t_ms} 16 flip\n")
            file.write(f"END\t{start_ms + 9999} \tSAMPLES\tEVENTS\tRES\t  47.75\t  45.92\n")
    return path


def read(path: Path) -> None:
    deque(open_source(path).items(), 0)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        short, long = (write_asc(Path(folder, f"{seconds}.asc"), seconds) for seconds in (30, 120))
        ours, theirs, longer = cpu_ms(lambda: read(short), lambda: from_asc(short), lambda: read(long), repeats=3)
    yield Row("30 s of binocular ASC at 1000 Hz", ours, "ms", "pymovements", theirs, at_most=1)
    yield Row("two minutes' time per 30 s", longer / 4, "ms", "30 s", ours, at_most=1.2)
