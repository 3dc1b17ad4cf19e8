"""Registration on real frames of projected slides, and on simulated close views of real pages and photographs."""

from collections import Counter
from collections.abc import Iterator

from gazed.drivers.simulation.lectures import text_page
from tools.data import DATA
from tools.measuring.close_views import judge_views
from tools.measuring.real_slides import judge_slides, slide_references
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


def slides() -> Iterator[Row]:
    references = slide_references(folder := DATA / "registration/slides")
    for show, target in ((False, 85), (True, 96)):
        what, total = "after `show`" if show else "among all 99", Counter()
        for lecture in ("s02", "s09", "s03"):  # The last was not used in development.
            outcomes = judge_slides(folder, references, [id for id in references if id.startswith(lecture)], show=show)
            total += outcomes
            yield Row(f"real slides {what}, lecture {lecture[1:]}: right of {outcomes.total()}", outcomes["right"])
        yield Row(f"real slides {what}: right", 100 * total["right"] / total.total(), "%", at_least=target)
        for fault in ("wrong", "misplaced"):
            yield Row(f"real slides {what}: {fault}", total[fault], at_most=0)


def run() -> Iterator[Row]:
    yield from slides()
    yield from close_views()
