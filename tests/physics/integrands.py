"""Integrands on the unit cube with closed forms: Genz's six families, narrow peaks, singularities.

All are one function, which a run-time number steers, so that each dimension compiles once.
"""

import cmath
import math
from itertools import product
from typing import Any

import mpmath
import numpy as np

# Each family's sum of the steepnesses a. Genz's are those of his tests (1984).
FAMILIES = {
    "oscillatory": 9.0,
    "product peak": 7.25,
    "corner peak": 1.85,
    "Gaussian": 7.03,
    "continuous": 20.4,
    "discontinuous": 4.3,
    "narrow Gaussian": 0.0,
    "narrow Breit-Wigner": 0.0,
    "x^-1/2": 0.0,
    "x^-0.8": 0.0,
    "(1-x)^-1/2": 0.0,
    "logarithm": 0.0,
}


def arguments(family: str, dimension: int) -> tuple[Any, ...]:
    """What `integrand` takes after x: the family's number, the steepnesses and the centres."""
    random = np.random.default_rng(dimension)
    a, u = random.uniform(0.5, 1.5, dimension), random.uniform(0.2, 0.8, dimension)
    if family == "narrow Gaussian":
        a *= {1: 1000, 2: 100, 4: 30, 8: 10}.get(dimension, 5)
    elif family == "narrow Breit-Wigner":
        a *= {1: 1e5, 2: 1e4, 4: 1e3, 8: 100}.get(dimension, 20)
    else:
        a *= FAMILIES[family] / a.sum()
    return list(FAMILIES).index(family), tuple(a.tolist()), tuple(u.tolist())


def integrand(x: Any, family: int, a: Any, u: Any) -> Any:
    linear = sum([c * t for c, t in zip(a, x, strict=True)])
    offsets = [c * (t - centre) for c, t, centre in zip(a, x, u, strict=True)]
    if family == 0:
        return math.cos(2 * math.pi * u[0] + linear)
    if family in (1, 7):
        return 1 / math.prod([1 + z * z for z in offsets])
    if family == 2:
        return 1 / math.prod([1 + linear] * (len(x) + 1))
    if family == 10:
        return 1 / math.sqrt(math.prod([1 - t for t in x[:4]]))
    logarithm = math.log(math.prod(x[:4]))
    if family == 11:
        return -logarithm
    if family in (3, 6):
        exponent = -sum([z * z for z in offsets])
    elif family == 4:
        exponent = -sum([abs(z) for z in offsets])
    elif family == 5:
        exponent = -math.inf if any(z > 0 for z in offsets[:2]) else linear
    else:
        exponent = -(0.5 if family == 8 else 0.8) * logarithm
    return math.exp(exponent)


def exact(family: int, a: Any, u: Any) -> float:
    """The integral of `integrand`."""
    axes, singular = list(zip(a, u, strict=True)), min(len(a), 4)
    if family == 0:
        waves = math.prod((cmath.exp(1j * c) - 1) / (1j * c) for c in a)
        return (cmath.exp(2j * math.pi * u[0]) * waves).real
    if family in (1, 7):
        return math.prod((math.atan(c * m) + math.atan(c * (1 - m))) / c for c, m in axes)
    if family == 2:  # 1/z^(d+1) is a Laplace transform, under which the axes part

        def transformed(t: Any) -> Any:
            return mpmath.exp(-t) * mpmath.fprod(-mpmath.expm1(-c * t) / c for c in a)

        return float(mpmath.quad(transformed, [0, 10, 30, mpmath.inf]) / math.factorial(len(a)))
    if family in (3, 6):
        sides = ((math.erf(c * m) + math.erf(c * (1 - m))) / c for c, m in axes)
        return math.prod(side * math.sqrt(math.pi) / 2 for side in sides)
    if family == 4:
        return math.prod((2 - math.exp(-c * m) - math.exp(-c * (1 - m))) / c for c, m in axes)
    if family == 5:
        return math.prod(math.expm1(c * (m if k < 2 else 1)) / c for k, (c, m) in enumerate(axes))
    return float(singular if family == 11 else (5 if family == 9 else 2) ** singular)


CASES = list(product((1, 2, 4, 8, 20), FAMILIES))
