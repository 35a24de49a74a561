from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from w2vjax.counts import Cooccurrences, cells, cooccurrences, counting, stanford
from w2vjax.storage import streaming


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parent / "data"


@pytest.fixture(scope="session")
def from_dense():
    def convert(matrix, words=None):
        return Cooccurrences.from_scipy(scipy.sparse.csr_array(np.array(matrix)), words)

    return convert


@pytest.fixture(scope="session")
def zipf_matrix():
    """Long rows, short rows and an empty one, as text gives."""
    ranks = np.arange(1, 201)
    matrix = np.random.default_rng(0).poisson(600 / np.outer(ranks, ranks) ** 1.1) * 0.7
    matrix[17] = 0
    return matrix


@pytest.fixture(scope="module", params=[512, streaming.PIECE], ids=["many pieces", "one piece"])
def piece_size(request):
    """Lets small inputs cross the boundaries that large ones do."""
    with pytest.MonkeyPatch.context() as patch:
        for module in cells, cooccurrences, counting, stanford, streaming:
            patch.setattr(module, "PIECE", request.param)
        yield
