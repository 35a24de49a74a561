"""Gather, differentiate and update, as one device of a mesh sees it.

Each device differentiates its share of a step's groups. All then see every gradient and apply
those for the rows that they hold, so the step is the same on any number of devices.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from w2vjax.engine.model import Batch, Model
from w2vjax.engine.state import State
from w2vjax.engine.xla.fixed_point import DIGITS, from_digits, from_fixed, to_digits, to_fixed

AXIS = "devices"
_UNROLLED_STEPS = 4


class BagArrays(NamedTuple):
    offsets: Array
    members: Array
    scales: Array


@dataclasses.dataclass(frozen=True)
class Plan:
    """What the compiled code is specialised to."""

    model: Model
    bag_room: int  # Members for every 100 bags: enough for any device's share of a step.
    split: bool  # Whether each device holds a block of rows, and not a copy of all.
    dtype: Any
    unroll: bool


class _Touches(NamedTuple):
    """The table rows behind a flat array of ids."""

    rows: Array  # On this device; past its end for rows that are not.
    slots: Array | None = None  # For bags, the id that each row belongs to.
    scales: Array | None = None


def train_chunk(
    plan: Plan, state: State, bags: dict[str, BagArrays], steps: Batch, rates: dict[str, Array]
) -> tuple[State, Array]:
    """Runs a step for each of a table's rates. Returns the new state, and the summed loss and its weight."""

    def step(carry: Any, inputs: Any) -> tuple[Any, None]:
        (tables, digits, totals), (batch, step_rates) = carry, inputs
        rows = {name: _look_up(plan, tables[name], bags.get(name), batch[name]) for name in tables}
        sums, gradients = jax.value_and_grad(plan.model.objective, has_aux=True)(rows, batch)
        tables, digits = dict(tables), dict(digits)
        for name, rate in step_rates.items():
            ids, gradient = _from_all_devices(batch[name]), _from_all_devices(gradients[name])
            touches = _touches(plan, len(tables[name]), bags.get(name), ids.ravel())
            tables[name], digits[name] = _adagrad(
                tables[name],
                state.accumulators[name],
                digits[name],
                touches,
                gradient.reshape(ids.size, -1).astype(jnp.float32),
                rate,
            )
        return (tables, digits, totals + jnp.array(sums, jnp.float32)), None

    digits = jax.tree.map(lambda x: jnp.zeros((len(x), DIGITS), jnp.uint32), state.accumulators)
    (tables, digits, totals), _ = lax.scan(
        step,
        (state.tables, digits, jnp.zeros(2, jnp.float32)),
        (steps, rates),
        unroll=_UNROLLED_STEPS if plan.unroll else 1,
    )
    accumulators = jax.tree.map(lambda x, y: x + from_digits(y), state.accumulators, digits)
    # Integers cannot hold NaN, so a bad gradient shows only in the accumulators.
    is_bad = jnp.any(jnp.array([jnp.isnan(x).any() for x in accumulators.values()]))
    return State(tables, accumulators), lax.psum(jnp.where(is_bad, jnp.nan, totals), AXIS)


def _from_all_devices(array: Array) -> Array:
    return lax.all_gather(array, AXIS, tiled=True)


def _take(array: Array, indices: Array) -> Array:
    return array.at[indices].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def _add(array: Array, indices: Array, values: Array) -> Array:
    return array.at[indices].add(values, mode="drop", wrap_negative_indices=False)


def _touches(plan: Plan, held: int, bags: BagArrays | None, ids: Array) -> _Touches:
    first = lax.axis_index(AXIS) * held if plan.split else 0
    if bags is None:
        return _Touches(ids - first)
    starts = _take(bags.offsets[:-1], ids)
    sizes = _take(bags.offsets[1:], ids) - starts
    ends = jnp.cumsum(sizes)
    places = jnp.arange(math.ceil(plan.bag_room * ids.size / 100))
    slots = jnp.cumsum(_add(jnp.zeros_like(places), ends, jnp.ones_like(ends)))
    members = _take(bags.members, places + _take(starts + sizes - ends, slots))
    rows = jnp.where(slots < ids.size, members - first, -1)
    return _Touches(rows, slots, _take(_take(bags.scales, ids), slots))


def _look_up(plan: Plan, table: Array, bags: BagArrays | None, ids: Array) -> Array:
    wanted = (_from_all_devices(ids) if plan.split else ids).ravel()
    touches = _touches(plan, len(table), bags, wanted)
    rows = _take(table, touches.rows)
    if touches.slots is not None and touches.scales is not None:
        shares = to_fixed(from_fixed(rows) * touches.scales[:, None])
        rows = _add(jnp.zeros((wanted.size, table.shape[1]), jnp.int32), touches.slots, shares)
    if plan.split:
        rows = lax.psum_scatter(rows, AXIS, tiled=True)
    return from_fixed(rows).astype(plan.dtype).reshape(*ids.shape, -1)


def _adagrad(
    table: Array, accumulator: Array, digits: Array, touches: _Touches, gradient: Array, rate: Array
) -> tuple[Array, Array]:
    """`digits` holds what the chunk has added to `accumulator` so far."""
    squares = jnp.mean(gradient**2, -1)
    if touches.slots is not None:
        squares, gradient = _take(squares, touches.slots), _take(gradient, touches.slots)
    digits = _add(digits, touches.rows, to_digits(squares))
    sums = _take(accumulator, touches.rows) + from_digits(_take(digits, touches.rows))
    # Without the barrier, XLA works the scale out again for every column.
    scales = lax.optimization_barrier(-rate * lax.rsqrt(sums))
    return _add(table, touches.rows, to_fixed(gradient * scales[:, None])), digits
