"""TensorFlow Datasets as a source, through its data sources, which need no TensorFlow."""

from collections.abc import Iterator
from typing import Any

from w2vjax.corpus.tokenizers import import_extra
from w2vjax.errors import InputError

PREFIX = "tfds:"
_BATCH = 1024


def is_data_source(source: Any) -> bool:
    return hasattr(source, "dataset_info") and hasattr(source, "__getitems__")


def load(name: str) -> Any:
    """The training split of `tfds:NAME`, or its only one. TFDS prepares it if need be."""
    tfds = import_extra("tensorflow_datasets", "tfds")
    try:
        splits = tfds.data_source(name.removeprefix(PREFIX))
    except Exception as error:  # A data set's own code runs here, and may raise anything.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name} cannot be loaded ({cause}). Check the name, or prepare the data set under "
            "TFDS_DATA_DIR with: tfds build NAME --file_format=array_record"
        ) from error
    if "train" not in splits and len(splits) > 1:
        raise InputError(
            f"{name} has no train split, but {', '.join(map(str, splits))}. "
            "In Python, pass tfds.data_source(NAME, split=SPLIT) as the corpus."
        )
    return splits["train"] if "train" in splits else next(iter(splits.values()))


def records(source: Any) -> Iterator[Any]:
    # TFDS's Parquet source can show only some of its records, with no error.
    expected = source.dataset_info.splits[source.split].num_examples
    if len(source) != expected:
        raise InputError(
            f"TFDS offers {len(source):,} records of {source.dataset_info.name}, which has "
            f"{expected:,} in that split. Prepare it again with --file_format=array_record."
        )
    for start in range(0, expected, _BATCH):
        yield from source.__getitems__(range(start, min(start + _BATCH, expected)))
