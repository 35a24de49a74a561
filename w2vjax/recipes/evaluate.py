"""`evaluate`: picks the scores that suit what it is given."""

import os
from typing import Any

from w2vjax import evaluation
from w2vjax.errors import InputError
from w2vjax.run import Run
from w2vjax.vectors import TextClassifier, Vectors


def evaluate(vectors: Vectors | Run, eval_dir: Any = None, **options: Any) -> Any:
    """Scores vectors or a run.

    Word vectors and classifiers get what `w2vjax.evaluation.evaluate` gives. A run that was
    trained with `group_by` gets an `ItemReport` from `evaluate_items`, for which the second
    argument is a table of events.
    """
    if isinstance(vectors, Run) and is_of_events(vectors.settings):
        from w2vjax.recipes.next_items import evaluate_items  # It imports numba.

        return evaluate_items(vectors, eval_dir, **options)
    own = vectors.vectors if isinstance(vectors, Run) else vectors
    is_path = isinstance(eval_dir, str | os.PathLike | None)
    if not is_path and not isinstance(own, TextClassifier):
        raise InputError(
            "Word vectors are scored on the files that eval_dir names. To score next items on a "
            "table, pass the run that was trained with group_by, not its vectors."
        )
    return evaluation.evaluate(own, eval_dir, **options)


def is_of_events(settings: dict[str, Any]) -> bool:
    return settings.get("corpus", {}).get("group_by") is not None
