"""What a grid must do on any number of ranks, against NumPy. As a script, it checks it all."""

import itertools
import json

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

LAYOUTS = [
    ((23, 9), 1, False),
    ((23, 9), 2, True),
    ((7, 5), 2, (True, False)),  # too few rows for four ranks
    ((1, 2), 3, True),
    ((9, 4), 0, True),
    ((10, 3, 7), 1, (False, True, True)),
    ((5, 4, 3), 1, (True, False, False)),
]


def padded(values, halo, periodic):
    """`values` with the halos that an exchange leaves in a field of zeros."""
    for axis, wraps in enumerate(periodic, values.ndim - len(periodic)):
        margins = [(halo * (k == axis),) * 2 for k in range(values.ndim)]
        values = np.pad(values, margins, "wrap" if wraps else "constant")
    return values


def diagonal(index, reach, old, new):
    before, after = (tuple(i + side * reach for i in index) for side in (-1, 1))
    new[index] = old[before] - 2 * old[after]
    return new[index]


def number_cells(index, origin, width, field):
    field[index] = (index[0] + origin[0]) * width + index[-1] + origin[-1]


def check(where, shape, halo, periodic):
    """Returns the results whose bits must not depend on `where`."""
    grid = ht.Grid(where, shape, halo=halo, periodic=periodic)
    rng = np.random.default_rng(3)
    values = rng.normal(size=(2, *shape)) * 10.0 ** rng.integers(-6, 6, (2, *shape))
    whole = padded(values, halo, np.broadcast_to(periodic, len(shape)))

    def assert_holds(field, expected):
        if getattr(where, "rank", 0):
            assert grid.gather(field) is None
        else:
            assert_same_bits(grid.gather(field), expected)

    both = grid.array(values)
    grid.exchange(both)
    assert_holds(both, values)
    if grid.rows:
        assert_same_bits(both.numpy(), whole[:, grid.rows.start : grid.rows.stop + 2 * halo])
        assert_same_bits(grid.array(whole).numpy(), both.numpy())

    before, after = (whole[0][tuple(slice(k, k + n) for n in shape)] for k in (0, 2 * halo))
    expected = before - 2 * after
    old, new = grid.array(values[0]), grid.zeros()
    grid.launch(diagonal, halo, old, new)
    assert_holds(new, expected)

    old, new = grid.array(values[0]), grid.zeros()
    total = grid.reduce(diagonal, halo, old, new)
    assert_holds(new, expected)
    assert abs(total - expected.sum()) <= 1e-14 * abs(expected).sum()
    assert grid.reduce(diagonal, halo, old, new, op="min") == expected.min()

    old, new = grid.array(values), grid.zeros()
    grid.launch(diagonal, halo, old[0], new, exchange=[old])
    assert_holds(new, expected)

    grid.launch(number_cells, grid.origin, 100, new)
    indices = np.indices(shape, float)
    assert_holds(new, 100 * indices[0] + indices[-1])

    assert sorted(itertools.chain(*grid.bands(old))) == list(grid.cells[0])
    return [float(total).hex(), grid.digest(both)]


def diffuse(index, old, new):
    i, j = index
    new[i, j] = (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1] + 4 * old[i, j]) / 8


def push_down(index, field):
    field[index] = field[index[0] - 1, index[1]]


def check_defaults(where):
    """Heat at the ranks' border is kept, and a race between two bands of rows is found."""
    start = np.zeros((8, 4))
    start[3, 0] = 1
    grid = ht.Grid(where, start.shape, periodic=True)
    old, new = grid.array(start), grid.zeros()
    for _ in range(10):
        grid.launch(diffuse, old, new)
        old, new = new, old
    assert grid.reduce(lambda index, field: field[index], old) == 1
    with pytest.raises(ht.RaceError):
        grid.launch(push_down, old)
        grid.device.wait()


if __name__ == "__main__":
    cluster = ht.cluster("numba")
    check_defaults(cluster)
    results = cluster.allgather([check(cluster, *partition) for partition in LAYOUTS])
    if cluster.rank == 0:
        print(json.dumps(results))
