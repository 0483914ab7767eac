"""Small matrices, sorting and searching in kernels, against NumPy's own functions."""

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

RANDOM = np.random.default_rng(11)


@ht.kernel
def tabulate(i, function, inputs, results):
    for result, value in zip(results, function(*[x[i] for x in inputs]), strict=True):
        result[i] = value


def check(function, *inputs, rtol=0):
    """`function` takes a row of each input, and returns a tuple."""
    rows = [function(*row) for row in zip(*inputs, strict=True)]
    expected = [np.array(column) for column in zip(*rows, strict=True)]
    runs = {spec: tuple(map(np.zeros_like, expected)) for spec in ("numba", "serial")}
    for spec, results in runs.items():
        ht.device(spec).launch(tabulate, len(rows), function, inputs, results)
    assert_same_bits(*runs.values())
    for got, wanted in zip(runs["numba"], expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol, rtol)


def algebra(a, b):
    gram = a @ a.conj().T + np.eye(len(a), dtype=a.dtype)
    linalg = np.linalg
    return (
        *(linalg.solve(a, b), linalg.solve(a, b[:, 0]), linalg.inv(a), linalg.det(a)),
        *(*linalg.slogdet(a), linalg.cholesky(gram), linalg.cholesky(gram, upper=True)),
    )


@pytest.mark.parametrize(("n", "kind"), [(3, float), (2, np.complex64), (17, float)])
def test_matrices(n, kind):
    a, b = RANDOM.normal(size=(2, n, n)).astype(kind), RANDOM.normal(size=(2, n, 2)).astype(kind)
    a[0, 0, 0] = 0  # which needs a pivot
    if kind is np.complex64:
        a += 1j * RANDOM.normal(size=a.shape)
    check(algebra, a, b, rtol=2000 * np.finfo(kind).eps)


def test_a_singular_matrix_of_integers_has_a_determinant():
    check(lambda a: (np.linalg.det(a),), np.array([[[1, 2], [2, 4]], [[0, 1], [0, 3]]]))


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda a: (np.linalg.inv(a),), "singular"), (lambda a: (np.linalg.cholesky(a),), "definite")],
)
def test_numpys_errors(device, function, message):
    a = np.array([[[1.0, 2], [2, 4]]])
    with pytest.raises(ValueError, match=message):
        device.launch(tabulate, 1, function, (a,), (np.zeros_like(a),))


@pytest.mark.parametrize("n", [1, 22])
def test_sorting(n):
    values = RANDOM.integers(-9, 9, (4, n)).astype(float)
    values[0, n // 2] = np.nan

    def formulas(a):
        return (
            np.sort(a),
            np.argsort(a, kind="stable"),
            np.median(a),
            np.median(a[: len(a) - 1 | 1]),
        )

    check(formulas, values)


def test_functions_made_of_others():
    def formulas(a, n):
        row = a[0].copy()
        row.sort()
        return (
            *(row, a[1].argsort(), np.sort(a, axis=0), np.median(a, axis=1), np.take(a, [3, 0])),
            *(np.kron(a, a[:1]), np.linalg.matrix_power(a, n), np.trapezoid(a, row)),
            *(np.average(a, 0, a[1]), np.nanmean(np.sqrt(a)), np.allclose(a, a.T), np.less(a, 0)),
            *(np.digitize(row, [0, 1]), np.append(row, n), np.column_stack((row, a))),
        )

    with np.errstate(invalid="ignore"):
        check(formulas, RANDOM.normal(1, 1, (3, 2, 2)), np.array([0, 1, 6]), rtol=1e-14)


@pytest.mark.parametrize("n", [1, 21])
def test_searching_interpolation_and_polynomials(n):
    knots = np.sort(RANDOM.integers(0, 30, (4, n)).astype(float))
    points = np.hstack([RANDOM.uniform(-2, 32, (4, 3)), knots[:, [0, -1]], np.full((4, 1), np.nan)])

    def formulas(xp, fp, x):
        return (
            *(np.searchsorted(xp, x), np.searchsorted(xp, x[3], side="right")),
            *(np.interp(x, xp, fp), np.interp(x[0], xp, fp * 1j, left=-1, right=9)),
            *(np.polyval(fp, x), np.polyval([2, 0, 1], 3), np.sinc(x[:2])),
        )

    check(formulas, knots, RANDOM.normal(size=(4, n)), points, rtol=1e-14)
