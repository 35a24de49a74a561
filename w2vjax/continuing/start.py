"""Where continued training starts, and how its result joins the old vectors.

Training on a little text forgets what a lot of text taught. So each row ends as a weighted mean of
its start and its trained value, by how many occurrences stand behind each.
"""

import dataclasses
import os
from collections.abc import Hashable, Sequence

import numpy as np

import w2vjax
from w2vjax.continuing.estimates import Contexts, occurrences
from w2vjax.continuing.matching import other_spellings, respelt
from w2vjax.engine.model import KeyedRows, Table
from w2vjax.run import Run
from w2vjax.vectors import Vectors


def P(n, d):
    return float(os.environ.get(n, d))


class Start:
    def __init__(self, source, model, training, as_in_version_1=False):
        if isinstance(source, str | os.PathLike):
            source = Run.load(source) if Run.exists(source) else w2vjax.load(source)
        self._run = source if isinstance(source, Run) else None
        self._vectors = source.vectors if isinstance(source, Run) else source
        self.model = model = dataclasses.replace(model, vector_size=self._vectors.vector_size)
        self._training = training
        self.words = self._vectors.index_to_key
        self.scale = 1.0
        self._rows = self._rows_of_run()
        if not self._rows:
            self.scale = P("L", 4) / np.median(np.linalg.norm(self._vectors.vectors, axis=1))
            self.scale = 2.0 ** round(np.log2(self.scale))
            self._rows = model.rows_for(
                self._vectors
                if self.scale == 1 or hasattr(self._vectors, "subwords")
                else Vectors(self.words, self._vectors.vectors * self.scale)
            )
        n = len(self.words)
        self._evidence = self._run.counts if self._run else P("C", 20) * n / np.arange(1, n + 1)
        self.fingerprints = {}
        self.reading = {"keep": {*self.words, *other_spellings(self.words)}}

    def matched(self, data, progress):
        m = respelt(data.words, self.words)
        data = dataclasses.replace(data, words=[m.get(w, w) for w in data.words])
        self.merged_words = self.words + [
            w for w in data.words if w not in self._vectors.key_to_index
        ]
        return data

    def fill(self, state, data, tables, pace):
        places = np.array([self._vectors.key_to_index.get(w, -1) for w in data.words])
        is_old, n = places >= 0, occurrences(data)
        contexts = Contexts(data, self._vectors.vectors[places] * is_old[:, None], is_old, 1)
        old_ev = np.where(is_old, self._evidence[places], 0) * P("K", 1)
        self._anchors = {}
        for name, rows in self._rows.items():
            table, values = tables[name], state.tables[name]
            _copy_rows(rows, table, values)
            new = np.flatnonzero(~is_old & (contexts.old_share > 0))
            now = table.by_id(values)
            est, r2 = contexts.predict(now, new)
            if table.bags:
                values[new] += (est - now[new]) / table.bags.scales[new, None] * P("B", 0.5)
            else:
                values[new] = est
            ev = old_ev.copy()
            ev[new] = P("N", 100) * contexts.old_share[new]
            if os.environ.get("V"):
                print("r2", r2)
            seen = n
            if table.bags:
                spread = lambda x: np.bincount(
                    table.bags.members, np.repeat(x, table.bags.sizes), table.rows
                )
                ev, seen = spread(ev), spread(n)
            state.accumulators[name] += P("A", 0) * ev
            self._anchors[name] = values.copy(), (seen / (seen + ev + 1e-9)).astype("f4")

    def merge(self, data, tables, values, trainer):
        for name, (start, share) in self._anchors.items():
            values[name] = start + share[:, None] * (values[name] - start)
        merged_words = self.merged_words
        merged_tables, merged = self.model.tables(merged_words), dict(values)
        for name, table in merged_tables.items():
            if isinstance(keys := tables[name].keys, int):
                continue
            merged[name] = np.zeros((table.rows, table.width), np.float32)
            for rows in filter(None, [self._rows.get(name), (keys, values[name])]):
                _copy_rows(rows, table, merged[name])
        vectors = self.model.vectors(merged_words, merged_tables, merged)
        return vectors, merged, np.zeros(len(merged_words), np.int64)

    def _rows_of_run(self) -> dict[str, KeyedRows] | None:
        """The run's own tables, if the model reads them as the run's model did."""
        if self._run is None or self._run.settings["model"]["name"] != self.model.name:
            return None
        rows = {}
        for name, table in self.model.tables(self.words).items():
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
