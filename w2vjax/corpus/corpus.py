"""A corpus that was encoded once and serves many runs."""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from w2vjax.corpus.reading import Reading
from w2vjax.errors import InputError
from w2vjax.files import StrPath, atomic_directory
from w2vjax.threads import thread_count

BREAK = -1

# For each pass, the pairs of words that it joins.
Phrases = Sequence[Sequence[Sequence[str]]]

_FORMAT, _VERSION = "w2vjax corpus", 1
_DESCRIPTION_FILE, _IDS_FILE = "corpus.json", "ids.int32"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as vocabulary ids.

    Attributes:
        ids: int32. The ids of each non-empty document, then one `BREAK`. Words outside the
            vocabulary are left out. It may be mapped from a file.
        words: The vocabulary, by falling count.
        counts: int64. How often each word occurs in `ids`.
        settings: How the text was read, as JSON values: the fields of `Reading`, `tokens_read`
            and `known_phrases`.
    """

    ids: np.ndarray
    words: list[Any]
    counts: np.ndarray
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(
        cls,
        source: Any,
        *,
        workers: int | None = None,
        keep: Iterable[Any] = (),
        known_phrases: Phrases | None = None,
        **reading: Any,
    ) -> "Corpus":
        """Reads and encodes a source, in one pass over it.

        Args:
            source: A file, folder or glob, `"demo"`, `"text8"`, `"-"` or `"tfds:NAME"`, or a list
                of those; an iterable of strings, token lists or records; or a `Corpus` or the
                folder of a saved one, which is returned as it is.
            workers: Threads, by default one a core. The result does not depend on them.
            keep: Words that stay in the vocabulary if they occur at all.
            known_phrases: Joined in place of learning: an earlier `settings["known_phrases"]`.
            **reading: The fields of `Reading`.
        """
        if unknown := reading.keys() - vars(Reading()).keys():
            names = ", ".join(vars(Reading()))
            raise InputError(f"{min(unknown)} is not a setting of a corpus. They are: {names}.")
        options = Reading(**reading)
        threads = thread_count(workers)
        if (corpus := _already_encoded(source)) is None:
            from w2vjax.corpus.pipeline import encode  # It imports numba.

            return encode(source, options, threads, set(keep), known_phrases)

        asked = {name: value for name, value in options.as_json().items() if name in reading}
        if known_phrases is not None:
            asked["known_phrases"] = known_phrases
        for name, value in asked.items():
            if corpus.settings.get(name, value) != value:
                raise InputError(
                    f"The corpus is already encoded, with {name}={corpus.settings[name]!r:.60}. "
                    f"For {name}={value!r:.60}, read its text again."
                )
        return corpus

    @property
    def token_count(self) -> int:
        """The tokens in `ids`."""
        return int(self.counts.sum())

    @property
    def tokens_read(self) -> int:
        """The tokens in the source, before phrases were joined and the vocabulary was cut."""
        return self.settings.get("tokens_read", self.token_count)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the words and ids. Saved corpora and checkpoints hold it: never change it."""
        digest = hashlib.sha256(json.dumps(self.words).encode())
        digest.update(np.ascontiguousarray(self.ids, "<i4").data)
        return digest.hexdigest()

    def save(self, folder: StrPath) -> None:
        """Writes a folder that `read` opens without encoding. It replaces only a saved corpus."""
        path = Path(folder)
        held = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
        if held and held != {_DESCRIPTION_FILE, _IDS_FILE}:
            raise InputError(f"{path} holds other files. Save the corpus to a new or empty folder.")
        description = {
            "format": _FORMAT,
            "version": _VERSION,
            "fingerprint": self.fingerprint,
            "settings": self.settings,
            "words": self.words,
            "counts": self.counts.tolist(),
        }
        with atomic_directory(path) as partial:
            (partial / _IDS_FILE).write_bytes(np.ascontiguousarray(self.ids, "<i4").data)
            (partial / _DESCRIPTION_FILE).write_text(json.dumps(description) + "\n", "utf-8")

    def __repr__(self) -> str:
        commonest = ", ".join(map(repr, self.words[:5])) + (", ..." if len(self.words) > 5 else "")
        return (
            f"<Corpus tokens={self.token_count:,} documents={len(self.ids) - self.token_count:,} "
            f"words={len(self.words):,}: {commonest}>"
        )


def is_saved_corpus(path: StrPath) -> bool:
    return os.path.isfile(Path(path, _IDS_FILE))


def _already_encoded(source: Any) -> Corpus | None:
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | os.PathLike) and is_saved_corpus(source):
        return _load(Path(source))
    return source if isinstance(source, Corpus) else None


def _load(folder: Path) -> Corpus:
    try:
        saved = json.loads((folder / _DESCRIPTION_FILE).read_text("utf-8-sig"))
        is_newer = saved["version"] > _VERSION
        if not is_newer:
            # Copy-on-write, as numba would compile every kernel again for a read-only array.
            ids = np.asarray(np.memmap(folder / _IDS_FILE, "<i4", "c"))
            counts = np.array(saved["counts"], np.int64).reshape(len(saved["words"]))
            corpus = Corpus(ids, saved["words"], counts, dict(saved["settings"]))
            if corpus.fingerprint != saved["fingerprint"]:
                raise ValueError("its checksum differs")
            return corpus
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The corpus in {folder} is damaged ({error}). Save it again.") from error
    raise InputError(f"The corpus in {folder} is from a later release. Upgrade w2vjax.")
