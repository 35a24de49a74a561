"""The result of training, and the folder in which it is saved."""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vjax.errors import InputError
from w2vjax.storage.arrays import map_arrays, verify, write_arrays
from w2vjax.storage.atomic import remove
from w2vjax.storage.files import StrPath, expanded
from w2vjax.storage.manifests import Manifest
from w2vjax.storage.outputs import claimed_folder
from w2vjax.vectors import DocumentVectors, TextClassifier, Vectors
from w2vjax.vectors.items import Recommender
from w2vjax.vectors.parts import VECTOR_ARRAYS, put_together, take_apart
from w2vjax.vectors.texts import Text, with_corpus_settings

if TYPE_CHECKING:
    from w2vjax.vectors.embedding import WeightedMeans

MANIFEST = Manifest("run.json", "w2vjax-run", 2, "Copy the whole folder again.")
CHECKPOINTS = "checkpoints"

# Each save takes a new number, so the old run stays whole until the manifest names the new file.
_ARRAYS_NAME = re.compile(r"arrays-(\d+)\.safetensors")
_TABLE_PREFIX = "tables."

# The names of what an interrupted run leaves in its folder.
UNFINISHED = f"{CHECKPOINTS}|{_ARRAYS_NAME.pattern}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Trained vectors, with what made them.

    Attributes:
        vectors: the finished word vectors, or the classifier.
        tables: the model's raw tables by name, such as "input" and "output".
        counts: how often each key occurs in the corpus.
        losses: the mean loss of each epoch.
        settings: the model's, the training's and the corpus's settings.
        stats: measurements, such as timings and the device.
    """

    vectors: Vectors
    tables: dict[str, np.ndarray]
    counts: np.ndarray
    losses: list[float]
    settings: dict[str, Any]
    stats: dict[str, Any] = dataclasses.field(default_factory=dict)

    def predict(self, texts: Any, *arguments: Any, **options: Any) -> Any:
        """For each history of items, the `topn=10` best `(item, score)` pairs that are new to it.

        A classifier gives labels for raw texts instead: see `TextClassifier.predict`.
        """
        predictor = self.vectors if isinstance(self.vectors, TextClassifier) else self.recommender
        return predictor.predict(texts, *arguments, **options)

    def embed(self, texts: Iterable[Text], *, workers: int | None = None) -> np.ndarray:
        """A row for each string or list of tokens, or zeros where no word is known.

        It is the direction of the words' mean, in which common words weigh less. Doc2Vec infers it.
        """
        if isinstance(self.vectors, DocumentVectors):
            return self.vectors.infer(texts, workers=workers)
        return self._means.embed(texts, workers)

    @functools.cached_property
    def _means(self) -> "WeightedMeans":
        from w2vjax.vectors.embedding import WeightedMeans  # It imports numba.

        return WeightedMeans(self.vectors, self.counts, self.settings.get("corpus", {}))

    @functools.cached_property
    def recommender(self) -> Recommender:
        model = self.settings.get("model", {})
        shapes = {np.shape(self.tables.get(name, ())) for name in ("input", "output")}
        if model.get("loss") != "negative" or shapes != {self.vectors.vectors.shape}:
            raise InputError(
                "Only a run of Classifier() predicts labels, and only one of skip-gram or CBOW "
                "with negative sampling predicts items."
            )
        return Recommender(self.vectors, self.tables, self.counts, model["ns_exponent"])

    def save(self, folder: StrPath, overwrite: bool = False) -> None:
        """Writes the run. If that fails, a run that was in the folder is still whole."""
        with claimed_folder(folder, overwrite, UNFINISHED) as path:
            write_run(self, path)

    @classmethod
    def load(cls, folder: StrPath) -> "Run":
        """Opens a saved run and checks it whole. Its arrays are mapped from disk, read-only."""
        path, manifest = _read_manifest(folder)
        with MANIFEST.explaining_damage(path):
            arrays = _checked_arrays(path, manifest)
            return cls(
                vectors=_vectors(manifest, arrays),
                tables={name: arrays[_TABLE_PREFIX + name] for name in manifest["tables"]},
                counts=arrays["counts"],
                losses=manifest["losses"],
                settings=manifest["settings"],
                stats=manifest["stats"],
            )

    @staticmethod
    def exists(folder: StrPath) -> bool:
        """Whether a save to this folder has finished."""
        return MANIFEST.is_in(folder)

    @staticmethod
    def load_settings(folder: StrPath) -> dict[str, Any]:
        """A saved run's settings, without opening its arrays."""
        path, manifest = _read_manifest(folder)
        with MANIFEST.explaining_damage(path):
            return manifest["settings"]

    def __repr__(self) -> str:
        model = self.settings.get("model", {}).get("name", "a model")
        loss = f", last loss {self.losses[-1]:.4g}" if self.losses else ""
        return f"<Run of {model}, {len(self.losses)} epochs{loss}: {self.vectors!r}>"


def write_run(run: Run, folder: Path) -> None:
    """Writes to a folder that the caller has claimed."""
    older = [found for path in folder.glob("*") if (found := _ARRAYS_NAME.fullmatch(path.name))]
    name = f"arrays-{max((int(found[1]) for found in older), default=0) + 1}.safetensors"
    description, arrays = take_apart(run.vectors)
    arrays["counts"] = np.asarray(run.counts, np.int64)
    arrays |= {_TABLE_PREFIX + name: np.asarray(table) for name, table in run.tables.items()}
    arrays, aliases = _without_repeats(arrays)
    fields = {
        "arrays": name,
        "checksums": write_arrays(arrays, folder / name),
        "aliases": aliases,
        "vectors": description,
        "tables": list(run.tables),
        "losses": run.losses,
        "settings": run.settings,
        "stats": run.stats,
    }
    MANIFEST.write(folder, fields, indent=2)
    for found in older:
        remove(folder / found[0])


def load_vectors(folder: StrPath) -> Vectors:
    """A saved run's vectors. Its other arrays are not read."""
    path, manifest = _read_manifest(folder)
    with MANIFEST.explaining_damage(path):
        return _vectors(manifest, _checked_arrays(path, manifest, VECTOR_ARRAYS))


def _vectors(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vectors:
    vectors = put_together(manifest["vectors"], arrays)
    return with_corpus_settings(vectors, manifest["settings"].get("corpus", {}))


def _checked_arrays(
    folder: Path, manifest: dict[str, Any], wanted: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    stored = map_arrays(folder / Path(manifest["arrays"]).name)
    if manifest["version"] > 1:
        names = [name for name in manifest["checksums"] if wanted is None or name in wanted]
        verify({name: stored[name] for name in names}, manifest["checksums"])
    return stored | {alias: stored[name] for alias, name in manifest["aliases"].items()}


def _without_repeats(arrays: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The distinct arrays and, for each other name, the name of the array that it repeats."""
    first_names: dict[tuple[Any, ...], str] = {}
    aliases = {}
    for name, array in arrays.items():
        identity = (array.ctypes.data, array.shape, array.strides, array.dtype)
        if first_names.setdefault(identity, name) != name:
            aliases[name] = first_names[identity]
    return {name: arrays[name] for name in first_names.values()}, aliases


def _read_manifest(folder: StrPath) -> tuple[Path, dict[str, Any]]:
    path = expanded(folder)
    if not (path / MANIFEST.file_name).exists():
        unfinished = (path / CHECKPOINTS).is_dir()
        advice = " Its training has not finished: run the same command again." if unfinished else ""
        raise InputError(f"{folder} is not a saved run, as it has no {MANIFEST.file_name}.{advice}")
    return path, MANIFEST.read(path)
