"""Faults at run time: reported the same way everywhere, and harmless."""

import inspect
from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Function, Index, Integer, Number
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, raises


def _line(function: Function, text: str) -> str:
    """How a message names the first line of `function` that has `text`."""
    lines, first = inspect.getsourcelines(function)
    return str(first + next(k for k, line in enumerate(lines) if text in line))


@ht.kernel
def _copy(i: Integer, source: Array, target: Array) -> None:
    target[i] = source[i]


@case("atomics")
def past_the_end(device: ht.Device) -> None:
    for size in (0, 1, 777, 1024):
        whole, ones = device.zeros(2000, np.float64), device.array(np.ones(2000))
        with raises(ht.OutOfRangeError, "target", str(size), _line(_copy, "target[i]"), __file__):
            device.launch(_copy, 1500, ones, whole[:size])
            device.wait()
        with raises(IndexError, "source", str(size)):
            device.launch(_copy, 1500, ones[:size], device.empty(1500, np.float64)).wait()
    guarded = np.zeros(2000)
    with raises(IndexError, "777"):
        device.launch(_copy, 1500, np.ones(2000), guarded[100:877])
    assert_same_bits(np.delete(guarded, np.s_[100:877]), np.zeros(1223), "the cells around a view")


@ht.kernel
def _follow(i: Integer, links: Array, table: Array, reached: Array) -> None:
    table[links[i]] = 1.0
    reached[i] = 1


@case("atomics")
def lowest_index_is_named(device: ht.Device) -> None:
    for wild in (-1, 5000, 2**32 + 5, 2**61, -(2**63)):
        links = np.arange(5000)
        links[[4321, 4322, 4999]] = wild, 7777, 8888
        with raises(ht.OutOfRangeError, "table", "4321", str(wild)):
            device.launch(_follow, 5000, links, np.zeros(5000), np.zeros(5000))


@ht.kernel
def _neighbour(index: Index, grid: Array, out: Array) -> None:
    y, x = index
    out[y, x] = grid[y, x + (y > 12)]


@case("atomics")
def each_axis_is_checked(device: ht.Device) -> None:
    """The flat offset is in range: only the column is not."""
    with raises(ht.OutOfRangeError, "grid", "(13, 36)", "37"):
        device.launch(_neighbour, (15, 37), np.zeros((20, 37)), np.zeros((20, 37)))


def _checked(x: Number) -> Number:
    assert x != 1, "one is not allowed"
    return x


def _first_above(values: Array, limit: Number) -> tuple[Integer, Number]:
    if limit < 0:
        raise ValueError("the {limit} is negative")
    for k in range(len(values)):
        if values[k] > limit:
            return k, values[k]
    raise RuntimeError(f"nothing is above {limit}")


@ht.kernel
def _raises(i: Integer, values: Array, limits: Array, out: Array) -> None:
    if limits[i] < 50:
        place, value = _first_above(values, limits[i])
    elif limits[i] < 60:
        place, value = 0, 0
    else:
        out[i] = 0
        raise IndexError
    out[i] = 100 * place + value


@case("atomics")
def raise_is_an_error_at_its_line(device: ht.Device) -> None:
    values, limits, out = np.array([3, 5, 9]), np.array([0, 4, 55, 8] * 9), np.zeros(36, np.int64)
    device.launch(_raises, 36, values, limits, out)
    assert_same_bits(out, np.array([3, 105, 0, 209] * 9))
    faults: list[tuple[Any, ...]] = [
        (-1, ValueError, "the {limit} is negative", _line(_first_above, "ValueError")),
        (9, ht.LaunchError, "RuntimeError", _line(_first_above, "RuntimeError")),
        (60, IndexError, _line(_raises, "IndexError")),
    ]
    for limits[21], kind, *words in faults:
        with raises(kind, "index 21", *words):
            device.launch(_raises, 36, values, limits, out)


@ht.kernel
def _faults(i: Integer, codes: Array, out: Array) -> None:
    code, scratch = _checked(codes[i]), ht.private(4, np.int64)
    scratch[4 * (code == 2)] = (10, 20, 30)[3 * (code == 3)]
    small = np.uint8(1) + (300 if code == 4 else 200)
    if code == 5:
        ht.atomic.add(out, i + len(out), 1)
    for k in range(int(code != 6)):
        out[i] = k
    out[i] = k + small + scratch[0] + 2 ** (-1 if code == 7 else code)
    k = i
    while code == 8 and codes[k] >= 0:  # only the fault ends this loop
        k += 1


@case("atomics")
def every_kind_of_fault(device: ht.Device) -> None:
    faults: list[tuple[Any, ...]] = [
        (ht.KernelAssertionError, "one is not allowed", _line(_checked, "assert")),
        (ht.OutOfRangeError, "scratch"),
        (ht.OutOfRangeError, _line(_faults, "(10, 20, 30)")),
        (ht.KernelOverflowError, "300", "uint8"),
        (ht.OutOfRangeError, "out", _line(_faults, "atomic")),
        (ht.LaunchError,),
        (ht.LaunchError, _line(_faults, "2 **")),
        (ht.OutOfRangeError, "codes", _line(_faults, "while")),
    ]
    codes, out = np.zeros(900, np.int64), np.zeros(900, np.int64)
    for code, (kind, *words) in enumerate(faults, 1):
        codes[[613, 800]] = code, 1
        with raises(kind, "613", *words):
            device.launch(_faults, 900, codes, out)
    device.launch(_faults, 900, np.zeros(900, np.int64), out)
    assert_same_bits(out, np.full(900, 212), "with no fault, out")


@ht.kernel
def _overrun_tile(group: ht.Group, out: Array) -> None:
    tile = group.local(group.size, out.dtype)
    for item in group.items():
        tile[item + (group.index >= 41)] = item
    for item in group.items():
        out[group.index, item] = tile[item]


@case("atomics")
def fault_before_a_barrier(device: ht.Device) -> None:
    with raises(ht.OutOfRangeError, "tile", "41"):
        device.launch(_overrun_tile, ht.groups(50, 24), np.zeros((50, 24)))


@ht.kernel
def _term(i: Integer, terms: Array) -> Number:
    return terms[i]


@case("atomics")
def fault_in_a_reduction(device: ht.Device) -> None:
    with raises(ht.OutOfRangeError, "terms", "555"):
        device.reduce(_term, 40_000, device.zeros(555, np.float64))


@case("atomics")
def dependent_launches_are_cancelled(device: ht.Device) -> None:
    ones, spoiled = device.array(np.ones(50)), device.zeros(100, np.float64)
    kept = device.array(np.full(100, 7.0))
    with raises(ht.OutOfRangeError, "source", "50"):
        device.launch(_copy, 100, ones, spoiled)
        device.launch(_copy, 100, spoiled, kept)
        device.wait()
    with raises(ht.OutOfRangeError, "source", "50"):
        kept.numpy()
    device.launch(_copy, 50, ones, kept)
    assert_same_bits(kept, np.repeat([1.0, 7.0], 50), "after a later launch, the array")
