"""Reductions along axes, against a NumPy model of their order; transposed views; and `map`."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Index, Number
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, raises
from hetero.testing.kit.samples import scattered

_BLOCK, _STRANDS, _SHORT = 16384, 128, 16


def ordered_sums(values: NDArray[Any], axes: tuple[int, ...]) -> Any:
    """The sums along some axes, which are given in rising order."""
    moved = np.moveaxis(values, axes, range(len(axes)))
    return _in_pairs([*map(_along_first, moved.reshape(-1, *moved.shape[len(axes) - 1 :]))])


def _along_first(row: NDArray[Any]) -> Any:
    zero = np.zeros_like(row[0])
    if len(row) <= _SHORT:
        return reduce(np.add, row, zero)
    blocks = []
    for start in range(0, len(row), _BLOCK):
        strands = np.zeros((_STRANDS, *zero.shape), row.dtype)
        for low in range(start, min(start + _BLOCK, len(row)), _STRANDS):
            strands[: len(row) - low] += row[low : low + _STRANDS]
        while half := len(strands) // 2:
            strands = strands[:half] + strands[half:]
        blocks.append(strands[0])
    return _in_pairs(blocks)


def _in_pairs(totals: list[Any]) -> Any:
    while len(totals) > 1:
        totals = [reduce(np.add, totals[k : k + 2]) for k in range(0, len(totals), 2)]
    return totals[0]


@ht.kernel
def _cell(index: Index, values: Array) -> Number:
    return values[index]


def _require_order(device: ht.Device, shape: tuple[int, ...], axes: tuple[int, ...]) -> None:
    values = scattered(np.float32, shape)
    sums = device.reduce(_cell, shape, device.array(values), axis=axes)
    assert_same_bits(sums, ordered_sums(values, axes), f"the sums along {axes} of {shape}")


@case()
def rows_are_summed_in_a_fixed_order(device: ht.Device) -> None:
    for shape in (21, 7), (1, _BLOCK + 5):
        _require_order(device, shape, (1,))


@case()
def columns_are_summed_in_that_order(device: ht.Device) -> None:
    _require_order(device, (150, 11), (0,))


@case()
def several_axes_join_by_a_tree(device: ht.Device) -> None:
    _require_order(device, (5, 3, 20), (0, 2))


@case()
def a_transposed_view_gives_the_same_bits(device: ht.Device) -> None:
    values, out = scattered(np.float32, (150, 11)), device.zeros(11, np.float32)
    device.reduce(_cell, (11, 150), device.array(values).T, axis=-1, out=out)
    assert_same_bits(out.numpy(), ordered_sums(values, (0,)), "the sums of the view's rows")


@case()
def the_lowest_faulting_index_is_named(device: ht.Device) -> None:
    with raises(ht.OutOfRangeError, "index (150, 0)"):
        device.reduce(_cell, (200, 11), device.zeros((150, 11), np.float32), axis=0)


def _blend(x: Number, y: Number, share: Number) -> tuple[Number, Any]:
    return x * share + y * (1 - share), x < y


@case()
def maps_broadcast(device: ht.Device) -> None:
    x, y = scattered(np.float32, (3, 1, 37)), scattered(np.float32, (5, 1), seed=1)
    results = device.map(_blend, device.array(x), y, 0.25)
    for result, expected in zip(results, _blend(x, y, 0.25), strict=True):
        assert_same_bits(result.numpy(), expected, "the mapped array")
