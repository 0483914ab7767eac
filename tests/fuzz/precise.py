"""The slopes of a random function, from differences at 60 digits. None of hetero is used.

The function runs under plain Python on pairs: NumPy's number, which decides the branches, and
mpmath's on either side of it, which follow the same path with no rounding.
"""

import operator
import random
import re
from collections.abc import Callable
from functools import lru_cache, partial, partialmethod
from types import SimpleNamespace
from typing import NamedTuple

import mpmath as mp
import numpy as np

_STEP = mp.mpf(2) ** -80
_MODELS = {
    **{name: getattr(mp, name) for name in ("sin", "cos", "tanh", "exp", "hypot")},
    **{name: getattr(mp, name) for name in ("sqrt", "log", "log1p", "cbrt")},
    "arctan": mp.atan,
    "arcsinh": mp.asinh,
}


class Slopes(NamedTuple):
    value: float
    slopes: np.ndarray
    rounding: Callable
    """Works out how far the slopes move if each operation errs by about an ulp."""


class NotSmoothError(Exception):
    """The function met a pole, a branch point or the end of a type's range."""


@lru_cache(1)
def _functions(source):
    names = _NAMES | {"__name__": __name__}
    exec(re.sub(r"(?m)^(from|import) .*", "", source), names)
    return names


def slopes_of(source, name, point):
    """Of the function of that name in the module `source`."""

    def differences(noisy):
        ends = [_evaluate(function, point, axis, noisy) for axis in range(3)]
        slopes = [float((x.exact[1] - x.exact[0]) / (2 * _STEP)) for x in ends]
        return float(ends[0].rounded), np.array(slopes)

    function = _functions(source)[name]
    with mp.workdps(60), np.errstate(all="ignore"):
        value, exact = differences(noisy=0)
        return Slopes(value, exact, lambda: _rounding(differences, exact))


def _rounding(differences, exact):
    with mp.workdps(60), np.errstate(all="ignore"):
        return np.max([abs(differences(noisy=seed)[1] - exact) for seed in (1, 2)], axis=0)


def _evaluate(function, point, axis, noisy):
    _Pair.noise = random.Random(noisy) if noisy else None
    moved = [x + (k == axis) * _STEP * np.array([-1, 1]) for k, x in enumerate(point)]
    return function(*map(_Pair, map(np.float64, point), moved))


def _rounded(x):
    return x.rounded if isinstance(x, _Pair) else x


def _exact(x, kind):
    """An operand. With noise, its value and its change each err by about an ulp of the kind."""
    if not isinstance(x, _Pair):
        return np.array([mp.mpmathify(np.asarray(x).item())] * 2)
    if not (noise := _Pair.noise):
        return x.exact
    eps = mp.mpf(float(np.finfo(kind).eps))
    a, b = (1 + eps * noise.uniform(0.5, 1) * noise.choice([-1, 1]) for _ in "ab")
    middle = x.exact.sum() / 2
    return a * middle + b * (x.exact - middle)


def _apply(function, model, *operands):
    try:
        value = function(*map(_rounded, operands))
        if not any(isinstance(x, _Pair) for x in operands) or np.asarray(value).dtype.kind in "biu":
            return value
        if value != 0 and not 1e-9 < abs(value) < 1e9:
            raise NotSmoothError
        exact = np.array([*map(model, *[_exact(x, type(value)) for x in operands])])
    except (ZeroDivisionError, OverflowError):
        raise NotSmoothError from None
    return _Pair(value, exact)


def _away_from_zero(function, model, x, *others):
    if isinstance(x, _Pair) and not any(_rounded(y) for y in (x, *others)):
        raise NotSmoothError
    return _apply(function, model, x, *others)


class _Pair:
    noise = None
    __array_ufunc__ = None

    def __init__(self, rounded, exact):
        self.rounded, self.exact = rounded, exact

    def _each(self, function):
        return np.array([*map(function, self.exact)])

    def _binary(self, function, other):
        return _apply(function, function, self, other)

    def _reflected(self, function, other):
        return _apply(function, function, other, self)

    def __pow__(self, other):
        if not self.rounded and type(other) is not int:
            raise NotSmoothError
        return self._binary(operator.pow, other)

    def __abs__(self):
        if np.iscomplexobj(self.rounded):
            return _away_from_zero(abs, abs, self)
        return -self if self.rounded < 0 else self

    def __neg__(self):
        return _Pair(-self.rounded, -self.exact)

    def conjugate(self):
        return _Pair(self.rounded.conjugate(), self._each(mp.conj))

    real = property(lambda self: _Pair(self.rounded.real, self._each(mp.re)))
    imag = property(lambda self: _Pair(self.rounded.imag, self._each(mp.im)))

    def __bool__(self):
        return bool(self.rounded)


for _name in ("add", "sub", "mul", "truediv", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Pair, f"__{_name}__", partialmethod(_Pair._binary, getattr(operator, _name)))
for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(_Pair, f"__r{_name}__", partialmethod(_Pair._reflected, getattr(operator, _name)))


def _cast(kind):
    return partial(_apply, kind, lambda real, imag=0: real + 1j * imag if imag != 0 else real)


class _Private(list):
    def __init__(self, size, cast):
        super().__init__([cast(0)] * size)
        self._cast = cast

    def __setitem__(self, index, value):
        super().__setitem__(index, self._cast(value))


_KINDS = ("bool_", "float32", "float64", "complex64", "complex128")
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NAMES = {
    "np": SimpleNamespace(
        **{name: _cast(getattr(np, name)) for name in (*_KINDS, *_INTEGERS)},
        **{
            name: partial(
                _away_from_zero if name in ("sqrt", "cbrt", "hypot") else _apply,
                getattr(np, name),
                model,
            )
            for name, model in _MODELS.items()
        },
        floor=lambda x: np.floor(_rounded(x)),
        isfinite=lambda x: np.isfinite(_rounded(x)),
    ),
    "math": SimpleNamespace(isnan=lambda x: np.isnan(_rounded(x))),
    "NamedTuple": NamedTuple,
    "type": lambda x: _cast(type(_rounded(x))),
    "ht": SimpleNamespace(private=_Private, fma=lambda a, b, c: a * b + c),
    **{kind.__name__: _cast(kind) for kind in (int, float, complex)},
}
