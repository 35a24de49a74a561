"""A vector for each key, and the questions that can be asked of them."""

import collections
import functools
import html
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from w2vjax.errors import InputError
from w2vjax.vectors.aligning import rotation
from w2vjax.vectors.keys import Key, UnknownKeyError, is_key, plain_keys
from w2vjax.vectors.query import Query, Terms, several
from w2vjax.vectors.search import best_rows, cosine, inverse_norms, nearest, unit_rows

if TYPE_CHECKING:
    from w2vjax.storage.files import StrPath

Neighbours = list[tuple[Key, float]]

_KEYS_SHOWN = 8
_MOST_ANCHORS = 30_000  # The commonest, whose vectors are the surest.


class Vectors:
    """Word vectors, under the names that gensim's `KeyedVectors` uses.

    Keys are strings or integers, commonest first. An integer is a key, never a row number.
    """

    def __init__(self, keys: Iterable[Key], matrix: npt.ArrayLike) -> None:
        self.index_to_key = plain_keys(keys)
        self.key_to_index = dict(zip(self.index_to_key, range(len(self)), strict=True))
        self.vectors = matrix
        if len(self.key_to_index) != len(self):
            key, times = collections.Counter(self.index_to_key).most_common(1)[0]
            raise InputError(f"Keys must be distinct, but {key!r} comes {times} times.")

    @property
    def vectors(self) -> np.ndarray:
        """The matrix. It is read-only, as the lengths of its rows are kept; assign a new one."""
        return self._matrix

    @vectors.setter
    def vectors(self, matrix: npt.ArrayLike) -> None:
        values = np.array(matrix, np.float32, copy=None if _is_frozen(matrix) else True)
        if values.ndim != 2 or len(values) != len(self):
            raise InputError(
                f"{len(self):,} keys need a matrix with a row each, "
                f"not one of shape {values.shape}."
            )
        self._matrix = frozen(values).view()  # NumPy lets no one make this view writable.
        self._last_head: Vectors | None = None  # Kept with its lengths, for `restrict_vocab`.
        vars(self).pop("_scales", None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling and copying give writable arrays. Release 0.2.0 pickled the public name."""
        vars(self).update(state)
        self.vectors = frozen(vars(self).pop("vectors", state.get("_matrix")))

    @property
    def vector_size(self) -> int:
        return self.vectors.shape[1]

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        """Whether `self[key]` gives a vector."""
        return key in self.key_to_index

    def __getitem__(self, keys: Key | Iterable[Key]) -> np.ndarray:
        """A key's vector, or a matrix with a row for each of several keys."""
        if not is_key(keys):
            return self._rows(several(keys, "keys"))
        row = self.key_to_index.get(keys)
        return self._rows([keys])[0] if row is None else self.vectors[row]

    def get_index(self, key: Key) -> int:
        if key not in self.key_to_index:
            raise UnknownKeyError(key, self.index_to_key)
        return self.key_to_index[key]

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        return unit_rows(self[key]) if norm else self[key]

    def get_normed_vectors(self) -> np.ndarray:
        """A copy of the matrix whose rows have length 1, apart from zero rows."""
        return unit_rows(self.vectors)

    def head(self, count: int) -> "Vectors":
        """The vectors of the first `count` keys, which are the commonest."""
        return Vectors(self.index_to_key[:count], self.vectors[:count])

    def similarity(self, first: Key, second: Key) -> float:
        """The cosine between two keys' vectors."""
        return cosine(self[first], self[second])

    def n_similarity(self, first: Iterable[Key], second: Iterable[Key]) -> float:
        """The cosine between the mean vectors of two lists of keys."""
        return cosine(*self.mean_vectors([first, second], pre_normalize=False))

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        candidates: Iterable[Key] | None = None,
    ) -> Any:
        """The `topn` keys nearest to the positive terms minus the negative ones (3CosAdd).

        Gives `(key, cosine)` pairs, best first, without the keys asked about; with `topn=None`,
        an array of every cosine. Answers come from the `restrict_vocab` commonest keys, or from
        `candidates`.
        """
        query = self._query(positive, negative)
        pool = self._pool(restrict_vocab, candidates)
        return pool._ranked(pool._cosines(query.direction), query.keys, topn)

    def most_similar_many(
        self,
        queries: Iterable[Terms],
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
        candidates: Iterable[Key] | None = None,
    ) -> list[Neighbours]:
        """`most_similar(query)` for each query, many times faster than one by one."""
        parsed = [self._query(query, None) for query in several(queries, "queries")]
        pool = self._pool(restrict_vocab, candidates)
        if not parsed or not pool or topn < 1:
            return [[] for _ in parsed]
        directions = np.stack([query.direction for query in parsed])
        count = topn + max(len(query.keys) for query in parsed)
        found = zip(nearest(directions, pool.vectors, pool._scales, count), parsed, strict=True)
        return [pool._named(*best, query.keys)[:topn] for best, query in found]

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        candidates: Iterable[Key] | None = None,
    ) -> Any:
        """Like `most_similar`, but multiplies similarities (3CosMul, Levy and Goldberg 2014)."""
        query = self._query(positive, negative)
        pool, weights = self._pool(restrict_vocab, candidates), query.weights
        factors = ((1 + pool._cosines(unit_rows(query.rows))).clip(0) / 2) ** abs(weights)[:, None]
        scores = factors[weights > 0].prod(axis=0) / (factors[weights < 0].prod(axis=0) + 1e-6)
        return pool._ranked(scores, query.keys, topn)

    def doesnt_match(self, keys: Iterable[Key]) -> Key:
        """The key furthest from the mean of all. Unknown keys are left out, with a warning."""
        keys = several(keys, "keys")
        known = [key for key in keys if key in self]
        if not known:
            raise InputError(f"None of {keys} is in the vocabulary.")
        if unknown := [key for key in keys if key not in self]:
            logging.getLogger(__name__).warning("Left out, as not in the vocabulary: %s", unknown)
        rows = unit_rows(self[known])
        return known[np.argmin(rows @ rows.mean(axis=0))]

    def get_mean_vector(
        self,
        keys: Iterable[Key],
        weights: npt.ArrayLike | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """The weighted mean of the keys' vectors, or zeros if no key is known."""
        keys = several(keys, "keys")
        shares = np.ones(len(keys), np.float32) if weights is None else np.asarray(weights, "f4")
        if shares.shape != (len(keys),):
            raise InputError(f"{len(keys)} keys need as many weights, not {shares.size}.")
        used = [place for place, key in enumerate(keys) if not ignore_missing or key in self]
        rows, shares = self._rows([keys[place] for place in used]), shares[used]
        total = (shares * inverse_norms(rows) if pre_normalize else shares) @ rows
        return unit_rows(total) if post_normalize else total / (abs(shares).sum() or 1)

    def mean_vectors(
        self, documents: Iterable[Iterable[Key]], pre_normalize: bool = True
    ) -> np.ndarray:
        """A row for each list of tokens: the mean of its known tokens' vectors, or zeros."""
        from scipy import sparse

        columns: dict[Key, int] = collections.defaultdict(lambda: len(columns))
        tokens: list[int] = []
        offsets = [0]
        for document in documents:
            tokens += map(columns.__getitem__, several(document, "each document"))
            offsets.append(len(tokens))
        known = np.array([key in self for key in columns], bool)
        rows = np.zeros((len(columns), self.vector_size), np.float32)
        rows[known] = self._rows([key for key in columns if key in self])
        shape = (len(offsets) - 1, len(columns))
        bags = sparse.csr_array((np.ones(len(tokens), np.float32), tokens, offsets), shape)
        totals = bags @ (unit_rows(rows) if pre_normalize else rows)
        return totals / np.maximum(bags @ known, 1)[:, None]

    def aligned_to(self, other: "Vectors", anchors: Iterable[Any] | None = None) -> "Vectors":
        """A copy, rotated so that the keys which both have point as nearly alike as they can.

        `anchors` are the keys to go by, or pairs of a key here and a key there.
        """
        if not isinstance(other, Vectors):
            raise InputError(f"aligned_to takes vectors, such as run.vectors, not {other!r:.60}.")
        if anchors is None:
            anchors = [key for key in self if key in other.key_to_index][:_MOST_ANCHORS]
        pairs = [(x, x) if is_key(x) else x for x in several(anchors, "anchors")]
        if len(pairs) < (least := min(self.vector_size, other.vector_size)):
            raise InputError(
                f"Aligning {least} dimensions takes as many keys in common, or anchors, and there "
                f"are {len(pairs)}."
            )
        own, others = zip(*pairs, strict=True)
        return self._turned(rotation(self[own], other[others]))

    def export(self, path: "StrPath", format: str, *, overwrite: bool = False) -> None:
        """Writes `word2vec`, `word2vec-binary`, `glove`, `fasttext` or `projector` files."""
        from w2vjax.vectors.exporting import exporting

        with exporting(path, format, overwrite) as write:
            write(self)

    def to_gensim(self) -> Any:
        """A copy as gensim's `KeyedVectors`."""
        from gensim.models import KeyedVectors

        return self._copied_into(KeyedVectors(self.vector_size))

    def to_flax(self) -> tuple[Any, dict[str, Any]]:
        """A `flax.linen.Embed` and its variables, for `embed.apply(variables, row_numbers)`."""
        import flax.linen
        import jax.numpy as jnp

        embed = flax.linen.Embed(num_embeddings=len(self), features=self.vector_size)
        return embed, {"params": {"embedding": jnp.array(self.vectors)}}

    def __repr__(self) -> str:
        shown = [*map(repr, self.index_to_key[:_KEYS_SHOWN]), *["..."] * (len(self) > _KEYS_SHOWN)]
        return f"<{self._summary()}: {', '.join(shown)}>"

    def _repr_html_(self) -> str:
        # Notebooks typeset $x$ as mathematics, except inside <code>.
        rows = "".join(
            f"<tr><td><code>{html.escape(str(key))}</code></td>"
            f"<td><code>{np.array2string(row, precision=3, threshold=6)}</code></td></tr>"
            for key, row in zip(self.index_to_key[:_KEYS_SHOWN], self.vectors, strict=False)
        )
        return f"<table><caption>{self._summary()}</caption>{rows}</table>"

    def _summary(self) -> str:
        return f"{type(self).__name__}, {len(self):,} keys x {self.vector_size} dimensions"

    def _copied_into(self, keyed_vectors: Any) -> Any:
        keyed_vectors.index_to_key = list(self.index_to_key)
        keyed_vectors.key_to_index = dict(self.key_to_index)
        keyed_vectors.vectors = self.vectors.copy()
        keyed_vectors.next_index = len(self)
        # gensim saves keys by falling count, and makes up these same counts when it loads a file.
        keyed_vectors.expandos["count"] = np.arange(len(self), 0, -1)
        return keyed_vectors

    def _turned(self, matrix: np.ndarray) -> "Vectors":
        return Vectors(self.index_to_key, frozen(self.vectors @ matrix))

    def _rows(self, keys: Sequence[Any]) -> np.ndarray:
        return self.vectors[[self.get_index(key) for key in keys]]

    @functools.cached_property
    def _scales(self) -> np.ndarray:
        return inverse_norms(self.vectors)

    def _cosines(self, directions: np.ndarray) -> np.ndarray:
        return directions @ self.vectors.T * self._scales

    def _pool(self, restrict_vocab: int | None, candidates: Iterable[Key] | None) -> "Vectors":
        """The vectors among which to search."""
        if candidates is not None:
            if restrict_vocab is not None:
                raise InputError("Give restrict_vocab or candidates, not both.")
            keys = list(dict.fromkeys(several(candidates, "candidates")))
            return Vectors(keys, frozen(self[keys]))
        if restrict_vocab is None:
            return self
        if restrict_vocab < 1:
            raise InputError(f"restrict_vocab must be at least 1, not {restrict_vocab}.")
        if self._last_head is None or len(self._last_head) != min(restrict_vocab, len(self)):
            self._last_head = self.head(restrict_vocab)
        return self._last_head

    def _query(self, positive: Terms, negative: Terms) -> Query:
        return Query.parse(positive, negative, self.get_vector, self.vector_size)

    def _ranked(self, scores: np.ndarray, asked: set[Key], topn: int | None) -> Any:
        if topn is None:
            return scores
        if topn < 1 or not self:
            return []
        return self._named(*best_rows(scores, topn + len(asked)), asked)[:topn]

    def _named(self, rows: np.ndarray, scores: np.ndarray, asked: set[Key]) -> Neighbours:
        keys = map(self.index_to_key.__getitem__, rows.tolist())
        return [pair for pair in zip(keys, scores.tolist(), strict=True) if pair[0] not in asked]


def frozen(array: np.ndarray) -> np.ndarray:
    """Makes an array that its maker is done with read-only, so that `Vectors` need not copy it."""
    for layer in _layers(array):
        layer.flags.writeable = False
    return array


def _is_frozen(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray) and not any(x.flags.writeable for x in _layers(matrix))


def _layers(array: Any) -> Iterator[np.ndarray]:
    """An array, and those of which it is a view."""
    while isinstance(array, np.ndarray):
        yield array
        array = array.base
