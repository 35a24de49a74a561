"""Training on from a saved run or any vectors, with new words added after the old ones."""

import json
import os
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xxhash

import w2vjax
from w2vjax.engine.model import KeyedRows, Model, Table
from w2vjax.engine.state import MAX_VALUE, State
from w2vjax.errors import InputError
from w2vjax.run import Run
from w2vjax.vectors import Vectors


class Start:
    def __init__(self, source: Any, model: Model, freeze: bool) -> None:
        if isinstance(source, str | os.PathLike):
            source = Run.load(source) if Run.exists(source) else w2vjax.load(source)
        if not isinstance(source, Run | Vectors):
            kind = type(source).__name__
            raise InputError(f"start_from must be a run, vectors or their path, not a {kind}.")
        self._run = source if isinstance(source, Run) else None
        self._vectors = source.vectors if isinstance(source, Run) else source
        self._model, self._freeze = model, freeze
        self.words = self._vectors.index_to_key
        if self._vectors.vector_size != model.vector_size:
            raise InputError(
                f"start_from has {self._vectors.vector_size} dimensions, and vector_size is "
                f"{model.vector_size}. Set vector_size={self._vectors.vector_size}."
            )
        self._rows = self._rows_of_run() or model.rows_for(self._vectors)
        if not all(np.abs(rows).max(initial=0) < MAX_VALUE for _, rows in self._rows.values()):
            raise InputError(f"start_from has values beyond {MAX_VALUE}. Scale the vectors down.")

    @property
    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128(json.dumps(self.words).encode())
        digest.update(np.ascontiguousarray(self._vectors.vectors).data)
        return digest.hexdigest()

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments of `Corpus.read` that make new text give the old words."""
        earlier = self._run.settings.get("corpus", {}) if self._run else {}
        names = ("tokenizer", "known_phrases")
        inherited = {
            name: earlier[name] for name in names if earlier.get(name, "custom") != "custom"
        }
        return {"keep": self.words} | {name: value for name, value in inherited.items() if value}

    def fill(self, state: State, tables: dict[str, Table]) -> None:
        """Puts the old rows into a fresh state."""
        for name, rows in self._rows.items():
            places = _copy_rows(rows, tables[name], state.tables[name])
            if self._freeze:
                state.accumulators[name][places] = np.inf

    def merge(
        self, words: list[Any], counts: np.ndarray, tables: dict[str, Table], values: dict[str, Any]
    ) -> tuple[Vectors, dict[str, np.ndarray], np.ndarray]:
        """Vectors, tables and counts for the old words, in their order, and then the new ones."""
        merged_words = self.words + [
            word for word in words if word not in self._vectors.key_to_index
        ]
        merged_tables, merged = self._model.tables(merged_words), dict(values)
        for name, table in merged_tables.items():
            if isinstance(keys := tables[name].keys, int):
                continue
            merged[name] = np.zeros((table.rows, table.width), np.float32)
            layers = [self._rows.get(name), (keys, values[name])]
            for rows in filter(None, reversed(layers) if self._freeze else layers):
                _copy_rows(rows, table, merged[name])

        vectors = self._model.vectors(merged_words, merged_tables, merged)
        if self._freeze:  # Vectors that are sums of rows come back only to rounding.
            vectors.vectors = np.vstack([self._vectors.vectors, vectors.vectors[len(self.words) :]])
            vectors.vectors.flags.writeable = False
        merged_counts = np.zeros(len(merged_words), np.int64)
        merged_counts[: len(self.words)] = self._run.counts if self._run else 0
        merged_counts[[vectors.key_to_index[word] for word in words]] += counts
        return vectors, merged, merged_counts

    def _rows_of_run(self) -> dict[str, KeyedRows] | None:
        """The run's own tables, if the model reads them as the run's model did."""
        if self._run is None or self._run.settings["model"]["name"] != self._model.name:
            return None
        rows = {}
        for name, table in self._model.tables(self.words).items():
            if not isinstance(table.keys, int):
                if np.shape(self._run.tables.get(name, ())) != (table.rows, table.width):
                    return None
                rows[name] = (table.keys, self._run.tables[name])
        return rows


def _copy_rows(source: KeyedRows, table: Table, values: np.ndarray) -> np.ndarray:
    """Copies the rows whose keys the table has, and returns their places in it."""
    keys, rows = source
    own_keys: Sequence[Hashable] = () if isinstance(table.keys, int) else table.keys
    place_of = {key: place for place, key in enumerate(own_keys)}
    places = np.array([place_of.get(key, -1) for key in keys], np.int64)
    values[places[places >= 0], : rows.shape[1]] = rows[places >= 0]
    return places[places >= 0]
