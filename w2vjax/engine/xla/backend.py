"""Holds the tables on a mesh of devices, and feeds it whole chunks."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from w2vjax.engine.state import State
from w2vjax.engine.xla.step import AXIS, BagArrays, DeviceTable, Plan, train_chunk
from w2vjax.models.model import Batch, Model, Table, group_count
from w2vjax.training.pacing import SPARE_GROUPS

# Chunks differ a little in size. Room to spare lets them all use one compiled program.
_SPARE_MEMBERS = 1.03
_COLUMN_MULTIPLE = 4  # A GPU adds four aligned floats at once, three times as fast.

_WHOLE, _BY_ROW, _BY_GROUP = PartitionSpec(), PartitionSpec(AXIS), PartitionSpec(None, AXIS)


class _Staged(NamedTuple):
    steps: Batch
    bag_room: int


class XlaBackend:
    """Every host makes every chunk, and sends its own devices their share of each step."""

    asynchronous = True

    def __init__(
        self,
        model: Model,
        tables: dict[str, Table],
        sample: Batch,
        step_groups: int,
        devices: Sequence[Any],
        split: bool,
    ) -> None:
        count, accelerated = len(devices), devices[0].platform != "cpu"
        self.description = f"{count} x {devices[0].device_kind} through XLA".removeprefix("1 x ")
        self._tables, self._step_groups = tables, step_groups
        self._table_bytes = sum(4 * table.rows * table.width for table in tables.values())
        self._mesh = Mesh(np.array(devices), (AXIS,))
        self._bags = {
            name: BagArrays(*(self._put(x, _WHOLE) for x in vars(table.bags).values()))
            for name, table in tables.items()
            if table.bags
        }
        self._bag_sizes = {  # With a last entry for the id -1.
            name: np.append(table.bags.sizes, 0) for name, table in tables.items() if table.bags
        }
        self._usual_steps = math.ceil(SPARE_GROUPS * max(group_count(sample), 1) / step_groups)
        self._plan = Plan(
            model=dataclasses.replace(model, learning_rate=None),  # Any rate, one program.
            widths=tuple((name, table.width) for name, table in tables.items()),
            bag_room=math.ceil(_SPARE_MEMBERS * self._bag_room(self._in_steps(sample))),
            split=split,
            dtype=jnp.bfloat16 if accelerated and model.allows_bfloat16 else jnp.float32,
            unroll=4 if accelerated else 1,
        )

    def step_bytes(self, sample: Batch) -> int:
        """What XLA's compiler counts, and the tables' replicas. Accelerators hold their own."""
        if self._mesh.local_devices[0].platform != "cpu":
            return 0
        held = {
            name: DeviceTable(
                *(
                    jax.ShapeDtypeStruct(
                        shape, np.float32, sharding=NamedSharding(self._mesh, spec)
                    )
                    for shape, spec in self._layout(table)
                )
            )
            for name, table in self._tables.items()
        }
        program, arguments = self._program(self.stage(sample), np.zeros(0, np.float32))
        usage = program.lower(held, *arguments).compile().memory_analysis()
        count = len(self._mesh.local_devices)
        replicas = 0 if self._plan.split else count - 1
        return count * usage.temp_size_in_bytes + replicas * self._table_bytes

    def load(self, state: State) -> None:
        self._held = {}
        for name, table in self._tables.items():
            arrays = state.tables[name], state.accumulators[name], np.zeros((), np.float32)
            self._held[name] = DeviceTable(
                *(
                    self._put(_padded(array, shape), spec)
                    for array, (shape, spec) in zip(arrays, self._layout(table), strict=True)
                )
            )

    def state(self) -> State:
        state = State({}, {})
        for name, table in self._tables.items():
            values, accumulators, _ = multihost_utils.process_allgather(
                self._held[name], tiled=True
            )
            state.tables[name] = np.ascontiguousarray(values[: table.rows, : table.width])
            state.accumulators[name] = accumulators[: table.rows]
        return state

    def stage(self, batch: Batch) -> _Staged:
        steps = self._in_steps(batch)
        members = _grown(self._plan.bag_room, self._bag_room(steps))
        return _Staged({name: self._put(x, _BY_GROUP) for name, x in steps.items()}, members)

    def can_keep(self, size: int) -> bool:
        memory = self._mesh.local_devices[0].memory_stats() or {}
        return size + self._table_bytes < memory.get("bytes_limit", 0) / 2

    def train(self, staged: _Staged, rates: np.ndarray) -> jax.Array:
        program, arguments = self._program(staged, rates)
        self._held, totals = program(self._held, *arguments)
        return totals

    def _program(self, staged: _Staged, rates: np.ndarray) -> tuple[Any, tuple[Any, ...]]:
        """What trains on a chunk, and its arguments after the tables."""
        plan = dataclasses.replace(self._plan, bag_room=staged.bag_room)
        rates = np.pad(rates, (0, group_count(staged.steps) - len(rates)))
        table_rates = {name: rates * table.rate for name, table in self._tables.items()}
        return _compiled(plan, self._mesh), (self._bags, staged.steps, table_rates)

    def _layout(self, table: Table) -> list[tuple[tuple[int, ...], PartitionSpec]]:
        """The padded shape and the sharding of each field of a `DeviceTable`."""
        spec, shares = (_BY_ROW, self._mesh.size) if self._plan.split else (_WHOLE, 1)
        rows, width = (
            table.rows + -table.rows % shares,
            table.width + -table.width % _COLUMN_MULTIPLE,
        )
        return [((rows, width), spec), ((rows,), spec), ((), _WHOLE)]

    def _put(self, array: np.ndarray, spec: PartitionSpec) -> jax.Array:
        sharding = NamedSharding(self._mesh, spec)
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    def _in_steps(self, batch: Batch) -> Batch:
        """`[steps, groups, ...]` arrays, padded so that the devices get equal shares."""
        size = self._step_groups
        whole, rest = divmod(group_count(batch), size)
        shape = (_grown(self._usual_steps, whole + (rest > 0)), size + -size % self._mesh.size)
        steps = {}
        for name, array in batch.items():
            steps[name] = padded = np.empty(shape + array.shape[1:], array.dtype)
            padded[whole:] = padded[:, size:] = -1 if name in self._tables else 0
            padded[:whole, :size] = array[: whole * size].reshape(whole, size, *array.shape[1:])
            padded[whole : whole + 1, :rest] = array[whole * size :]
        return steps

    def _bag_room(self, steps: Batch) -> int:
        shares = group_count(steps) * self._mesh.size
        means = (x[steps[name]].reshape(shares, -1).mean(1) for name, x in self._bag_sizes.items())
        return math.ceil(100 * max((mean.max() for mean in means), default=0))


def _padded(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = np.zeros(shape, np.float32)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _grown(usual: int, needed: int) -> int:
    """The usual size or, if that is too small, one of a few larger ones."""
    while usual < needed:
        usual += 1 + usual // 4
    return usual


@functools.lru_cache(maxsize=32)
def _compiled(plan: Plan, mesh: Mesh) -> Any:
    rows = _BY_ROW if plan.split else _WHOLE
    tables = {name: DeviceTable(rows, rows, _WHOLE) for name, _ in plan.widths}
    sharded = jax.shard_map(
        functools.partial(train_chunk, plan),
        mesh=mesh,
        in_specs=(tables, _WHOLE, _BY_GROUP, _WHOLE),
        out_specs=(tables, _WHOLE),
        check_vma=False,
    )
    return jax.jit(sharded, donate_argnums=0)
