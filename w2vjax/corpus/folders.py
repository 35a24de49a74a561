"""Lists the files that a path or glob names, less what w2vjax itself has written."""

import functools
import glob
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.storage.files import expanded

_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")
# Every release's outputs, each as a file and a pattern beside it. Users have such names too.
_OUTPUTS = {
    "run.json": "arrays-*.safetensors",
    "checkpoints/w2vjax-checkpoints.json": "checkpoints",
    "w2vjax-checkpoints.json": "*",
    "counts.json": "*.npy",
    "vocab.txt": "cooccurrence*.bin",
    "corpus.json": "ids.int32",
}


def find_files(source: str, skipped: Path | None) -> list[Path]:
    """The files in sorted order, without those in `skipped` unless the source lies there too."""
    path = expanded(source)
    # The part that exists is taken as it is written, whatever characters it has.
    root = next((part for part in [path, *path.parents] if os.path.exists(part)), path)
    if root == path and not path.is_dir():
        return [path]
    matches = source and glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)
    if not matches:
        raise InputError(f"{source!r:.200}: there is no such file or folder, and nothing matches.")
    if skipped and root.resolve().is_relative_to(skipped):
        skipped = None

    @functools.cache
    def is_read(folder: Path) -> bool:
        if folder == root:
            return True
        if not is_read(folder.parent) or (skipped and folder.resolve().is_relative_to(skipped)):
            return False
        if outputs := _outputs_in(folder):
            logging.getLogger(__name__).warning("%s is w2vjax's output, and is not read.", folder)
        return not outputs

    def files_under(entry: Path) -> Iterator[Path]:
        if not entry.is_dir():
            yield from [entry] if is_read(entry.parent) else []
            return
        for child in entry.iterdir() if is_read(entry) else []:
            is_loop = child.is_symlink() and entry.resolve().is_relative_to(os.path.realpath(child))
            if not child.name.startswith(".") and child.name not in _CLUTTER and not is_loop:
                yield from files_under(child)

    # A pattern with ** matches a folder and its files too.
    files = {file for match in matches for file in files_under(root / match)} - _outputs_in(root)
    if not files:
        raise InputError(
            f"{source} holds no files, other than hidden ones and w2vjax's output. "
            "An encoded corpus can only be read on its own."
        )
    return sorted(files)


def _outputs_in(folder: Path) -> set[Path]:
    return {
        file
        for marker, pattern in _OUTPUTS.items()
        if (folder / marker).is_file() and (others := list(folder.glob(pattern)))
        for file in [folder / marker, *others]
    }
