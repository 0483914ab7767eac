"""The distributed grid, on one device and on real ranks."""

import json

import numpy as np
import pytest

import hetero as ht
from hetero.clusters.grid import partition
from hetero.testing import assert_same_bits

from ..dispatch.launching import mpiexec
from ..outside import python
from . import checks


@pytest.fixture(scope="module")
def alone():
    return [checks.check(ht.device("numba"), *partition) for partition in checks.LAYOUTS]


@pytest.fixture
def grid():
    return ht.Grid(ht.device("numba"), (4, 5))


def test_every_device_gives_the_same_bits(hetero_device, alone):
    assert checks.check(hetero_device, *checks.LAYOUTS[1]) == alone[1]


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_any_number_of_ranks_gives_the_same_bits(ranks, alone):
    ended = python(checks.__file__, launcher=mpiexec(ranks))
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout) == [alone] * ranks


def test_transfers_in_many_batches(monkeypatch, alone):
    monkeypatch.setattr(partition, "_CELLS_AT_ONCE", 20)
    assert checks.check(ht.device("numba"), *checks.LAYOUTS[0]) == alone[0]


def test_one_axis_can_be_exchanged_alone():
    grid, values = ht.Grid(ht.device("numba"), (3, 4), periodic=True), np.arange(12.0).reshape(3, 4)
    field = grid.array(values)
    grid.exchange(field, axis=1)
    assert_same_bits(field.numpy(), checks.padded(values, 1, (False, True)))


def test_halos_that_are_read_are_exchanged_unasked():
    checks.check_defaults(ht.device("numba"))


def test_other_halos_are_left_alone():
    grid = ht.Grid(ht.device("numba"), (3, 4), periodic=True)
    old, new = grid.array(np.pad(np.ones((3, 4)), 1, constant_values=9)), grid.zeros()
    assert grid.reduce(lambda index, field: field[index], old) == 12
    grid.launch(checks.diffuse, old, new, exchange=False)
    assert grid.gather(new)[0].tolist() == [3, 2, 2, 3]
    assert not new.numpy()[0].any()


def test_the_digest_sees_every_cell_but_not_the_halo_or_a_nans_sign(grid):
    fields = [grid.array(np.pad(np.arange(20).reshape(4, 5) == k, 1), float) for k in range(21)]
    assert len(set(map(grid.digest, fields))) == 21
    fields[20][0].write(1)
    assert grid.digest(fields[20]) == grid.digest(grid.zeros())
    assert len({grid.digest(grid.array(np.full((4, 5), x))) for x in (np.nan, -np.nan)}) == 1


def test_a_stencil_wider_than_the_halo_is_caught(grid):
    with pytest.raises(ht.OutOfRangeError, match="`old`"):
        grid.reduce(checks.diagonal, 2, grid.zeros(), grid.zeros())


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda grid: ht.Grid(grid.device, (5,)), "two or three ints"),
        (lambda grid: ht.Grid(grid.device, (5, 0)), "from 1 up"),
        (lambda grid: ht.Grid(grid.device, (5, 5), halo=-1), "halo"),
        (lambda grid: ht.Grid(grid.device, (5, 5), periodic=[True]), "one for each axis"),
        (lambda grid: ht.Grid("numba", (5, 5)), "ht.cluster"),
        (lambda grid: grid.array(np.zeros((5, 4))), r"\(4, 5\), or \(6, 7\)"),
        (lambda grid: grid.exchange(grid.device.zeros((4, 5))), "no field"),
        (lambda grid: grid.gather(np.zeros((6, 7))), "no field"),
        (lambda grid: grid.exchange(grid.zeros(), axis=2), "axes 0 to 1"),
    ],
)
def test_misuse(grid, misuse, message):
    with pytest.raises(ht.InputError, match=message):
        misuse(grid)


def test_devices_that_would_idle_get_a_warning():
    with pytest.warns(UserWarning, match="one device a rank, so only numba"):
        ht.Grid(ht.cluster("numba,serial"), (4, 5))
