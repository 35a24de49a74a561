"""The gradient of a batch's summed loss, worked out piece by piece over fixed tables."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from w2vjax.models.module import RANDOM_STREAM, Objective
from w2vjax.models.rows import add_rows, take_rows, values_at_once
from w2vjax.sampling.batches import Batch, group_count


class Gradients(NamedTuple):
    tables: dict[str, Array]  # [ids, width] for a batch, and [groups, slots, width] for a piece.
    layers: Any
    totals: Float[Array, "2"]  # The summed loss, and the weight of its examples.


def piece_groups(tables: dict[str, Any], batch: Batch) -> int:
    """How many groups to differentiate at once."""
    values = sum(batch[name].shape[1] * table.shape[-1] for name, table in tables.items())
    pieces = math.ceil(group_count(batch) / max(1, values_at_once() // values))
    return math.ceil(group_count(batch) / pieces)


def real_groups(tables: dict[str, Any], batch: Batch, xp: Any) -> Any:
    """How many groups come before the padding at the end. `xp` is NumPy or `jax.numpy`."""
    is_real = sum((batch[name] >= 0).any(1) for name in tables) > 0
    return xp.max(xp.where(is_real, xp.arange(1, group_count(batch) + 1), 0))


def of_batch(
    model: Any, tables: dict[str, Array], layers: Any, batch: Batch, key: Array
) -> Gradients:
    """`tables` have a row for each id. Pieces of padding at the batch's end are skipped."""
    size = piece_groups(tables, batch)
    filling = -group_count(batch) % size
    whole = {
        name: jnp.pad(
            x, [(0, filling)] + [(0, 0)] * (x.ndim - 1), constant_values=-(name in tables)
        )
        for name, x in batch.items()
    }
    groups = real_groups(tables, whole, jnp)

    def add(number: Array, sums: Gradients) -> Gradients:
        piece = {
            name: lax.dynamic_slice_in_dim(x, number * size, size) for name, x in whole.items()
        }
        gradients = of_piece(model, tables, layers, piece, jax.random.fold_in(key, number))
        return with_piece(sums, gradients, piece)

    sums = zeros(tables, layers, groups)
    if size == group_count(whole):
        return add(jnp.zeros_like(groups), sums)
    return lax.fori_loop(jnp.zeros_like(groups), -(-groups // size), add, sums)


def of_piece(
    model: Any, tables: dict[str, Array], layers: Any, piece: Batch, key: Array
) -> Gradients:
    is_halved = model.allows_bfloat16 and jax.default_backend() != "cpu"
    dtype = jnp.bfloat16 if is_halved else jnp.float32
    rows = {name: take_rows(table.astype(dtype), piece[name]) for name, table in tables.items()}
    return of_rows(model, rows, layers, piece, key)


def of_rows(model: Any, rows: dict[str, Array], layers: Any, piece: Batch, key: Array) -> Gradients:
    def loss(rows: dict[str, Array], layers: Any) -> Any:
        return Objective(model).apply({"params": layers}, rows, piece, rngs={RANDOM_STREAM: key})

    # Under `shard_map`, the gradient of what all devices share would already be summed over them.
    own = jnp.zeros_like(next(iter(piece.values())), jnp.float32, shape=())
    layers = jax.tree.map(lambda values: values + own.astype(values.dtype), layers)
    totals, (by_slot, of_layers) = jax.value_and_grad(loss, (0, 1), has_aux=True)(rows, layers)
    return Gradients(by_slot, of_layers, jnp.stack([own + total for total in totals]))


def with_piece(sums: Gradients, gradients: Gradients, piece: Batch) -> Gradients:
    tables = {
        name: add_rows(
            table,
            piece[name].ravel(),
            gradients.tables[name].reshape(-1, table.shape[1]).astype(table.dtype),
        )
        for name, table in sums.tables.items()
    }
    layers = jax.tree.map(jnp.add, sums.layers, gradients.layers)
    return Gradients(tables, layers, sums.totals + gradients.totals)


def zeros(tables: dict[str, Array], layers: Any, like: Array) -> Gradients:
    """Under `shard_map`, they differ between devices as `like` does."""
    shapes = Gradients(tables, layers, jnp.zeros(2))
    return jax.tree.map(lambda x: jnp.zeros_like(like, x.dtype, shape=x.shape), shapes)
