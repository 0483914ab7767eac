"""Dense linear algebra: a matrix product, and the steps of factorising a matrix tile by tile.

Every sum runs in the order of its index, with fused multiply-adds.
"""

from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real

__all__ = [
    "ONE_GROUP",
    "cholesky",
    "lu",
    "matmul",
    "matmul_space",
    "product_space",
    "solve_lower",
    "solve_transposed",
    "solve_upper_from_right",
    "subtract_product",
    "subtract_transposed_product",
]

_SIDE = 16
"""A group of `matmul` has _SIDE × _SIDE items."""
_EACH = 8
"""An item of a product works out _EACH rows, and in `matmul` as many columns."""
_BLOCK = _SIDE * _EACH
_CELLS = tuple((i, j) for i in range(_EACH) for j in range(_EACH))

ONE_GROUP = ht.groups(1, 64)
"""The space of `cholesky` and `lu`."""


def matmul_space(shape: tuple[int, ...]) -> Any:
    """The space of `matmul` for a result of this shape."""
    return ht.groups(tuple(-(-length // _BLOCK) for length in shape), (_SIDE, _SIDE))


@ht.kernel
def matmul(group: ht.Group, a: Array, b: Array, c: Array) -> None:
    """c ← a b. A group brings slabs of `a` and `b` into local memory, for one block of `c`."""
    assert a.shape[1] == b.shape[0] and c.shape == (a.shape[0], b.shape[1]), "the shapes differ"
    top, left = _BLOCK * group.index[0], _BLOCK * group.index[1]
    # The padding spreads a column of the transposed slab over a GPU's memory banks.
    slab_a = group.local((_SIDE, _BLOCK + 4), c.dtype, zeroed=False)
    slab_b = group.local((_SIDE, _BLOCK), c.dtype, zeroed=False)
    sums = group.private((_EACH, _EACH), c.dtype)
    # The next slabs are fetched while these are multiplied, which hides the memory's latency.
    ahead = group.private((2, _EACH), c.dtype)
    for depth in range(0, len(b) + _SIDE, _SIDE):
        for y, x in group.items():
            for n in range(_EACH):
                ahead[y, x, 0, n] = _or_zero(a, top + _SIDE * n + y, depth + x)
                ahead[y, x, 1, n] = _or_zero(b, depth + y, left + _SIDE * n + x)
            if depth and top + _EACH * y < len(c):
                _add_products(sums[y, x], slab_a, slab_b, y, x)
        for y, x in group.items():
            for n in range(_EACH):
                slab_a[x, _SIDE * n + y] = ahead[y, x, 0, n]
                slab_b[y, _SIDE * n + x] = ahead[y, x, 1, n]
    for y, x in group.items():
        _store(sums[y, x], c, top + _EACH * y, left + x)


def _add_products(sums: Array, slab_a: Array, slab_b: Array, y: Integer, x: Integer) -> None:
    """One item's share of two slabs. Its sums stay in registers meanwhile."""
    totals = [sums[cell] for cell in _CELLS]
    for k in range(_SIDE):
        column = [slab_a[k, _EACH * y + i] for i in range(_EACH)]
        row = [slab_b[k, _SIDE * j + x] for j in range(_EACH)]
        totals = [ht.fma(column[i], row[j], t) for (i, j), t in zip(_CELLS, totals, strict=True)]
    for cell, total in zip(_CELLS, totals, strict=True):
        sums[cell] = total


def _store(sums: Array, c: Array, top: Integer, left: Integer) -> None:
    """Through a copy, since a run-time subscript would keep `sums` out of a GPU's registers."""
    copy = sums.copy()
    for i in range(min(_EACH, len(c) - top)):
        for j, column in enumerate(range(left, min(left + _BLOCK, c.shape[1]), _SIDE)):
            c[top + i, column] = copy[i, j]


def _or_zero(matrix: Array, row: Integer, column: Integer) -> Real:
    """One unsigned test, with no short circuit, implies the bounds checks and so replaces them."""
    rows, columns = matrix.shape
    is_inside = (np.uint64(row) < np.uint64(rows)) & (np.uint64(column) < np.uint64(columns))
    return matrix[row, column] if is_inside else 0


def product_space(shape: tuple[int, ...]) -> tuple[int, int]:
    """The space of the two `subtract_…` kernels for a tile `c` of this shape."""
    return -(-shape[0] // _EACH), shape[1]


@ht.kernel
def subtract_product(index: Index, a: Array, b: Array, c: Array) -> None:
    """c ← c − a b."""
    _subtract(index, lambda i, k: a[i, k], b, c)


@ht.kernel
def subtract_transposed_product(index: Index, a: Array, b: Array, c: Array) -> None:
    """c ← c − aᵀ b."""
    _subtract(index, lambda i, k: a[k, i], b, c)


def _subtract(index: Index, a_at: Any, b: Array, c: Array) -> None:
    top, j = _EACH * index[0], index[1]
    ht.vouch(c)
    # Past the end, the last row is repeated. Only a space that is too large has `top` there.
    rows = [top, *[min(top + n, len(c) - 1) for n in range(1, _EACH)]]
    sums = [c[i, j] for i in rows]
    for k in range(len(b)):
        factor = -b[k, j]
        sums = [ht.fma(a_at(i, k), factor, total) for i, total in zip(rows, sums, strict=True)]
    for i, total in zip(rows, sums, strict=True):
        c[i, j] = total


@ht.kernel
def solve_lower(j: Integer, factors: Array, x: Array) -> None:
    """x ← L⁻¹ x, with the unit L that `lu` leaves. The space is the columns of `x`."""
    for i in range(len(factors)):
        x[i, j] = _less_dot(x[i, j], i, lambda k, i=i: (factors[i, k], x[k, j]))


@ht.kernel
def solve_transposed(j: Integer, upper: Array, x: Array) -> None:
    """x ← U⁻ᵀ x. The space is the columns of `x`."""
    for i in range(len(upper)):
        x[i, j] = _less_dot(x[i, j], i, lambda k, i=i: (upper[k, i], x[k, j])) / upper[i, i]


@ht.kernel
def solve_upper_from_right(i: Integer, upper: Array, x: Array) -> None:
    """x ← x U⁻¹. The space is the rows of `x`."""
    for j in range(len(upper)):
        x[i, j] = _less_dot(x[i, j], j, lambda k, j=j: (x[i, k], upper[k, j])) / upper[j, j]


def _less_dot(total: Real, count: Integer, pair_at: Any) -> Real:
    for k in range(count):
        left, right = pair_at(k)
        total = ht.fma(-left, right, total)
    return total


def _require_one(group: ht.Group, a: Array) -> None:
    assert group.index == 0, "the space is larger than `ONE_GROUP`"
    ht.vouch(a)


@ht.kernel
def cholesky(group: ht.Group, a: Array) -> None:
    """a ← U, where a = UᵀU. It reads the upper triangle, and clears the lower."""
    _require_one(group, a)
    for i in range(len(a)):
        for first in range(i, len(a), group.size):
            for item in group.items():
                if (j := first + item) < len(a):
                    a[i, j] = _less_dot(a[i, j], i, lambda k, i=i, j=j: (a[k, i], a[k, j]))
        assert a[i, i] > 0, "the matrix is not positive definite"
        root = np.sqrt(a[i, i])
        for first in range(0, len(a), group.size):
            for item in group.items():
                if (j := first + item) < len(a):
                    a[i, j] = a[i, j] / root if j >= i else 0


@ht.kernel
def lu(group: ht.Group, a: Array) -> None:
    """a ← L − 1 + U, where a = L U, without pivoting."""
    _require_one(group, a)
    for k in range(len(a)):
        assert a[k, k] != 0, "a pivot is zero"
        for item in group.items():
            for i in range(k + 1 + item, len(a), group.size):
                a[i, k] /= a[k, k]
        for first in range(k + 1, len(a), group.size):
            for item in group.items():
                if (j := first + item) < len(a):
                    for i in range(k + 1, len(a)):
                        a[i, j] = ht.fma(-a[i, k], a[k, j], a[i, j])
