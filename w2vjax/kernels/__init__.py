"""The CPU's fast path, in numba: the stock losses' gradients, and the default optimiser."""
