import numpy as np
import pytest

import hetero as ht
from hetero.language.trees import leaves
from hetero.testing import assert_same_bits


@ht.kernel
def apply(i, function, columns, out):
    for k, value in enumerate(leaves(function(*[column[i] for column in columns]))):
        out[k, i] = value


@pytest.fixture(scope="session")
def everywhere():
    """Maps a function over columns in plain Python, and checks that devices give the same bits."""

    def run(function, *columns, specs=("numba",)):
        columns = tuple(map(np.array, columns))
        outside = np.array([leaves(function(*row)) for row in zip(*columns, strict=True)]).T
        for spec in specs:
            out = np.zeros(outside.shape, outside.dtype)
            ht.device(spec).launch(apply, len(columns[0]), function, columns, out)
            assert_same_bits(out, outside, spec)
        return outside

    return run
