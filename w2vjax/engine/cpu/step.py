"""The CPU step for any loss that depends only on the products of input and output rows.

The tables are kept as a left and a right half, each with its own threads, so that cores exchange
scores and never rows. A step has three phases:

1. Gather each group's half rows from the unchanged tables, and multiply them into half scores.
2. Add the half scores, let the model turn them into derivatives, and form the rows' gradients.
3. Apply AdaGrad. Each row has one owner, which follows the batch's order.

No sum depends on who computes it, so the bits are the same at any thread count. A model's kernel
is the loop that each thread runs:

    while next_group(job, desk):
        group, scores = desk.cursor[GROUP], desk.scores[: desk.cursor[OUTPUTS]]
        ...  # Replace `scores` by the loss's derivative in them, and fill `desk.loss`.
"""

from typing import NamedTuple

import numpy as np

from w2vjax.engine.cpu import simd
from w2vjax.engine.cpu.matrices import (
    COLUMN_MULTIPLE,
    ROW_MULTIPLE,
    add_row,
    dot_rows,
    multiply,
    multiply_rows,
    prefetch_row,
    set_row,
    transpose,
)
from w2vjax.engine.cpu.simd import LANES, helper
from w2vjax.engine.cpu.tickets import finish_ticket, take_ticket

GROUP, OUTPUTS, _END, _HALF = range(4)  # Places in `Desk.cursor`.
_PREFETCH_SLOTS = 32


class Job(NamedTuple):
    """What all threads share. A slot is one looked-up row of a group: inputs, then outputs."""

    matrix: np.ndarray  # [2, rows, columns] the input table above the output table.
    accumulators: np.ndarray  # [2, rows] a copy for each half.
    constants: np.ndarray  # [2, slots, columns] 1 in the column that faces a bias, else 0.
    bag_slots: int  # How many of a group's first slots name bags.
    bag_offsets: np.ndarray
    bag_members: np.ndarray
    bag_scales: np.ndarray
    slot_rates: np.ndarray
    inverse_width: float
    reach: int
    rows: np.ndarray  # [2, step's groups * slots, columns] gathered rows, then their gradients.
    scores: np.ndarray  # [2, step's groups, outputs, inputs]
    flat_scores: np.ndarray  # The same memory, with a row for each group.
    squares: np.ndarray  # [2, step's groups * slots] each gradient's squared norm.
    updates: np.ndarray  # [2, parts, capacity, 3] row, place in `rows` and slot, sorted by owner.
    update_ends: np.ndarray  # [2, parts, owners + 1]
    ids: np.ndarray  # [groups, slots] rows of `matrix`, or bags; negative where unused.
    step_rates: np.ndarray
    losses: np.ndarray  # [groups, 2]
    board: np.ndarray


class Desk(NamedTuple):
    """What one thread keeps to itself."""

    own_ticket: int
    cursor: np.ndarray
    scores: np.ndarray  # [outputs, inputs] arbitrary finite numbers at unused slots.
    flat_scores: np.ndarray  # The same memory as one row.
    loss: np.ndarray  # The group's summed loss, and the weight of its examples.
    input_columns: np.ndarray
    gradients: np.ndarray  # [slots, columns]


@helper
def next_group(job: Job, desk: Desk) -> bool:
    """Does all of the step that is not the model's, until `desk.scores` holds a new group's."""
    cursor, halves = desk.cursor, job.flat_scores
    if cursor[GROUP] < cursor[_END]:
        _form_gradients(job, desk, cursor[_HALF], cursor[GROUP], cursor[OUTPUTS])
        cursor[GROUP] += 1
        if cursor[GROUP] == cursor[_END]:
            finish_ticket(job.board)
    if cursor[GROUP] == cursor[_END] and not _work_until_second_phase(job, desk):
        return False

    place = cursor[GROUP] % job.scores.shape[1]
    cursor[OUTPUTS] = _used_outputs(job, desk, cursor[GROUP])
    for i in range(0, cursor[OUTPUTS] * desk.scores.shape[1], LANES):
        score = simd.load(halves, (0, place, i)) + simd.load(halves, (1, place, i))
        simd.store(desk.flat_scores, (0, i), score)
    return True


