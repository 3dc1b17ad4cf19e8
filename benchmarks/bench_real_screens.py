"""Registration on screens as real cameras see them. The close views are simulated, of real pages and photographs."""

from collections.abc import Iterator

from gazed.drivers.simulation.lectures import text_page
from tools.measuring.close_views import judge_views
from tools.saliency_data import examples

from .table import Row

FIRST_SEED = 9400  # Used nowhere else.


def close_views() -> Iterator[Row]:
    pictures = [example.image() for example in (*examples("fiwi", "val"), *examples("osie", "val")[:21])]
    pictures += [text_page(FIRST_SEED + n) for n in range(8)]
    views = (
        ("half to all", (0.5, 1), 90),
        ("a third to a half", (1 / 3, 0.5), 90),
        ("a fifth to a third", (0.2, 1 / 3), None),
    )
    for number, (what, shares, mapped) in enumerate(views):
        tally = judge_views(pictures, FIRST_SEED + 100 * number, shares)
        what = f"{tally.frames} simulated close views after `show`, {what} of the width"
        yield Row(f"{what}: placed", tally.mapped_percent, "%", at_least=mapped)
        yield Row(f"{what}: median error", tally.median_px, "px")
        yield Row(f"{what}: misplaced", tally.false, at_most=0)


def run() -> Iterator[Row]:
    yield from close_views()
