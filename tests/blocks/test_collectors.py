"""Histograms and records that a kernel adds to while it is reduced."""

import io
import math
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hetero as ht
from hetero.runtime.reductions import packing
from hetero.testing import assert_same_bits

from ..dispatch.launching import mpiexec
from ..outside import python, required_device
from .conftest import GPU_STYLE

SIZE = 3 * ht.BLOCK + 1009
X, WEIGHTS = np.random.default_rng(0).normal(size=(2, SIZE))
LINE, PLANE = ht.Bins(20, -2, 2), (ht.Bins(4, -1, 1), ht.Bins(3, 0, 0.7))


class Hit(NamedTuple):
    index: object
    position: object


def observe(i, x, weights, spectra, hits):
    spectra.fill(x[i], (x[i], weights[i]), weight=(weights[i], 1.0, -x[i]))
    if x[i] > 1:
        hits.emit(Hit(i, (x[i], weights[i])))
    return weights[i]


def run(device, space, **options):
    spectra = ht.Histograms(LINE, PLANE, max_weight=(100, 1, 100))
    hits = ht.Records(Hit(np.int32, (float, np.float32)), SIZE)
    return device.partial(observe, space, X, WEIGHTS, spectra, hits, **options)


def with_flow(edges):
    """Edges with which NumPy counts underflow and overflow, if nothing lies on the last edge."""
    return [[-np.inf, *axis, np.inf] for axis in edges]


def assert_as_numpy(partial, size):
    x, weights = X[:size], WEIGHTS[:size]
    for histogram, sample in zip(partial.histograms, ([x], [x, weights]), strict=True):
        for k, weight in enumerate((weights, np.ones(size), -x)):
            for sums, power in ((histogram.sums, 1), (histogram.squares, 2)):
                bins = with_flow(histogram.edges)
                expected, _ = np.histogramdd(sample, bins, weights=weight**power)
                assert_allclose(sums[k], expected, rtol=1e-11)
    (hits,) = partial.records
    assert_array_equal(hits.index, np.flatnonzero(x > 1).astype(np.int32), strict=True)
    assert_same_bits(hits.position, (x[x > 1], weights[x > 1].astype(np.float32)))


def assert_same_results(actual, expected):
    assert actual.digest == expected.digest
    assert_same_bits(actual.histograms, expected.histograms)
    assert_same_bits(actual.records, expected.records)


@pytest.fixture(scope="module")
def whole():
    return run(ht.device("numba"), SIZE)


@pytest.mark.parametrize("size", [0, 1, 127, ht.BLOCK, SIZE])
def test_they_equal_numpys(device, size):
    assert_as_numpy(run(device, size), size)


def test_every_device_gives_the_same_bits(any_device):
    space = range(ht.BLOCK - 70, ht.BLOCK + 131)
    assert_same_results(run(any_device, space), run(ht.device("numba"), space))


def test_partial_results_merge_in_any_order(device, whole):
    cuts = 0, ht.BLOCK, 3 * ht.BLOCK, SIZE
    a, b, c = (run(device, range(*ends)) for ends in pairwise(cuts))
    assert_same_results(c.merge(a).merge(b), whole)
    assert c.merge(a).units == (range(1), range(3, 4))


def test_a_run_that_ended_inside_a_block_is_stored_and_extended(device, whole):
    first = run(device, ht.BLOCK + 500)
    stored = run(device, 0).restored(first.to_bytes())
    assert_same_results(stored, first)
    kept = stored.trimmed()
    assert kept.count == ht.BLOCK
    assert_same_results(kept.merge(run(device, range(kept.count, SIZE))), whole)


def test_a_pool_and_a_checkpoint_count_each_index_once(whole, tmp_path):
    pool, path = ht.device("numba:threads=1,numba:threads=1"), tmp_path / "run.checkpoint"
    assert_as_numpy(run(pool, ht.BLOCK + 500, checkpoint=path), ht.BLOCK + 500)
    assert_same_results(run(pool, SIZE, checkpoint=path), whole)
    assert_same_results(run(ht.device("numba"), SIZE, checkpoint=path), whole)


def test_every_rank_gets_the_same_results(whole, tmp_path):
    program = (
        "import pathlib, sys, hetero as ht; from tests.blocks.test_collectors import SIZE, run; "
        "cluster = ht.cluster('numba'); data = run(cluster, SIZE).to_bytes(); "
        "pathlib.Path(sys.argv[1], str(cluster.rank)).write_bytes(data)"
    )
    root = Path(__file__).parents[2]
    ranks = python("-c", program, tmp_path, path=[root], launcher=mpiexec(2))
    assert ranks.returncode == 0, ranks.stderr
    for rank in "01":
        assert_same_results(whole.restored((tmp_path / rank).read_bytes()), whole)


