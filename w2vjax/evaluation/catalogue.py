"""Finds evaluation sets: in the package, in a user's folder, or by download."""

import csv
import re
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.storage.files import COMPRESSIONS, StrPath, expanded

_DATA = Path(__file__).parent.parent / "data" / "eval"
_DOWNLOADS = _DATA / "MANIFEST.tsv"
_NOT_A_SET = re.compile(r"(^|/)(\.|__MACOSX/|(readme|licen[cs]e|notice|manifest)[^/]*$)", re.I)


def local_sets(eval_dir: StrPath | None) -> dict[str, Path]:
    """The sets in a folder and its subfolders, or the one in a file, or else the package's own."""
    root = _DATA if eval_dir is None else expanded(eval_dir)
    if not root.exists():
        raise InputError(f"{root}: there is no such folder or file of evaluation sets.")
    if not root.is_dir():
        return {_without_suffixes(root.name): root}
    sets: dict[str, Path] = {}
    for path in sorted(root.rglob("*")):
        relative = path.relative_to(root).as_posix()
        if path.is_file() and not _NOT_A_SET.search(relative):
            name = _without_suffixes(relative)
            sets[relative if name in sets else name] = path
    if not sets:
        raise InputError(f"{root} holds no evaluation sets.")
    return sets


def downloaded_sets() -> dict[str, Path]:
    """The word-similarity sets that the package does not hold, fetched once and then cached."""
    from w2vjax.caching.downloads import download

    with _DOWNLOADS.open(encoding="utf-8") as file:
        return {
            _without_suffixes(row["file"]): download(row["url"], row["sha256"], row["file"])
            for row in csv.DictReader(file, delimiter="\t")
        }


def _without_suffixes(name: str) -> str:
    path = Path(name)
    if path.suffix.lower() in COMPRESSIONS:
        path = path.with_suffix("")
    return path.with_suffix("").as_posix()
