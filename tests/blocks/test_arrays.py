"""The algorithms of hetero_kernels, against NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hetero as ht
from hetero.testing import assert_same_bits
from hetero_kernels import argmax, argmin, argsort, compact, cumsum, dot, histogram, sort

from ..outside import required_device
from .conftest import GPU_STYLE

SIZES = 0, 1, 2, 127, 2176, 2179, 100_003, 10**7
SPECIALS = np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324


def normal(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def awkward(dtype, size=3001):
    """The type's whole range, with many ties."""
    random = np.random.default_rng(1)
    if np.issubdtype(dtype, np.floating):
        pool = np.array([*SPECIALS, *normal(50) * 10.0 ** random.integers(-30, 30, 50)], dtype)
    elif dtype is bool:
        pool = np.array([False, True])
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = np.array([low, high, 0, *random.integers(low, high, 50, dtype)], dtype)
    return random.choice(pool, size)


def assert_same_histogram(device, x, *arguments, **options):
    counts, edges = histogram(device, x, *arguments, **options)
    expected_counts, expected_edges = np.histogram(x, *arguments, **options)
    assert_array_equal(edges, expected_edges, strict=True)
    assert_array_equal(counts, expected_counts, strict=True)


@pytest.mark.parametrize("size", SIZES)
def test_every_size(device, size):
    x, weights = normal(size).round(3), normal(size, seed=1)
    buffer = device.array(x)

    assert_allclose(cumsum(device, buffer).numpy(), np.cumsum(x), rtol=0, atol=size * 1e-15)
    assert_array_equal(cumsum(device, x > 0).numpy(), np.cumsum(x > 0), strict=True)
    assert_same_bits(compact(device, buffer, x > 1).numpy(), x[x > 1])
    assert dot(device, buffer, weights) == pytest.approx(np.dot(x, weights), rel=1e-11, abs=0)
    sums, _ = histogram(device, buffer, 60, (-3, 3), weights)
    assert_allclose(sums, np.histogram(x, 60, (-3, 3), weights=weights)[0], rtol=1e-10)
    if size:
        assert (argmin(device, buffer), argmax(device, buffer)) == (x.argmin(), x.argmax())

    x[100::101] = np.nan
    order = np.argsort(x, stable=True)
    assert_array_equal(argsort(device, x).numpy(), order, strict=True)
    assert_same_bits(sort(device, x).numpy(), x[order])
    assert_same_histogram(device, x, 60, (-3, 3))
    if size:
        assert (argmin(device, x), argmax(device, x)) == (x.argmin(), x.argmax())


def test_floats_have_the_same_bits_on_every_device(any_device):
    x, reference = normal(2203), ht.device("numba")
    assert_same_bits(cumsum(any_device, x).numpy(), cumsum(reference, x).numpy())
    assert_same_bits(dot(any_device, x, x[::-1].copy()), dot(reference, x, x[::-1].copy()))


def test_sort_and_histogram_on_every_device(any_device):
    keys = np.random.default_rng(2).integers(0, 700, 307)
    assert_array_equal(argsort(any_device, keys).numpy(), np.argsort(keys, stable=True))
    assert_same_histogram(any_device, keys, 7, (0, 630))


@pytest.mark.parametrize("size", [1, 2816, 10_007])
def test_threads_sort_stably_over_several_tiles(size):
    keys = np.random.default_rng(3).integers(-2000, 2000, size)
    order = argsort(required_device(GPU_STYLE), keys).numpy()
    assert_array_equal(order, np.argsort(keys, stable=True))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.uint64, np.float32])
def test_sorting_is_stable_over_the_whole_range(device, dtype):
    keys = awkward(dtype)
    order = np.argsort(keys, stable=True)
    assert_array_equal(argsort(device, keys).numpy(), order)
    assert_same_bits(keys, awkward(dtype))


def test_sort_keeps_the_order_of_zeros_and_of_nans(device):
    keys = awkward(np.float64)
    assert sort(device, keys).numpy().tobytes() == keys[np.argsort(keys, stable=True)].tobytes()
    assert sort(device, [7.0, 7.0]).numpy().tolist() == [7, 7]


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_integer_sums_widen_and_wrap_as_numpys(device, dtype):
    x = awkward(dtype)
    assert_array_equal(cumsum(device, x).numpy(), np.cumsum(x), strict=True)
    assert_same_bits(dot(device, x, x), np.dot(x, x))


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_cumsum_keeps_an_inexact_type(device, dtype):
    x = (np.arange(3001) % 7 * (1 + 2j if dtype is np.complex128 else 1)).astype(dtype)
    assert_array_equal(cumsum(device, x).numpy(), np.cumsum(x), strict=True)


def test_cumsum_carries_infinity_and_nan_forward_only(device):
    x = np.ones(9001)
    x[[2500, 7001]] = np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        assert_array_equal(cumsum(device, x).numpy(), np.cumsum(x))


