"""Linear algebra on one small matrix, written in the kernel language.

Rows are exchanged by selects and subscripts never depend on the data, so a matrix whose size is a
small constant stays in registers, and the lanes of a vector stay together.
"""

from typing import Any

import numpy as np

from hetero.language.kernel import built_in, static
from hetero.language.primitives import require
from hetero.language.promotion import REAL, Kind, common, rank
from hetero.language.types import Array, Bool, Function, Integer, Number, Real

built_in(globals())


@static
def _inexact(*dtypes: np.dtype[Any]) -> Kind:
    return common(*[x.type if rank(x.type) >= REAL else np.float64 for x in dtypes])


@static
def _require_axes(name: str, ndim: int, *allowed: int) -> None:
    if ndim not in allowed:
        raise TypeError(
            f"In a kernel, `{name}` takes one matrix, and not an array of {ndim} dimension(s). "
            "Loop over a stack"
        )


def _square(name: str, a: Any, *others: np.dtype[Any]) -> Array:
    """A copy to work in."""
    a = np.asarray(a)
    _require_axes(name, a.ndim, 2)
    require(a.shape[0] == a.shape[1], "the matrix must be square")
    return a.astype(_inexact(a.dtype, *others))


def _size(z: Number) -> Real:
    """What LAPACK compares to choose a pivot."""
    return abs(z.real) + abs(z.imag) if isinstance(z, np.complexfloating) else abs(z)


def _exchange(a: Array, first: Integer, second: Integer, start: Integer, wanted: Bool) -> None:
    for j in range(start, a.shape[1]):
        x, y = a[first, j], a[second, j]
        a[first, j], a[second, j] = y if wanted else x, x if wanted else y


def _eliminate(a: Array, b: Array | None) -> Bool:
    """Gauss's elimination with partial pivoting, in place. Tells if the exchanges were odd."""
    n, odd = len(a), np.False_
    for k in range(n):
        for row in range(k + 1, n):
            larger = _size(a[row, k]) > _size(a[k, k])
            _exchange(a, k, row, k, larger)
            if b is not None:
                _exchange(b, k, row, 0, larger)
            odd ^= larger
        pivot = a[k, k] if a[k, k] != 0 else a.dtype.type(1)
        for row in range(k + 1, n):
            factor = a[row, k] / pivot
            for j in range(k + 1, n):
                a[row, j] -= factor * a[k, j]
            for j in range(0 if b is None else b.shape[1]):
                b[row, j] -= factor * b[k, j]  # type: ignore[index]
    return odd


def _solved(a: Array, b: Array) -> Array:
    _eliminate(a, b)
    n, regular = len(a), np.True_
    for k in range(n - 1, -1, -1):
        regular &= a[k, k] != 0
        for j in range(b.shape[1]):
            rest = b[k, j]
            for column in range(k + 1, n):
                rest -= a[k, column] * b[column, j]
            b[k, j] = rest / a[k, k]
    require(regular, "the matrix is singular")
    return b


def solve(a: Any, b: Any) -> Array:
    b = np.asarray(b)
    _require_axes("solve", b.ndim, 1, 2)
    a = _square("solve", a, b.dtype)
    require(len(a) == len(b), "`solve` needs as many rows on the right as the matrix has")
    if b.ndim == 1:
        return _solved(a, b[:, None].astype(a.dtype))[:, 0]
    return _solved(a, b.astype(a.dtype))


def inv(a: Any) -> Array:
    a = _square("inv", a)
    return _solved(a, np.eye(len(a), dtype=a.dtype))


def det(a: Any) -> Number:
    a = _square("det", a)
    product = a.dtype.type(-1) if _eliminate(a, None) else a.dtype.type(1)
    for k in range(len(a)):
        product *= a[k, k]
    return product + 0


def slogdet(a: Any) -> tuple[Number, Real]:
    a = _square("slogdet", a)
    sign = a.dtype.type(-1) if _eliminate(a, None) else a.dtype.type(1)
    logarithm = abs(a.dtype.type(0))
    for k in range(len(a)):
        sign *= a[k, k] / abs(a[k, k]) if a[k, k] != 0 else a[k, k]
        logarithm += np.log(abs(a[k, k]))
    return sign + 0, logarithm


def cholesky(a: Any, /, *, upper: bool = False) -> Array:
    if upper:
        return cholesky(np.asarray(a).T).T
    lower = _square("cholesky", a)
    n, positive = len(lower), np.True_
    for j in range(n):
        square = lower[j, j].real
        for k in range(j):
            square -= (lower[j, k] * lower[j, k].conjugate()).real
        positive &= ~(square <= 0)
        root = np.sqrt(square)
        lower[j, j] = root
        for row in range(j + 1, n):
            rest = lower[row, j]
            for k in range(j):
                rest -= lower[row, k] * lower[j, k].conjugate()
            lower[row, j], lower[j, row] = rest / root, 0
    require(positive, "the matrix is not positive definite")
    return lower


LINEAR_ALGEBRA: dict[Function, Function] = {
    getattr(np.linalg, function.__name__): function
    for function in (cholesky, det, inv, slogdet, solve)
}