def test_damaged_or_foreign_bytes_are_refused(whole):
    data = whole.to_bytes()
    for damaged in (b"", b"[]\n", data[:20], data[:-1], data + b"\0"):
        with pytest.raises(ht.InputError, match="damaged"):
            whole.restored(damaged)
    later = io.BytesIO()
    packing.pack(later.write, {"format": 3}, [])
    with pytest.raises(ht.InputError, match="another format"):
        whole.restored(later.getvalue())
    with pytest.raises(ht.InputError, match="another reduction"):
        weigh(ht.device("numba"), [1.0], 1).restored(data)


def weigh(device, weights, max_weight, space=None):
    def kernel(i, weights, histogram):
        histogram.fill(0.5, weight=weights[i % len(weights)])

    histogram = ht.Histograms(ht.Bins(1, 0, 1), max_weight=max_weight)
    return device.partial(kernel, space or len(weights), np.array(weights), histogram)


@pytest.mark.parametrize("scale", [1e-150, 1.0, 1e150])
def test_sums_are_exact_where_floats_cancel(device, scale):
    weights = np.concatenate([WEIGHTS * 1e6, [0.1], WEIGHTS * -1e6]) * scale
    (histogram,) = weigh(device, weights, 1e7 * scale).histograms
    assert histogram.sums[1] == pytest.approx(0.1 * scale, rel=1e-15, abs=0)


def spread_out(i, x, weights, histogram):
    histogram.fill(x[i], weight=weights[i])


@pytest.mark.parametrize(("steepness", "max_weight"), [(80, 1), (0, 1e30), (740, 1e300)])
def test_every_bin_has_float64s_precision(device, steepness, max_weight):
    x = np.linspace(0, 1, 400, endpoint=False)
    weights, histogram = (
        np.exp(-steepness * x),
        ht.Histograms(ht.Bins(8, 0, 1), max_weight=max_weight),
    )
    partial = device.partial(spread_out, len(x), x, weights, histogram)
    (found,) = partial.restored(partial.to_bytes()).histograms
    for actual, terms in (found.sums, weights), (found.squares, weights**2):
        expected = [math.fsum(row) for row in terms.reshape(8, -1)]
        np.testing.assert_allclose(actual[1:-1], expected, rtol=4e-16, atol=1e-320)


def test_a_weight_too_small_for_a_large_table_is_an_error():
    arguments = spread_out, 1, np.zeros(1), np.array([1e-60])
    bins, device = ht.Bins(20_000, 0, 1), ht.device("numba")
    with pytest.raises(OverflowError, match=r"1e-60.*exact=False"):
        device.partial(*arguments, ht.Histograms(bins, max_weight=1))
    rounded = device.partial(*arguments, ht.Histograms(bins, max_weight=1, exact=False))
    assert not rounded.histograms[0].sums.any()


def test_float32_points_fall_as_numpy_has_them(device):
    x, histogram = np.arange(11, dtype=np.float32) / 10, ht.Histograms(ht.Bins(10, 0, 1))
    (found,) = device.partial(lambda i, x, h: h.fill(x[i]), len(x), x, histogram).histograms
    assert found.sums[1:-1].tolist() == np.histogram(x, 10, (0, 1))[0].tolist()


@pytest.mark.parametrize("weight", [0.9375, -0.9375])
def test_sums_carry_past_64_bits(device, weight):
    size = 600 * ht.BLOCK
    first, second = (weigh(device, [weight], 0.99, x) for x in (size, range(size, 3 * size)))
    for partial in (first, second, first.merge(second)):
        (histogram,) = partial.histograms
        assert partial.value == partial.count
        assert histogram.sums.tolist() == [0, partial.count * weight, 0]
        assert histogram.squares.tolist() == [0, partial.count * weight**2, 0]


def test_groups_that_share_a_scratch_empty_it_in_time(monkeypatch):
    monkeypatch.setattr("hetero.runtime.collecting.histograms._MAX_COPIES", 1)
    size = 600 * ht.BLOCK
    (histogram,) = weigh(required_device(GPU_STYLE), [0.9375], 0.99, size).histograms
    assert histogram.sums.tolist() == [0, size * 0.9375, 0]


@pytest.mark.parametrize("weight", [2.0000001, -3.0, math.inf, math.nan])
def test_a_weight_over_the_limit_is_an_error(device, weight):
    with pytest.raises(OverflowError, match=f"magnitude {abs(weight)}.* is 2.0"):
        weigh(device, [2.0, weight], 2)
    assert weigh(device, [2.0, -2.0], 2).histograms[0].squares[1] == 8


def test_fast_mode_still_reports_a_weight_over_the_limit():
    with pytest.raises(ht.KernelOverflowError):
        weigh(ht.device("numba", fast=True), [3.0], 2)


