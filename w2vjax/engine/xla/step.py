"""Gather, differentiate and update, as one device of a mesh sees it.

Each device differentiates its share of a step's groups. All then see every gradient and apply
those for the rows that they hold, so the step is the same on any number of devices.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from w2vjax.engine.xla.exact import DIGITS, from_digits, grid_for, on_grid, to_digits
from w2vjax.models.model import Batch, Model

AXIS = "devices"


class BagArrays(NamedTuple):
    offsets: Array
    members: Array
    scales: Array


class DeviceTable(NamedTuple):
    """Arrays, or how they are sharded."""

    values: Any  # Perhaps with columns of padding.
    accumulators: Any
    grid: Any  # What the values are multiples of; 0 if nothing.


@dataclasses.dataclass(frozen=True)
class Plan:
    """What the compiled code is specialised to."""

    model: Model
    widths: tuple[tuple[str, int], ...]
    bag_room: int  # Members for every 100 bags: enough for any device's share of a step.
    split: bool  # Whether each device holds a block of rows, and not a copy of all.
    dtype: Any
    unroll: int


class _Touches(NamedTuple):
    """The table rows behind a flat array of ids."""

    rows: Array  # On this device; out of its range for rows that are not.
    slots: Array | None = None  # For bags, the id that each row belongs to.


def train_chunk(
    plan: Plan,
    tables: dict[str, DeviceTable],
    bags: dict[str, BagArrays],
    steps: Batch,
    rates: dict[str, Array],
) -> tuple[dict[str, DeviceTable], Array]:
    """Runs a step for each rate. Returns the new tables, and the summed loss and its weight."""
    tables = {name: _with_room_to_grow(table, name in bags) for name, table in tables.items()}

    def step(carry: Any, inputs: Any) -> tuple[Any, None]:
        (changing, totals), (batch, rate) = carry, inputs
        now = {name: table._replace(values=changing[name][0]) for name, table in tables.items()}
        rows = {
            name: _look_up(plan, now[name], bags.get(name), batch[name])[..., :width]
            for name, width in plan.widths
        }
        sums, gradients = jax.value_and_grad(plan.model.objective, has_aux=True)(rows, batch)
        changed = {}
        for name, width in plan.widths:
            ids, gradient = _from_all_devices(batch[name]), _from_all_devices(gradients[name])
            touches = _touches(plan, now[name], bags.get(name), ids.ravel())
            gradient = gradient.reshape(ids.size, width).astype(jnp.float32)
            changed[name] = _adagrad(now[name], changing[name][1], touches, gradient, rate[name])
        return (changed, totals + jnp.array(sums, jnp.float32)), None

    start = {
        name: (table.values, jnp.zeros((len(table.values), DIGITS), jnp.uint32))
        for name, table in tables.items()
    }
    carry = start, jnp.zeros(2, jnp.float32)
    (changed, totals), _ = lax.scan(step, carry, (steps, rates), unroll=plan.unroll)
    return {
        name: DeviceTable(
            values, tables[name].accumulators + from_digits(digits), tables[name].grid
        )
        for name, (values, digits) in changed.items()
    }, lax.psum(totals, AXIS)


def _with_room_to_grow(table: DeviceTable, has_bags: bool) -> DeviceTable:
    grid = grid_for(lax.pmax(jnp.abs(table.values).max(), AXIS), has_bags)
    coarsen = functools.partial(on_grid, grid=grid)
    values = lax.cond(grid > table.grid, coarsen, lambda values: values, table.values)
    return DeviceTable(values, table.accumulators, grid)


def _from_all_devices(array: Array) -> Array:
    return lax.all_gather(array, AXIS, tiled=True)


def _take(array: Array, indices: Array) -> Array:
    """An index out of range gives the first or last row."""
    return array.at[indices].get(mode="clip", wrap_negative_indices=False)


def _add(array: Array, indices: Array, values: Array) -> Array:
    """An index out of range adds nothing."""
    return array.at[indices].add(values, mode="drop", wrap_negative_indices=False)


def _touches(plan: Plan, table: DeviceTable, bags: BagArrays | None, ids: Array) -> _Touches:
    first = lax.axis_index(AXIS) * len(table.values) if plan.split else 0
    if bags is None:
        return _Touches(ids - first)
    starts = _take(bags.offsets, ids)
    sizes = _take(bags.offsets, ids + 1) - starts
    ends = jnp.cumsum(sizes)
    places = jnp.arange(math.ceil(plan.bag_room * ids.size / 100))
    slots = jnp.cumsum(_add(jnp.zeros_like(places), ends, jnp.ones_like(ends)))
    members = _take(bags.members, places + _take(starts + sizes - ends, slots))
    return _Touches(jnp.where(slots < ids.size, members - first, -1), slots)


def _look_up(plan: Plan, table: DeviceTable, bags: BagArrays | None, ids: Array) -> Array:
    wanted = (_from_all_devices(ids) if plan.split else ids).ravel()
    touched, slots = _touches(plan, table, bags, wanted)
    rows = _take(table.values, touched)
    if plan.split:
        rows = jnp.where(((touched >= 0) & (touched < len(table.values)))[:, None], rows, 0)
    if bags is not None and slots is not None:
        shares = on_grid(rows * _take(_take(bags.scales, wanted), slots)[:, None], table.grid)
        rows = _add(jnp.zeros((wanted.size, rows.shape[1]), rows.dtype), slots, shares)
    if plan.split:
        rows = lax.psum_scatter(rows, AXIS, tiled=True)
    return rows.astype(plan.dtype).reshape(*ids.shape, -1)


def _adagrad(
    table: DeviceTable, digits: Array, touches: _Touches, gradient: Array, rate: Array
) -> tuple[Array, Array]:
    """The new values and digits. `digits` holds what the chunk has added to the accumulators."""
    squares = jnp.mean(gradient**2, -1)
    gradient = jnp.pad(gradient, [(0, 0), (0, table.values.shape[1] - gradient.shape[1])])
    if touches.slots is not None:
        squares, gradient = _take(squares, touches.slots), _take(gradient, touches.slots)
    digits = _add(digits, touches.rows, to_digits(squares))
    sums = _take(table.accumulators, touches.rows) + from_digits(_take(digits, touches.rows))
    # The barrier keeps XLA from working the scale out again for every column.
    scales = lax.optimization_barrier(-rate * lax.rsqrt(sums))
    updates = on_grid(gradient * scales[:, None], table.grid)
    return _add(table.values, touches.rows, updates), digits
