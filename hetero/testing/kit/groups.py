"""Work-groups: barriers, and local and private arrays."""

import numpy as np

import hetero as ht
from hetero.language.types import Array
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case
from hetero.testing.kit.samples import scattered


@ht.kernel
def _identify(group: ht.Group, cells: Array, once: Array) -> None:
    once[group.index] += group.count
    for item in group.items():
        if item == 2:
            continue
        cells[group.index * group.size + item] += 1000 * group.index + item


@case()
def every_item_runs_once(device: ht.Device) -> None:
    for count, size in [(3, 1), (0, 37), (1, 37), (70, 37)]:
        cells, once = np.ones(count * size + 40, np.int64), np.ones(count + 3, np.int64)
        buffers = device.array(cells), device.array(once)
        device.launch(_identify, ht.groups(count, size), *buffers)
        index, item = np.divmod(np.arange(count * size), size)
        cells[: count * size] += (1000 * index + item) * (item != 2)
        once[:count] += count
        assert_same_bits(buffers, (cells, once), f"after {count} groups of {size}, (cells, once)")


@ht.kernel
def _reverse(group: ht.Group, rows: Array, copies: Array) -> None:
    tile, last = group.local(group.size, rows.dtype), group.size - 1
    for item in group.items():
        tile[item] = rows[group.index, item]
    for item in group.items():
        rows[group.index, item] = tile[last - item]
    for item in group.items():
        copies[group.index, item] = rows[group.index, last - item]


@case()
def barriers_order_local_and_global_memory(device: ht.Device) -> None:
    for size, kind in [(5, np.uint8), (256, np.complex128)]:
        host = scattered(kind, (9, size))
        rows, copies = device.array(host), device.zeros(host.shape, kind)
        device.launch(_reverse, ht.groups(9, size), rows, copies)
        assert_same_bits((rows, copies), (host[:, ::-1], host), f"in groups of {size}, result")


@ht.kernel
def _scan(group: ht.Group, rows: Array, totals: Array) -> None:
    if group.index == 1:
        return
    sums, fetched = group.local(group.size, rows.dtype), group.private(rows.dtype)
    for item in group.items():
        sums[item] = rows[group.index, item]
    distance = 1
    while distance < group.size:
        for item in group.items():
            fetched[item] = sums[item - distance] if item >= distance else 0
        for item in group.items():
            sums[item] += fetched[item]
        distance *= 2
    total = sums[group.size - 1]
    totals[group.index] = total
    sums[0] = total
    if total % 2:
        for item in group.items():
            rows[group.index, item] = sums[item]


@case()
def barriers_in_loops_and_branches(device: ht.Device) -> None:
    host = np.random.default_rng(0).integers(0, 100, (12, 100))
    rows, totals = device.array(host), device.zeros(12, np.int64)
    device.launch(_scan, ht.groups(12, 100), rows, totals)
    sums = host.cumsum(axis=1)
    sums[1] = 0
    sums[:, 0] = sums[:, -1]
    assert_same_bits(totals, sums[:, -1], "totals")
    assert_same_bits(rows, np.where(sums[:, -1:] % 2, sums, host), "rows")


@ht.kernel
def _multiply(group: ht.Group, a: Array, b: Array, product: Array) -> None:
    height, width = group.size
    top, left = group.index[0] * height, group.index[1] * width
    tile, sums = group.local((height, width), a.dtype), group.private(2, a.dtype)
    for start in range(0, a.shape[1], width):
        for y, x in group.items():
            inside = top + y < a.shape[0] and start + x < a.shape[1]
            tile[y, x] = a[top + y, start + x] if inside else 0
        for item in group.items():
            y, x = item
            for k in range(min(width, a.shape[1] - start)):
                if left + x < b.shape[1]:
                    sums[item, k % 2] += tile[y, k] * b[start + k, left + x]
    for item in group.items():
        y, x = item
        if top + y < product.shape[0] and left + x < product.shape[1]:
            product[top + y, left + x] = sums[item, 0] + sums[item, 1]


@case()
def two_dimensions(device: ht.Device) -> None:
    random = np.random.default_rng(0)
    a, b = random.integers(-9, 9, (7, 23)), random.integers(-9, 9, (23, 27))
    product = device.zeros((7, 27), np.int64)
    device.launch(_multiply, ht.groups((3, 3), (3, 10)), device.array(a), device.array(b), product)
    assert_same_bits(product, a @ b, "product")


@ht.kernel
def _count_digits(group: ht.Group, rows: Array, counts: Array) -> None:
    bins = group.local(10, np.int32)
    for digit in range(10):
        bins[digit] = 0
    for item in group.items():
        rest = rows[group.index, item]
        while rest:
            ht.atomic.add(bins, rest % 10, 1)
            rest //= 10
    ht.atomic.add(counts, 10, 1)
    for item in group.items():
        if item < 10:
            ht.atomic.add(counts, item, bins[item])


@case("atomics")
def local_atomics(device: ht.Device) -> None:
    rows, counts = np.arange(1, 641).reshape(10, 64), device.zeros(11, np.int64)
    device.launch(_count_digits, ht.groups(10, 64), device.array(rows), counts)
    digits = "".join(map(str, rows.flat))
    assert_same_bits(counts, np.array([*map(digits.count, "0123456789"), 10]), "counts")


@ht.kernel
def _divide_own(group: ht.Group, x: Array, out: Array) -> None:
    kept, shared = group.private(np.uint16), group.local(2, np.uint16)
    shared[1] = 0
    for item in group.items():
        own = ht.private(1, np.uint16)
        for row, zero in enumerate((kept[item], own[0], shared[1 if item < 5 else 0])):
            out[row, item] = x[item] if zero >= zero // zero else -1


@case()
def idle_lanes_spoil_no_division(device: ht.Device) -> None:
    x, out = np.arange(1.0, 6.0), device.zeros((3, 5))
    device.launch(_divide_own, ht.groups(1, 5), device.array(x), out)
    assert_same_bits(out, np.tile(x, (3, 1)), "out")
