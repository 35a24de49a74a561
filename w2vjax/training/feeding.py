"""The batch of each step, or this host's share of it, made ahead on a pool of threads."""

from collections.abc import Iterator
from concurrent.futures import Executor

from w2vjax.models.tables import Table, check_ids
from w2vjax.sampling.batches import Batch, Batches, ChunkKey, Part, cut
from w2vjax.system.threads import ahead
from w2vjax.training import cluster


def checked_chunk(batches: Batches, tables: dict[str, Table], key: ChunkKey) -> Batch:
    chunk = batches.chunk(*key)
    check_ids(chunk, tables)
    return chunk


def own_shares(
    batches: Batches,
    tables: dict[str, Table],
    steps: range,
    steps_per_epoch: int,
    pool: Executor,
    count_ahead: int,
) -> Iterator[list[Batch]]:
    """Each in pieces, which any thread can join."""
    host, hosts = cluster.index(), cluster.count()
    places = (divmod(step, steps_per_epoch) for step in steps)
    parts = (Part(epoch, n * hosts + host, steps_per_epoch * hosts) for epoch, n in places)

    def make(keys: Iterator[ChunkKey]) -> Iterator[Batch]:
        return ahead(lambda key: checked_chunk(batches, tables, key), keys, pool, count_ahead)

    return cut(parts, batches.chunks, make)
