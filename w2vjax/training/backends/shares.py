"""Cuts a host's batch into its devices' shares, and lists the rows that each share needs.

Row r of a table belongs to device `r % devices`, as its own row `r // devices`. Dealing the rows
out in turn gives every device as many common words.
"""

import math
from typing import NamedTuple

import numpy as np

from w2vjax.models.rows import Members
from w2vjax.models.tables import Table
from w2vjax.sampling.batches import Batch, group_count, padded, sliced


class Request(NamedTuple):
    """The rows of one table that a share needs.

    The i-th row that is asked of the owner o has the *place* `i * devices + o`. A share's ids are
    such places or, for bags, their numbers among the share's own bags.
    """

    wanted: np.ndarray  # [devices, room] each owner's own rows, and then -1.
    members: Members | None  # Whose `rows` are places.
    bags: np.ndarray | None  # [bags] zeros, which are there for their shape.


class Share(NamedTuple):
    batch: Batch
    requests: dict[str, Request]


def shares_of(batch: Batch, count: int) -> list[Batch]:
    edges = [group_count(batch) * number // count for number in range(count + 1)]
    return [sliced(batch, slice(*edges[number : number + 2])) for number in range(count)]


def with_requests(batch: Batch, tables: dict[str, Table], devices: int) -> Share:
    batch, requests = dict(batch), {}
    for name, table in tables.items():
        if bags := table.bags:
            (used,), batch[name] = _listed(batch[name], table.ids, 1)
            sizes = bags.offsets[used + 1] - bags.offsets[used]
            owners = np.repeat(np.arange(len(used), dtype=np.int32), sizes)
            shifts = bags.offsets[used] - (np.cumsum(sizes) - sizes)  # From `owners` to `members`.
            rows = bags.members[np.arange(len(owners)) + shifts[owners]]
            wanted, places = _listed(rows, table.rows, devices)
            members = Members(owners, places, bags.scales[used][owners])
            requests[name] = Request(wanted, members, np.zeros(len(used), np.int8))
        else:
            wanted, batch[name] = _listed(batch[name], table.rows, devices)
            requests[name] = Request(wanted, None, None)
    return Share(batch, requests)


def _listed(ids: np.ndarray, rows: int, devices: int) -> tuple[np.ndarray, np.ndarray]:
    """`Request.wanted` for the distinct ids, and each id's place."""
    own_rows = math.ceil(rows / devices)
    is_used = np.zeros((own_rows + 1, devices), bool)  # The id -1 falls in the spare last line.
    is_used.ravel()[ids] = True
    is_used[-1] = False
    ranks = is_used.cumsum(axis=0, dtype=np.int32) - 1  # [own_rows + 1, devices]
    wanted = np.full((devices, ranks[-1].max() + 1), -1, np.int32)
    own, owners = np.nonzero(is_used)
    wanted[owners, ranks[own, owners]] = own
    places = ranks * devices + np.arange(devices, dtype=np.int32)
    places[-1] = -1
    return wanted, places.ravel().take(ids)


def sizes_of(share: Share) -> list[int]:
    """Those that differ from step to step, in the order that `with_sizes` takes them."""
    sizes = [group_count(share.batch)]
    for wanted, members, bags in share.requests.values():
        sizes += [
            wanted.shape[1],
            len(members.rows) if members else 0,
            0 if bags is None else len(bags),
        ]
    return sizes


def with_sizes(share: Share, sizes: list[int], tables: dict[str, Table]) -> Share:
    """Padded to the `sizes`, since compiled code has fixed shapes."""

    def filled(array: np.ndarray, size: int) -> np.ndarray:
        whole = np.full((*array.shape[:-1], size), -1, array.dtype)
        whole[..., : array.shape[-1]] = array
        return whole

    requests = {}
    for number, (name, (wanted, members, bags)) in enumerate(share.requests.items()):
        room, member_room, bag_room = sizes[1 + 3 * number : 4 + 3 * number]
        requests[name] = Request(
            filled(wanted, min(room, math.ceil(tables[name].rows / len(wanted)))),
            members and Members(*(filled(array, member_room) for array in members)),
            None if bags is None else np.zeros(bag_room, np.int8),
        )
    return Share(padded(share.batch, sizes[0], tables), requests)