def test_reduce_refuses_to_drop_what_was_collected():
    with pytest.raises(ht.InputError, match="partial"):
        ht.device("numba").reduce(lambda i, out: out.emit(i), 1, ht.Records(int, 1))


def test_other_scales_do_not_merge():
    device, later = ht.device("numba"), range(ht.BLOCK, ht.BLOCK + 1)
    with pytest.raises(ht.InputError, match="different jobs"):
        weigh(device, [1.0], 1).merge(weigh(device, [1.0], 2, later))


def fill_rows(i, x, histogram):
    for value in x[i]:
        histogram.fill(value)


@pytest.mark.parametrize("bins", [ht.Bins(7, 0.1, 0.8), ht.Bins(1000, -1e3, 1 / 3)])
def test_many_fills_from_one_index_and_values_on_the_edges(device, bins):
    near = [np.nextafter(bins.edges, way) for way in (-np.inf, np.inf)]
    x = np.vstack([np.transpose([bins.edges, *near]), [np.nan, np.inf, -np.inf]])
    (histogram,) = device.partial(fill_rows, len(x), x, ht.Histograms(bins)).histograms
    inside, edges = np.histogram(x, bins.count, (bins.low, bins.high))
    assert_array_equal(histogram.sums, np.concatenate([[2], inside, [3]]), strict=True)
    assert_array_equal(histogram.edges, [edges])


@pytest.mark.parametrize("spec", ["numba", GPU_STYLE])
def test_a_table_too_large_for_a_scratch_is_shared(monkeypatch, whole, spec):
    monkeypatch.setattr("hetero.runtime.collecting.histograms._MAX_OWN_WORDS", 0)
    monkeypatch.setattr("hetero.runtime.collecting.histograms._MAX_SCRATCH_CELLS", 0)
    assert_same_results(run(required_device(spec), SIZE), whole)


def emit_twice(index, out):
    row, column = index
    if column % 5000 == 0:
        out.emit(row * column)
        out.emit(-row)


def test_records_follow_the_order_of_a_2d_space(device):
    space = range(3, 0, -1), range(9, 40_000)
    expected = [x for row in space[0] for k in range(5000, 40_000, 5000) for x in (row * k, -row)]
    (records,) = device.partial(emit_twice, space, ht.Records(int, len(expected))).records
    assert records.tolist() == expected
    with pytest.raises(ht.KernelOverflowError, match="capacity"):
        device.partial(emit_twice, space, ht.Records(int, len(expected) - 1))


@pytest.mark.parametrize(
    ("kernel", "collector", "message"),
    [
        (lambda i, h: h.fill(0.0, 1.0), ht.Histograms(PLANE), r"\[2\] axes"),
        (lambda i, h: h.fill(0.0, weight=1.0), ht.Histograms(LINE), "max_weight"),
        (lambda i, h: h.fill(0.0), ht.Histograms(LINE, max_weight=1), "max_weight"),
        (lambda i, out: out.emit((1, 2)), ht.Records(int, 1), "2 numbers"),
    ],
)
def test_refusals(kernel, collector, message):
    with pytest.raises(ht.KernelError, match=message):
        ht.device("numba").partial(kernel, 1, collector)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ht.Bins(0, 0, 1),
        lambda: ht.Bins(2.5, 0, 1),
        lambda: ht.Bins(3, 1, 1),
        lambda: ht.Bins(3, 0, math.inf),
        lambda: ht.Bins(3, math.nan, 1),
        lambda: ht.Bins(1000, 1, 1 + 1e-14),
        lambda: ht.Histograms(),
        lambda: ht.Histograms(10, (0, 1)),
        lambda: ht.Histograms((ht.Bins(10**5, 0, 1),) * 2),
        lambda: ht.Histograms(LINE, max_weight=-1),
        lambda: ht.Histograms(LINE, max_weight=(1, math.nan)),
        lambda: ht.Records((), 1),
        lambda: ht.Records(str, 1),
        lambda: ht.Records(int, -1),
    ],
)
def test_bad_descriptions(make):
    with pytest.raises(ht.InputError):
        make()


def test_more_histograms_than_arguments_could_describe():
    def kernel(i, x, spectra):
        spectra.fill(*(x[i],) * 90, (x[i], x[i]))

    x, plane = np.linspace(0, 3, 20), (ht.Bins(2, 0, 4),) * 2
    spectra = ht.Histograms(*[ht.Bins(3 + k, -k, 4) for k in range(90)], plane)
    *lines, last = ht.device("numba").partial(kernel, len(x), x, spectra).histograms
    for k, line in enumerate(lines):
        assert np.array_equal(line.sums[1:-1], np.histogram(x, 3 + k, (-k, 4))[0])
    assert np.array_equal(last.sums[1:-1, 1:-1], np.histogram2d(x, x, 2, [(0, 4)] * 2)[0])
