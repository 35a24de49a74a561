"""Exponentials and logarithms on registers, as polynomials good to about 0.00002."""

from typing import Any

import numpy as np

from w2vjax.kernels.simd import helper, maximum, multiply_add


def _polynomial(function: np.ufunc, low: float, high: float) -> tuple[float, ...]:
    fit = np.polynomial.Chebyshev.interpolate(function, 5, [low, high])
    return tuple(fit.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float32))


_EXP = _polynomial(np.exp, -1, 0)
_LOG1P = _polynomial(np.log1p, 0, 1)


@helper
def exp_of_negative(x: Any) -> Any:
    """`exp(x)` for `x <= 0`. It goes no lower than `exp(-16)`."""
    root = _evaluate(_EXP, maximum(x * (1 / 16), -1))
    for _ in range(4):
        root = root * root
    return root


@helper
def log1p_of_fraction(x: Any) -> Any:
    """`log(1 + x)` for `0 <= x <= 1`."""
    return _evaluate(_LOG1P, x)


@helper
def _evaluate(coefficients: tuple[float, ...], x: Any) -> Any:
    a, b, c, d, e, f = coefficients
    high = multiply_add(multiply_add(a, x, b), x, c)
    return multiply_add(multiply_add(multiply_add(high, x, d), x, e), x, f)
