"""The formulas for the peers that trace Python operators on whole arrays: Dr.Jit and JAX."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hetero_apps.gallery.blackscholes import RATE, VOLATILITY
from peers import physics

Lanes = Any
"""An array with one value for each of many events."""
Vector = Sequence[Lanes]
Complex = Any
"""Has `real`, `imag`, and the operators +, − and × with its own kind."""


class Library(NamedTuple):
    """What a peer supplies beside operators."""

    sqrt: Callable[[Lanes], Lanes]
    log: Callable[[Lanes], Lanes]
    sincos: Callable[[Lanes], tuple[Lanes, Lanes]]
    dot: Callable[[Vector, Vector], Lanes]
    complex: Callable[[Lanes, Lanes], Complex]
    keep: Callable[[Lanes, Any], Lanes]
    """A value where a condition holds, and zero elsewhere."""
    stage: Callable[[Any], Any] = lambda values: values
    """Marks values that are to be computed once, and stored."""


def event_sums(xp: Library, uniforms: Sequence[Vector], wanted: Lanes) -> list[Lanes]:
    """Each event's share of the sums, from four uniform numbers for each photon."""
    energies, momenta = xp.stage(_boosted(xp, [_isotropic(xp, four) for four in uniforms]))
    selected = wanted & _passes_cuts(xp, energies, momenta)
    terms = xp.stage([xp.keep(selected, term) for term in _helicity_sums(xp, energies, momenta)])
    weight = _total([factor * term for factor, term in zip(physics.FACTORS, terms, strict=True)])
    return [xp.keep(selected, 1.0), *terms, *(m * m for m in terms), weight, weight * weight]


def _total(values: Sequence[Any]) -> Any:
    return sum(values[1:], values[0])


def _isotropic(xp: Library, u: Vector) -> tuple[Lanes, Vector]:
    polar, energy = 2 * u[0] - 1, -xp.log(u[2] * u[3])
    across = energy * xp.sqrt(1 - polar * polar)
    sine, cosine = xp.sincos(math.tau * u[1])
    return xp.stage((energy, (across * sine, across * cosine, energy * polar)))


def _boosted(xp: Library, photons: Sequence[tuple[Lanes, Vector]]) -> tuple[Vector, list[Vector]]:
    total_energy = _total([energy for energy, _ in photons])
    total = [_total([q[axis] for _, q in photons]) for axis in range(3)]
    mass2 = total_energy * total_energy - xp.dot(total, total)
    mass = xp.sqrt(mass2)
    scale, boost = physics.ENERGY / mass2, 1 / (mass + total_energy)
    energies, momenta = [], []
    for energy, q in photons:
        overlap = xp.dot(q, total)
        shift = boost * overlap - energy
        energies.append(scale * (total_energy * energy - overlap))
        momenta.append([scale * (mass * q[axis] + shift * total[axis]) for axis in range(3)])
    return energies, momenta


def _passes_cuts(xp: Library, e: Vector, p: Sequence[Vector]) -> Lanes:
    normal = [p[0][a] * p[1][b] - p[0][b] * p[1][a] for a, b in physics.OTHERS]
    passes = normal[0] * normal[0] >= physics.PLANE_CUT2 * xp.dot(normal, normal)
    for k, (a, b) in enumerate(physics.OTHERS):
        passes &= (e[k] >= physics.MIN_ENERGY) & (abs(p[k][0]) <= physics.BEAM_CUT * e[k])
        passes &= xp.dot(p[a], p[b]) <= physics.PAIR_CUT * e[a] * e[b]
    return passes


def _norm2(z: Complex) -> Lanes:
    return z.real * z.real + z.imag * z.imag


def _squared(z: Complex) -> Complex:
    return z * z


def _helicity_sums(xp: Library, e: Vector, p: Sequence[Vector]) -> list[Lanes]:
    def scaled(z: Complex, factor: Lanes) -> Complex:
        return xp.complex(z.real * factor, z.imag * factor)

    def conj(z: Complex) -> Complex:
        return xp.complex(z.real, -z.imag)

    root, beam = [xp.sqrt(e[k] + p[k][2]) for k in range(3)], physics.BEAM
    f = [scaled(xp.complex(p[k][0], p[k][1]), 1 / root[k]) for k in range(3)]
    electron = [scaled(xp.complex(-root[k] - f[k].real, -f[k].imag), beam) for k in range(3)]
    positron = [scaled(xp.complex(root[k] - f[k].real, -f[k].imag), beam) for k in range(3)]

    def share(k: int, a: int, b: int) -> tuple[Lanes, Lanes, Complex, Complex, Complex]:
        pair = scaled(f[a], root[b]) - scaled(f[b], root[a])
        poles = (electron[a] * positron[a]) * (electron[b] * positron[b])
        over = scaled(poles, 1 / _norm2(poles))
        qed = _squared(electron[k]) * conj(over), conj(_squared(positron[k])) * over
        plus = _squared(conj(pair) * electron[k]), _squared(conj(positron[k]) * pair)
        return (
            _norm2(qed[0]) + _norm2(qed[1]),
            _norm2(plus[0]) + _norm2(plus[1]),
            qed[0] * conj(plus[0]) + qed[1] * conj(plus[1]),
            _squared(pair * positron[k]),
            _squared(pair * electron[k]),
        )

    shares = [share(k, a, b) for k, (a, b) in enumerate(physics.OTHERS)]
    qed, plus, mixed, positive, negative = map(_total, zip(*shares, strict=True))
    return [qed, plus, _norm2(positive) + _norm2(negative), -2 * mixed.real, -2 * mixed.imag]


def option_prices(xp: Any, erf: Callable[[Lanes], Lanes], *option: Lanes) -> tuple[Lanes, Lanes]:
    """The call and the put, from the spot price, the strike price and the years to expiry."""
    spot, strike, years = option
    spread, discounted = VOLATILITY * xp.sqrt(years), strike * xp.exp(-RATE * years)
    d1 = (xp.log(spot / strike) + (RATE + VOLATILITY**2 / 2) * years) / spread
    up, exercised = (0.5 + 0.5 * erf(d * math.sqrt(0.5)) for d in (d1, d1 - spread))
    call = spot * up - discounted * exercised
    return call, call + discounted - spot
