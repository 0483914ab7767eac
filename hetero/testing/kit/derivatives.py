"""Derivatives: each has the bits that it has outside a kernel, and some have known values."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit import samples
from hetero.testing.kit.case import case
from hetero.testing.kit.table import Formulas, check_formulas


def _mixed(a: Real, b: Real, c: Real) -> Real:
    """Its variables have tangents on some paths only, where its slopes are infinite."""
    total, held = 0, a if c > 0 else 1.0
    for k in range(3 + int(b > 1) + int(c < -1)):
        if total > 4:
            break
        total = total * held + (b if k % 2 else c) / (1 + a * a)
    z = complex(held, c) * (b - 2j)
    return np.sqrt(abs(total)) + max(a, b) * z.imag - np.sqrt(b if a < 0 else 0)


def _gradient(a: Real, b: Real, c: Real) -> Any:
    return ht.grad(_mixed, argnums=(0, 1, 2))(a, b, c)


def _along(a: Real, b: Real, c: Real) -> Any:
    return ht.jvp(_mixed, (a, b, c), (c, 0.0, a))


def _second(a: Real, b: Real, c: Real) -> Any:
    return ht.grad(ht.grad(_mixed), argnums=1)(a, b, c)


def _operands(kind: type) -> NDArray[Any]:
    return samples.operands(kind)[:, ::7]


@case()
def same_bits(device: ht.Device) -> None:
    table = [Formulas(f, (np.float64,) * 3) for f in (_gradient, _along, _second)]
    check_formulas(device, table, _operands)


@case("exact_float32")
def same_bits_in_float32(device: ht.Device) -> None:
    check_formulas(device, [Formulas(_gradient, (np.float32,) * 3)], _operands)


def _three_turns(x: Real) -> Real:
    product, turns = 1.0, 0
    while True:
        product, turns = product * x, turns + 1
        if turns == 3:
            break
    return product


def _inverse_power(x: Real, n: Integer) -> Real:
    result = 1
    for _ in range(n):
        result = result / x
    return result


def _root_of_choice(x: Real, chosen: Any) -> Real:
    y = x if chosen else 0.0
    return math.sqrt(y)


@ht.kernel
def _known(i: Integer, zero: Real, two: Integer, out: Array) -> None:
    def root(x: Real) -> Real:
        return math.sqrt(x) if x > 0 else 0.0

    def picked_root(x: Real) -> Real:
        return np.where(x > 0, np.sqrt(x), 0.0)

    slopes = (
        *[ht.grad(f)(x) for f in (root, picked_root) for x in (zero - 1, zero)],
        *ht.grad(lambda x, y: math.hypot(x, y) ** 2, (0, 1))(zero, zero),
        *ht.grad(lambda x, y: x**y, (0, 1))(zero, zero + 1),
        *ht.grad(lambda x, y: x**y, (0, 1))(zero, zero + 2),
        *ht.value_and_grad(_three_turns)(zero + 2),
        *ht.value_and_grad(_inverse_power)(zero + 2, two),
        ht.grad(lambda x: max(x, x))(zero),
        ht.grad(abs)(zero),
        *ht.grad(lambda x, y: abs(x + 1j * y) ** 2, (0, 1))(zero + 3, zero + 4),
        ht.grad(_root_of_choice)(zero + 4, two < 0),
        ht.grad(_root_of_choice)(zero + 4, two > 0),
        ht.grad(lambda x: x * ht.grad(lambda y: x + y)(1.0))(zero + 1),
    )
    for k, slope in enumerate(slopes):
        out[k] = slope


@case()
def known_values(device: ht.Device) -> None:
    wanted = np.array([0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 8, 12, 0.25, -0.25, 1, 1, 6, 8, 0, 0.25, 1])
    out = np.full(len(wanted), np.nan)
    device.launch(_known, 1, 0.0, 2, out)
    assert_same_bits(out, wanted, "of the slopes in `_known`, that")
