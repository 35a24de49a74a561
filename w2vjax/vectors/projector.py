"""The folder that TensorBoard's embedding projector opens: rows, labels and their index."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.system.threads import in_order
from w2vjax.vectors.exportable import Exportable, as_batches
from w2vjax.vectors.lines import PIECE_BYTES, byte_lines
from w2vjax.vectors.reader import Batch, Loading, check_size, flag, is_number, quoted

ROWS = "vectors.tsv"
LABELS = "metadata.tsv"
CONFIG = "projector_config.pbtxt"


def read_batches(folder: Path, options: Loading) -> Iterator[Batch]:
    from w2vjax.vectors.decimals import parse_rows

    keys, path = _read_keys(folder / LABELS, options), folder / ROWS
    # Only the counts show whether labels and rows are in step, and `limit` stops before the end.
    if (count := sum(1 for _ in byte_lines(path))) != len(keys):
        raise InputError(
            f"{folder} has {len(keys):,} labels in {LABELS}, but {count:,} rows in {ROWS}. "
            f"Say whether the labels have a header with {flag('no_header')}."
        )
    size = next((len(line.split()) for _, line in byte_lines(path)), 1)
    check_size(path, size)
    lines, step = byte_lines(path), max(1, PIECE_BYTES // 16 // size)
    for start in range(0, count, step):
        piece = {number: line.strip() for number, line in itertools.islice(lines, step)}
        if (rows := parse_rows(list(piece.values()), size)) is None:
            bad = next(n for n, line in piece.items() if parse_rows([line], size) is None)
            problem = f"expected {size:,} numbers with tabs between them, not {quoted(piece[bad])}"
            raise InputError(f"{path}, line {bad:,}: {problem}.")
        yield keys[start : start + step], rows


def write(vectors: Exportable, folder: Path) -> None:
    from w2vjax.vectors.decimals import format_rows

    pieces = in_order(lambda batch: format_rows(batch[1], b"\t"), as_batches(vectors))
    with (folder / ROWS).open("wb") as file:
        file.writelines(line + b"\n" for line in itertools.chain.from_iterable(pieces))
    (folder / LABELS).write_bytes("".join(f"{key}\n" for key in vectors.index_to_key).encode())
    config = f'embeddings {{\n  tensor_path: "{ROWS}"\n  metadata_path: "{LABELS}"\n}}\n'
    (folder / CONFIG).write_text(config)


def _read_keys(path: Path, options: Loading) -> list[bytes]:
    """The column that `key_column` names, or else the first, unless it may be of row numbers."""
    rows = [line.split(b"\t") for _, line in byte_lines(path)]
    width = len(rows[0]) if rows else 0
    names = [str(place + 1) for place in range(width)]
    # TensorBoard gives a header only to labels with several columns.
    if rows and (width > 1 if options.no_header is None else not options.no_header):
        names = [name.decode(options.encoding, "replace").strip() for name in rows.pop(0)]
    if options.key_column in names:
        place = names.index(options.key_column)
        return [row[place] if place < len(row) else b"" for row in rows]
    if options.key_column or (width > 1 and all(is_number(row[0]) for row in rows)):
        listing = f"{path} has the columns {', '.join(names)}."
        raise InputError(f"{listing} Name the one that holds the keys with {flag('key_column')}.")
    return [row[0] for row in rows]
