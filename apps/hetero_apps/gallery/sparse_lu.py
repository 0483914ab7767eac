"""A = LU for a block-sparse matrix. Blocks appear as they fill in, so the graph is irregular."""

import itertools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero_apps.gallery.example import Devices, Problem
from hetero_kernels import linalg

Blocks: TypeAlias = dict[tuple[int, int], ht.Buffer]


def sparse_lu(device: Devices, blocks: Blocks, count: int) -> None:
    """Leave L below the diagonal and U on and above it. A missing block is zero."""
    for k in range(count):
        pivot = blocks[k, k]
        right = {j: blocks[k, j] for j in range(k + 1, count) if (k, j) in blocks}
        below = {i: blocks[i, k] for i in range(k + 1, count) if (i, k) in blocks}
        device.launch(linalg.lu, linalg.ONE_GROUP, pivot)
        for block in right.values():
            device.launch(linalg.solve_lower, block.shape[1], pivot, block)
        for block in below.values():
            device.launch(linalg.solve_upper_from_right, len(block), pivot, block)
        for i, j in itertools.product(below, right):
            shape = len(below[i]), right[j].shape[1]
            if (i, j) not in blocks:
                blocks[i, j] = device.zeros(shape)
            space = linalg.product_space(shape)
            device.launch(linalg.subtract_product, space, below[i], right[j], blocks[i, j])


def reference(matrix: NDArray[Any]) -> NDArray[Any]:
    """The diagonal dominates, so LAPACK exchanges no rows either."""
    from scipy.linalg import lu_factor

    return np.asarray(lu_factor(matrix)[0])


def problem(device: Devices, size: int) -> Problem:
    side, generator = min(max(8, size // 16), 128), np.random.default_rng(1)
    cuts = [slice(first, first + side) for first in range(0, size, side)]
    host, blocks = np.zeros((size, size)), {}
    for (i, rows), (j, columns) in itertools.product(enumerate(cuts), repeat=2):
        if abs(i - j) <= 1 or i % 3 == 0 == j % 2:
            block = host[rows, columns]
            block[...] = generator.random(block.shape) - 0.5
            if i == j:
                np.fill_diagonal(block, size)
            blocks[i, j] = device.array(block)

    def result() -> NDArray[Any]:
        dense = np.zeros_like(host)
        for (i, j), block in blocks.items():
            dense[cuts[i], cuts[j]] = block.numpy()
        return dense

    return Problem(lambda: sparse_lu(device, blocks, len(cuts)), result, lambda: reference(host))
