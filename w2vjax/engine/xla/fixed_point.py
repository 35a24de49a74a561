"""Numbers as integers. A GPU adds in any order, and only integer sums are the same in all."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from w2vjax.engine.state import FIXED_SCALE

# Squared gradients span too many powers of ten for one integer, so each is cut into digits.
# With ten bits in a digit, a row can be hit four million times in a chunk.
_DIGIT_UNITS = np.float32(2.0) ** np.arange(-22, 18, 10, dtype=np.float32)
DIGITS = len(_DIGIT_UNITS) + 1  # The last counts squares that were not finite.


def to_fixed(values: Array) -> Array:
    return jnp.round(values * FIXED_SCALE).astype(jnp.int32)


def from_fixed(values: Array) -> Array:
    return values.astype(jnp.float32) * (1 / FIXED_SCALE)


def to_digits(squares: Array) -> Array:
    capped = jnp.minimum(squares, 1023 * _DIGIT_UNITS[-1])
    multiples = jnp.floor(capped[..., None] * (1 / _DIGIT_UNITS))
    digits = (multiples - 1024 * jnp.floor(multiples * (1 / 1024))).astype(jnp.uint32)
    return jnp.concatenate([digits, ~jnp.isfinite(squares)[..., None]], -1, jnp.uint32)


def from_digits(digits: Array) -> Array:
    value = sum(digits[..., i].astype(jnp.float32) * unit for i, unit in enumerate(_DIGIT_UNITS))
    return jnp.where(digits[..., -1] > 0, jnp.nan, value)
