"""What a sampler offers, and how its chunks are cut into the batches of steps."""

import abc
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

# Arrays whose first axis runs over groups of examples. The array named after a table holds the
# `[groups, slots]` ids to look up in it, with -1 for none; the others are the loss's own data.
Batch = dict[str, Any]
ChunkKey = tuple[int, int]  # An epoch, and a chunk's index in it.


class Batches(abc.ABC):
    """An epoch, cut into chunks of groups that can be made in any order and on any thread."""

    chunks: int
    group_size: int  # Examples in a group.
    examples: float  # In an epoch.
    most_in_step = 2**23  # Examples. More would take much memory, and gain little speed.
    unit = "examples"

    @property
    def volume(self) -> float:
        """What an epoch counts as in the progress bar, in `unit`."""
        return self.examples

    @property
    def chunks_in_old_checkpoints(self) -> int:
        """Formats 1 and 2 gave their position in so many chunks an epoch."""
        return self.chunks

    @abc.abstractmethod
    def chunk(self, epoch: int, index: int) -> Batch:
        """The same arrays whenever it is asked, with up to about a million examples."""


class Part(NamedTuple):
    """One of an epoch's equal parts."""

    epoch: int
    number: int
    parts: int

    def chunk_keys(self, chunks: int) -> list[ChunkKey]:
        first, end = (
            chunks * self.number // self.parts,
            -(-chunks * (self.number + 1) // self.parts),
        )
        return [(self.epoch, index) for index in range(first, end)]

    def groups_in(self, index: int, chunks: int, groups: int) -> slice:
        """This part's share of a chunk with so many groups."""
        edges = (chunks * number - index * self.parts for number in (self.number, self.number + 1))
        return slice(*(groups * min(max(edge, 0), self.parts) // self.parts for edge in edges))


def cut(
    parts: Iterable[Part], chunks: int, make: Callable[[Iterator[ChunkKey]], Iterator[Batch]]
) -> Iterator[list[Batch]]:
    """Each part's batch, in pieces. `make` turns keys into chunks in order, and may work ahead."""
    parts, ahead = itertools.tee(parts)
    keys = itertools.chain.from_iterable(part.chunk_keys(chunks) for part in ahead)
    made = make(key for key, _ in itertools.groupby(keys))
    held: ChunkKey | None = None
    for part in parts:
        pieces = []
        for key in part.chunk_keys(chunks):
            if key != held:
                held, chunk = key, next(made)
            pieces.append(sliced(chunk, part.groups_in(key[1], chunks, group_count(chunk))))
        yield pieces


def regrouped(chunks: Iterable[Batch], groups: int) -> Iterator[Batch]:
    """The chunks' groups in batches of so many, and then any that are left."""
    pieces: list[Batch] = []
    room = groups
    for chunk in chunks:
        while group_count(chunk) >= room:
            yield joined([*pieces, sliced(chunk, slice(room))])
            chunk, pieces, room = sliced(chunk, slice(room, None)), [], groups
        pieces.append(chunk)
        room -= group_count(chunk)
    if room < groups:
        yield joined(pieces)


def group_count(batch: Batch) -> int:
    return len(next(iter(batch.values())))


def sliced(batch: Batch, groups: slice) -> Batch:
    return {name: array[groups] for name, array in batch.items()}


def joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def padded(batch: Batch, groups: int, id_names: Collection[str]) -> Batch:
    """Filled up with groups that have -1 for every id and zeros for all else."""
    if group_count(batch) == groups:
        return batch
    shapes = {name: (groups - len(array), *array.shape[1:]) for name, array in batch.items()}
    filling = {x: np.full(shapes[x], -(x in id_names), batch[x].dtype) for x in batch}
    return joined([batch, filling])
