"""The tile kernels, on shapes that are not multiples of anything."""

import numpy as np
import pytest
import scipy.linalg

import hetero as ht
from hetero_kernels import linalg


def whole_numbers(*shape, dtype=np.float64):
    """Sums of their products are exact."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


@pytest.mark.parametrize(("rows", "depth", "columns"), [(130, 33, 257), (1, 16, 128), (9, 0, 3)])
def test_matmul(hetero_device, rows, depth, columns):
    if hetero_device.info.priority < 0:
        rows, depth, columns = min(rows, 2), min(depth, 17), min(columns, 19)  # an interpreter
    a, b = whole_numbers(rows, depth, dtype="f4"), whole_numbers(depth, columns, dtype="f4")
    c = np.full((rows, columns), np.nan, np.float32)
    hetero_device.launch(linalg.matmul, linalg.matmul_space(c.shape), a, b, c)
    np.testing.assert_array_equal(c, a @ b)


def test_products_of_oblong_tiles():
    a, b, c = whole_numbers(11, 5), whole_numbers(5, 19), whole_numbers(11, 19)
    device, space, expected = ht.device("numba"), linalg.product_space(c.shape), c - 2 * a @ b
    device.launch(linalg.subtract_product, space, a, b, c)
    device.launch(linalg.subtract_transposed_product, space, a.T.copy(), b, c)
    np.testing.assert_array_equal(c, expected)


def test_factors_of_a_tile_wider_than_the_group(hetero_device):
    size = 9 if hetero_device.info.priority < 0 else 70
    entries = whole_numbers(size, size)
    matrix = entries + entries.T + 2000 * np.eye(size)
    for kernel, expected in [
        (linalg.cholesky, scipy.linalg.cholesky(matrix)),
        (linalg.lu, scipy.linalg.lu_factor(matrix)[0]),
    ]:
        factors = matrix.copy()
        hetero_device.launch(kernel, linalg.ONE_GROUP, factors)
        np.testing.assert_allclose(factors, expected, rtol=0, atol=1e-11)


def test_impossible_problems_are_errors():
    device, square = ht.device("numba"), np.zeros((3, 3), np.float32)
    for launch, words in [
        ((linalg.cholesky, linalg.ONE_GROUP, -np.eye(3)), "not positive definite"),
        ((linalg.lu, linalg.ONE_GROUP, np.ones((3, 3))), "pivot is zero"),
        ((linalg.matmul, linalg.matmul_space((3, 3)), square, square[1:], square), "shapes differ"),
    ]:
        with pytest.raises(ht.KernelAssertionError, match=words):
            device.launch(*launch)
