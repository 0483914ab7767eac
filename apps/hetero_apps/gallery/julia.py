"""A Julia set: each pixel loops until its orbit escapes, so neighbours diverge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real
from hetero_apps.gallery.example import Devices, Problem, shade

C = np.float32(-0.8), np.float32(0.156)
LIMIT = 256
REACH = 1.6
"""The picture shows the plane from −REACH to REACH."""


@ht.kernel
def julia(index: Index, step: Real, c: tuple[Real, Real], limit: Integer, counts: Array) -> None:
    row, column = index
    x, y = np.float32(column) * step - REACH, np.float32(row) * step - REACH
    count = np.int32(0)
    while count < limit and x * x + y * y <= 4:
        x, y = x * x - y * y + c[0], 2 * x * y + c[1]
        count += 1
    counts[index] = count


def reference(size: int) -> NDArray[Any]:
    axis = np.arange(size, dtype=np.float32) * np.float32(2 * REACH / size) - REACH
    x, y = (plane.ravel() for plane in np.meshgrid(axis, axis))
    counts, pixels = np.zeros(size * size, np.int32), np.arange(size * size)
    for _ in range(LIMIT):
        inside = x * x + y * y <= 4
        x, y, pixels = x[inside], y[inside], pixels[inside]
        x, y = x * x - y * y + C[0], 2 * x * y + C[1]
        counts[pixels] += 1
    return counts.reshape(size, size)


def picture(counts: NDArray[Any]) -> NDArray[np.uint8]:
    return shade(np.sqrt(counts / LIMIT), (4, 6, 40), (30, 110, 200), (255, 220, 120), (90, 10, 20))


def problem(device: Devices, size: int) -> Problem:
    counts, step = device.empty((size, size), "int32"), np.float32(2 * REACH / size)
    return Problem(
        solve=lambda: device.launch(julia, counts.shape, step, C, np.int32(LIMIT), counts),
        result=counts.numpy,
        reference=lambda: reference(size),
        picture=picture,
    )
