"""Any model as a Flax module: its tables are parameters, and a batch gives a loss."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from w2vjax.models.rows import Members, sum_bags, take_rows
from w2vjax.models.tables import LAYERS, Table
from w2vjax.sampling.batches import Batch

RANDOM_STREAM = "dropout"  # Flax's own layers draw from the stream of this name.


class RandomKey(nn.Module):
    def __call__(self) -> Array:
        return self.make_rng(RANDOM_STREAM)


class Objective(nn.Module):
    """A model's loss over gathered rows. The Flax layers that it calls are this module's."""

    model: Any

    @nn.compact
    def __call__(self, rows: dict[str, Array], batch: Batch) -> tuple[Array, Array]:
        return self.model.objective(rows, batch)


@dataclasses.dataclass(frozen=True, eq=False)
class Tables:
    """A model's tables, in a form that a module's hash can cover."""

    by_name: dict[str, Table]
    tokens: int  # In the corpus that they are for.

    @functools.cached_property
    def members(self) -> dict[str, Members]:
        return {
            name: Members(
                np.repeat(np.arange(table.ids, dtype=np.int32), bags.sizes),
                bags.members,
                np.repeat(bags.scales, bags.sizes),
            )
            for name, table in self.by_name.items()
            if (bags := table.bags)
        }


class Loss(nn.Module):
    """Has a parameter for each table, under the table's name, and any others under `"layers"`."""

    model: Any
    tables: Tables

    def __call__(self, batch: Batch) -> Array:
        """The batch's mean loss."""
        return mean_loss(*self.summed(batch))

    @nn.compact
    def summed(self, batch: Batch) -> tuple[Array, Array]:
        """The batch's summed loss, and the weight of its examples."""
        rows = {}
        for name, table in self.tables.by_name.items():
            values = self.param(name, _first_values, table)
            if table.bags:
                values = sum_bags(values, self.tables.members[name], table.ids, table.rows)
            rows[name] = take_rows(values, batch[name])
        return Objective(self.model, name=LAYERS)(rows, batch)


def mean_loss(loss: Array, weight: Array) -> Array:
    return loss / jnp.where(weight > 0, weight, 1)


def _first_values(key: Array, table: Table) -> Array:
    return table.spread * jax.random.uniform(key, (table.rows, table.width), minval=-1)
