"""Random numbers that are a function of (seed, index, draw), with no state to split among workers.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC'11). `seed` and `index` are from
0 to 2⁶⁴ − 1, and `draw`, which numbers the calls that one index makes, from 0 to 2³² − 1. The
functions all start from `words`, so give each call a `draw` of its own.
"""

import math

import numpy as np

import hetero as ht
from hetero.language.types import Integer, Real

__all__ = ["normal2", "philox", "uniform2", "uniform4", "words"]

Words = tuple[Integer, Integer, Integer, Integer]

_ROUNDS = 10
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_BITS_OF_2_TO_20 = np.float64(2.0**20).view(np.uint64)


def philox(counter: Words, key: tuple[Integer, Integer]) -> Words:
    """Philox4x32-10 itself: four uint32 from the low 32 bits of each counter and key word."""
    # A word lies in the low half of a uint64, so that one multiplication gives both halves of a
    # product. The high half holds litter, which only a multiplication needs cleared.
    c0, c1, c2, c3 = [np.uint64(word) for word in counter]
    k0, k1 = [np.uint64(word) & _LOW_HALF for word in key]
    for _ in range(_ROUNDS):
        p0, p1 = _MULTIPLIERS[0] * (c0 & _LOW_HALF), _MULTIPLIERS[1] * (c2 & _LOW_HALF)
        c0, c1, c2, c3 = (p1 >> _HALF) ^ c1 ^ k0, p1, (p0 >> _HALF) ^ c3 ^ k1, p0
        k0, k1 = k0 + _KEY_STEPS[0], k1 + _KEY_STEPS[1]
    return np.uint32(c0), np.uint32(c1), np.uint32(c2), np.uint32(c3)


def words(seed: Integer, index: Integer, draw: Integer) -> Words:
    """Four random uint32: `philox` with the counter (index, draw, 0) and the key `seed`."""
    seed, index = np.uint64(seed), np.uint64(index)
    return philox((index, index >> _HALF, np.uint32(draw), 0), (seed, seed >> _HALF))


def uniform4(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real, Real, Real]:
    """Four float64 in (0, 1) with 32 random bits each: (word + ½)/2³²."""
    u0, u1, u2, u3 = [_fraction(word, 2.0**-33) for word in words(seed, index, draw)]
    return u0, u1, u2, u3


def uniform2(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real]:
    """Two float64 in [0, 1) with 53 random bits each: a word, then the top 21 bits of the next."""
    w0, w1, w2, w3 = words(seed, index, draw)
    return _fraction53(w0, w1), _fraction53(w2, w3)


def normal2(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real]:
    """Two independent standard normal float64, by Box and Muller's method on `uniform2`."""
    u, v = uniform2(seed, index, draw)
    radius = math.sqrt(-2.0 * math.log(1.0 - u))
    sine, cosine = ht.sincospi(2.0 * v)
    return radius * cosine, radius * sine


def _fraction(word: Integer, offset: float) -> Real:
    """word/2³² + offset, exactly, with no conversion from integer to float, which AVX2 lacks."""
    # The last bit of 2²⁰ is worth 2⁻³².
    return (np.uint64(word) | _BITS_OF_2_TO_20).view(np.float64) - (2.0**20 - offset)


def _fraction53(high: Integer, low: Integer) -> Real:
    return _fraction(high, 0.0) + _fraction(low & 0xFFFFF800, 0.0) * 2.0**-32
