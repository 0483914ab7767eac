"""The sum of an array: a reduction, whose order no device changes."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero_apps.gallery.example import Devices, Problem


@ht.kernel
def element(i: Integer, x: Array) -> Real:
    return x[i]


def problem(device: Devices, size: int) -> Problem:
    host_x = np.random.default_rng(1).random(size)
    x, total = device.array(host_x), np.zeros(1)
    return Problem(
        solve=lambda: total.fill(device.reduce(element, size, x)),
        result=total.copy,
        reference=lambda: host_x.sum(keepdims=True),
    )
