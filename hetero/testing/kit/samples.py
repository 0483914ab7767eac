"""The types of the language, and awkward values of each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNED = (np.int8, np.int16, np.int32, np.int64)
UNSIGNED = (np.uint8, np.uint16, np.uint32, np.uint64)
INTEGERS = (*SIGNED, *UNSIGNED)
FLOATS = (np.float32, np.float64)
COMPLEXES = (np.complex64, np.complex128)
REALS = (np.bool_, *INTEGERS, *FLOATS)
TYPES = (*REALS, *COMPLEXES)

_EDGES = 16
LENGTH = _EDGES**2 + 75
"""Every pair of edge values, then random ones, to a total that is no multiple of a vector."""


def edges(kind: type) -> NDArray[Any]:
    """The sixteen values of a type on which operations most often go wrong."""
    if kind is np.bool_:
        return np.resize([False, True], _EDGES)
    if kind in INTEGERS:
        limits: Any = np.iinfo(kind)
        low, high, bits = limits.min, limits.max, limits.bits
        whole = [0, 1, 2, 4, 7, 9, -1, -4, -9, bits - 1, bits, 200, low, low + 1, high - 1, high]
        return np.array([value % 2**64 for value in whole], np.uint64).astype(kind)
    limits = np.finfo(kind)
    ordinary = [0.0, -0.0, 1, -1, 0.5, -2.5, 0.1, 3, 255.9, 4e9, -(2.0**63)]
    extreme = [limits.smallest_subnormal, limits.max, np.inf, -np.inf, np.nan]
    parts = np.array(ordinary + extreme, limits.dtype)
    return parts if kind in FLOATS else _joined(parts, np.append(parts[0], np.roll(parts[1:], 3)))


def scattered(kind: type, shape: int | tuple[int, ...], seed: int = 0) -> NDArray[Any]:
    """Random finite values of both signs and many magnitudes."""
    random = np.random.default_rng(seed)
    if kind in COMPLEXES:
        part = np.finfo(kind).dtype.type
        return _joined(scattered(part, shape, seed), scattered(part, shape, seed + 1000))
    if kind in FLOATS:
        return np.asarray(random.normal(size=shape) * 4.0 ** random.integers(-4, 5, shape), kind)
    whole = random.integers(-(2**63), 2**63, shape) >> random.integers(0, 63, shape)
    return np.asarray(whole % 2 if kind is np.bool_ else whole).astype(kind)


def operands(kind: type) -> NDArray[Any]:
    """Three rows of `LENGTH` values; the first two hold every pair of `edges` between them."""
    special = edges(kind)
    rows = scattered(kind, (3, LENGTH))
    rows[0, : _EDGES**2] = np.repeat(special, _EDGES)
    rows[1, : _EDGES**2] = np.tile(special, _EDGES)
    rows[2, : _EDGES**2] = np.random.default_rng(0).choice(special, _EDGES**2)
    return rows


def _joined(real: NDArray[Any], imaginary: NDArray[Any]) -> NDArray[Any]:
    joined = real.astype(np.result_type(real, 1j))
    joined.imag = imaginary
    return joined
