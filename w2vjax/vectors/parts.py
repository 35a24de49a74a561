"""Each kind of vectors as the named arrays, and the description, that a saved run holds."""

import json
from typing import Any

import numpy as np

from w2vjax.vectors.classifier import TextClassifier
from w2vjax.vectors.documents import DocumentVectors
from w2vjax.vectors.gaussian import GaussianVectors
from w2vjax.vectors.language_model import LanguageModel, Network
from w2vjax.vectors.ngrams import Subwords
from w2vjax.vectors.senses import Clusters, SenseVectors
from w2vjax.vectors.subwords import SubwordVectors
from w2vjax.vectors.vectors import Vectors
from w2vjax.vectors.word_model import WordModel

_CLASSIFIER_ARRAYS = ("rows", "outputs", "label_counts", "buckets", "usage")
_DOCUMENT_ARRAYS = ("centre", "outputs", "inputs", "kept_shares", "noise")
VECTOR_ARRAYS = (
    *("keys", "vectors", "variances", "ngram_rows", "ngram_buckets", "sense_offsets"),
    *_CLASSIFIER_ARRAYS,
    *("words", *_DOCUMENT_ARRAYS),
    *Network._fields,
    *Clusters._fields,
)


def take_apart(vectors: Vectors) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = {"keys": _as_json(vectors.index_to_key), "vectors": vectors.vectors}
    if isinstance(vectors, DocumentVectors):
        model = vectors.model
        arrays |= {name: getattr(model, name) for name in _DOCUMENT_ARRAYS}
        sizes = {"negative": model.negative, "window": model.window}
        return {"kind": "documents", **sizes}, arrays | {"words": _as_json(model.words)}
    if isinstance(vectors, TextClassifier):  # Its vectors follow from its rows.
        fields = vars(vectors.weights)
        held = {name: fields[name] for name in _CLASSIFIER_ARRAYS if fields[name] is not None}
        described = {name: fields[name] for name in ("labels", "hashing", "loss", "is_pruned")}
        return {"kind": "classifier", **described}, {"keys": arrays["keys"], **held}
    if isinstance(vectors, GaussianVectors):
        return {"kind": "gaussian"}, arrays | {"variances": vectors.variances}
    if isinstance(vectors, LanguageModel):
        return {"kind": "language model"}, arrays | vectors.network._asdict()
    if isinstance(vectors, SenseVectors):
        arrays["sense_offsets"] = vectors.offsets
        return {"kind": "senses"}, arrays | vectors.clusters._asdict()
    if isinstance(vectors, SubwordVectors):
        table = vectors.subwords
        arrays["ngram_rows"] = table.rows
        if table.bucket_ids is not None:
            arrays["ngram_buckets"] = table.bucket_ids
        sizes = {"min_n": table.min_n, "max_n": table.max_n, "buckets": table.buckets}
        return {"kind": "subword", **sizes}, arrays
    return {"kind": "plain"}, arrays


def put_together(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vectors:
    keys = json.loads(arrays["keys"].tobytes())
    if description["kind"] == "classifier":
        return _classifier(keys, description, arrays)
    matrix = arrays["vectors"]
    if description["kind"] == "documents":
        fields: dict[str, Any] = {name: arrays[name] for name in _DOCUMENT_ARRAYS}
        fields |= {name: description[name] for name in ("negative", "window")}
        words = json.loads(arrays["words"].tobytes())
        return DocumentVectors(keys, matrix, WordModel(words, **fields))
    if description["kind"] == "gaussian":
        return GaussianVectors(keys, matrix, arrays["variances"])
    if description["kind"] == "language model":
        return LanguageModel(keys, matrix, Network(*(arrays[x] for x in Network._fields)))
    if description["kind"] == "senses":
        clusters = Clusters(*(arrays[name] for name in Clusters._fields))
        return SenseVectors(keys, matrix, arrays["sense_offsets"], clusters)
    if description["kind"] == "subword":
        min_n, max_n, buckets = (description[name] for name in ("min_n", "max_n", "buckets"))
        table = Subwords(min_n, max_n, buckets, arrays.get("ngram_buckets"), arrays["ngram_rows"])
        return SubwordVectors(keys, matrix, table)
    return Vectors(keys, matrix)


def _as_json(keys: list[Any]) -> np.ndarray:
    text = json.dumps(keys, ensure_ascii=False)
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)


def _classifier(words: list[str], description: dict[str, Any], arrays: dict[str, Any]) -> Vectors:
    from w2vjax.classifying.weights import Hashing, Weights  # It imports numba.

    fields = {name: description[name] for name in ("labels", "loss", "is_pruned")}
    fields |= {name: arrays[name] for name in _CLASSIFIER_ARRAYS if name in arrays}
    return TextClassifier(Weights(words, hashing=Hashing(*description["hashing"]), **fields))
