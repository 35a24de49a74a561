"""The folder that TensorBoard's embedding projector opens: rows, labels and their index."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.files import open_binary
from w2vjax.threads import in_order
from w2vjax.vectors.lines import line_pieces
from w2vjax.vectors.reader import (
    Batch,
    Loading,
    check_vector_size,
    flag,
    is_number,
    quoted,
    read_blocks,
)
from w2vjax.vectors.vectors import Vectors
from w2vjax.vectors.word2vec import as_batches

ROWS = "vectors.tsv"
LABELS = "metadata.tsv"
CONFIG = "projector_config.pbtxt"


def read_batches(folder: Path, options: Loading) -> Iterator[Batch]:
    from w2vjax.vectors.decimals import parse_rows

    def check_count(count: int) -> None:
        if count != len(keys):
            raise InputError(
                f"{folder} has {len(keys):,} labels in {LABELS}, but {count:,} rows in {ROWS}. "
                f"Blank lines are not labels. If the first label is a header, pass "
                f"{flag('no_header', False)}; if none is, {flag('no_header', True)}."
            )

    keys = _read_keys(folder / LABELS, options)
    if options.limit:  # Only the counts show whether labels and rows are in step.
        check_count(sum(map(len, _filled_lines(folder / ROWS))))
    count = size = 0
    for piece in filter(None, _filled_lines(folder / ROWS)):
        lines = [line.strip() for line in piece]
        size = size or len(lines[0].split())
        check_vector_size(folder / ROWS, size)
        rows = parse_rows(lines, size)
        if rows is None:
            bad = next(n for n, line in enumerate(lines) if parse_rows([line], size) is None)
            raise InputError(
                f"{folder / ROWS}, row {count + bad + 1:,}: expected {size:,} numbers, with tabs "
                f"between them and decimal points, not {quoted(lines[bad])}."
            )
        if count + len(rows) <= len(keys):
            yield keys[count : count + len(rows)], rows
        count += len(rows)
    check_count(count)


def write(vectors: Vectors, folder: Path) -> None:
    from w2vjax.vectors.decimals import format_rows

    pieces = in_order(lambda batch: format_rows(batch[1], b"\t"), as_batches(vectors))
    with (folder / ROWS).open("wb") as file:
        file.writelines(line + b"\n" for line in itertools.chain.from_iterable(pieces))
    (folder / LABELS).write_bytes("".join(f"{key}\n" for key in vectors).encode())
    config = f'embeddings {{\n  tensor_path: "{ROWS}"\n  metadata_path: "{LABELS}"\n}}\n'
    (folder / CONFIG).write_text(config)


def _read_keys(path: Path, options: Loading) -> list[bytes]:
    lines = list(itertools.chain.from_iterable(_filled_lines(path)))
    first = lines[0].split(b"\t") if lines else []
    # TensorBoard gives a header only to labels with several columns.
    has_header = len(first) > 1 if options.no_header is None else not options.no_header
    lines = lines[has_header:]
    names = [name.decode(options.encoding, "replace").strip() for name in first]
    names = names if has_header else [str(place + 1) for place in range(len(first))]

    def column(place: int) -> Iterator[bytes]:
        return (b"".join(line.split(b"\t")[place : place + 1]) for line in lines)

    if options.key_column in names:
        return list(column(names.index(options.key_column)))
    has_words = [not all(map(is_number, column(place))) for place in range(len(names))]
    if options.key_column is not None or (any(has_words) and not has_words[0]):
        raise InputError(
            f"{path} has the columns {', '.join(names)}. "
            f"Name the one that holds the keys with {flag('key_column')}."
        )
    return [line.partition(b"\t")[0] for line in lines]


def _filled_lines(path: Path) -> Iterator[list[bytes]]:
    with open_binary(path) as file:
        for piece in line_pieces(path, read_blocks(file)):
            yield [line for line in piece.splitlines() if line.strip()]
