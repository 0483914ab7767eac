"""The passes that remove checks and branches remove those that they should, and no others."""

import math

import numpy as np
import pytest

import hetero as ht
from hetero_kernels import random

SPECS = ["numba:lanes=1", "numba:lanes=8"]


def strided_sum(i, x, out, offset, stride, count):
    total = 0.0
    for k in range(count):
        total += x[offset + i * stride - 2 * k]
    out[i] = total


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize(
    ("offset", "stride", "count"),
    [
        (4, 3, 3),  # from the first cell to the last
        (3, 3, 3),
        (5, 3, 3),
        (97, -3, 3),
        (96, -3, 3),
        (4, 2**61, 1),  # wraps back into range at every eighth index
        (4, 2**64 // 31 + 1, 1),  # wraps back at the last index
        (2**63 - 1, 1, 1),
        (-(2**63), 1, 2),
        (-5, 1, 0),
        (-5, 1, -1),
    ],
)
def test_hoisted_checks_fault_exactly_where_plain_ones_would(spec, offset, stride, count):
    x, out = np.arange(98.0), np.zeros(32)
    subscripts = [
        [(offset + i * stride - 2 * k + 2**63) % 2**64 - 2**63 for k in range(count)]
        for i in range(32)
    ]
    faults = [(i, j) for i, row in enumerate(subscripts) for j in row if not 0 <= j < len(x)]
    if faults:
        with pytest.raises(IndexError, match="at index {}, subscript {} is".format(*faults[0])):
            ht.device(spec).launch(strided_sum, 32, x, out, offset, stride, count)
    else:
        ht.device(spec).launch(strided_sum, 32, x, out, offset, stride, count)
        assert out.tolist() == [sum(row) for row in subscripts]


def test_a_guarded_subscript_does_not_fault_for_being_hoisted():
    def difference(i, x, out):
        out[i] = x[i] - (x[i - 1] if i > 0 else 0.0)

    x, out = np.arange(50.0) ** 2, np.zeros(50)
    ht.device("numba").launch(difference, 50, x, out)
    assert np.array_equal(out, np.diff(x, prepend=0))


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize(("low", "high"), [(0, 19), (3, 11), (-1, 19), (0, 20), (19, 0), (20, 0)])
def test_clamped_subscripts_fault_only_if_the_clamp_lets_them_out(spec, low, high):
    def clamped(i, x, out, low, high):
        out[i] = x[max(min(2 * i - 9, high), low)]

    x, out = np.arange(20.0), np.zeros(32)
    subscripts = np.maximum(np.minimum(2 * np.arange(32) - 9, high), low)
    outside = np.flatnonzero((subscripts < 0) | (subscripts >= 20))
    if outside.size:
        with pytest.raises(IndexError, match=f"at index {outside[0]},"):
            ht.device(spec).launch(clamped, 32, x, out, low, high)
    else:
        ht.device(spec).launch(clamped, 32, x, out, low, high)
        assert np.array_equal(out, subscripts)


def test_whole_vectors_of_a_stencil_load_without_masks():
    def smooth(i, x, out):
        out[i] = x[i - 1] + x[i + 1]

    code = ht.device("numba:lanes=8").source(smooth, range(1, 99), np.zeros(100), np.zeros(100))
    lean = code[: code.index("llvm.masked")]
    assert lean.count("= load <8 x double>, ptr") >= 2
    assert "store <8 x double>" in lean


def test_random_numbers_need_no_special_cases_in_the_math_library():
    def of_random(i, x, out):
        u, v, _, _ = random.uniform4(1, i, 0)
        out[i] = math.log(u * v) + x[i]

    def of_anything(i, x, out):
        u, v, _, _ = random.uniform4(1, i, 0)
        out[i] = math.log(u * v + x[i])

    device, arrays = ht.device("numba:lanes=1"), (np.zeros(1), np.zeros(1))
    infinity = "0x7ff0000000000000"
    assert infinity not in device.source(of_random, 1, *arrays)
    assert infinity in device.source(of_anything, 1, *arrays)


def thresholds(i, small, out):
    """Conditions that hold at the very ends of their operands' intervals only."""
    byte = np.uint8(i)
    scaled = (np.uint64(byte) << 44 | np.float64(1).view(np.uint64)).view(np.float64) - 1.5
    conditions = (
        byte + np.uint8(1) < 1,
        np.int16(byte) * -2 <= -510,
        scaled <= -0.5,
        abs(scaled) <= 0,
        scaled * scaled >= 0.25,
        (np.int8(byte) & 127) >> 2 >= 31,
        np.float32(byte) / small >= math.inf,
    )
    for k, condition in enumerate(conditions):
        if condition:
            out[k] = i


def test_branches_at_the_ends_of_intervals_are_kept():
    out = np.full(7, -1)
    for i in (0, 128, 255):
        ht.device("numba").launch(thresholds, range(i, i + 1), np.float32(1e-38), out)
    assert out.tolist() == [255, 255, 0, 128, 0, 255, 255]
