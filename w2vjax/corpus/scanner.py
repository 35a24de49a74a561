"""Splits UTF-8 text into words and numbers them, on many threads.

Each thread numbers the words as they are written, in a table of its own. Only the words that are
new to it are normalised and looked up in the shared table, so lower case and NFC cost time for
each distinct word, not for each token.
"""

import functools
import sys
import threading

import numpy as np
from numba import uint64

from w2vjax.caching.compiling import kernel
from w2vjax.corpus.breaks import BREAK
from w2vjax.corpus.ids import renumber
from w2vjax.corpus.labels import SPACES
from w2vjax.corpus.tokenizers import BYTE_ORDER_MARK, marks, normalise
from w2vjax.system import memory

_SEPARATOR, _NEWLINE, _MARK, _LETTER = range(4)
_SPACE = ord(" ")
_ONE = np.uint64(1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# `tail` holds a word's last eight bytes, so that most words are recognised from the slot alone.
_SLOT = np.dtype([("tail", np.uint64), ("length", np.uint32), ("id", np.int32)])
_FIRST_CAPACITY = 2**15
_DOUBLING_BYTES = 100  # For each word of a table.
# A thread forgets its words when it has this many, which bounds its memory. Fewer than eight
# threads share the room of eight.
_THREAD_WORDS = 2**18


class Scanner:
    """Gives each word the same id on every thread. Which id that is depends on their timing."""

    def __init__(self, tokenizer: str, threads: int, keeps_empty: bool = False) -> None:
        self._keeps_empty = keeps_empty
        self._most_words = _THREAD_WORDS * max(1, 8 // threads)
        self._tokenizer = tokenizer
        self._normalises = tokenizer == "words"
        self._shared = WordTable("whitespace")
        self._lock = threading.Lock()
        self._threads = threading.local()

    def encode(self, text: bytes) -> np.ndarray:
        """The ids of valid UTF-8 that ends in white space, with a `BREAK` for each line's end."""
        own = self._threads
        if not hasattr(own, "table") or own.table.size > self._most_words:
            own.table, own.shared_ids = WordTable(self._tokenizer), np.empty(0, np.int32)
        ids = own.table.scan(text)
        new_words = own.table.spell(len(own.shared_ids), own.table.size)
        if self._normalises:
            new_words = normalise(new_words.decode()).encode()
        with self._lock:
            new_ids = self._shared.scan(new_words)
        own.shared_ids = np.concatenate([own.shared_ids, new_ids])
        return renumber(ids, own.shared_ids, False, self._keeps_empty)

    def words(self) -> np.ndarray:
        """The words by id, in an array: a list would take four times the memory."""
        size = self._shared.size
        _require(16 * size + 2 * self._shared.bytes_used)
        words = np.empty(size, np.dtypes.StringDType())
        for first in range(0, size, 2**16):
            last = min(first + 2**16, size)
            words[first:last] = self._shared.spell(first, last).decode().split()
        return words


class WordTable:
    """A hash table that numbers words in the order of their first appearance."""

    def __init__(self, tokenizer: str) -> None:
        self._kinds = _character_kinds(tokenizer)
        self._spellings = np.empty(0, np.uint8)  # Each word, then a space.
        self.size = 0
        self._clear(capacity=_FIRST_CAPACITY)

    @property
    def bytes_used(self) -> int:
        return self._starts[self.size]

    def scan(self, text: bytes) -> np.ndarray:
        used = self.bytes_used
        if used + len(text) > len(self._spellings):
            _require(used + len(text))
            spellings = np.empty(2 * used + len(text), np.uint8)
            spellings[:used] = self._spellings[:used]
            self._spellings = spellings
        data, ids = np.frombuffer(text, np.uint8), np.empty(len(text), np.int32)
        done = count = 0
        while True:
            table = self._slots, self._spellings, self._starts, self.size
            read, written, self.size = _scan(data[done:], ids[count:], self._kinds, *table)
            done, count = done + int(read), count + int(written)
            if done == len(text):
                return ids[:count]
            _require(_DOUBLING_BYTES * self.size + self.bytes_used)
            words = self.spell(0, self.size)
            self._clear(capacity=2 * self.size)
            self.scan(words)

    def spell(self, first: int, last: int) -> bytes:
        return self._spellings[self._starts[first] : self._starts[last]].tobytes()

    def _clear(self, capacity: int) -> None:
        self._slots = np.zeros(2 * capacity, _SLOT)
        self._starts = np.zeros(capacity + 1, np.int64)
        self.size = 0


def _require(size: int) -> None:
    memory.require(size, "Reading more distinct words", "Use less text.")


@functools.cache
def _character_kinds(tokenizer: str) -> np.ndarray:
    characters = np.arange(sys.maxunicode + 1, dtype=np.uint32).view("U1")
    if tokenizer == "words":
        kinds = np.strings.isalnum(characters) * np.uint8(_LETTER)
        kinds[ord("_")] = _LETTER
        kinds[marks()] = _MARK
    elif tokenizer == "fasttext":
        kinds = np.full(len(characters), _LETTER, np.uint8)
        kinds[list(SPACES.encode())] = _SEPARATOR
    else:
        kinds = ~np.strings.isspace(characters) * np.uint8(_LETTER)
        kinds[ord(BYTE_ORDER_MARK)] = _SEPARATOR
    kinds[[ord("\n"), ord("\r")]] = _NEWLINE
    return kinds


# Unsigned indices spare numba its check for negative ones.
@kernel
def _scan(
    text: np.ndarray,
    ids: np.ndarray,
    kinds: np.ndarray,
    slots: np.ndarray,
    spellings: np.ndarray,
    starts: np.ndarray,
    size: int,
) -> tuple[np.uint64, np.uint64, int]:
    """Runs until the text ends or the table is full. Returns bytes read, ids written and size."""

    def kind_at(position: np.uint64) -> int:
        """The kind of the character that starts here. Its later bytes behave as marks."""
        byte = text[position]
        if byte < 0x80:
            return kinds[byte]
        if byte < 0xC0:
            return _MARK
        point = (byte & 0x1F) << 6 | text[position + uint64(1)] & 0x3F
        if byte >= 0xE0:
            point = point << 6 | text[position + uint64(2)] & 0x3F
        if byte >= 0xF0:
            point = (point & 0x7FFF) << 6 | text[position + uint64(3)] & 0x3F
        return kinds[uint64(point)]

    position = count = uint64(0)
    mask = uint64(len(slots) - 1)
    while position < uint64(len(text)) and size < len(starts) - 1:
        kind = kind_at(position)
        if kind != _LETTER:
            ids[count] = BREAK
            count += uint64(kind == _NEWLINE)
            position += _ONE
            continue

        start = position
        tail = digest = uint64(0)
        while kind >= _MARK:
            tail = tail << uint64(8) | uint64(text[position])
            digest = (digest ^ tail) * _MIXER
            position += _ONE
            kind = kind_at(position)
        length = position - start

        place = digest >> uint64(32) & mask
        while slots[place].length:
            slot = slots[place]
            if slot.tail == tail and slot.length == length:
                same, stored = uint64(0), uint64(starts[slot.id]) if length > 8 else start
                while same + uint64(8) < length and spellings[stored + same] == text[start + same]:
                    same += _ONE
                if same + uint64(8) >= length:
                    break
            place = (place + _ONE) & mask

        slot = slots[place]
        if not slot.length:
            slot.tail, slot.length, slot.id = tail, length, size
            stored = uint64(starts[size])
            for offset in range(length):
                spellings[stored + offset] = text[start + offset]
            spellings[stored + length] = _SPACE
            size += 1
            starts[size] = stored + length + _ONE
        ids[count] = slot.id
        count += _ONE
    return position, count, size
