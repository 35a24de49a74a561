"""The result of training, and the folder in which it is saved."""

import contextlib
import dataclasses
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.errors import InputError
from w2vjax.files import PARTIAL_SUFFIX, StrPath, atomic_file
from w2vjax.vectors import GaussianVectors, Subwords, SubwordVectors, Vectors
from w2vjax.vectors.arrays import map_arrays, write_arrays

FORMAT = "w2vjax-run"
VERSION = 1
MANIFEST = "run.json"
CHECKPOINTS = "checkpoints"

# Each save takes a new number, so the old run stays whole until the manifest names the new file.
_ARRAYS_NAME = re.compile(r"arrays-(\d+)\.safetensors")
_TABLE_PREFIX = "tables."


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Run:
    """Trained vectors, with what made them.

    Attributes:
        vectors: the finished word vectors.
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

    def save(self, folder: StrPath, overwrite: bool = False) -> None:
        """Writes the run. If that fails, a run that was in the folder is still whole."""
        folder = Path(folder).expanduser()
        check_output(folder, overwrite)
        older = [found for path in folder.glob("*") if (found := _ARRAYS_NAME.fullmatch(path.name))]
        number = max((int(found[1]) for found in older), default=0) + 1
        description, arrays = _take_apart(self.vectors)
        arrays["counts"] = np.asarray(self.counts, np.int64)
        arrays |= {_TABLE_PREFIX + name: np.asarray(table) for name, table in self.tables.items()}
        arrays, aliases = _without_repeats(arrays)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "arrays": (arrays_name := f"arrays-{number}.safetensors"),
            "aliases": aliases,
            "vectors": description,
            "tables": list(self.tables),
            "losses": self.losses,
            "settings": self.settings,
            "stats": self.stats,
        }
        text = json.dumps(manifest, indent=2, default=np.generic.item) + "\n"
        write_arrays(arrays, folder / arrays_name)
        with atomic_file(folder / MANIFEST) as file:
            file.write(text.encode())
        older_arrays = [folder / found[0] for found in older]
        for leftover in [*older_arrays, *folder.glob(f".*{PARTIAL_SUFFIX}")]:
            with contextlib.suppress(OSError):  # Windows keeps a file that is still mapped.
                leftover.unlink()

    @classmethod
    def load(cls, folder: StrPath) -> "Run":
        """Opens a saved run. Its arrays are mapped from disk, read-only, and read on first use."""
        manifest = _read_manifest(folder)
        with _explaining_damage(folder):
            arrays = map_arrays(Path(folder, Path(manifest["arrays"]).name).expanduser())
            arrays |= {alias: arrays[name] for alias, name in manifest["aliases"].items()}
            return cls(
                vectors=_put_together(manifest["vectors"], arrays),
                tables={name: arrays[_TABLE_PREFIX + name] for name in manifest["tables"]},
                counts=arrays["counts"],
                losses=manifest["losses"],
                settings=manifest["settings"],
                stats=manifest["stats"],
            )

    @staticmethod
    def exists(folder: StrPath) -> bool:
        """Whether a save to this folder has finished."""
        return Path(folder, MANIFEST).expanduser().is_file()

    @staticmethod
    def load_settings(folder: StrPath) -> dict[str, Any]:
        """A saved run's settings, without opening its arrays."""
        manifest = _read_manifest(folder)
        with _explaining_damage(folder):
            return manifest["settings"]

    def __repr__(self) -> str:
        model = self.settings.get("model", {}).get("name", "a model")
        loss = f", last loss {self.losses[-1]:.4g}" if self.losses else ""
        return f"<Run of {model}, {len(self.losses)} epochs{loss}: {self.vectors!r}>"


def check_output(folder: StrPath, overwrite: bool = False) -> None:
    """Refuses a folder that cannot be written or, without `overwrite`, one that is in use.

    Checkpoints, hidden files and what an interrupted save left do not count as use.
    """
    folder = Path(folder).expanduser()
    nearest = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but a run is saved as a folder. Choose another.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from error
    names = [path.name for path in folder.glob("[!.]*") if path.name != CHECKPOINTS]
    others = sorted(name for name in names if not _ARRAYS_NAME.fullmatch(name))
    if others and not overwrite:
        content = "a saved run" if Run.exists(folder) else f"other files, such as {others[0]}"
        raise InputError(
            f"{folder} already holds {content}. Choose another folder, "
            "or pass --overwrite (in Python, overwrite=True)."
        )


def _take_apart(vectors: Vectors) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    keys = json.dumps(vectors.index_to_key, ensure_ascii=False).encode("utf-8", "surrogatepass")
    arrays: dict[str, np.ndarray] = {
        "keys": np.frombuffer(keys, np.uint8),
        "vectors": vectors.vectors,
    }
    if isinstance(vectors, GaussianVectors):
        return {"kind": "gaussian"}, arrays | {"variances": vectors.variances}
    if isinstance(vectors, SubwordVectors):
        table = vectors.subwords
        arrays["ngram_rows"] = table.rows
        if table.bucket_ids is not None:
            arrays["ngram_buckets"] = table.bucket_ids
        sizes = {"min_n": table.min_n, "max_n": table.max_n, "buckets": table.buckets}
        return {"kind": "subword", **sizes}, arrays
    return {"kind": "plain"}, arrays


def _put_together(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Vectors:
    keys, matrix = json.loads(arrays["keys"].tobytes()), arrays["vectors"]
    if description["kind"] == "gaussian":
        return GaussianVectors(keys, matrix, arrays["variances"])
    if description["kind"] == "subword":
        min_n, max_n, buckets = (description[name] for name in ("min_n", "max_n", "buckets"))
        table = Subwords(min_n, max_n, buckets, arrays.get("ngram_buckets"), arrays["ngram_rows"])
        return SubwordVectors(keys, matrix, table)
    return Vectors(keys, matrix)


def _without_repeats(arrays: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The distinct arrays and, for each other name, the name of the array that it repeats."""
    first_names: dict[tuple[Any, ...], str] = {}
    aliases = {}
    for name, array in arrays.items():
        identity = (array.ctypes.data, array.shape, array.strides, array.dtype)
        if first_names.setdefault(identity, name) != name:
            aliases[name] = first_names[identity]
    return {name: arrays[name] for name in first_names.values()}, aliases


def _read_manifest(folder: StrPath) -> dict[str, Any]:
    if not Run.exists(folder):
        unfinished = Path(folder, CHECKPOINTS).expanduser().is_dir()
        advice = " Its training has not finished: run the same command again." if unfinished else ""
        raise InputError(f"{folder} is not a saved run, as it has no {MANIFEST}.{advice}")
    with _explaining_damage(folder):
        manifest = json.loads(Path(folder, MANIFEST).expanduser().read_bytes())
        is_ours = isinstance(manifest, dict) and manifest.get("format") == FORMAT
        is_newer = is_ours and manifest["version"] > VERSION
    if not is_ours:
        raise InputError(f"{folder} is not a saved run: another program wrote its {MANIFEST}.")
    if is_newer:
        raise InputError(
            f"{folder} has format version {manifest['version']}, and this w2vjax reads up to "
            f"{VERSION}. Upgrade w2vjax."
        )
    return manifest


@contextlib.contextmanager
def _explaining_damage(folder: StrPath) -> Iterator[None]:
    try:
        yield
    except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The run in {folder} is damaged or incomplete ({type(error).__name__}: {error}). "
            "Copy the whole folder again."
        ) from error
