"""`init` and `step`: training as pure functions, for `jit`, `pmap` and `shard_map`."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from w2vjax.models.module import RANDOM_STREAM, Loss, mean_loss
from w2vjax.models.rows import Members, spread_over_bags, sum_bags
from w2vjax.models.tables import LAYERS
from w2vjax.sampling.batches import Batch
from w2vjax.training import gradients
from w2vjax.training.gradients import Gradients


class TrainState(NamedTuple):
    params: dict[str, Any]
    optimizer_state: optax.OptState
    steps_done: Array
    key: Array  # From which each step derives its own.

    @property
    def variables(self) -> dict[str, Any]:
        """For `module.apply` and `model.to_vectors`."""
        return {"params": self.params}


def init(
    module: Loss, optimizer: optax.GradientTransformation, key: Array, batch: Batch
) -> TrainState:
    """The state before the first step.

    Args:
        module: From `model.module`.
        optimizer: Any optax optimiser.
        key: For the first values, and for any randomness in the loss.
        batch: Any one of the batches, for its shapes.
    """
    first, later = jax.random.split(key)
    params = jax.jit(module.init)({"params": first, RANDOM_STREAM: later}, batch)["params"]
    return TrainState(params, optimizer.init(params), jnp.zeros((), jnp.int32), later)


def step(
    module: Loss,
    optimizer: optax.GradientTransformation,
    state: TrainState,
    batch: Batch,
    axis_name: Hashable | None = None,
) -> tuple[TrainState, Array]:
    """Updates the parameters once, by the gradient of the batch's summed loss.

    Under `pmap` or `shard_map`, name the axis over which the batch is split. Each device then
    differentiates its share, and one `psum` gives all of them the same update.

    Returns:
        The new state, and the batch's mean loss before the update.
    """
    state, totals = step_with_totals(module, optimizer, state, batch, axis_name)
    return state, mean_loss(*totals)


def step_with_totals(
    module: Loss,
    optimizer: optax.GradientTransformation,
    state: TrainState,
    batch: Batch,
    axis_name: Hashable | None,
) -> tuple[TrainState, Array]:
    tables, members = module.tables.by_name, module.tables.members
    values = {name: state.params[name] for name in tables}
    by_id = with_bags_summed(values, members, {name: tables[name].ids for name in members})
    layers, key = state.params.get(LAYERS, {}), step_key(state, axis_name)
    sums = gradients.of_batch(module.model, by_id, layers, batch, key)
    if axis_name is not None:
        sums = lax.psum(sums, axis_name)
    sums = with_bags_spread(sums, members, {name: tables[name].rows for name in members})
    return updated(optimizer, state, sums), sums.totals


def step_key(state: TrainState, axis_name: Hashable | None) -> Array:
    key = jax.random.fold_in(state.key, state.steps_done)
    return jax.random.fold_in(key, 0 if axis_name is None else lax.axis_index(axis_name))


def with_bags_summed(
    tables: dict[str, Array], members: dict[str, Members], bags: dict[str, int]
) -> dict[str, Array]:
    """The tables with a row for each id."""
    return tables | {x: sum_bags(tables[x], members[x], bags[x], len(tables[x])) for x in members}


def with_bags_spread(
    sums: Gradients, members: dict[str, Members], rows: dict[str, int]
) -> Gradients:
    """The gradients of the rows, from those of the ids."""
    by_id = sums.tables
    by_row = {x: spread_over_bags(by_id[x], members[x], len(by_id[x]), rows[x]) for x in members}
    return sums._replace(tables=by_id | by_row)


def updated(
    optimizer: optax.GradientTransformation, state: TrainState, sums: Gradients
) -> TrainState:
    by_name = sums.tables | ({LAYERS: sums.layers} if sums.layers else {})
    # Some transformations, such as `reduce_on_plateau`, go by the loss.
    updates, optimizer_state = optax.with_extra_args_support(optimizer).update(
        by_name, state.optimizer_state, state.params, value=mean_loss(*sums.totals)
    )
    params: Any = optax.apply_updates(state.params, updates)
    return TrainState(params, optimizer_state, state.steps_done + 1, state.key)
