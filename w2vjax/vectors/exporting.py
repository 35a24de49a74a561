"""Writes vectors in other tools' formats, after checking that nothing would be lost."""

import collections
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from w2vjax.errors import InputError
from w2vjax.files import StrPath, atomic_directory, atomic_file, check_unused, compressing
from w2vjax.vectors import fasttext, projector, word2vec
from w2vjax.vectors.vectors import Vectors

_FILE_WRITERS: dict[str, Callable[[Vectors, BinaryIO], None]] = {
    "word2vec": functools.partial(word2vec.write_text, header=True),
    "word2vec-binary": word2vec.write_binary,
    "glove": functools.partial(word2vec.write_text, header=False),
    "fasttext": fasttext.write,
}
FORMATS = (*_FILE_WRITERS, "projector")

# What would end a key early. Lone surrogates have no UTF-8 form.
_SEPARATORS = {"fasttext": "", "projector": r"\t\n\r"}
_UNFIT_CHARACTER = r"[{}\0\ud800-\udfff]"
_BLANKS = " \t\n\v\f\r"


def export(vectors: Vectors, path: StrPath, format: str, *, overwrite: bool = False) -> None:
    """Writes a file, compressed if its name says so, or for the projector a folder."""
    path = Path(path).expanduser()
    check_export(path, format, overwrite)
    _check_keys(vectors, format)
    if format == "projector":
        with atomic_directory(path) as folder:
            projector.write(vectors, folder)
    else:
        with atomic_file(path) as file, compressing(file, path) as content:
            _FILE_WRITERS[format](vectors, content)


def check_export(path: Path, format: str, overwrite: bool) -> None:
    """Refuses an unknown format, and a path whose content the export would destroy."""
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}; not {format!r}.")
    if format == "projector" and path.is_dir():
        ours = {projector.ROWS, projector.LABELS, projector.CONFIG}
        if others := sorted({entry.name for entry in path.iterdir()} - ours):
            raise InputError(f"{path} holds other files, such as {others[0]}. Name a new folder.")
        for name in ours:
            check_unused(path / name, overwrite)
    else:
        check_unused(path, overwrite)


def _check_keys(vectors: Vectors, format: str) -> None:
    if not vectors.vectors.size:
        raise InputError("There are no vectors to export.")
    spellings = list(map(str, vectors))
    pattern = re.compile(_UNFIT_CHARACTER.format(_SEPARATORS.get(format, r" \t-\r")))
    if unfit := [key for key in spellings if pattern.search(key) or not key.strip(_BLANKS)]:
        raise InputError(
            f"The {format} format cannot hold the key {unfit[0]!r}"
            + (f" and {len(unfit) - 1:,} more" if len(unfit) > 1 else "")
            + ". Rename such keys (new_york for new york), or use a saved run, which holds any."
        )
    if len(set(spellings)) < len(spellings):
        twice = collections.Counter(spellings).most_common(1)[0][0]
        raise InputError(f"The {format} format cannot tell the key {twice} from {twice!r}.")
