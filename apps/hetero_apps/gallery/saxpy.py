"""y ← a·x + y in float32: the smallest kernel."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero_apps.gallery.example import Devices, Problem


@ht.kernel
def saxpy(i: Integer, a: Real, x: Array, y: Array) -> None:
    y[i] += a * x[i]


def problem(device: Devices, size: int) -> Problem:
    host_x, host_y = np.random.default_rng(1).random((2, size), np.float32)
    x, y = device.array(host_x), device.array(host_y)
    return Problem(
        solve=lambda: device.launch(saxpy, size, 2.5, x, y),
        result=y.numpy,
        reference=lambda: 2.5 * host_x.astype(np.float64) + host_y,
    )
