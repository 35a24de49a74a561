"""The rotation that takes one set of vectors nearest to another: orthogonal Procrustes."""

import numpy as np

from w2vjax.vectors.search import unit_rows


def rotation(rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Fits the rows' directions, and then again with less weight on those that fit badly."""
    rows, wanted = unit_rows(rows), unit_rows(wanted)
    fit = np.vecdot(rows @ _procrustes(rows, wanted), wanted)
    return _procrustes(rows * fit.clip(0.1)[:, None] ** 2, wanted)


def _procrustes(rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd((rows.T @ wanted).astype(np.float64), full_matrices=False)
    return (left @ right).astype(np.float32)
