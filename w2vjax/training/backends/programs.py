"""The step over a mesh of devices, compiled. Both take the state and the shares of a batch."""

import dataclasses
import functools
from typing import Any

import jax
from jax.sharding import Mesh, NamedSharding

from w2vjax.models.model import Model
from w2vjax.models.module import Loss
from w2vjax.training import gradients, steps
from w2vjax.training.backends import exchange
from w2vjax.training.backends.exchange import AXIS
from w2vjax.training.backends.residence import BY_ROW, WHOLE
from w2vjax.training.backends.shares import Share
from w2vjax.training.optimizer import RowAdamW


def with_copied_tables(module: Loss, optimizer: Any, mesh: Mesh) -> Any:
    step = functools.partial(steps.step_with_totals, module, optimizer, axis_name=AXIS)
    return jax.jit(_on_each(step, mesh, (WHOLE, BY_ROW), WHOLE), donate_argnums=0)


def with_split_tables(model: Model, optimizer: Any, mesh: Mesh, specs: steps.TrainState) -> Any:
    leaves, structure = jax.tree.flatten(specs)
    return _with_split_tables(model, optimizer, mesh, structure, tuple(leaves))


@functools.lru_cache(maxsize=32)
def _with_split_tables(model: Model, optimizer: Any, mesh: Mesh, *flat_specs: Any) -> Any:
    specs = jax.tree.unflatten(*flat_specs)

    def differentiate(state: steps.TrainState, share: Share) -> Any:
        tables, share, asked = exchange.fetch(state.params, share)
        layers, key = exchange.layers_of(state), steps.step_key(state, AXIS)
        sums = gradients.of_batch(model, tables, layers, share.batch, key)
        sums = exchange.give_back(sums, share.requests)
        return gradients.Gradients(sums.tables, *jax.lax.psum(sums[1:], AXIS)), asked

    def with_row_adamw(state: steps.TrainState, share: Share) -> Any:
        sums, asked = differentiate(state, share)
        on_own_rows = dataclasses.replace(optimizer, axis_name=AXIS)
        return exchange.update_touched(on_own_rows, state, sums, asked), sums.totals

    def by_row(state: steps.TrainState, share: Share) -> gradients.Gradients:
        return exchange.for_all_rows(state, *differentiate(state, share))

    def with_any(state: steps.TrainState, share: Share) -> Any:
        # Outside `shard_map`, an optimiser sees whole arrays, as a global norm must.
        out_specs = gradients.Gradients(BY_ROW, WHOLE, WHOLE)  # type: ignore[arg-type]
        sums = _on_each(by_row, mesh, (specs, BY_ROW), out_specs)(state, share)
        return steps.updated(optimizer, state, sums), sums.totals

    step = with_any
    if isinstance(optimizer, RowAdamW):
        step = _on_each(with_row_adamw, mesh, (specs, BY_ROW), (specs, WHOLE))
    shardings = jax.tree.map(functools.partial(NamedSharding, mesh), (specs, WHOLE))
    return jax.jit(step, donate_argnums=0, out_shardings=shardings)


def _on_each(function: Any, mesh: Mesh, in_specs: Any, out_specs: Any) -> Any:
    return jax.shard_map(
        function, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False
    )
