"""Kernels that call what numba's users have written."""

import numba
import numpy as np
import pytest
from numba.extending import register_jitable

import hetero as ht

SCALE = 2.0


@register_jitable
def cube(x):
    return x * x * x


@numba.njit(fastmath=True, parallel=True)
def row_sum(a, i, start=0.5):
    total = start
    for j in numba.prange(a.shape[1]):
        total += cube(a[i, j]) * SCALE
    return total


@numba.vectorize
def ramp(x, edge):
    return x - edge if x > edge else 0.0


def test_they_mean_what_their_python_means(hetero_device):
    def kernel(i, a, out):
        out[i, 0], out[i, 1] = row_sum(a, i), ramp(a[i, 1], 1.5)
        out[i, 2] = numba.float32(a[i, 0]) * 0.1 + numba.uint8(i + 250) + numba.boolean(i)

    a, out = np.arange(12.0).reshape(4, 3) / 2, np.zeros((4, 3))
    hetero_device.launch(kernel, 4, a, out)
    casts = a[:, 0].astype("f4") * 0.1 + np.arange(250, 254, dtype="u1") + (np.arange(4) > 0)
    expected = [0.5 + 2 * (a**3).sum(1), np.maximum(a[:, 1] - 1.5, 0), casts]
    assert np.array_equal(out.T, expected)
    total = hetero_device.reduce(lambda i, a: ramp(a[i], 1.5).sum(), 4, a)
    assert total == np.maximum(a - 1.5, 0).sum()


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_they_can_be_kernels_and_arguments_and_are_never_stale(spec, monkeypatch):
    device, a = ht.device(spec), np.ones((2, 3))

    def apply(i, function, a):
        return function(a, i)

    assert device.reduce(numba.njit(lambda i: 3 * i), 4) == 18
    assert device.reduce(apply, 2, row_sum, a) == 13
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert device.reduce(apply, 2, row_sum, a) == 19
    assert device.reduce(apply, 2, numba.njit(lambda a, i: a[i, 0]), a) == 2
    for kind, expected in (numba.uint8, 1), (numba.float32, 1.5):
        assert device.reduce(lambda i, cast: cast(np.float64(1.5)), 1, kind) == expected


@numba.njit
def counted(n):
    seen = {}
    seen[n] = 1
    return len(seen)


@numba.njit
def whose(n):
    return numba.get_thread_id()


@pytest.mark.parametrize(
    ("helper", "line", "clue"), [(counted, 2, "seen = {}"), (whose, 2, "get_thread_id` is not")]
)
def test_what_cannot_be_read_is_refused_at_its_own_line(helper, line, clue):
    with pytest.raises(ht.KernelError) as refused:
        ht.device("numba").reduce(lambda i: helper(i), 4)
    line += helper.py_func.__code__.co_firstlineno
    assert f'test_numba_code.py", line {line}' in str(refused.value)
    assert clue in str(refused.value)
