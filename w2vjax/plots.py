"""Pictures of words among their neighbours, of changed words, and of a run's losses."""

import io
import itertools
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import w2vjax.caching.fonts  # noqa: F401

# isort: split
from matplotlib import font_manager, ft2font, ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from w2vjax.errors import InputError
from w2vjax.run import Run
from w2vjax.storage.atomic import atomic_file
from w2vjax.storage.files import StrPath
from w2vjax.storage.outputs import check_file, output_path
from w2vjax.vectors import Key, Vectors
from w2vjax.vectors.keys import printable
from w2vjax.vectors.search import unit_rows

MAX_POINTS, MAX_BARS = 500, 100
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")

# Paul Tol's "muted" scheme, whose colours people with colour blindness can tell apart.
_COLOURS = ("#332288", "#117733", "#CC6677", "#AA4499", "#44AA99", "#999933", "#882255")
# Where a label may go: its offset in points, and its alignment.
_LABEL_PLACES = [
    ((x * reach, y * reach), ("center", "left", "right")[x], ("center", "bottom", "top")[y])
    for reach in (5, 10)
    for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
]


class Plot(Figure):
    """A Matplotlib figure that notebooks show without pyplot."""

    def save(self, path: StrPath, overwrite: bool = False) -> None:
        """Writes a PNG, SVG, PDF or JPEG file, as its name says."""
        path = checked_path(path, overwrite)
        with atomic_file(path) as file:
            self.savefig(file, format=path.suffix[1:].lower(), dpi=150, bbox_inches="tight")

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", bbox_inches="tight")
        return image.getvalue()


def checked_path(path: StrPath, overwrite: bool) -> Path:
    path = output_path(path)
    if path.suffix[1:].lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in .{', .'.join(FORMATS)}.")
    check_file(path, overwrite)
    return path


def plot_words(vectors: Vectors, words: Key | Iterable[Key], topn: int = 8) -> Plot:
    """Draws each word with its `topn` neighbours, in a plane where similar words lie close."""
    chosen = list(dict.fromkeys([words] if isinstance(words, Key) else words))
    if not chosen or len(chosen) * (topn + 1) > MAX_POINTS:
        raise InputError(
            f"A plot holds 1 to {MAX_POINTS} words, neighbours included, not "
            f"{len(chosen) * (topn + 1):,}. Change the words or topn."
        )
    groups = {word: group for group, word in enumerate(chosen)}
    found = enumerate(vectors.most_similar_many(chosen, topn))
    links = [(group, key, cosine) for group, pairs in found for key, cosine in pairs]
    for group, key, _ in sorted(links, key=lambda link: -link[2]):
        groups.setdefault(key, group)
    points = _flattened(unit_rows(vectors[list(groups)]), list(groups.values()))
    colours = [_COLOURS[group % len(_COLOURS)] for group in groups.values()]
    places = dict(zip(groups, points, strict=True))

    side = max(1, (len(groups) / 50) ** 0.5)
    figure = Plot(figsize=(9 * side, 7 * side))
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.98), aspect="equal", adjustable="datalim")
    axes.set_axis_off()
    axes.margins(0.13, 0.06)
    for group, key, _ in links:
        ends = np.stack([points[group], places[key]], axis=1)
        axes.plot(*ends, color=colours[group], alpha=0.18, linewidth=0.8, zorder=1)
    is_chosen = np.arange(len(groups)) < len(chosen)
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=np.where(is_chosen, 60, 16), zorder=2)
    texts, style = _as_labels(groups)
    labels = [
        axes.annotate(text, point, (0, 0), textcoords="offset points", color=colour, **style)
        for text, point, colour in zip(texts, points, colours, strict=True)
    ]
    for label in labels[: len(chosen)]:
        label.set(fontweight="bold", fontsize=13)
    _spread(figure, axes, labels)
    return figure


