"""Lists the files that a path or glob names, less what w2vjax itself has written."""

import functools
import glob
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from w2vjax.corpus.corpus import is_saved_corpus
from w2vjax.errors import InputError

_CLUTTER = ("__MACOSX", "Thumbs.db")
# A folder that has a match for each pattern of a row is a run, checkpoints, counts or a corpus.
_OUTPUTS = (
    ("run.json", "arrays-*.safetensors"),
    ("w2vjax-checkpoints.json", "*"),
    ("counts.json", "*.npy"),
    ("cooccurrence.bin", "vocab.txt"),
    ("corpus.json", "ids.int32"),
)


def find_files(source: str, skipped: Path | None) -> list[Path]:
    """The files in sorted order, without those in `skipped` unless the source lies there too."""
    path = Path(os.path.expanduser(source))
    # The part that exists is taken as it is written, whatever characters it has.
    root = next((part for part in [path, *path.parents] if os.path.exists(part)), path)
    if is_saved_corpus(root):
        raise InputError(f"{root} is an encoded corpus, which can only be read on its own.")
    if source and root == path and not path.is_dir():
        return [path]
    pattern = str(path.relative_to(root))
    matches = glob.glob(pattern, root_dir=root, recursive=True) if source else []
    if not matches:
        raise InputError(f"{source!r:.200}: there is no such file or folder, and nothing matches.")
    if skipped and root.resolve().is_relative_to(skipped):
        skipped = None
    own_files = _output_in(root)

    @functools.cache
    def is_left_out(entry: Path) -> bool:
        if entry == root:
            return False
        if is_left_out(entry.parent) or entry in own_files:
            return True
        if skipped and Path(os.path.realpath(entry)).is_relative_to(skipped):
            return True
        if is_output := entry.is_dir() and bool(_output_in(entry)):
            logging.getLogger(__name__).warning("%s is w2vjax's output, and is not read.", entry)
        return is_output

    def files_under(entry: Path) -> Iterator[Path]:
        if is_left_out(entry):
            return
        if not entry.is_dir():
            yield entry
            return
        for child in entry.iterdir():
            is_loop = child.is_symlink() and entry.resolve().is_relative_to(os.path.realpath(child))
            if not child.name.startswith(".") and child.name not in _CLUTTER and not is_loop:
                yield from files_under(child)

    # A pattern with ** matches a folder and its files too.
    files = sorted({file for match in matches for file in files_under(root / match)})
    if not files:
        raise InputError(f"{source} holds no files, other than hidden ones and w2vjax's output.")
    return files


def _output_in(folder: Path) -> set[Path]:
    return {
        file
        for marker, pattern in _OUTPUTS
        if (folder / marker).is_file() and (others := list(folder.glob(pattern)))
        for file in [folder / marker, *others]
    }
