import numpy as np
import pytest

import hetero as ht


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


def bits(array):
    """The bits of each real part, with all NaNs alike."""
    parts = np.ascontiguousarray(array).view(array.real.dtype)
    return np.where(np.isnan(parts), parts.dtype.type(np.nan), parts).view(f"u{parts.itemsize}")


@pytest.fixture(scope="session")
def evaluate():
    """Maps a function over arrays, compiled, and checks that plain Python gives the same bits."""
    device = ht.device("numba")

    def run(function, *arguments):
        plain = run_plain(function, *arguments)
        results = tuple(np.zeros(row.shape, row.dtype) for row in plain)
        device.launch(apply, len(arguments[0]), function, arguments, results)
        np.testing.assert_array_equal(bits(np.array(results)), bits(plain))
        return np.array(results)

    return run
