"""Large kernels take other paths through the lowering and LLVM, and must mean the same."""

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

ROWS = tuple(range(110))


@ht.kernel
def cuts(i, a, out):
    """It has so many checks that the end of a row and any fault go to a scalar copy."""
    total = 0.0
    for k in ROWS:
        if a[0, i] > k / 110:
            total = 0.5 * total + a[k, i]
    out[i] = total


@ht.kernel
def chain(i, a, out):
    """One block, long enough to be cut in pieces."""
    x, y = a[0, i], a[1, i]
    for k in ROWS * 3:
        x, y = 0.5 * x + y / (k + 2), 0.25 * y - x
    out[i] = x + y


@pytest.mark.parametrize("kernel", [cuts, chain])
def test_same_bits_as_python(kernel):
    a, out, expected = np.random.default_rng(0).random((110, 21)), np.zeros(21), np.zeros(21)
    for i in range(21):
        kernel(i, a, expected)
    ht.device("numba").launch(kernel, 21, a, out)
    assert_same_bits(out, expected)


def test_the_lowest_faulting_index_is_named():
    a = np.full((100, 21), 0.5)
    a[0, [11, 17]] = 1
    with pytest.raises(ht.OutOfRangeError, match="at index 11, subscript 100 is out"):
        ht.device("numba").launch(cuts, 21, a, np.zeros(21))
