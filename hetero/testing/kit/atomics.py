"""Atomics under contention. Only what holds in every order of the indices is required."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python
from hetero.testing.kit.samples import scattered

_COUNT = 1501
_KINDS = (np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64)


@ht.kernel
def _uncontended(i: Integer, values: Array, cells: Array, old: Array) -> None:
    old[0, i] = ht.atomic.add(cells, (0, i), values[i])
    old[1, i] = ht.atomic.min(cells[1], i, values[i])
    old[2, i] = ht.atomic.max(cells, (2, i), values[i])
    old[3, i] = ht.atomic.exchange(cells, (3, i), values[i])
    old[4, i] = ht.atomic.compare_and_swap(cells, (4, i), old[3, i], values[i])


@case("atomics")
def old_values(device: ht.Device) -> None:
    for kind in (np.uint32, np.float64):
        cells = scattered(kind, (5, 37), 1)
        cells[4, ::2] = cells[3, ::2]
        like_python(device, _uncontended, 37, scattered(kind, 37), cells, np.zeros_like(cells))


@ht.kernel
def _tally(i: Integer, values: Array, tables: tuple[Array, ...]) -> None:
    if i % 5:
        for table in tables:
            value = table.dtype.type(values[i])
            ht.atomic.add(table, (0, i % 3), value)
            ht.atomic.min(table, (1, i % 3), value)
            ht.atomic.max(table, (2, i % 3), value)


@case("atomics", "exact_float32")
def contended_cells(device: ht.Device) -> None:
    values = np.random.default_rng(0).integers(-1000, 1000, _COUNT)  # float sums of these are exact
    tables = tuple(device.array(np.full((3, 3), 7, kind)) for kind in _KINDS)
    device.launch(_tally, _COUNT, device.array(values), tables)
    active = np.flatnonzero(np.arange(_COUNT) % 5)
    for kind, table in zip(_KINDS, tables, strict=True):
        expected = np.full((3, 3), 7, kind)
        for row, operation in zip(expected, (np.add, np.minimum, np.maximum), strict=True):
            operation.at(row, active % 3, values[active].astype(kind))
        assert_same_bits(table, expected, f"the table of {kind.__name__}")


@ht.kernel
def _take_turns(i: Integer, cells: Array, slots: Array, passed: Array) -> None:
    slots[ht.atomic.add(cells, 0, 1)] = i
    passed[i] = ht.atomic.exchange(cells, 1, i + 1)
    guess = 0
    while (seen := ht.atomic.compare_and_swap(cells, 2, guess, guess + 2)) != guess:
        guess = seen


@case("atomics")
def tickets(device: ht.Device) -> None:
    cells, slots, passed = (device.zeros(size, np.int64) for size in (3, _COUNT, _COUNT))
    device.launch(_take_turns, _COUNT, cells, slots, passed)
    tickets, last, doubled = cells.numpy()
    assert_same_bits((tickets, doubled), (_COUNT, 2 * _COUNT), "the counters")
    assert_same_bits(np.sort(slots.numpy()), np.arange(_COUNT), "the owners of the slots")
    assert_same_bits(np.sort([*passed.numpy(), last]), np.arange(_COUNT + 1), "what was exchanged")