@helper
def _work_until_second_phase(job: Job, desk: Desk) -> bool:
    step_groups, parts = job.scores.shape[1], job.updates.shape[1]
    while True:
        phase, ticket = take_ticket(job.board, desk.own_ticket, 3 * len(job.step_rates))
        step, half, part = phase // 3, ticket // parts, ticket % parts
        if step == len(job.step_rates):
            return False
        start = step * step_groups + step_groups * part // parts
        end = min(step * step_groups + step_groups * (part + 1) // parts, len(job.ids))
        if phase % 3 == 0:
            _sort_updates(job, half, part, start, end)
            _score(job, desk, half, start, end)
        elif phase % 3 == 2:
            _update(job, half, part, job.step_rates[step])
        elif start < end:
            desk.cursor[GROUP], desk.cursor[_END], desk.cursor[_HALF] = start, end, half
            return True
        finish_ticket(job.board)


@helper
def _used_outputs(job: Job, desk: Desk, group: int) -> int:
    used, inputs = desk.scores.shape
    if inputs > 1:
        while used > 0 and job.ids[group, inputs + used - 1] < 0:
            used -= 1
    return used + -used % ROW_MULTIPLE


@helper
def _score(job: Job, desk: Desk, half: int, start: int, end: int) -> None:
    slots, inputs = job.ids.shape[1], desk.scores.shape[1]
    for group in range(start, end):
        place, used = group % job.scores.shape[1], _used_outputs(job, desk, group)
        rows = job.rows[half, place * slots : place * slots + inputs + used]
        later = min(group + 1 + _PREFETCH_SLOTS // slots, end - 1)
        scores = job.scores[half, place]
        _gather(job, half, rows, job.ids[group], job.ids[later])
        if inputs > 1:
            transpose(desk.input_columns, rows[:inputs])
        for top in range(0, used, ROW_MULTIPLE):
            # The other half has read these lines, and taking them back from its core is slow.
            for i in range(top * inputs, (top + ROW_MULTIPLE) * inputs, COLUMN_MULTIPLE):
                simd.prefetch_to_write(job.flat_scores, (half, later % job.scores.shape[1], i))
            if inputs > 1:
                multiply_rows(scores, rows[inputs:], desk.input_columns, top, job.reach)
            else:
                for j in range(top, top + ROW_MULTIPLE):
                    scores[j, 0] = dot_rows(rows, 0, rows, 1 + j)


@helper
def _gather(job: Job, half: int, rows: np.ndarray, ids: np.ndarray, ahead: np.ndarray) -> None:
    """Copies a group's rows, and asks memory for those of a later group."""
    matrix, constants = job.matrix[half], job.constants[half]
    for slot in range(job.bag_slots):
        if ahead[slot] >= 0:
            for member in range(job.bag_offsets[ahead[slot]], job.bag_offsets[ahead[slot] + 1]):
                prefetch_row(matrix, job.bag_members[member])
        if ids[slot] >= 0:
            set_row(rows, slot, np.float32(1), constants, slot)
            for member in range(job.bag_offsets[ids[slot]], job.bag_offsets[ids[slot] + 1]):
                add_row(rows, slot, job.bag_scales[ids[slot]], matrix, job.bag_members[member])
    for slot in range(job.bag_slots, len(rows)):
        if ahead[slot] >= 0:
            prefetch_row(matrix, ahead[slot])
        if ids[slot] >= 0:
            for i in range(0, rows.shape[1], LANES):
                row = simd.load(matrix, (ids[slot], i)) + simd.load(constants, (slot, i))
                simd.store(rows, (slot, i), row)


@helper
def _form_gradients(job: Job, desk: Desk, half: int, group: int, used: int) -> None:
    slots, inputs = job.ids.shape[1], desk.scores.shape[1]
    first = group % job.scores.shape[1] * slots
    rows, scores = job.rows[half, first : first + inputs + used], desk.scores[:used]
    constants, squares = job.constants[half], job.squares[half, first:]
    if inputs == 1:
        _gradients_of_one_input(rows, scores, constants, squares)
    else:
        multiply(desk.gradients[:inputs], scores.T, rows[inputs:], job.reach)
        multiply(desk.gradients[inputs : inputs + used], scores, rows[:inputs], job.reach)
        for slot in range(len(rows)):
            square = simd.spread(0)
            for i in range(0, rows.shape[1], LANES):
                trainable = 1 - simd.load(constants, (slot, i))
                gradient = simd.load(desk.gradients, (slot, i)) * trainable
                simd.store(rows, (slot, i), gradient)
                square = simd.multiply_add(gradient, gradient, square)
            squares[slot] = simd.total(square)
    if half == 0:
        job.losses[group, 0], job.losses[group, 1] = desk.loss[0], desk.loss[1]


@helper
def _gradients_of_one_input(
    rows: np.ndarray, scores: np.ndarray, constants: np.ndarray, squares: np.ndarray
) -> None:
    """Each output's gradient is a multiple of the one input, so one pass does it all."""
    input_square = output_square = simd.spread(0)
    for i in range(0, rows.shape[1], LANES):
        direction = simd.load(rows, (0, i)) * (1 - simd.load(constants, (1, i)))
        gradient = simd.spread(0)
        for j in range(len(scores)):
            gradient = simd.multiply_add(scores[j, 0], simd.load(rows, (1 + j, i)), gradient)
            simd.store(rows, (1 + j, i), direction * scores[j, 0])
        gradient = gradient * (1 - simd.load(constants, (0, i)))
        simd.store(rows, (0, i), gradient)
        input_square = simd.multiply_add(gradient, gradient, input_square)
        output_square = simd.multiply_add(direction, direction, output_square)
    squares[0], length = simd.total(input_square), simd.total(output_square)
    for j in range(len(scores)):
        squares[1 + j] = scores[j, 0] * scores[j, 0] * length


@helper
def _sort_updates(job: Job, half: int, part: int, start: int, end: int) -> None:
    """Lists the rows that these groups touch, by owner: one pass to count and one to place."""
    updates, ends = job.updates[half, part], job.update_ends[half, part]
    owners, slots = job.updates.shape[1], job.ids.shape[1]
    for owner in range(owners + 1):
        ends[owner] = 0
    for placing in range(owners == 1, 2):
        for group in range(start, end):
            first = group % job.scores.shape[1] * slots
            for slot in range(slots):
                row = job.ids[group, slot]
                if row >= 0 and slot < job.bag_slots:
                    later = max(job.ids[min(group + 1, end - 1), slot], 0)
                    simd.prefetch(job.bag_members, (job.bag_offsets[later],))
                    for member in range(job.bag_offsets[row], job.bag_offsets[row + 1]):
                        _list(updates, ends, owners, placing, job.bag_members[member], first, slot)
                elif row >= 0:
                    _list(updates, ends, owners, placing, row, first, slot)
        for owner in range(0 if placing else owners):
            ends[owner + 1] += ends[owner]


@helper
def _list(
    updates: np.ndarray,
    ends: np.ndarray,
    owners: int,
    placing: int,
    row: int,
    first: int,
    slot: int,
) -> None:
    # Sixteen neighbours share an owner, as their accumulators share a cache line.
    owner = np.uint64(((row >> 4) * 0x9E3779B9 & 0xFFFFFFFF) * owners >> 32)
    if placing:
        i = np.uint64(ends[owner])
        updates[i, 0], updates[i, 1], updates[i, 2] = row, first + slot, slot
        ends[owner] += 1
    else:
        ends[owner + np.uint64(1)] += 1


@helper
def _update(job: Job, half: int, owner: int, rate: float) -> None:
    matrix, gradients, accumulators = job.matrix[half], job.rows[half], job.accumulators[half]
    for applying in range(2):
        for part in range(job.updates.shape[1]):
            ends = job.update_ends[half, part]
            updates = job.updates[half, part, ends[owner - 1] if owner else 0 : ends[owner]]
            for i in range(len(updates)):
                row, place, slot = updates[i, 0], updates[i, 1], updates[i, 2]
                if applying:
                    if job.bag_slots:  # Only with bags does a step outgrow the cache.
                        prefetch_row(matrix, updates[min(i + 16, len(updates) - 1), 0])
                    scale = -rate * job.slot_rates[slot] / np.sqrt(accumulators[row])
                    add_row(matrix, row, scale, gradients, place)
                else:
                    square = job.squares[0, place] + job.squares[1, place]
                    accumulators[row] += square * job.inverse_width
