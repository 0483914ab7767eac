import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits


@ht.kernel
def apply(i, function, arguments, results):
    value = function(*[argument[i] for argument in arguments])
    values = value if len(results) > 1 else (value,)
    for result, part in zip(results, values, strict=True):
        result[i] = part


def run_plain(function, *arguments):
    with np.errstate(all="ignore"):
        values = [function(*row) for row in zip(*arguments, strict=True)]
    rows = [value if isinstance(value, tuple) else (value,) for value in values]
    (kind,) = {type(part) for row in rows for part in row}
    assert issubclass(kind, np.generic)
    return np.array(rows, kind).T


@pytest.fixture(scope="session")
def evaluate():
    """Maps a function over arrays, compiled, and checks that plain Python gives the same bits."""
    device = ht.device("numba")

    def run(function, *arguments):
        plain = run_plain(function, *arguments)
        results = tuple(np.zeros(row.shape, row.dtype) for row in plain)
        device.launch(apply, len(arguments[0]), function, arguments, results)
        assert_same_bits(np.array(results), plain)
        return np.array(results)

    return run