def plot_changes(changes: Sequence[Any], names: tuple[str, str] = ("A", "B")) -> Plot:
    """Draws a bar for each `Change`, between the word's neighbours in two corpora so named."""
    if not 1 <= len(changes) <= MAX_BARS:
        raise InputError(f"A plot holds 1 to {MAX_BARS} changed words, not {len(changes):,}.")
    columns = [
        [f"Neighbours in {names[0]}", *(", ".join(map(str, x.neighbours_a)) for x in changes)],
        ["", *(x.word for x in changes)],
        [f"Neighbours in {names[1]}", *(", ".join(map(str, x.neighbours_b)) for x in changes)],
    ]
    texts, style = _as_labels(itertools.chain(*columns))
    figure = Plot(figsize=(3, 0.3 * len(changes) + 0.9))
    axes = figure.add_axes((0, 0, 1, 1), yticks=[], ylim=(len(changes) + 0.6, -0.5))
    axes.set_xlabel("Change and its noise; grey is not significant")
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.barh(
        range(1, len(changes) + 1),
        [x.change for x in changes],
        xerr=[x.noise for x in changes],
        color=["#88CCEE" if x.significant else "#DDDDDD" for x in changes],
        error_kw={"ecolor": "#777777", "linewidth": 1},
    )
    style |= {"transform": axes.get_yaxis_transform(), "va": "center"}
    places = [(-0.03, "right", _COLOURS[0]), (0.02, "left", "black"), (1.03, "left", _COLOURS[1])]
    cells = itertools.product(places, range(len(changes) + 1))
    for ((x, side, colour), row), text in zip(cells, texts, strict=True):
        weight = "bold" if row == 0 or colour == "black" else "normal"
        axes.text(x, row, text, ha=side, color=colour, fontweight=weight, **style)
    return figure


def plot_losses(run: Run | Sequence[float]) -> Plot:
    """Draws the mean loss of each epoch."""
    losses = run.losses if isinstance(run, Run) else run
    if len(losses) == 0:
        raise InputError("The run has no losses to plot.")
    figure = Plot(figsize=(6.5, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Epoch", ylabel="Mean loss")
    axes.plot(range(1, len(losses) + 1), losses, marker="o", markersize=4, color=_COLOURS[0])
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return figure


def _flattened(rows: np.ndarray, leaders: list[int]) -> np.ndarray:
    """Points in a plane, by metric scaling (SMACOF); principal components pile neighbours up.

    Each row starts beside its leader, and long distances are stretched, to keep groups together.
    """
    start = rows[leaders] + rows / 4
    left, strengths, _ = np.linalg.svd(start - start.mean(axis=0), full_matrices=False)
    points = np.pad(left * strengths, ((0, 0), (0, 1)))[:, :2]
    wanted = (1 - rows @ rows.T).clip(0) ** 1.5
    for _ in range(100):
        offsets = points[:, None] - points
        pulls = wanted / np.linalg.norm(offsets, axis=2).clip(1e-6)
        points = np.einsum("ij,ijd->id", pulls, offsets) / len(rows)
    return points


def _spread(figure: Figure, axes: Axes, labels: list[Annotation]) -> None:
    """Moves each label to the first place beside its point where it covers least."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    axes.apply_aspect()
    points = axes.transData.transform([label.xy for label in labels])
    taken = np.stack([points - 5, points + 5], axis=1)  # Boxes, as two corners each.
    for label in labels:
        tried = []
        for offset, across, up in _LABEL_PLACES:
            label.set(position=offset, ha=across, va=up)
            box = label.get_window_extent(renderer).get_points().copy()
            overlaps = np.minimum(taken[:, 1], box[1]) - np.maximum(taken[:, 0], box[0])
            tried.append((overlaps.clip(0).prod(axis=1).sum(), box))
            if not tried[-1][0]:
                break
        best = min(range(len(tried)), key=lambda place: tried[place][0])
        offset, across, up = _LABEL_PLACES[best]
        label.set(position=offset, ha=across, va=up)
        taken = np.concatenate([taken, [tried[best][1]]])


def _as_labels(keys: Iterable[Key]) -> tuple[list[str], dict[str, Any]]:
    """The texts, and a style that keeps them text. Matplotlib would warn of each missing letter."""
    texts = list(map(printable, keys))
    families, missing = _fonts_for("".join(texts))
    if missing:
        logging.getLogger(__name__).warning(
            f"No installed font has letters such as {chr(min(missing))!r}, so boxes are drawn. "
            "Install one, such as Noto Sans, and delete Matplotlib's fontlist file."
        )
    boxes = dict.fromkeys(missing, "□")
    style = {"parse_math": False, "usetex": False, "fontfamily": families or ["sans-serif"]}
    return [text.translate(boxes) for text in texts], style


def _fonts_for(text: str) -> tuple[list[str], set[int]]:
    """Matplotlib's own font, installed ones for letters that it lacks, and what they all lack."""
    families, missing = [], set(map(ord, text + "□"))
    default = font_manager.findfont(font_manager.FontProperties())
    for path in itertools.chain(
        [default], (font.fname for font in font_manager.fontManager.ttflist)
    ):
        if not missing:
            break
        if Path(path).exists() and "LastResort" not in path:
            font = ft2font.FT2Font(path)
            if covered := missing & font.get_charmap().keys():
                families.append(font.family_name)
                missing -= covered
    return families, missing
