"""Tuples, helpers, closures and built-ins, against plain Python."""

import enum
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import hetero as ht
from hetero.language.trees import kernel_value
from hetero.language.types import Array, Function, Integer, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python
from hetero.testing.kit.samples import scattered

_WEIGHTS = (0.25, -0.5, 2.0, 3.0)


class _Point(NamedTuple):
    x: Real
    y: Real = 1.5

    @property
    def norm2(self) -> Real:
        return self.x * self.x + self.y * self.y

    def scaled(self, factor: Real) -> "_Point":
        return _Point(*[factor * part for part in self])


class _Mesh(NamedTuple):
    origin: _Point
    heights: Array


@ht.kernel
def _tuples(i: Integer, a: Array, out: Array) -> None:
    x, y, z = [a[i, k] for k in range(3)]
    p, q = _Point(x, y), _Point(x=z)
    if p.norm2 > q.norm2:
        p, q = q, p._replace(y=z)
    for _ in range(i % 4):
        p = p.scaled(0.5)
    first, *rest = (*p, *q)[::-1]
    table = [[u * v for u in p] for v in q]
    results = (
        first - rest[-1],
        (x, y, z)[i % 3] + _WEIGHTS[i % 4] + (p, q)[i % 2].y,
        sum(w * v for w, v in zip(_WEIGHTS, (*p, *q), strict=True)),
        max(table[1]) - min(x, y, z) + len(table),
        (x in q) + 2 * (p == q) + 4 * all(v > 0 for v in p),
    )
    for k in range(len(results)):
        out[i, k] = results[k]


@case()
def tuples(device: ht.Device) -> None:
    like_python(device, _tuples, 41, scattered(np.float64, (41, 3)), np.zeros((41, 5)))


def _polynomial(x: Real, *coefficients: Real, shift: Real = 0.0) -> Real:
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * (x - shift) + coefficient
    return total


def _clamped(x: Real, limit: Real | None = None) -> tuple[Real, Integer]:
    if limit is None:
        return x, 0
    if x > limit:
        return limit, 1
    return (-limit, -1) if x < -limit else (x, 0)


def _times(factor: Real) -> Function:
    return lambda x: factor * x


@ht.kernel
def _helpers(i: Integer, function: Function, a: Array, out: Array) -> None:
    x = a[i]

    def shifted(y: Real) -> Real:
        return y + x

    out[i, 0] = _polynomial(x, *_WEIGHTS) - _polynomial(x, 1, 2, shift=0.5)
    out[i, 1], out[i, 2] = _clamped(x, limit=1.0)
    out[i, 3] = function(_times(x)(_clamped(x)[0]))
    x = x + 1
    out[i, 4] = shifted(2.0)


@case()
def helpers(device: ht.Device) -> None:
    like_python(device, _helpers, 41, _times(3.0), scattered(np.float64, 41), np.zeros((41, 5)))


@ht.kernel
def _raise_mesh(i: Integer, mesh: _Mesh, by: tuple[Real, tuple[Integer, Integer]]) -> None:
    mesh.heights[i] += mesh.origin.norm2 * by[0] + by[1][i % 2]


@case()
def nested_arguments(device: ht.Device) -> None:
    mesh = _Mesh(_Point(3.0, 4.0), device.array(np.arange(20.0)))
    device.launch(_raise_mesh, 20, mesh, (2.0, (100, 200)))
    assert_same_bits(mesh.heights, np.arange(20.0) + np.tile([150, 250], 10), "heights")


class _Sign(enum.IntEnum):
    MINUS = -1
    PLUS = 1


@kernel_value
@dataclass(frozen=True, order=True)
class _Charge:
    size: Real
    sign: _Sign

    def __neg__(self) -> "_Charge":
        return _Charge(self.size, _Sign(-self.sign))

    def __mul__(self, other: "_Charge") -> Real:
        return self.sign * other.sign * self.size * other.size


@ht.kernel
def _charges(i: Integer, probe: _Charge, a: Array, out: Array) -> None:
    own = _Charge(abs(a[i]), _Sign.MINUS if a[i] < 0 else _Sign.PLUS)
    for _ in range(i % 3):
        own = -own
    ranked = sorted([own, probe, _Charge(abs(a[0]), _Sign.PLUS)])
    out[i, 0] = sum(p * q for p, q in itertools.combinations(ranked, 2))
    out[i, 1], out[i, 2] = ranked[0].sign, sum(a[k] for k in range(i) if a[k] > own.size)


@case()
def own_types(device: ht.Device) -> None:
    probe = _Charge(0.75, _Sign.MINUS)
    like_python(device, _charges, 41, probe, scattered(np.float64, 41), np.zeros((41, 3)))


@ht.kernel
def _drift(i: Integer, particles: Array) -> None:
    particles[i]["x"] += particles["v"][i, 1] * particles[i]["id"]


@case()
def structured_arrays(device: ht.Device) -> None:
    for aligned in (False, True):
        cells = np.ones(41, np.dtype([("id", "u1"), ("x", "f8"), ("v", "f8", 2)], align=aligned))
        cells["id"], cells["v"][:, 1] = range(41), scattered(np.float64, 41)
        expected = 1 + cells["v"][:, 1] * cells["id"]
        device.launch(_drift, 41, cells)
        assert_same_bits(cells["x"], expected, "the field")
