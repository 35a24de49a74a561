"""Scores a run's predictions on items that it has not seen."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from w2vjax.corpus import Corpus, Reading
from w2vjax.corpus.folders import find_files
from w2vjax.corpus.reading import COLUMN_SETTINGS
from w2vjax.corpus.selecting import corpus_from
from w2vjax.counts import Cooccurrences
from w2vjax.errors import InputError
from w2vjax.evaluation.next_items import ItemReport, count_scorer, hold_out, popularity_scorer
from w2vjax.models import MODELS
from w2vjax.recipes.train import train
from w2vjax.run import Run
from w2vjax.vectors.items import best_new_items

_COUNTING: dict[str, Any] = {"window": 5, "weighting": "flat"}


def evaluate_items(
    run: Run,
    events: Any = None,
    *,
    topn: int = 10,
    trained_on: Any = None,
    workers: int | None = None,
    **reading: Any,
) -> ItemReport:
    """Holds out the last items of a table's groups, and predicts them from the rest.

    Args:
        events: By default the run's own files. If the run has seen some of their last items, a
            copy with its settings is trained without them. Otherwise the run itself is scored.
        trained_on: With other events, the run's own, for the baseline of counts.
        **reading: Where the table differs from the run's, such as `delimiter`.
    """
    stored = run.settings["corpus"]
    next(best_new_items(run.recommender.scores, [[]], len(run.vectors), topn))  # To refuse early.
    if events is None and (events := _own_files(run)) is None:
        raise InputError("The run's table was no file, or has moved. Name the events to score on.")
    whole = _read(events, stored, workers, reading)
    held_out, is_seen = hold_out(whole), _share_groups(whole, stored)
    cut = Reading(min_count=stored["min_count"], max_vocab=stored["max_vocab"])
    seen = None
    if is_seen:
        seen = corpus_from(whole, held_out.remaining_ids(), cut)
        run = _trained_like(run, seen, workers)
    elif (own := _own_files(run) if trained_on is None else trained_on) is not None:
        seen = _read(own, stored, workers, {})
    if not is_seen and not (seen and _are_the_same(seen, stored)):
        message = "The counts are left out, as they need the run's own events. Give --trained_on."
        logging.getLogger(__name__).warning(message)
        seen = None

    keys = run.vectors.index_to_key
    scores = {"vectors": held_out.scores(run.recommender.scores, keys, topn)}
    if seen:
        matrix = Cooccurrences.count(seen, workers=workers, **_COUNTING).to_scipy()
        scores["counts"] = held_out.scores(count_scorer(matrix), seen.words, topn)
    scores["popularity"] = held_out.scores(popularity_scorer(run.counts), keys, topn)
    by_input = ({name: pair[side] for name, pair in scores.items()} for side in range(2))
    return ItemReport(topn, len(held_out.lasts), is_seen, *by_input)


def _own_files(run: Run) -> list[Path] | None:
    """A pipe cannot be read again."""
    paths = run.settings["corpus"]["event_files"] or []
    try:
        files = [file for path in paths for file in find_files(path, None)]
    except InputError:
        return None
    return [*map(Path, paths)] if files and all(map(Path.is_file, files)) else None


def _read(
    source: Any, stored: dict[str, Any], workers: int | None, given: dict[str, Any]
) -> Corpus:
    """With every item, so that a rare one that is held out counts as a miss."""
    if isinstance(source, Corpus):
        return source
    usual = {name: stored[name] for name in COLUMN_SETTINGS}
    return Corpus.read(source, workers=workers, **usual | given)


def _are_the_same(events: Corpus, stored: dict[str, Any]) -> bool:
    return events.settings.get("event_checksum") == stored["event_checksum"]


def _share_groups(events: Corpus, stored: dict[str, Any]) -> bool:
    own = set(stored["event_sample"].split())
    is_part = not own.isdisjoint(events.settings.get("event_sample", "").split())
    return is_part or _are_the_same(events, stored)


def _trained_like(run: Run, corpus: Corpus, workers: int | None) -> Run:
    if any(run.settings["fingerprints"][name] for name in ("start_from", "code", "optimizer")):
        raise InputError(
            "The run has seen these events, and cannot be trained again without their last items, "
            "as it had start_from, or a model or optimizer of your own. Score it on later events."
        )
    settings = dict(run.settings["model"])
    kind = MODELS[settings.pop("name")]
    model = kind(**{x.name: settings[x.name] for x in dataclasses.fields(kind)})
    options = {name: run.settings["training"][name] for name in ("epochs", "seed", "batch_size")}
    logging.getLogger(__name__).info("Training a copy of the run without the held-out items.")
    return train(corpus, model, workers=workers, progress=False, **options)
