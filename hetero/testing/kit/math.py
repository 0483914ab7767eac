"""Math functions: each has the bits of the portable library run as plain Python."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language import mathlib
from hetero.language.mathlib.special import SPECIAL
from hetero.language.scientific import SCIPY_SPECIAL
from hetero.language.types import Array, Function, Integer, Real
from hetero.testing.kit import samples
from hetero.testing.kit.case import case, require
from hetero.testing.kit.table import Formulas, check_formulas

_BINARY = ("power", "hypot", "arctan2", "copysign", "xlogy", "xlog1py")


def _operands(kind: type) -> NDArray[Any]:
    """The usual ones, then values all over the type's range, which take the rare branches."""
    limits, random = np.finfo(kind), np.random.default_rng(0)
    exponents = random.uniform(limits.minexp - limits.nmant, limits.maxexp - 3, (3, 60))
    wide = random.choice([-1, 1], (3, 60)) * 2**exponents
    halves = random.integers(-40, 40, (3, 20)) / 2
    extra = np.hstack([wide, halves, np.pi * halves]).astype(limits.dtype)
    if kind in samples.FLOATS:
        return np.hstack([samples.operands(kind), extra])
    # A complex function is several real ones, which other cases try on all of these.
    return np.hstack([samples.operands(kind), extra + 1j * np.roll(extra, 1, axis=0)])[:, ::5]


def _library(table: dict[str, Function], kind: type) -> list[Formulas]:
    """Kernels call each function by its public name."""
    return [
        Formulas(
            getattr(np, name, None) or getattr(ht, name),
            (kind,) * (1 + (name in _BINARY)),
            function,
        )
        for name, function in table.items()
    ]


def _exact(a: Real, b: Real, c: Real) -> tuple[Real, ...]:
    return (
        np.sqrt(a),
        np.floor(a),
        np.ceil(a),
        np.trunc(a),
        np.rint(a),
        np.fmod(a, b),
        ht.fma(a, b, c),
        ht.fma(a, b, -(a * b)),
    )


@case("exact_float32")
def exact_operations(device: ht.Device) -> None:
    check_formulas(device, [Formulas(_exact, (kind,) * 3) for kind in samples.FLOATS], _operands)


@case()
def float64(device: ht.Device) -> None:
    check_formulas(device, _library(mathlib.REAL, np.float64), _operands)


@case("exact_float32")
def float32(device: ht.Device) -> None:
    check_formulas(device, _library(mathlib.REAL, np.float32), _operands)


@case()
def complex128(device: ht.Device) -> None:
    check_formulas(device, _library(mathlib.COMPLEX, np.complex128), _operands)


@case("exact_float32")
def complex64(device: ht.Device) -> None:
    check_formulas(device, _library(mathlib.COMPLEX, np.complex64), _operands)


def _special(names: Iterable[str], kind: type) -> list[Formulas]:
    """The kit does without SciPy, so it calls the stand-ins for that library's functions."""
    return [
        Formulas(SCIPY_SPECIAL[name], (kind,) * (1 + (name in _BINARY)), SPECIAL[name])
        for name in names
    ]


@case("exact_float32")
def special_functions(device: ht.Device) -> None:
    doubles = [name for name in SPECIAL if not name.endswith("e")]
    table = _special(doubles, np.float64) + _special(["ndtr", "expit", "j0"], np.float32)
    check_formulas(device, table, _operands)


def _taken_apart(a: Real, b: Real) -> tuple[Real, ...]:
    return (
        np.frexp(a)[0],
        np.frexp(a)[1] * np.isfinite(a),  # C leaves that of infinity and NaN open
        *np.modf(a),
        np.ldexp(a, -140),
        np.nextafter(a, b),
        np.round(a, 2),
        np.clip(a, 1, None),
    )


@case("exact_float32")
def floats_taken_apart(device: ht.Device) -> None:
    table = [Formulas(_taken_apart, (kind,) * 2) for kind in samples.FLOATS]
    check_formulas(device, table, _operands)


def _common(x: Any) -> tuple[Any, ...]:
    return np.exp(x), np.log(x), np.sin(x), np.arctan2(x, 2.0), x**1.5, np.tanh(x), np.sqrt(x) / x


@ht.kernel
def _store_common(i: Integer, x: Array, out: Array) -> None:
    for row, value in enumerate(_common(x[i])):
        out[row, i] = value


@case()
def fast_mode_is_close(device: ht.Device) -> None:
    x, out = np.linspace(0.05, 3, 99), np.zeros((7, 99))
    ht.device(device.spec, fast=True).launch(_store_common, len(x), x, out)
    errors = abs(out / np.array(_common(x)) - 1).max(axis=1)
    require((errors < 1e-13).all(), f"the relative errors of `_common` are {errors}")
