"""What the items of a group work out together."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hetero as ht
from hetero.testing import assert_same_bits


def sum_and_scan(group, x, totals, sums):
    values = group.private(x.dtype)
    for item in group.items():
        values[item] = x[group.index, item]
    totals[group.index] = group.reduce(values)
    scanned = group.scan(values)
    for item in group.items():
        sums[group.index, item] = scanned[item]


def halving_sum(row):
    row, half = list(row), 1 << (len(row) - 1).bit_length()
    while half := half // 2:
        row = [row[k] + row[k + half] if k + half < len(row) else row[k] for k in range(half)]
    return row[0]


def doubling_scan(row):
    row, reach = row.copy(), 1
    while reach < len(row):
        row[reach:] = row[:-reach] + row[reach:]
        reach *= 2
    return row


def test_floats_are_added_in_the_documented_order(any_device):
    x = np.random.default_rng(0).normal(size=(3, 37))
    totals, sums = np.zeros(3), np.zeros_like(x)
    any_device.launch(sum_and_scan, ht.groups(3, 37), x, totals, sums)
    assert_same_bits(totals, np.array([halving_sum(row) for row in x]))
    assert_same_bits(sums, np.array([doubling_scan(row) for row in x]))


@pytest.mark.parametrize("size", [1, 2, 256])
def test_integer_sums_are_64_bit(device, size):
    x = np.full((2, size), 200, np.uint8)
    totals, sums = np.zeros(2, int), np.zeros(x.shape, int)
    device.launch(sum_and_scan, ht.groups(2, size), x, totals, sums)
    assert_array_equal(totals, x.sum(axis=1))
    assert_array_equal(sums, x.cumsum(axis=1))


def survey(group, x, facts, records):
    tile, large = x[group.index], group.private(bool)
    for item in group.items():
        large[item] = tile[item] > 0.5
    facts[group.index, 0] = group.reduce(tile, "min")
    facts[group.index, 1] = group.broadcast(tile, (1, group.index))
    facts[group.index, 2] = group.any(large)
    facts[group.index, 3] = group.all(large)
    before = group.scan(tile, "max", exclusive=True)
    for item in group.items():
        records[group.index][item] = before[item]


def test_each_collective_in_a_2d_group(any_device):
    x = np.random.default_rng(1).random((4, 3, 5))
    x[0] /= 2
    x[1] += 1
    x[2, 1, 3] = np.nan
    facts, records = np.zeros((4, 4)), np.zeros_like(x)
    any_device.launch(survey, ht.groups(4, (3, 5)), x, facts, records)

    rows, large = x.reshape(4, -1), x.reshape(4, -1) > 0.5
    expected = rows.min(axis=1), x[range(4), 1, range(4)], large.any(axis=1), large.all(axis=1)
    assert_array_equal(facts.T, expected)
    highest = np.maximum.accumulate(np.insert(rows, 0, -np.inf, axis=1), axis=1)
    assert_array_equal(records.reshape(4, -1), highest[:, :-1])


def carry_forward(group, x):
    latest = group.scan(x, lambda a, b: b if b else a, exclusive=True, identity=0)
    for item in group.items():
        x[item] = latest[item]


def test_a_scan_keeps_the_order_of_its_operands(device):
    x = np.array([0, 5, 0, 0, 7, 0, 2])
    device.launch(carry_forward, ht.groups(1, 7), x)
    assert x.tolist() == [0, 0, 5, 5, 5, 7, 7]


def test_collectives_run_as_plain_python():
    totals, sums = np.zeros(1), np.zeros((1, 3))
    sum_and_scan(ht.Group(0, 1, 3), np.array([[1.0, 2.0, 4.0]]), totals, sums)
    assert (totals.tolist(), sums.tolist()) == ([7], [[1, 3, 7]])


def inside_a_loop(group, x):
    for _ in group.items():
        group.reduce(x)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (inside_a_loop, "`group.reduce` belongs to the whole group"),
        (lambda group, x: group.any(x[0]), "one number for each item"),
        (lambda group, x: group.reduce(group.private(2, float)), "one number for each item"),
        (lambda group, x: group.reduce(x, "mx"), "Did you mean 'max'"),
        (lambda group, x: group.reduce(group.private(complex), "min"), "no min"),
        (lambda group, x: group.scan(x, max, exclusive=True), "identity="),
        (lambda group, x: group.scan(x, exclusive=x[0] > 0), "constant"),
    ],
)
def test_refusals(kernel, message):
    with pytest.raises(ht.KernelError, match=message):
        ht.device("numba").launch(kernel, ht.groups(1, 4), np.zeros(4))


def test_a_source_outside_the_group_is_an_error(device):
    def kernel(group, x, source):
        x[0] = group.broadcast(x, source)

    with pytest.raises(ht.OutOfRangeError, match="broadcast"):
        device.launch(kernel, ht.groups(1, 4), np.zeros(4), 4)
