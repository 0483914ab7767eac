"""`map`, and transposed buffers."""

import math
import operator
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hetero as ht

SCALE = 2


@pytest.fixture(params=["numba", "numba,numba:lanes=2"])
def device(request):
    return ht.device(request.param)


def affine(x, y):
    return 3 * x + y


def counting(*shape):
    return np.arange(math.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (counting(4, 5, 6), counting(4, 5, 6)),
        (counting(4, 1, 6), counting(5, 1)),
        (counting(6, 4).T, counting(4, 12)[::-1, ::2]),
        (counting(3), 0.5),
        (counting(3), np.array(0.5)),
        (counting(0, 3), counting(3)),
        (counting(1, 1), counting(1)),
        (counting(2, 1, 2, 1, 2, 1, 2), counting(2, 1, 2, 1, 2, 1)),
        ([1, 2], [[1], [2]]),
    ],
)
def test_operands_broadcast_as_in_numpy(x, y):
    result = ht.device("numba").map(affine, x, y)
    assert_array_equal(result, affine(np.asarray(x), y), strict=True)


def test_numbers_give_a_number():
    assert repr(ht.device("numba").map(affine, 1, 2.0)) == "np.float64(5.0)"


def test_a_buffer_gives_a_buffer(device):
    x = counting(3, 4)
    result = device.map(affine, device.array(x).T, x[:, 0])
    assert isinstance(result, ht.Buffer)
    assert_array_equal(result.numpy(), affine(x.T, x[:, 0]), strict=True)


class Table(NamedTuple):
    values: np.ndarray


def test_any_function_of_kernel_code_will_do():
    device, x = ht.device("numba"), np.array([1.0, 4.0])
    assert device.map(np.sqrt, x).tolist() == [1, 2]
    assert device.map(operator.lt, x, 2).tolist() == [True, False]
    assert device.map(ht.grad(lambda x: x * x), x).tolist() == [2, 8]
    assert device.map(lambda k, table: table.values[k], [1, 1, 0], Table(x)).tolist() == [4, 4, 1]
    assert_array_equal(device.map(divmod, x, 3), divmod(x, 3))


def test_the_type_follows_a_global(monkeypatch):
    def scaled(x):
        return x * SCALE

    device, x = ht.device("numba"), np.arange(3)
    assert_array_equal(device.map(scaled, x), x * 2, strict=True)
    monkeypatch.setitem(globals(), "SCALE", 0.5)
    assert_array_equal(device.map(scaled, x), x * 0.5, strict=True)


@pytest.mark.parametrize("on_device", [False, True])
def test_out_may_overlap_an_operand(device, on_device):
    expected = counting(5, 5)
    x = device.array(expected) if on_device else expected.copy()
    assert device.map(affine, x, x.T, out=x) is x
    device.map(affine, x[:-1], 1, out=x[1:])
    expected = affine(expected, expected.T)
    expected[1:] = affine(expected[:-1], 1)
    assert_array_equal(np.asarray(x), expected)


def test_operands_broadcast_to_out(device):
    out = device.map(affine, counting(3), 1, out=np.zeros((2, 3)))
    assert out.tolist() == [[1, 4, 7]] * 2


@pytest.mark.parametrize(
    ("operands", "out", "complaint"),
    [
        ((counting(2, 3), counting(2)), None, r"\(2, 3\), \(2,\) don't broadcast"),
        ((counting(2, 3), 1), np.zeros(3), r"shape \(2, 3\), and `out` has \(3,\)"),
        ((counting(3), 1), np.zeros(3, int), "can't hold"),
        ((counting(3), 1), [0, 0, 0], "`out` has 3"),
        ((np.array(["a"]), 1), None, "can't hold <U1"),
        ((np.ma.array([1.0]), 1), None, "mask"),
    ],
)
def test_bad_input_is_refused(device, operands, out, complaint):
    with pytest.raises(ht.InputError, match=complaint):
        device.map(affine, *operands, out=out)


def test_a_function_must_give_numbers():
    def nothing(x):
        pass

    with pytest.raises(ht.KernelError, match="`nothing` can't be mapped"):
        ht.device("numba").map(nothing, counting(3))


def test_a_transposed_buffer_is_a_view(device):
    buffer = device.array(x := counting(2, 3, 4))
    assert_array_equal(buffer.T.numpy(), x.T)
    buffer.T[1] = x.T[1] = -counting(3, 2)
    assert_array_equal(buffer.numpy(), x)
