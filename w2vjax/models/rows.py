"""Reading and summing a table's rows in JAX. An index out of range, such as -1, adds nothing."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

_FLOAT32_BITS = 24
_COLUMN_MULTIPLE = 4  # A GPU adds four aligned floats at once, three times as fast.
# What a core's cache holds; on accelerators, a gigabyte.
_VALUES_AT_ONCE = {"cpu": 3 * 2**17}, 2**28


class Members(NamedTuple):
    """Bags as a sparse matrix: bag `bags[i]` holds `weights[i]` times the row `rows[i]`."""

    bags: Any  # [members], as all three. They are NumPy's or JAX's arrays.
    rows: Any
    weights: Any


def values_at_once() -> int:
    """How many gathered values to work on at a time."""
    by_platform, otherwise = _VALUES_AT_ONCE
    return by_platform.get(jax.default_backend(), otherwise)


def take_rows(table: Float[Array, "rows ..."], ids: Int[Array, "*ids"]) -> Array:
    """An id out of range gives the first or last row."""
    return jnp.asarray(table).at[ids].get(mode="clip", wrap_negative_indices=False)


def add_rows(
    table: Float[Array, "rows width"], ids: Int[Array, " hits"], values: Float[Array, "hits width"]
) -> Float[Array, "rows width"]:
    """`table.at[ids].add(values)`, with the same bits every time, also on a GPU."""
    return lax.platform_dependent(
        table, ids, values, cuda=add_in_any_order, rocm=add_in_any_order, default=add_in_order
    )


def add_in_order(table: Array, ids: Array, values: Array) -> Array:
    return table.at[ids].add(values, mode="drop", wrap_negative_indices=False)


def add_in_any_order(table: Array, ids: Array, values: Array) -> Array:
    """Rounds each row's values to a grid on which float32 addition is exact.

    A GPU adds to a row in no fixed order, and XLA's deterministic scatter is far too slow.
    """
    (rows, width), none = table.shape, jnp.zeros_like(values, shape=len(table))
    hits = add_in_order(none.astype(jnp.int32), ids, jnp.ones_like(ids, jnp.int32))
    largest = none.at[ids].max(jnp.abs(values).max(-1), mode="drop", wrap_negative_indices=False)
    _, exponents = jnp.frexp(jnp.maximum(2 * hits * largest, 2.0**-90))
    # Powers of two, from their bits.
    grids = lax.bitcast_convert_type((exponents - _FLOAT32_BITS + 127) << 23, jnp.float32)
    grid = take_rows(grids, ids)[:, None]  # [hits, 1]
    rounded = jnp.pad(jnp.round(values / grid) * grid, [(0, 0), (0, -width % _COLUMN_MULTIPLE)])
    sums = add_in_order(jnp.zeros_like(rounded, shape=(rows, rounded.shape[1])), ids, rounded)
    return table + sums[:, :width]


@functools.partial(jax.custom_vjp, nondiff_argnums=(2, 3))
def sum_bags(
    table: Float[Array, "rows width"], members: Members, bags: int, rows: int
) -> Float[Array, "bags width"]:
    """Each bag's vector. Members are taken a block at a time, in the gradient too."""
    blocks = math.ceil(len(members.rows) * table.shape[1] / values_at_once())
    size = math.ceil(len(members.rows) / blocks)

    def in_blocks(array: Array) -> Array:
        padding = blocks * size - len(array)
        return jnp.pad(array, (0, padding), constant_values=-1).reshape(blocks, size)

    def add_block(sums: Array, block: Members) -> tuple[Array, None]:
        weighted = take_rows(table, block.rows) * block.weights[:, None]
        return add_rows(sums, jnp.where(block.rows < 0, -1, block.bags), weighted), None

    zeros = jnp.zeros_like(table, shape=(bags, table.shape[1]))
    return lax.scan(add_block, zeros, Members(*map(in_blocks, members)))[0]


def spread_over_bags(
    gradient: Float[Array, "bags width"], members: Members, bags: int, rows: int
) -> Float[Array, "rows width"]:
    """The transpose of `sum_bags`."""
    return sum_bags(gradient, Members(members.rows, members.bags, members.weights), rows, bags)


sum_bags.defvjp(
    lambda table, members, bags, rows: (sum_bags(table, members, bags, rows), members),
    lambda bags, rows, members, gradient: (spread_over_bags(gradient, members, bags, rows), None),
)
