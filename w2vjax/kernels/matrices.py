"""Products of small matrices in 16-bit integers, which x86 multiplies twice as fast as floats.

The instruction multiplies a pair of integers by another pair and adds the results. In a left factor
the pairs are neighbours in a row, as in any int16 array. A right factor is an int32 array that
holds two rows in each of its own. `quantising` makes both.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from w2vjax.kernels import requests, simd
from w2vjax.kernels.rows import STRIP
from w2vjax.kernels.simd import INT16, INT32, LANES, emit_range, helper, intrinsic

_BLOCK_REGISTERS = 4 if simd.WIDE else 2  # Four rows of them leave room for the operands.
_SUMS = ir.VectorType(INT32, LANES)


@helper
def multiply_strip(
    out: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    scale: float,
    top: int,
    reach: int,
    queue: np.ndarray,
) -> None:
    """Fills `out` with `STRIP` rows of `scale * left @ right`, from the row `top`.

    In the leading square of `left`, entries more than `reach` from the diagonal may be skipped.
    Meanwhile it works off some of the `queue`; see `requests`.
    """
    columns = out.shape[1]
    wide_columns = columns - columns % (_BLOCK_REGISTERS * LANES)
    for row in range(top, top + STRIP, STRIP // 2):
        ranges = _ranges(len(left), len(right), row, row + STRIP // 2, reach)
        for side in range(0, wide_columns, _BLOCK_REGISTERS * LANES):
            _wide_block(out, left, right, scale, (row, side, row - top), ranges, queue)
    ranges = _ranges(len(left), len(right), top, top + STRIP, reach)
    if simd.WIDE and columns & 2 * LANES:
        _medium_block(out, left, right, scale, (top, wide_columns, 0), ranges, queue)
    if simd.WIDE and columns & LANES:
        _narrow_block(out, left, right, scale, (top, columns - LANES, 0), ranges, queue)


@helper
def _ranges(rows: int, pairs: int, top: int, bottom: int, reach: int) -> tuple[int, int, int, int]:
    """The pairs to sum over for some rows: those of the square within reach, and all after it."""
    square = min(rows // 2, pairs) if top < 2 * pairs else 0
    return max(0, (top - reach) // 2), min(square, (bottom + reach + 1) // 2), square, pairs


def _block_product(height: int, registers: int) -> Any:
    """An instruction that computes one block of a product wholly in registers.

    `place` is the block's top, its side, and its top in `out`. `ranges` has the start and stop of
    each range to sum over.
    """

    def emit(
        builder: Any,
        out: Any,
        left: Any,
        right: Any,
        scale: Any,
        place: Any,
        ranges: Any,
        queue: Any,
    ) -> None:
        server = requests.Server(builder, queue)
        rows = emit_range(builder, place[0], height)
        columns = emit_range(builder, place[1], registers, LANES)
        sums = {
            (i, j): cgutils.alloca_once_value(builder, _SUMS(None)) for i in rows for j in columns
        }
        for start, stop in zip(ranges[::2], ranges[1::2], strict=True):
            with cgutils.for_range(builder, stop, start) as loop:
                server.serve_one()
                factors = {j: simd.emit_load(builder, right(loop.index, j), INT32) for j in columns}
                for i in rows:
                    pair = _emit_spread_pair(builder, left, i, loop.index)
                    for j in columns:
                        products = _emit_pair_products(builder, pair, factors[j])
                        builder.store(builder.add(builder.load(sums[i, j]), products), sums[i, j])
        server.close()
        scales = simd.emit_spread(builder, scale)
        for i, out_row in zip(rows, emit_range(builder, place[2], height), strict=True):
            for j in columns:
                value = builder.sitofp(builder.load(sums[i, j]), simd.REGISTER)
                simd.emit_store(builder, out(out_row, j), builder.fmul(value, scales))

    @intrinsic
    def block(
        _: Any, out: Any, left: Any, right: Any, scale: Any, place: Any, ranges: Any, queue: Any
    ) -> Any:
        return simd.instruction(
            types.void, (out, left, right, types.float32, place, ranges, queue), emit
        )

    return block


_wide_block = _block_product(STRIP // 2, _BLOCK_REGISTERS)
_medium_block, _narrow_block = _block_product(STRIP, 2), _block_product(STRIP, 1)


def _emit_spread_pair(builder: Any, left: Any, row: Any, pair: Any) -> Any:
    address = left(row, pair)
    if address.type.pointee == INT16:
        address = builder.bitcast(left(row, builder.add(pair, pair)), INT32.as_pointer())
    return simd.emit_spread(builder, builder.load(address))


def _emit_pair_products(builder: Any, *factors: Any) -> Any:
    def product(*operands: Any) -> Any:
        wide = ir.VectorType(INT32, operands[0].type.count)
        return builder.mul(*(builder.sext(operand, wide) for operand in operands))

    integers = [builder.bitcast(factor, ir.VectorType(INT16, 2 * LANES)) for factor in factors]
    # The same sums, each in the form for which LLVM finds the processor's own instruction.
    if simd.X86:
        return builder.add(*simd.emit_evens_and_odds(builder, product(*integers)))
    parts = (simd.emit_evens_and_odds(builder, operand) for operand in integers)
    return builder.add(*map(product, *parts))