@pytest.mark.parametrize(
    "x",
    [[3.0, 1.0, 3.0, 1.0], [0.0, -0.0], [-0.0, 0.0], [1, np.nan, -np.inf, np.nan], [np.inf] * 3],
)
def test_the_first_extreme_or_nan_wins(device, x):
    assert (argmin(device, x), argmax(device, x)) == (np.argmin(x), np.argmax(x))


def test_compact_takes_a_function_or_any_truth_values(device):
    x = awkward(np.float64)
    assert_same_bits(compact(device, x, lambda value: value > 0).numpy(), x[x > 0])
    assert_same_bits(compact(device, x, x).numpy(), x[x != 0])
    assert compact(device, x, np.zeros(len(x), bool)).shape == (0,)


def test_arrays_are_flattened_in_numpys_order(device):
    x = np.arange(24.0).reshape(4, 6)
    assert_array_equal(cumsum(device, x.T).numpy(), np.cumsum(x.T))
    assert_array_equal(cumsum(device, device.array(x)).numpy(), np.cumsum(x))
    assert_array_equal(cumsum(device, device.array(x)[:, 1:3]).numpy(), np.cumsum(x[:, 1:3]))


def test_a_pool_runs_them_too():
    pool, x = ht.device("numba:threads=1,numba:threads=1"), np.arange(5000.0) % 11
    assert_array_equal(cumsum(pool, x).numpy(), np.cumsum(x))
    assert_array_equal(sort(pool, x).numpy(), np.sort(x))
    assert_same_histogram(pool, x, weights=x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_histogram_puts_edges_and_their_neighbours_where_numpy_does(device, dtype):
    for bins, limits in [(7, (0.1, 0.8)), (1000, (-1e3, 1 / 3)), (5003, (1e-3, 2e-3)), (1, (2, 2))]:
        edges = np.histogram_bin_edges(np.zeros(0, dtype), bins, limits)
        near = [np.nextafter(edges, dtype(way)) for way in (-np.inf, np.inf)]
        x = np.concatenate([edges, *near, np.array(SPECIALS, dtype)])
        assert_same_histogram(device, x, bins, limits)


def test_histogram_finds_its_range_or_takes_edges(device):
    x = normal(1009)
    assert_same_histogram(device, x)
    assert_same_histogram(device, x[:0])
    assert_same_histogram(device, x[:1], 3)
    assert_same_histogram(device, x.round(1), [-np.inf, -1, 0, 0, 0.3, 2])
    assert_same_histogram(device, x, 9, weights=np.arange(1009) * 2**40)


def test_large_weights_do_not_drown_small_ones(device):
    x = np.arange(6000) % 60 + 0.5
    weights = normal(6000) * 1e10 ** (x - 30)
    exact = [math.fsum(weights[k::60]) for k in range(60)]
    assert_allclose(histogram(device, x, 60, (0, 60), weights)[0], exact, rtol=1e-13)


@pytest.mark.parametrize("scale", [2.0**-1060, 1.0, 2.0**990])
def test_weights_that_cancel_leave_the_exact_rest(device, scale):
    large = normal(3000) * 1e6 * scale
    weights = np.concatenate([large, [0.1 * scale], -large])
    assert histogram(device, np.zeros(6001), 1, (0, 1), weights)[0] == [0.1 * scale]


@pytest.mark.parametrize("bins", [7, 5000])
def test_weighted_sums_have_the_same_bits_with_threads(bins):
    x, weights = normal(3001), normal(3001, seed=1) ** 9
    ours, theirs = (
        histogram(required_device(spec), x, bins, (-2, 2), weights)[0]
        for spec in ("numba", GPU_STYLE)
    )
    assert_same_bits(ours, theirs)
    places = np.digitize(x, np.linspace(-2, 2, bins + 1)) - 1
    assert_allclose(ours, [math.fsum(weights[places == k]) for k in range(bins)], rtol=1e-15)


def test_weights_that_are_not_finite_spoil_their_own_bins(device):
    x = [0.5, 1.5, 1.5, 2.5, 2.5, 3.5, 9.0]
    weights = [np.inf, np.inf, -np.inf, np.nan, 1.0, 2.0, np.nan]
    assert_array_equal(histogram(device, x, 4, (0, 4), weights)[0], [np.inf, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (argmin, ([],), "empty"),
        (argmax, ([1j],), "complex"),
        (sort, ([1j],), "complex"),
        (cumsum, (["a"],), "can't hold"),
        (cumsum, ([[1], [1, 2]],), "no array"),
        (cumsum, (np.ma.masked_array([1.0], [True]),), "mask"),
        (compact, ([1, 2], [True]), "sizes"),
        (dot, ([[1.0]], [[1.0]]), "vectors"),
        (histogram, ([1.0], 0), "positive"),
        (histogram, ([1.0], "auto"), "count"),
        (histogram, ([1.0], [1.0]), "two edges"),
        (histogram, ([1.0], 3, (2, 1)), "larger"),
        (histogram, ([1.0, np.nan],), "not finite"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(ht.InputError, match=message):
        function(ht.device("numba"), *arguments)
