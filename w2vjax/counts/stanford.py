"""The files of Stanford's GloVe: `vocab.txt` and `cooccurrence.bin`."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from w2vjax.counts.cells import Block, Cells, block_of, first_bad_value, offsets_of, spool
from w2vjax.errors import InputError
from w2vjax.storage.streaming import PIECE, row_ranges
from w2vjax.vectors.lines import text_lines

VOCABULARY = "vocab.txt"
RECORDS = "cooccurrence.bin"
FILES = {VOCABULARY, RECORDS}

_SHUFFLED_RECORDS = "cooccurrence.shuf.bin"
_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])
_WORD = r"[^ \t\r\n]+"
_LINE = re.compile(rf"[ \t]*({_WORD})[ \t]+([0-9]{{1,18}})[ \t]*")
# Records and their sorted copies take up to half of this while a range of rows is sorted.
_BYTES_PER_RECORD = 128


def records_path(directory: Path) -> Path | None:
    paths = (directory / name for name in (RECORDS, _SHUFFLED_RECORDS))
    return next((path for path in paths if path.is_file()), None)


def check_words(words: list[str | int]) -> None:
    for word in words:
        if not re.fullmatch(r"[^ \t-\r\0\ud800-\udfff]+", str(word)):
            raise InputError(
                f"Stanford's {VOCABULARY} cannot hold the word {word!r}. Use the native format."
            )


def write(
    directory: Path,
    words: list[str | int],
    word_counts: np.ndarray,
    blocks: Iterable[tuple[slice, Block]],
) -> None:
    check_words(words)
    lines = (f"{w} {n}\n" for w, n in zip(words, word_counts.tolist(), strict=True))
    (directory / VOCABULARY).write_bytes("".join(lines).encode())
    with (directory / RECORDS).open("wb") as file:
        for rows, block in blocks:
            records = np.empty(len(block.columns), _RECORD)
            records["row"] = np.repeat(np.arange(rows.start, rows.stop) + 1, block.lengths)
            records["column"] = block.columns + 1
            records["value"] = block.values
            file.write(records.data)


def read_vocabulary(path: Path) -> tuple[list[str], np.ndarray]:
    if not path.is_file():
        raise InputError(f"{path} is missing. Put there the vocabulary that `cooccur` was given.")
    counts: dict[str, int] = {}
    for number, line in text_lines(path):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(f"{path}, line {number}: {line[:60]!r} must be a word and its count.")
        if match[1] in counts:
            raise InputError(f"{path}, line {number}: {match[1]!r} occurs a second time.")
        counts[match[1]] = int(match[2])
    if not counts:
        raise InputError(f"{path} holds no words. Run `vocab_count` again.")
    return list(counts), np.array(list(counts.values()), np.int64)


def read_cells(path: Path, word_count: int, budget: int) -> Cells:
    """Reads records in any order, sorting as many rows at a time as memory holds."""
    lengths, spans = _survey(path, word_count)
    offsets = offsets_of(lengths)
    if not lengths[word_count * 9 // 10 :].any():
        logging.getLogger(__name__).warning(
            f"{path} has no cells for the last tenth of the words. It may be cut off."
        )
    size = max(PIECE, min(budget // _BYTES_PER_RECORD, offsets[-1] // 8))

    def blocks() -> Iterator[Block]:
        for rows in row_ranges(offsets, size):
            chosen = [np.empty(0, _RECORD)]
            for start, (lowest, highest) in spans.items():
                if lowest < rows.stop and highest >= rows.start:
                    records = _read_piece(path, start)
                    inside = (records["row"] > rows.start) & (records["row"] <= rows.stop)
                    chosen.append(records.compress(inside))
            records = np.concatenate(chosen)
            places = records["row"] - (rows.start + 1), records["column"] - 1
            yield block_of(*places, records["value"], (rows.stop - rows.start, word_count))

    return spool(blocks())


def _survey(path: Path, word_count: int) -> tuple[np.ndarray, dict[int, tuple[int, int]]]:
    """Checks every record. Returns the records a row, and the rows that each piece spans."""
    record_count, excess = divmod(path.stat().st_size, _RECORD.itemsize)
    if excess or not record_count:
        raise InputError(
            f"{path} is cut off or not a file of 16-byte records: it holds {record_count:,} "
            f"records and {excess} more bytes. Run `cooccur` again."
        )
    lengths = np.zeros(word_count, np.int64)
    spans = {}
    for start in range(0, record_count, PIECE):
        records = _read_piece(path, start)
        for ids in records["row"], records["column"]:
            if ids.min() < 1 or ids.max() > word_count:
                bad = int(((ids < 1) | (ids > word_count)).argmax())
                raise InputError(
                    f"{path}, record {start + bad + 1:,}: word {ids[bad]:,} is not among the "
                    f"{word_count:,} of {VOCABULARY}. The files are damaged or from different runs."
                )
        if (index := first_bad_value(records["value"])) is not None:
            raise InputError(
                f"{path}, record {start + index + 1:,}: {records['value'][index]} is not a count. "
                "The file is damaged; run `cooccur` again."
            )
        rows = records["row"] - 1
        lengths += np.bincount(rows, minlength=word_count)
        spans[start] = rows.min(), rows.max()
    return lengths, spans


def _read_piece(path: Path, start: int) -> np.ndarray:
    return np.fromfile(path, _RECORD, PIECE, offset=start * _RECORD.itemsize)
