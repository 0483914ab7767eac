"""The order of a fold depends on its length alone."""

import functools
import operator

import numpy as np
import pytest

import hetero as ht

LENGTHS = [0, 1, 2, 16, 17, 31, 64, 127, 128, 129, 300, 16384, 16385, 3 * 16384 + 5]


@ht.kernel
def prefix_sums(i, x, lengths, out):
    out[i] = x[: lengths[i]].sum()


@ht.kernel
def whole_sum(i, x, out):
    out[i] = x.sum()


@ht.kernel
def element(i, x):
    return x[i]


@functools.cache
def values():
    rng = np.random.default_rng(11)
    return (rng.normal(size=max(LENGTHS)) * 10.0 ** rng.integers(-4, 4, max(LENGTHS))).astype("f4")


def expected(length):
    if length <= 16:
        return functools.reduce(operator.add, values()[:length], np.float32(0))
    return ht.device("numba").reduce(element, length, values())


@pytest.mark.parametrize("device", ["serial", "numba"])
def test_short_sums_go_from_left_to_right_and_long_ones_as_reduce_does(device):
    out = np.zeros(len(LENGTHS), np.float32)
    ht.device(device).launch(prefix_sums, len(LENGTHS), values(), np.array(LENGTHS), out)
    assert out.tolist() == [expected(length) for length in LENGTHS]


def test_the_order_does_not_depend_on_the_shape_or_the_strides():
    square = values()[:36].reshape(6, 6)
    for x in square, np.asfortranarray(square), square.reshape(2, 18), np.repeat(square, 2)[::2]:
        ht.device("numba").launch(whole_sum, 1, x, out := np.zeros(1, np.float32))
        assert out[0] == expected(36)


def test_special_values(written, like_numpy):
    body = """
        with_nan, tie, ones = a[0], a[1], np.ones(300, np.uint8)
        out[:4] = with_nan.max(), with_nan.argmax(), tie.argmax(), with_nan.argmin()
        out[4:] = a[i, :i].sum(), a[i, :i] @ a[i, :i], ones.sum(), (ones > 0).sum()
    """
    a = np.array([[2, np.nan, 3, np.nan], [1, 5, 5, 0]])
    like_numpy(written("i, a, out", body), 1, a, np.ones(8))
