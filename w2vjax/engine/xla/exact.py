"""Sums that come out the same in any order, since a GPU adds to a row in no fixed order.

Table values and updates are rounded to a grid on which float32 addition never rounds. Squared
gradients span too many powers of ten for that, so they are cut into integer digits.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# Sums are exact up to four times the largest value, and at least up to 32.
_LEAST_RANGE, _HEADROOM = 32.0, 4.0
_LEAST_RANGE_WITH_BAGS = 256.0  # A common n-gram takes thousands of updates in one step.
_FLOAT32_BITS = 24

# With ten bits in a digit, a row can be hit four million times in a chunk.
_DIGIT_UNITS = np.float32(2.0) ** np.arange(-22, 18, 10, dtype=np.float32)
DIGITS = len(_DIGIT_UNITS)


def grid_for(largest: Array, has_bags: bool = False) -> Array:
    """The spacing for a table whose greatest magnitude is `largest`: a power of two."""
    least = _LEAST_RANGE_WITH_BAGS if has_bags else _LEAST_RANGE
    _, exponent = jnp.frexp(jnp.maximum(_HEADROOM * largest, 0.999 * least))
    return lax.bitcast_convert_type((exponent - _FLOAT32_BITS + 127) << 23, jnp.float32)


def on_grid(values: Array, grid: Array) -> Array:
    return jnp.round(values * (1 / grid)) * grid


def to_digits(squares: Array) -> Array:
    capped = jnp.minimum(squares, 1023 * _DIGIT_UNITS[-1])
    multiples = jnp.floor(capped[..., None] * (1 / _DIGIT_UNITS))
    return (multiples - 1024 * jnp.floor(multiples * (1 / 1024))).astype(jnp.uint32)


def from_digits(digits: Array) -> Array:
    return jnp.sum(digits.astype(jnp.float32) * _DIGIT_UNITS, -1)
