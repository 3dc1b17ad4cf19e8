"""Run the named benchmarks, or all of them, and print a Markdown table for each."""

import importlib
import os
import sys
from pathlib import Path

from .table import Row


def cells(row: Row) -> list[str]:
    beside = ratio = target = ""
    if row.peer_value is not None:
        beside = f"{row.peer}: {row.peer_value:.4g}"
        ratio = f"{row.figure:.3g}x" + (" less" if row.times_less else "")
    if row.met is not None:
        bound = f"<= {row.at_most:g}" if row.at_most is not None else f">= {row.times_less or row.at_least:g}"
        target = bound + ("x" if ratio else "") + ("" if row.met else " MISSED")
    return [row.what, f"{row.value:.4g} {row.unit}".strip(), beside, ratio, target]


def main() -> None:
    # Both sides of every ratio run on one thread. These must be set before numpy and OpenCV load.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    available = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or [name for name in available if name != "soak"]:
        if name not in available:
            sys.exit(f"no benchmark named {name}; there are: {', '.join(available)}")
        print(f"\n### {name}\n\n| What | gazed | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for row in importlib.import_module(f"benchmarks.bench_{name}").run():
            print("| " + " | ".join(cells(row)) + " |", flush=True)


if __name__ == "__main__":
    main()
