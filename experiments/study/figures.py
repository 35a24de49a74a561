"""Draws analogy accuracy against the filter's two settings."""

import numpy as np
from matplotlib.axes import Axes

from w2vjax.plots import Plot

from . import plan
from .results import Results
from .tables import ACCURACIES, accuracy

_FIGURES = [
    (f"Figure 1. Accuracy against γ at N = {plan.PARTNERS}", "γ", "gamma", plan.GAMMA_SWEEP),
    (f"Figure 2. Accuracy against N at γ = {plan.GAMMA}", "N", "partners", plan.PARTNER_SWEEP),
]
_FILTERED_COLOUR, _PLAIN_COLOUR = "#332288", "#777777"


def draw_figures(results: Results, dimensions: list[int]) -> Plot:
    """A row of panels for each figure at each dimension."""
    rows = [(size, *figure) for size in dimensions for figure in _FIGURES]
    plot = Plot(figsize=(10, 3.3 * len(rows)), layout="constrained")
    grid = plot.add_gridspec(len(rows), hspace=0.06)
    for row, (size, title, label, field, sweep) in enumerate(rows):
        part = plot.add_subfigure(grid[row])
        part.suptitle(f"{title}, {size} dimensions", x=0.01, ha="left", fontweight="bold")
        methods = {getattr(point, field): point.method for point in sweep}
        for axes, column in zip(
            part.subplots(1, 3, gridspec_kw={"wspace": 0.08}), ACCURACIES, strict=True
        ):
            axes.set(xlabel=label, ylabel=column, xticks=list(methods))
            _draw_panel(axes, results, methods, size, column)
        part.legend(*axes.get_legend_handles_labels(), loc="upper right", ncols=2, frameon=False)
    return plot


def _draw_panel(
    axes: Axes, results: Results, methods: dict[int, str], dimension: int, column: str
) -> None:
    mean, deviation = accuracy(results, plan.PLAIN, dimension, column)
    axes.axhline(mean, color=_PLAIN_COLOUR, linestyle="--", label="Plain GloVe")
    if deviation > 0:
        axes.axhspan(mean - deviation, mean + deviation, color=_PLAIN_COLOUR, alpha=0.15, lw=0)
    means, deviations = np.transpose(
        [accuracy(results, method, dimension, column) for method in methods.values()]
    )
    axes.errorbar(
        list(methods),
        means,
        deviations,
        color=_FILTERED_COLOUR,
        marker="o",
        capsize=3,
        label="Filtered",
    )
    axes.set_xlim(0, 1.08 * max(methods))
    axes.margins(y=0.12)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
