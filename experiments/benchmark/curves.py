"""Quality against time, with a line for each program."""

import collections

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from experiments.benchmark.training import Result
from w2vjax.system.machine import usable_cores


def draw_curves(results: list[Result], corpus: str, path: str) -> None:
    lines = collections.defaultdict(list)
    for result in results:
        lines[f"{result.program} {result.model}"].append(result)
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, line in lines.items():
        points = [(result.cost.seconds, result.accuracy or 0.0) for result in line]
        axes.plot(*zip(*points, strict=True), "o-", label=label)
        for result, point in zip(line, points, strict=True):
            axes.annotate(str(result.epochs), point, (-8, 6), textcoords="offset points")
    axes.set_title(f"{corpus} on {usable_cores()} cores; points are marked with their epochs")
    axes.set(xscale="log", xlabel="Whole process, text to saved vectors", ylabel="Analogies right")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g} s")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.margins(0.08, 0.12)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)
