"""A = UᵀU, tile by tile. The loops are sequential; on a pool the tasks run as a graph."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero_apps.gallery.example import Devices, Problem
from hetero_kernels import linalg


class Steps(NamedTuple):
    factor: Any = linalg.cholesky
    solve: Any = linalg.solve_transposed
    update: Any = linalg.subtract_transposed_product
    update_diagonal: Any = linalg.subtract_transposed_product


def cholesky(device: Devices, matrix: ht.Buffer, side: int, steps: Steps) -> None:
    """Leave U in the upper triangle. The higher a row of tiles, the sooner the rest needs it."""
    cuts = [slice(first, first + side) for first in range(0, len(matrix), side)]
    tiles = [[matrix[rows, columns] for columns in cuts] for rows in cuts]
    for k, row in enumerate(tiles):
        device.launch(steps.factor, linalg.ONE_GROUP, row[k], priority=-k)
        for tile in row[k + 1 :]:
            device.launch(steps.solve, tile.shape[1], row[k], tile, priority=-k)
        for i in range(k + 1, len(tiles)):
            for j in range(i, len(tiles)):
                update = steps.update_diagonal if i == j else steps.update
                space = linalg.product_space(tiles[i][j].shape)
                device.launch(update, space, row[i], row[j], tiles[i][j], priority=-i)


def library_steps() -> Steps:
    """LAPACK and BLAS on CPUs, and the portable kernels elsewhere."""
    from hetero_apps.gallery import lapack

    routines = lapack.potrf, lapack.trsm, lapack.gemm, lapack.syrk
    return Steps(*(ht.alternatives(x, cpu=y) for x, y in zip(Steps(), routines, strict=True)))


def positive_definite(size: int) -> NDArray[np.float64]:
    entries = np.random.default_rng(1).random((size, size)) - 0.5
    matrix = entries + entries.T
    np.fill_diagonal(matrix, 2 * np.sqrt(size))  # the rest has eigenvalues within 0.82 √size
    return matrix


def problem(device: Devices, size: int, library: bool = False) -> Problem:
    from scipy import linalg as scipy_linalg

    host = positive_definite(size)
    matrix, steps = device.array(host), library_steps() if library else Steps()
    side = min(max(16, size // 8), 512 if library else 256)
    return Problem(
        solve=lambda: cholesky(device, matrix, side, steps),
        result=lambda: np.triu(matrix.numpy()),
        reference=lambda: scipy_linalg.cholesky(host),
    )
