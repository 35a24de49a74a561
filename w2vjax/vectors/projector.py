"""The folder that TensorBoard's embedding projector opens: rows, labels and their index."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from w2vjax.errors import InputError
from w2vjax.files import open_binary
from w2vjax.threads import in_order
from w2vjax.vectors.reader import PIECE_BYTES, Batch
from w2vjax.vectors.vectors import Vectors
from w2vjax.vectors.word2vec import as_batches

ROWS = "vectors.tsv"
LABELS = "metadata.tsv"
CONFIG = "projector_config.pbtxt"


def read_batches(folder: Path) -> Iterator[Batch]:
    from w2vjax.vectors.decimals import parse_rows

    with open_binary(folder / LABELS) as file:
        labels = file.read().removeprefix(b"\xef\xbb\xbf").splitlines()
    # Only labels with several columns have a header.
    has_header = bool(labels) and b"\t" in labels[0]
    keys = [label.partition(b"\t")[0] for label in labels[has_header:] if label.strip()]
    count = size = 0
    with open_binary(folder / ROWS) as file:
        while lines := [line.strip() for line in file.readlines(PIECE_BYTES) if line.strip()]:
            size = size or len(lines[0].split())
            rows = parse_rows(lines, size)
            if rows is None:
                bad = next(n for n, line in enumerate(lines) if parse_rows([line], size) is None)
                raise InputError(
                    f"{folder / ROWS}, row {count + bad + 1:,}: expected {size:,} numbers."
                )
            yield keys[count : count + len(rows)], rows
            count += len(rows)
    if count != len(keys):
        raise InputError(
            f"{folder} has {len(keys):,} labels in {LABELS}, but {count:,} rows in {ROWS}."
        )


def write(vectors: Vectors, folder: Path) -> None:
    from w2vjax.vectors.decimals import format_rows

    pieces = in_order(lambda batch: format_rows(batch[1], b"\t"), as_batches(vectors))
    with (folder / ROWS).open("wb") as file:
        file.writelines(line + b"\n" for line in itertools.chain.from_iterable(pieces))
    (folder / LABELS).write_bytes("".join(f"{key}\n" for key in vectors).encode())
    config = f'embeddings {{\n  tensor_path: "{ROWS}"\n  metadata_path: "{LABELS}"\n}}\n'
    (folder / CONFIG).write_text(config)
