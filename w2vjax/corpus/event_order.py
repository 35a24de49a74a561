"""Turns the cells of an `order_by` column, which are numbers or times, into keys to sort by."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2vjax.corpus.keys import UNKNOWN
from w2vjax.errors import InputError

_MONTH_FIRST, _DAY_FIRST = range(2)
# The two readings of each form, once its punctuation has become spaces.
_DATES = [
    ("%m %d %y", "%d %m %y"),  # Before %Y, which would take 24 for a year of the first century.
    ("%m %d %Y", "%d %m %Y"),
    *((form, form) for form in ("%Y %m %d", "%d %b %y", "%d %b %Y", "%b %d %Y", "%Y %m")),
]
_TIMES = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_FORMS = [
    *((one + time, other + time) for one, other in _DATES for time in (*_TIMES, "")),
    *((time.strip(), time.strip()) for time in _TIMES),
]
_SHORT_YEAR = r"^\d\d[-/.]\d\d?[-/.]\d\d( |$)"
_ZONED = pa.timestamp("ns", "UTC")


class EventOrder:
    """Gives two numbers for each cell, which `sortings` can put in order once all were seen.

    For a number they are its high and low part, which lose no digit. For a time they are its
    seconds with the month first and with the day first, as 3/4/2011 alone does not say which.
    """

    def __init__(self, day_first: bool | None) -> None:
        self._readings = {_MONTH_FIRST, _DAY_FIRST} if day_first is None else {int(day_first)}
        self._are_times: bool | None = None
        self._is_told, self._has_short_years = day_first is not None, False

    def keys(self, cells: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Which cells have a value, and the numbers of those."""
        values = _as_array(cells)
        is_known = values.is_valid()
        if pa.types.is_string(values.type):
            is_known = pc.and_(is_known, pc.invert(pc.is_in(values, pa.array(UNKNOWN))))
        values = values.filter(is_known)
        keys = self._keys(values) if len(values) else np.zeros((0, 2))
        return is_known.to_numpy(zero_copy_only=False), keys

    def _keys(self, values: pa.Array) -> np.ndarray:
        if self._are_times is None:
            self._are_times = _numbers(values[:1]) is None
        if self._are_times:
            return self._seconds(values.cast(pa.string()))
        if (numbers := _numbers(values)) is None:
            odd = next(x for n, x in enumerate(values) if _numbers(values[n : n + 1]) is None)
            raise InputError(f"The column for --order_by has {odd.as_py()!r:.60} among numbers.")
        return numbers

    def sortings(self, keys: np.ndarray) -> list[list[np.ndarray]]:
        """For each reading that fits every cell, the keys for `np.lexsort`."""
        if not self._are_times:
            return [[keys[:, 1], keys[:, 0]]]
        if self._has_short_years and _DAY_FIRST in self._readings and not self._is_told:
            raise InputError(
                "Dates such as 13/04/11 for --order_by can be read with the day or the year first. "
                "Give --day_first or --noday_first, or else write the years in full."
            )
        is_unambiguous = np.array_equal(*keys.T)
        return [[keys[:, reading]] for reading in self._readings][: 1 if is_unambiguous else 2]

    def _seconds(self, texts: pa.Array) -> np.ndarray:
        encoded = texts.dictionary_encode()
        self._has_short_years |= pc.any(pc.match_substring_regex(texts[:99], _SHORT_YEAR)).as_py()
        seconds = _iso_seconds(encoded.dictionary)
        keys = _local_seconds(encoded.dictionary) if seconds is None else np.stack([seconds] * 2, 1)
        keys = keys[encoded.indices.to_numpy()]
        unfit = np.isnan(keys[:, sorted(self._readings)])
        self._readings -= set(np.flatnonzero(np.isnan(keys).any(axis=0)).tolist())
        if not self._readings:
            places = np.flatnonzero(unfit[:, unfit.argmax(axis=0).argmax()]).tolist()
            odd = next((x for x in places if _iso_seconds(texts[x : x + 1]) is None), places[0])
            raise InputError(
                f"The column for --order_by has {texts[odd].as_py()!r:.60}, which "
                "is no number, and no time that fits the others and --day_first. Write times as "
                "2011-03-04 15:30:00."
            )
        return keys


def _as_array(cells: Sequence[Any]) -> pa.Array:
    """Of numbers, or else of strings."""
    try:
        values = pa.array(cells, from_pandas=True)
        if pa.types.is_duration(values.type):
            return values.cast(pa.duration("ns")).cast(pa.int64())
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return values
        values = values.cast(pa.string())
    except (pa.ArrowException, OverflowError, UnicodeError):  # They are of several types.
        values = pa.array([str(cell).encode(errors="replace") for cell in cells], pa.string())
    return pc.utf8_trim_whitespace(values)


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        values[:1].cast(kind)  # A cast that fails still goes through every cell.
        return values.cast(kind)
    except pa.ArrowException:
        return None


def _numbers(values: pa.Array) -> np.ndarray | None:
    if whole := _cast(values, pa.int64()):
        low = whole.to_numpy() % 2**11
        return np.stack([whole.to_numpy() - low, low], 1).astype(np.float64)
    if not (floats := _cast(values, pa.float64())):
        return None
    high = np.floor(floats.to_numpy() / 2**11) * 2**11
    return np.stack([high, floats.to_numpy() - high], 1)


def _iso_seconds(texts: pa.Array) -> np.ndarray | None:
    """A time without a zone counts as UTC."""
    times = _cast(texts, pa.timestamp("ns")) or _cast(texts, _ZONED)
    if not times:
        texts = pc.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d)$", r"\1 00:00")
        texts = pc.replace_substring_regex(texts, r"(:\d\d(\.\d+)?)( UTC| GMT)?$", r"\1Z")
        times = _cast(pc.replace_substring_regex(texts, r" ?([+-]\d\d:?\d\d)Z?$", r"\1"), _ZONED)
    return None if times is None else times.cast(pa.int64()).to_numpy() / 1e9


def _local_seconds(texts: pa.Array) -> np.ndarray:
    """`[texts, 2]` with NaN where a reading does not fit."""
    texts = pc.replace_substring_regex(texts, r"[-/., ]+", " ")
    keys = np.full((len(texts), 2), np.nan)
    for forms in _FORMS:
        if not len(left := np.flatnonzero(np.isnan(keys).all(axis=1))):
            break
        for reading, form in enumerate(forms):
            found = pc.strptime(texts.take(left), form, "s", error_is_null=True)
            keys[left, reading] = found.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return keys
