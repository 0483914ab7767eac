"""Reductions along axes on one device."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hetero as ht
from hetero.runtime.reductions.axes import schemes
from hetero.testing import assert_same_bits
from hetero.testing.kit.axes import ordered_sums

from ..outside import required_device

GPU_STYLE = "opencl:cpu:work_items=true"


@pytest.fixture
def device():
    return ht.device("numba")


def cell(index, a):
    return a[index]


def normal(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


SHAPES = [
    *[((1000, n), (1,)) for n in (16, 17, 100, 128, 129)],
    *[((n, 4200), (0,)) for n in (3, 100, 200, 700)],
    ((3, 5 * ht.BLOCK + 1), (1,)),
    *[((3 * ht.BLOCK + 9, n), (0,)) for n in (3, 9, 130)],
    ((7, 300, 41), (1,)),
    ((3, 2, 2 * ht.BLOCK + 5), (0, 2)),
    ((5, 3000, 3), (1, 2)),
    ((37, 50, 19), (0, 1)),
]


@pytest.mark.parametrize(("shape", "axes"), SHAPES, ids=str)
def test_the_order_follows_from_the_lengths(device, shape, axes):
    a = normal(shape)
    assert_same_bits(device.reduce(cell, shape, a, axis=axes), ordered_sums(a, axes))


@pytest.mark.parametrize(
    ("shape", "axes"), [((700, 300), (0,)), ((2 * ht.BLOCK + 9, 3), (0,)), ((9, 71, 30), (1, 2))]
)
def test_threads_that_take_many_leaves_keep_the_order(shape, axes, monkeypatch):
    monkeypatch.setattr(schemes, "_THREADS_A_WIDTH", 8)
    a = normal(shape)
    sums = required_device(GPU_STYLE).reduce(cell, shape, a, axis=axes)
    assert_same_bits(sums, ordered_sums(a, axes))


def test_a_line_has_the_bits_of_its_own_reduction_and_of_a_fold(device):
    def row_sum(i, a, out):
        out[i] = a[i].sum()

    for length in (9, 20_000):
        a, folded = normal((3, length)), np.empty(3, np.float32)
        device.launch(row_sum, 3, a, folded)
        assert_same_bits(device.reduce(cell, a.shape, a, axis=1), folded)
    assert_same_bits(device.reduce(cell, a.shape[1], a[2]), folded[2])


@pytest.mark.parametrize("axis", [0, 1])
def test_the_layout_changes_no_bit(device, axis):
    a = normal((300, 200))
    spaced = np.zeros((600, 600), a.dtype)[::-2, ::3]
    spaced[...] = a
    for view in np.asfortranarray(a), spaced, device.array(a.T).T:
        assert_same_bits(device.reduce(cell, a.shape, view, axis=axis), ordered_sums(a, (axis,)))


def test_long_columns_of_float32_do_not_saturate(device):
    sums = device.reduce(lambda index: np.float32(1), (20_000_000, 2), axis=0)
    assert_same_bits(sums, np.float32([2e7, 2e7]))


@pytest.mark.parametrize("axis", [-1, (0, -1), [2, 0], (), (0, 1, 2), np.int64(1)], ids=str)
def test_axes_are_named_as_in_numpy(device, axis):
    a = np.arange(60, dtype=np.int8).reshape(3, 4, 5)
    expected = a.sum(tuple(axis) if isinstance(axis, list) else axis)
    assert_array_equal(device.reduce(cell, a.shape, a, axis=axis), expected, strict=True)


def test_ranges_keep_their_starts_and_steps(device):
    rows, columns = range(9, -4, -3), range(-5, 70, 2)
    largest = device.reduce(lambda ij: ij[0] * ij[1], (rows, columns), axis=1, op="max")
    assert_array_equal(largest, np.outer(rows, columns).max(1), strict=True)


def test_empty_axes_follow_numpy(device):
    a = np.zeros((0, 2))
    assert device.reduce(cell, a.shape, a, axis=1, op="min").shape == (0,)
    assert device.reduce(cell, a.shape, a, axis=0).tolist() == [0, 0]
    for space in (0, 2), (0, 0):
        with pytest.raises(ht.InputError, match="empty axis has no min"):
            device.reduce(cell, space, a, axis=0, op="min")


def test_an_op_of_ones_own_gets_whole_tuples(device):
    def lower(a, b):
        return a if (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1])) else b

    a = np.random.default_rng(1).integers(0, 50, (40_000, 3)).astype(float)
    least, where = device.reduce(
        lambda ij, a: (a[ij], ij[0]), a.shape, a, axis=0, op=lower, identity=(math.inf, 0)
    )
    assert_array_equal((least, where), (a.min(0), a.argmin(0)))


@pytest.mark.parametrize("spec", ["numba", GPU_STYLE])
def test_a_kernel_that_writes_runs_once_for_each_index(spec):
    def visit(index, visits):
        visits[index] += 1
        return True

    visits = np.zeros((5, 150), np.int32, order="F")
    assert required_device(spec).reduce(visit, visits.shape, visits, axis=1).tolist() == [150] * 5
    assert_array_equal(visits, 1)


def test_a_race_is_noticed(device):
    def overwrite(index, last):
        last[index[0]] = index[1]
        return 1.0

    with pytest.raises(ht.RaceError):
        device.reduce(overwrite, (4, 40), np.zeros(4), axis=1)


def test_a_sum_of_python_ints_does_not_wrap(device):
    def large(index):
        return 2**61

    with pytest.raises(ht.KernelOverflowError):
        device.reduce(large, (2, 40), axis=1)
    device.reduce(large, (2, 40), axis=1, out=(out := device.zeros(2, int)))
    with pytest.raises(ht.LaunchError, match="overflows"):
        out.numpy()


def test_out_may_be_a_view_another_type_or_part_of_an_argument(device):
    a = normal((30, 30))
    buffer, expected = device.array(a), ordered_sums(a, (0,))
    for out in device.empty(30, a.dtype), device.empty(30), np.empty(30, a.dtype), buffer[0]:
        assert device.reduce(cell, a.shape, buffer, axis=0, out=out) is out
        assert_array_equal(np.asarray(out), expected)


def test_out_takes_a_small_array_with_its_own_axis_first(device):
    out = device.zeros((2, 3))
    device.reduce(lambda ij: np.array([ij[0], 1.0]), (3, 30), axis=1, out=out)
    assert out.numpy().tolist() == [[0, 30, 60], [30, 30, 30]]


def test_it_can_be_recorded(device):
    a, out = device.zeros((3, 40_000), np.float32), device.empty(3, np.float32)
    with device.record() as step:
        device.reduce(cell, a.shape, a, axis=1, out=out)
        with pytest.raises(ht.InputError, match="out="):
            device.reduce(cell, a.shape, a, axis=1)
    a.write(values := normal(a.shape))
    step.replay()
    assert_same_bits(out.numpy(), ordered_sums(values, (1,)))


@pytest.mark.parametrize("spec", ["numba", "numba,serial"])
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"axis": 2}, "from -2 to 1"),
        ({"axis": (1, -1)}, "repeated"),
        ({"axis": 1.0}, "an int or a tuple"),
        ({"axis": True}, "an int or a tuple"),
        ({"axis": 1, "op": "mean"}, "Unknown op"),
        ({"axis": 1, "out": np.zeros(3)}, r"shape \(2,\), and `out` has \(3,\)"),
        ({"axis": 1, "out": np.zeros(2, int)}, "can't hold"),
        ({"axis": 1, "out": (np.zeros(2), np.zeros(2))}, "`out` has 2"),
        ({"axis": 1, "out": np.broadcast_to(0.0, 2)}, "read-only"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(spec, options, complaint):
    with pytest.raises(ht.InputError, match=complaint):  # a run would go out of range
        ht.device(spec).reduce(cell, (2, 3), np.zeros((1, 1), np.float32), **options)
