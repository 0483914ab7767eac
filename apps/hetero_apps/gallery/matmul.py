"""A float32 matrix product, tiled through local memory; see `hetero_kernels.linalg.matmul`."""

import numpy as np

import hetero as ht
from hetero.language.types import Array
from hetero_apps.gallery.example import Devices, Problem
from hetero_kernels import linalg


@ht.host_task(a="in", b="in", c="out")
def blas_matmul(a: Array, b: Array, c: Array) -> None:
    np.matmul(a, b, out=c)


def problem(device: Devices, size: int, library: bool = False) -> Problem:
    host_a, host_b = np.random.default_rng(1).random((2, size, size), np.float32) - 0.5
    a, b, c = device.array(host_a), device.array(host_b), device.empty((size, size), "float32")
    product = ht.alternatives(linalg.matmul, cpu=blas_matmul) if library else linalg.matmul
    return Problem(
        solve=lambda: device.launch(product, linalg.matmul_space(c.shape), a, b, c),
        result=c.numpy,
        reference=lambda: host_a.astype(np.float64) @ host_b,
    )
