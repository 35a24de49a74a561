"""A step over tables that are split by rows, as one device sees it. `shares` has the terms.

A device fetches the rows that its share of the batch needs, differentiates that share, and sends
each row's gradient back to its owner. Only those rows travel, once each way.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jaxtyping import Float, Int

from w2vjax.models.rows import Members, add_in_order, take_rows
from w2vjax.models.tables import LAYERS
from w2vjax.training import steps
from w2vjax.training.backends.shares import Request, Share
from w2vjax.training.gradients import Gradients

AXIS = "devices"
_LEVELS = 2**15 - 1
_DENSE_SHARE = 0.5  # Picking a row out and putting it back costs as much as updating it.

Asked = dict[str, Int[Array, "devices room"]]  # The own rows that each device has asked for.


def fetch(params: dict[str, Any], share: Share) -> tuple[dict[str, Array], Share, Asked]:
    """Small tables with what the share needs, and the share with ids that index those."""
    tables, batch, requests, asked = {}, dict(share.batch), {}, {}
    for name, request in share.requests.items():
        asked[name] = _swap(request.wanted)
        rows = _swap_rows(take_rows(params[name], asked[name]))  # [devices, room, width]
        tables[name] = rows.reshape(-1, rows.shape[-1])
        if members := request.members:
            request = request._replace(members=members._replace(rows=_flat(members.rows, request)))
        else:
            batch[name] = _flat(batch[name], request)
        requests[name] = request
    bags = {name: len(x.bags) for name, x in requests.items() if x.bags is not None}
    return steps.with_bags_summed(tables, _members(requests), bags), Share(batch, requests), asked


def give_back(sums: Gradients, requests: dict[str, Request]) -> Gradients:
    """For each table, `[devices, room, width]` the gradients of the rows that were asked for."""
    rows = {name: request.wanted.size for name, request in requests.items()}
    by_row = steps.with_bags_spread(sums, _members(requests), rows).tables
    tables = {x: _swap_rows(by_row[x].reshape(*requests[x].wanted.shape, -1)) for x in requests}
    return sums._replace(tables=tables)


def for_all_rows(state: steps.TrainState, sums: Gradients, asked: Asked) -> Gradients:
    """From what `give_back` gives: the gradients of all own rows."""
    tables = {x: _summed_by_row(sums.tables[x], asked[x], len(state.params[x])) for x in asked}
    return sums._replace(tables=tables)


def _summed_by_row(
    gradients: Float[Array, "devices room width"], places: Int[Array, "devices room"], rows: int
) -> Float[Array, "rows width"]:
    sums = jnp.zeros((rows, gradients.shape[-1]))
    for own_places, own in zip(places, gradients, strict=True):  # One device's are distinct.
        sums = add_in_order(sums, own_places, own)
    return sums


def update_touched(
    optimizer: optax.GradientTransformation, state: steps.TrainState, sums: Gradients, asked: Asked
) -> steps.TrainState:
    """For `row_adamw`, under which a row without a gradient stays as it is.

    Where those are most of a table, the optimiser sees only the others.
    """
    moments: Any = state.optimizer_state
    whole = {name: (state.params[name], moments.tables[name]) for name in asked}
    seen, chosen, gradients = dict(whole), {}, {}
    for name, rows in asked.items():
        own_rows = len(state.params[name])
        if rows.size > _DENSE_SHARE * own_rows:
            gradients[name] = _summed_by_row(sums.tables[name], rows, own_rows)
        else:
            chosen[name], gradients[name] = _merged(sums.tables[name], rows, own_rows)
            seen[name] = jax.tree.map(lambda x, name=name: take_rows(x, chosen[name]), whole[name])
    state = steps.updated(optimizer, _holding(state, seen), sums._replace(tables=gradients))
    moments = state.optimizer_state

    def put_back(name: str) -> Any:
        def put(old: Array, new: Array) -> Array:
            return old.at[chosen[name]].set(new, mode="drop", wrap_negative_indices=False)

        return jax.tree.map(put, whole[name], (state.params[name], moments.tables[name]))

    return _holding(state, {name: put_back(name) for name in chosen})


def _merged(
    gradients: Float[Array, "devices room width"], rows: Int[Array, "devices room"], own_rows: int
) -> tuple[Int[Array, " asked"], Float[Array, "asked width"]]:
    """Each row once, with its summed gradient, where it was first asked for; elsewhere -1."""
    if len(rows) == 1:
        return rows[0], gradients[0]
    order = jnp.arange(rows.size).reshape(rows.shape)
    firsts = jnp.full(own_rows, rows.size)
    firsts = firsts.at[rows].min(order, mode="drop", wrap_negative_indices=False)
    places = jnp.where(rows < 0, -1, take_rows(firsts, rows))
    return jnp.where(places == order, rows, -1).ravel(), _summed_by_row(
        gradients, places, rows.size
    )


def _holding(state: steps.TrainState, tables: dict[str, Any]) -> steps.TrainState:
    """With other values and moments for some tables."""
    moments: Any = state.optimizer_state
    new_moments = moments.tables | {name: own for name, (_, own) in tables.items()}
    params = state.params | {name: values for name, (values, _) in tables.items()}
    return state._replace(params=params, optimizer_state=moments._replace(tables=new_moments))


def layers_of(state: steps.TrainState) -> Any:
    return state.params.get(LAYERS, {})


def _members(requests: dict[str, Request]) -> dict[str, Members]:
    return {name: request.members for name, request in requests.items() if request.members}


def _flat(places: Array, request: Request) -> Array:
    """Indices into the fetched `[devices, room]` rows, once those are flattened."""
    devices, room = request.wanted.shape
    return jnp.where(places < 0, -1, places % devices * room + places // devices)


def _swap(array: Any) -> Array:
    """Sends `array[d]` to device d, and returns what each device has sent here."""
    return array if len(array) == 1 else lax.all_to_all(array, AXIS, 0, 0)


def _swap_rows(rows: Float[Array, "devices room width"]) -> Float[Array, "devices room width"]:
    """Rows travel as 16-bit multiples of a unit of their own."""
    if len(rows) == 1:
        return rows
    units = jnp.abs(rows).max(-1) / _LEVELS
    multiples = jnp.round(rows / jnp.maximum(units, 1e-35)[..., None]).astype(jnp.int16)
    return _swap(multiples) * _swap(units)[..., None]
