"""Histograms as physicists need them: uneven bins, counter-events, and no bound to guess."""

import math

import hist
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hetero as ht

EDGES = [0.1, 0.25, 1.0, 1.5, 7.0]
RANDOM = np.random.default_rng(0)
X = np.concatenate([RANDOM.lognormal(0, 2, 60), EDGES, [0.01, 0.1, 100, -math.inf]])
NEARBY = X * RANDOM.lognormal(0, 0.3, len(X))
WEIGHTS = RANDOM.normal(size=len(X)) * 10.0 ** RANDOM.integers(-9, 9, len(X))


def observe(i, x, nearby, weights, plain, paired, rounded):
    plain.fill(x[i], (x[i], 0.5), weight=weights[i])
    paired.fill_together((x[i], (weights[i], 1.0)), (nearby[i], (-0.75 * weights[i], 1.0)))
    rounded.fill_together((x[i], 3.0), (nearby[i], -1.0))


def places(edges, x):
    return np.where(x == edges[-1], len(edges) - 1, np.searchsorted(edges, x, "right"))


def by_event(*fills):
    """[event, bin]"""
    table = np.zeros((len(X), len(EDGES) + 1))
    for x, weights in fills:
        table[range(len(X)), places(EDGES, x)] += weights
    return table


def test_uneven_bins_and_counter_events(any_device):
    uneven, decades = ht.Bins.between(EDGES), ht.Bins.log(4, 0.01, 100)
    assert decades.edges.tolist() == [0.01, 0.1, 1, 10, 100]
    plain = ht.Histograms(uneven, (decades, ht.Bins(2, 0, 2)), max_weight=math.inf)
    paired = ht.Histograms(uneven, max_weight=(math.inf, 2))
    rounded = ht.Histograms(uneven, max_weight=3, exact=False)
    found = any_device.partial(observe, len(X), X, NEARBY, WEIGHTS, plain, paired, rounded)
    line, plane, both, coarse = found.histograms

    assert_allclose(line.sums, by_event((X, WEIGHTS)).sum(axis=0), rtol=1e-13)
    assert_allclose(plane.sums[:, 1], np.bincount(places(decades.edges, X), WEIGHTS, 6), rtol=1e-13)
    for histogram, row, fills in [
        (both, 0, [(X, WEIGHTS), (NEARBY, -0.75 * WEIGHTS)]),
        (both, 1, [(X, 1), (NEARBY, 1)]),
        (coarse, ..., [(X, 3), (NEARBY, -1)]),
    ]:
        assert_allclose(histogram.sums[row], by_event(*fills).sum(axis=0), rtol=1e-13)
        assert_allclose(histogram.squares[row], (by_event(*fills) ** 2).sum(axis=0), rtol=1e-13)

    converted = plane.to_hist()
    assert [type(x) for x in converted.axes] == [hist.axis.Variable, hist.axis.Regular]
    assert_array_equal(converted.variances(flow=True), plane.squares)
    assert_array_equal(both.to_hist()[1, :].values(), both.sums[1, 1:-1])


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: ht.Bins.between([1]),
        lambda: ht.Bins.between([0, 2, 2]),
        lambda: ht.Bins.between([0, math.nan]),
        lambda: ht.Bins.between([[0, 1], [2, 3]]),
        lambda: ht.Bins.between(5),
        lambda: ht.Bins.log(4, 0, 1),
        lambda: ht.Histograms(ht.Bins(1, 0, 1), max_weight=math.inf, exact=False),
    ],
)
def test_wrong_bins_and_bounds_are_refused(wrong):
    with pytest.raises(ht.InputError, match="Give"):
        wrong()
