"""The default optimiser's constants in each step, for the CPU kernel and for optax alike.

They are stated for the whole run, so that the number of steps hardly changes the result. `xp` is
NumPy or, under `jit`, `jax.numpy`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from w2vjax.kernels.update import Rates

_GAIN = 5  # On `learning_rate`.
_RISING_SHARE = 0.05
_MOMENTUM = 0.75
_FORGETTINGS = 4  # The running mean of squares spans about this part of a run.
_LEAST_STEPS = 100  # A run of fewer takes no longer strides than one of so many.
_TOKENS_AT_FULL_DECAY = 16_000_000
_LEAST_DAMPING = 0.05


class Schedule(NamedTuple):
    learning_rate: float
    steps: int
    tokens: int  # In the corpus, or 0 if that is not known.

    def shape(self, step: Any, xp: Any) -> Any:
        """Rises to 1 and then falls to 0, both linearly. `step` is counted from 1."""
        rising, left = max(_RISING_SHARE * self.steps, 1), xp.maximum(self.steps + 1 - step, 0)
        return xp.minimum(step / rising, left / (self.steps + 1 - rising))

    def filled_share(self, step: Any, xp: Any) -> Any:
        """How much of its weight the running mean of squares has by then, as it starts from 0."""
        return -xp.expm1(step * math.log1p(-self._forgetting))

    def fades(self, gap: Any, xp: Any) -> tuple[Any, Any]:
        """What is left of a row's momentum, and of its mean of squares, after so many steps."""
        return xp.exp(gap * math.log(_MOMENTUM)), xp.exp(gap * math.log1p(-self._forgetting))

    def rates(self, factor: float, decay: float, step: Any, xp: Any) -> Rates:
        """For a table with this `Table.rate` and `Table.decay`."""
        rate = _GAIN * self.learning_rate * factor * self.shape(step, xp)
        steps = max(self.steps, _LEAST_STEPS)
        return Rates(
            step=step,
            rate=xp.float32(rate),
            decay=xp.float32(rate * decay * self._decay_factor / steps),
            square_gain=xp.float32(self._forgetting),
            square_scale=xp.float32(steps / self.filled_share(step, xp)),
        )

    @property
    def _decay_factor(self) -> float:
        """The more text there is, the less its rows need holding back."""
        return math.sqrt(_TOKENS_AT_FULL_DECAY / max(self.tokens, _TOKENS_AT_FULL_DECAY))

    @property
    def _forgetting(self) -> float:
        return _FORGETTINGS / max(self.steps, _LEAST_STEPS)


def first_lead(width: int) -> np.ndarray:
    """A lead that damps nothing."""
    return np.full(width, width**-1.5, np.float32)


def leading_direction(lead: Any, whitening: float, xp: Any) -> tuple[Any, Any]:
    """The direction that a table's gradients most share, and the factor that damps it.

    Nearly every row's gradient has a large part along the mean of the rows that it is scored
    against. A large step overshoots there, and that part would fill the divisor that slows the row
    in all other directions too. The `lead` is the direction, times its share of the rows' squares.
    """
    share = xp.sqrt(xp.sum(lead * lead))
    others = xp.maximum(1 - share, 0) / max(len(lead) - 1, 1)
    return lead / share, xp.clip((others / share) ** whitening, _LEAST_DAMPING, 1)


def next_lead(lead: Any, tally: Any, rows: Any, xp: Any) -> Any:
    """One round of power iteration. `tally` sums `g * (g @ direction) / (g @ g)` over the rows."""
    found = tally / xp.maximum(rows, 1)
    return xp.where(xp.sum(found * found) > 1e-20, found, lead).astype(xp.float32)
