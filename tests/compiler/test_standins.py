"""NumPy's and `operator`'s names for the operators mean what they mean outside a kernel."""

import operator

import numpy as np
import pytest

import hetero as ht

FUNCTIONS = (
    *(np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.mod, np.power),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.left_shift, np.right_shift),
    *(np.logical_and, np.logical_or, np.logical_xor),
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod),
    *(operator.pow, operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift),
)


@ht.kernel
def apply_all(i, a, b, out):
    # The float32 shows whether a result is concrete or weak.
    results = [f(a[i], b[i]) for f in FUNCTIONS] + [f(i, 3) * np.float32(0.1) for f in FUNCTIONS]
    for k, result in enumerate([*results, np.negative(a[i]), np.logical_not(b[i])]):
        out[i, k] = result


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_named_operators(spec):
    a, b = np.array([-100, 7, 0, 127], np.int8), np.array([3, 0, 5, 2], np.int8)
    out, expected = np.zeros((2, 4, 2 * len(FUNCTIONS) + 2))
    ht.device(spec).launch(apply_all, 4, a, b, out)
    with np.errstate(all="ignore"):
        for i in range(4):
            apply_all(i, a, b, expected)
    assert np.array_equal(out, expected)
