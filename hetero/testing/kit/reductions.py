"""Reductions, against a NumPy model of their fixed order."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Function, Index, Integer, Number, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, raises, require
from hetero.testing.kit.samples import scattered

_BLOCK, _STRANDS = 16384, 128  # spelled out, as changing either changes everyone's results


def _ordered_sum(values: NDArray[Any], start: int = 0) -> Any:
    """The sum of `values`, which have the indices from `start` on."""
    first, before = divmod(start, _BLOCK)
    padded = np.pad(values, (before, -(before + len(values)) % _BLOCK))
    blocks = padded.reshape(-1, _BLOCK // _STRANDS, _STRANDS)
    strands = np.zeros_like(blocks[:, 0])
    for step in range(blocks.shape[1]):
        strands += blocks[:, step]
    while (half := strands.shape[1] // 2) > 0:
        strands = strands[:, :half] + strands[:, half:]
    return _pairwise(dict(enumerate(strands[:, 0], first)))


def _pairwise(nodes: dict[int, Any]) -> Any:
    while len(nodes) > 1:
        parents: dict[int, Any] = {}
        for index, value in nodes.items():
            parents[index // 2] = parents[index // 2] + value if index // 2 in parents else value
        nodes = parents
    return nodes.popitem()[1]


@ht.kernel
def _cell(index: Index, values: Array) -> Number:
    return values[index]


@ht.kernel
def _shifted(i: Integer, start: Integer, values: Array) -> Number:
    return values[i - start]


@case()
def sums_have_a_fixed_order(device: ht.Device) -> None:
    values = scattered(np.float64, _BLOCK + 77)
    buffer = device.array(values)
    spans = [(0, size) for size in (1, 2, 17, 127, 128, 129, 1000, len(values))]
    for start, size in [*spans, (5, 300), (2 * _BLOCK - 9, _BLOCK + 30), (2**40 - 70, 200)]:
        total = device.reduce(_shifted, range(start, start + size), start, buffer)
        assert_same_bits(total, _ordered_sum(values[:size], start), f"{size} from {start}: the sum")


@case()
def rows_join_by_a_tree(device: ht.Device) -> None:
    for shape in [(1, 1), (11, 1), (7, 150), (3, 5, 33), (1, _BLOCK + 5)]:
        values = scattered(np.float64, shape)
        rows = dict(enumerate(map(_ordered_sum, values.reshape(-1, shape[-1]))))
        total = device.reduce(_cell, shape, device.array(values))
        assert_same_bits(total, _pairwise(rows), f"the sum over {shape}")


@ht.kernel
def _fields(i: Integer, x: Array) -> Any:
    if x[i] > 50:
        return False, (np.int8(0), np.uint32(0)), np.float32(0), np.complex128(0)
    whole = np.int8(100), np.uint32(4_000_000_000)
    return x[i] > 0, whole, np.float32(x[i]), np.complex128(complex(x[i], 1))


@case("exact_float32")
def tuples_of_every_kind(device: ht.Device) -> None:
    x = scattered(np.float64, 1500)
    kept = x <= 50
    terms = np.where(kept, x, 0)
    expected = (
        np.sum(terms > 0),
        (100 * kept.sum(), np.uint64(4_000_000_000 * kept.sum())),
        _ordered_sum(terms.astype(np.float32)),
        _ordered_sum(terms + 1j * kept),
    )
    assert_same_bits(device.reduce(_fields, len(x), device.array(x)), expected, "the sum")


@case()
def minimum_and_maximum(device: ht.Device) -> None:
    many = scattered(np.float64, 700)
    table: list[tuple[Any, float, float]] = [
        ([-3.0, -1.0, -2.0], -3.0, -1.0),
        ([np.inf] * 4, np.inf, np.inf),
        ([-np.inf] * 4, -np.inf, -np.inf),
        ([0.0, -0.0, 0.0], -0.0, 0.0),
        ([-0.0, 0.0, -0.0], -0.0, 0.0),
        ([*many, np.nan, *many], np.nan, np.nan),
        (many, many.min(), many.max()),
    ]
    for values, least, greatest in table:
        buffer = device.array(np.array(values))
        found = [device.reduce(_cell, len(values), buffer, op=op) for op in ("min", "max")]
        assert_same_bits(found, [least, greatest], f"of {values[:4]}…, (min, max)")
    negative = device.array(np.array([-3, -1, -2], np.int16))
    assert_same_bits(device.reduce(_cell, 3, negative, op="max"), np.int16(-1), "the maximum")


@case()
def nothing_to_reduce(device: ht.Device) -> None:
    empty = device.empty(0, np.float64)
    assert_same_bits(device.reduce(_cell, 0, empty), 0.0, "the sum of nothing")
    with raises(ht.HeteroError):
        device.reduce(_cell, 0, empty, op="max")


@ht.kernel
def _halve(i: Integer, values: Array) -> tuple[Real, Integer]:
    values[i] /= 2
    return values[i], i


def _least(a: tuple[Real, Integer], b: tuple[Real, Integer]) -> tuple[Real, Integer]:
    return a if a[0] < b[0] or (a[0] == b[0] and a[1] < b[1]) else b


@case()
def custom_operator_and_writes(device: ht.Device) -> None:
    host = np.random.default_rng(0).integers(5, 500, 999).astype(float)
    values = device.array(host)
    found = device.reduce(_halve, len(host), values, op=_least, identity=(np.inf, -1))
    assert_same_bits(found, (host.min() / 2, host.argmin()), "the least")
    assert_same_bits(values, host / 2, "values")


@case()
def partial_results_merge(device: ht.Device) -> None:
    values = scattered(np.float64, 2 * _BLOCK + 50)
    buffer, cuts = device.array(values), (_BLOCK - 40, _BLOCK, 2 * _BLOCK, len(values))
    a, b, c = (device.partial(_shifted, range(*cuts[k : k + 2]), 0, buffer) for k in range(3))
    merged = [a.merge(b).merge(c), c.merge(a).merge(b)]
    for each in merged:
        assert_same_bits(each.value, _ordered_sum(values[cuts[0] :], cuts[0]), "the merged sum")
        require(each.count == cuts[-1] - cuts[0], f"the merged count is {each.count}")
    require(merged[0].digest == merged[1].digest != b.digest, "digests do not follow the values")


@ht.kernel
def _one_and_index(i: Integer) -> tuple[Integer, Integer]:
    return 1, i


def _is_interpreted(run: Function) -> bool:
    """Whether a further 2¹² indices cost the host 10 ms, so that 2³¹ would cost it over an hour."""

    def cost(count: int) -> float:
        start = time.process_time()
        run(count)
        return time.process_time() - start

    least = min(cost(1), cost(1))
    return all(cost(2**12) > least + 0.01 for _ in range(3))


@case()
def over_two_billion_indices(device: ht.Device) -> None:
    """An interpreter or a simulator runs only the last of them."""
    stop = 2**31 + 1
    start = stop - 1000 if _is_interpreted(lambda n: device.reduce(_one_and_index, n)) else 0
    expected = stop - start, (stop - start) * (start + stop - 1) // 2
    assert_same_bits(device.reduce(_one_and_index, range(start, stop)), expected, "(count, sum)")
