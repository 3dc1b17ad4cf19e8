"""Charts as `data:` addresses of SVG. No user's text goes into them."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from .depth import NEIGHBOURHOODS_DEG, Samples, Values, histogram
from .figures import data_uri

_BLUE, _ORANGE, _GREY, _INK = "#1f66b3", "#c8590f", "#8a929c", "#3c444e"


def distributions(series: Mapping[str, Samples], edges: Values, label: str, *, chance: bool = False) -> str:
    """Draw one or two histograms. With `chance` the second is grey."""
    figure, axes = _axes(label, "Share of points" if chance else "Share of fixations")
    for (name, samples), colour in zip(series.items(), (_BLUE, _GREY if chance else _ORANGE), strict=False):
        shares = histogram(samples, edges)
        axes.stairs(shares, edges, fill=True, color=colour, alpha=0.18, linewidth=0)
        axes.stairs(shares, edges, color=colour, linewidth=1.6, label=name)
    axes.set_xlim(edges[0], edges[-1])
    if len(series) > 1:
        _legend(axes)
    return _svg(figure)


def neighbourhoods(shares: Sequence[Values]) -> str:
    """Draw each participant's (gaze or chance, neighbourhoods) shares, and their means."""
    figure, axes = _axes("Side of the square (degrees)", "Points with the feature", width_in=3.6)
    gaze, chance = np.transpose(shares, (1, 0, 2))
    axes.plot(NEIGHBOURHOODS_DEG, gaze.T, color=_BLUE, alpha=0.25, linewidth=0.8)
    axes.plot(NEIGHBOURHOODS_DEG, gaze.mean(axis=0), "o-", color=_BLUE, label="At gaze", clip_on=False)
    axes.plot(NEIGHBOURHOODS_DEG, chance.mean(axis=0), "s--", color=_GREY, label="At random", clip_on=False)
    axes.set(xscale="log", ylim=(0, 1))
    axes.set_xticks(NEIGHBOURHOODS_DEG, [f"{side:g}" for side in NEIGHBOURHOODS_DEG])
    axes.xaxis.set_minor_locator(NullLocator())
    _legend(axes)
    return _svg(figure)


def _axes(x_label: str, y_label: str, width_in: float = 5.4) -> tuple[Figure, Axes]:
    figure = Figure((width_in, 2.7), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(_GREY)
    axes.tick_params(length=0, pad=5, labelsize=9, labelcolor=_INK)
    axes.grid(axis="y", color="#e4e7eb")
    axes.set_axisbelow(True)
    axes.set_xlabel(x_label, color=_INK, fontsize=9)
    axes.set_ylabel(y_label, color=_INK, fontsize=9)
    axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure, axes


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9, labelcolor=_INK)


def _svg(figure: Figure) -> str:
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "gazed", "svg.fonttype": "path"}):  # The same bytes each time, and no font.
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri("svg+xml", file.getvalue())
