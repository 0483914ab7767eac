"""Clouds of gradient noise (Perlin, 2002), a band of rows to a task."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Index, Integer, Real
from hetero_apps.gallery.example import Devices, Problem, shade

OCTAVES, BANDS, PERIOD = 5, 8, 256


def fade(t: Real) -> Real:
    return t * t * t * (t * (6 * t - 15) + 10)


def mix(t: Real, a: Real, b: Real) -> Real:
    return a + t * (b - a)


def noise(x: Real, y: Real, shuffle: Array) -> Real:
    """The corners of each unit square have a diagonal gradient, which a hash picks."""
    left, top = np.int32(x), np.int32(y)
    u, v = x - np.float32(left), y - np.float32(top)

    def slope(right: int, down: int) -> Real:
        bits = shuffle[(shuffle[(left + right) % PERIOD] + top + down) % PERIOD]
        sign_x, sign_y = np.float32(1 - 2 * (bits & 1)), np.float32(1 - (bits & 2))
        return sign_x * (u - right) + sign_y * (v - down)

    upper, lower = mix(fade(u), slope(0, 0), slope(1, 0)), mix(fade(u), slope(0, 1), slope(1, 1))
    return mix(fade(v), upper, lower)


@ht.kernel
def perlin(index: Index, top: Integer, step: Real, shuffle: Array, band: Array) -> None:
    x, y = np.float32(index[1]) * step, np.float32(top + index[0]) * step
    band[index] = sum([noise(x * 2**n, y * 2**n, shuffle) / 2**n for n in range(OCTAVES)])


def reference(size: int, step: float, shuffle: NDArray[Any]) -> NDArray[Any]:
    """Each octave as a sum over the corners, with whole arrays in float64."""
    image = np.zeros((size, size))
    for octave in range(OCTAVES):
        within, cell = np.modf(np.arange(size) * step * 2**octave)
        for right, down in np.ndindex(2, 2):
            columns, rows = cell.astype(int) + right, cell.astype(int)[:, None] + down
            bits = shuffle[(shuffle[columns % PERIOD] + rows) % PERIOD]
            dx, dy = within - right, within[:, None] - down
            slope = np.where(bits & 1, -dx, dx) + np.where(bits & 2, -dy, dy)
            image += fade(1 - abs(dx)) * fade(1 - abs(dy)) * slope / 2**octave
    return image


def picture(image: NDArray[Any]) -> NDArray[np.uint8]:
    return shade(0.5 + 0.6 * image, (25, 70, 160), (120, 170, 230), (255, 255, 255))


def problem(device: Devices, size: int) -> Problem:
    host_shuffle = np.argsort(np.random.default_rng(1).random(PERIOD)).astype(np.int32)
    shuffle, image = device.array(host_shuffle), device.empty((size, size), "float32")
    step, height = np.float32(6 / size), -(-size // BANDS)

    def solve() -> None:
        for top in range(0, size, height):
            band = image[top : top + height]
            device.launch(perlin, band.shape, top, step, shuffle, band)

    return Problem(solve, image.numpy, lambda: reference(size, float(step), host_shuffle), picture)
