"""The CPU step for any loss that depends only on the products of input and output rows.

1. Gather each group's half rows from the unchanged tables, and multiply them into half scores.
2. Add the half scores, and let the model turn them into the loss's derivatives.
3. Multiply those into the half rows' gradients.
4. Apply AdaGrad. Each row has one owner, which follows the batch's order.

No sum depends on who computes it, so the bits are the same at any thread count.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba

from w2vjax.kernels.job import Job
from w2vjax.kernels.tables import adagrad, list_touches
from w2vjax.kernels.tickets import finish_ticket, take_ticket

_PHASES = 4


def step_loop(products: ModuleType, differentiate: Callable[..., Any]) -> Callable[..., None]:
    """The loop that each thread runs, for a model's cached kernel to call.

    Args:
        products: `block_products` or `row_products`, by the shape of the model's groups.
        differentiate: Takes the model's `data`, a group and its scores. Replaces the scores by the
            loss's derivative in them, and returns the summed loss and its weight.
    """

    @numba.njit(inline="always")  # As a helper, all of it would be optimised once more.
    def run(job: Job, data: Any) -> None:
        steps, parts, buffers = len(job.step_rates), len(job.board) // 2, job.buffers
        while True:
            turn, ticket = take_ticket(job.board, job.own_tickets, _PHASES * steps)
            step, phase = divmod(turn, _PHASES)
            if step == steps:
                return
            half, part = divmod(ticket, parts)
            first = step * job.shape.places
            groups = min(job.shape.places, len(job.losses) - first)
            start, end = groups * part // parts, groups * (part + 1) // parts
            if phase == 0:
                for place in range(start, end):
                    products.score(job.sides, buffers, job.touches, half, first + place, place)
            elif phase == 1:
                middle = (start + end) // 2
                for place in range(middle if half else start, end if half else middle):
                    height = products.add_halves(job.sides, buffers, first + place, place)
                    scores = buffers.scores[:height]
                    loss, weight = differentiate(data, first + place, scores)
                    job.losses[first + place, 0], job.losses[first + place, 1] = loss, weight
                    products.share(buffers, place, scores)
            elif phase == 2:
                for place in range(start, end):
                    products.form_gradients(job.sides, buffers, half, first + place, place)
            else:
                rate, width = job.step_rates[step], job.shape.width
                for side in job.sides:
                    count = list_touches(job.touches, side, first, groups, part, parts)
                    adagrad(side, half, job.touches[:count], rate, width, parts > 1)
            finish_ticket(job.board)

    return run
