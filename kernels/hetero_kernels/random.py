"""Random numbers that depend on a seed and an index alone, so on no worker and no order.

The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC'11). `seed` and `index` are from
0 to 2⁶⁴ − 1. A `stream` counts its own draws. The other functions take a `draw`, from 0 to 2³² − 1,
which numbers the calls that one index makes.
"""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.primitives import claim, recall
from hetero.language.types import Array, Function, Integer, Real

__all__ = ["Stream", "normal2", "philox", "stream", "uniform2", "uniform4", "words"]

Words = tuple[Integer, Integer, Integer, Integer]
Size = int | tuple[int, ...] | None

_ROUNDS = 10
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_BITS_OF_2_TO_20 = np.float64(2.0**20).view(np.uint64)
_UNIFORMS, _NORMALS = range(2)
_SHARED = (
    "`{}` and `{}` share one draw, so their numbers are not independent. "
    "Use `random.stream`, or give each call a `draw` of its own"
)


class Stream(NamedTuple):
    """The random numbers of one index, with the methods of NumPy's `Generator`. See `stream`.

    With a `size`, or with arrays as the parameters of floats, a method gives an array.
    """

    seed: Integer
    number: Integer
    taken: Array
    """How many uniform and how many normal numbers it has given."""

    def random(self, size: Size = None) -> Any:
        """Uniform in [0, 1), with 53 random bits."""
        return _several(size, lambda: float(_fraction53(*self._two_words())))

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Any:
        """Uniform from `low` to `high`."""
        start, width = _real(low), _real(high) - _real(low)
        return start + width * self.random(_size(size, width))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Size = None) -> Any:
        """Normal, with the mean `loc` and the standard deviation `scale`."""
        mean, width = _real(loc), _scale(scale)
        return mean + width * self.standard_normal(_size(size, mean + width))

    def standard_normal(self, size: Size = None) -> Any:
        """Normal, with the mean 0 and the standard deviation 1, by Box and Muller's method."""

        def one() -> Real:
            block, second = self._next(_NORMALS)
            cosine, sine = _normal_pair(block)
            return float(sine if second else cosine)

        return _several(size, one)

    def exponential(self, scale: Any = 1.0, size: Size = None) -> Any:
        """Exponential, with the mean `scale`."""
        mean = _scale(scale)
        return mean * _several(_size(size, mean), lambda: 0.0 - math.log(1.0 - self.random()))

    def integers(
        self, low: Integer, high: Integer = None, size: Size = None, *, endpoint: bool = False
    ) -> Any:
        """An int64 from `low` up to `high`, or from 0 up to `low`. All are exactly as likely."""
        start = 0 if high is None else operator.index(low)
        stop = operator.index(low if high is None else high) + endpoint
        assert start < stop, "there are no integers from low up to high"
        return _several(size, lambda: np.int64(start + int(self._below(np.uint64(stop - start)))))

    def _below(self, bound: Integer) -> Integer:
        """Lemire's method (ACM TOMACS 29, 3): scale 64 bits, and reject the few that would bias."""
        while True:
            number, fraction = _long_product(self._two_words(), bound)
            if fraction >= bound or fraction >= (~bound + 1) % bound:
                return number

    def _two_words(self) -> tuple[Integer, Integer]:
        block, second = self._next(_UNIFORMS)
        return block[2:] if second else block[:2]

    def _next(self, sort: int) -> tuple[Words, Any]:
        """The words that two numbers share, and whether the second is due.

        Nothing is saved for the second, which would take a branch. Outside of loops the count is a
        constant, so the words are computed once.
        """
        count = recall(self.taken[sort])
        self.taken[sort] = count + 1
        return _block(self.seed, self.number, count >> 1, count >> 33 << 2 | sort + 1), count & 1


def stream(seed: Integer, index: Integer) -> Stream:
    """The random numbers of one index. Each call of one of its methods gives the next."""
    taken = ht.private(2, np.uint64)
    taken[_UNIFORMS] = taken[_NORMALS] = 0  # for `recall` to find
    return Stream(_whole(seed), _whole(index), taken)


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
    claim("words", _SHARED, seed, index, draw)
    return _drawn(seed, index, draw)


def uniform4(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real, Real, Real]:
    """Four float64 in (0, 1) with 32 random bits each: (word + ½)/2³²."""
    claim("uniform4", _SHARED, seed, index, draw)
    u0, u1, u2, u3 = [_fraction(word, 2.0**-33) for word in _drawn(seed, index, draw)]
    return u0, u1, u2, u3


def uniform2(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real]:
    """Two float64 in [0, 1) with 53 random bits each: a word, then the top 21 bits of the next."""
    claim("uniform2", _SHARED, seed, index, draw)
    w0, w1, w2, w3 = _drawn(seed, index, draw)
    return _fraction53(w0, w1), _fraction53(w2, w3)


def normal2(seed: Integer, index: Integer, draw: Integer) -> tuple[Real, Real]:
    """Two independent standard normal float64, by Box and Muller's method on `uniform2`."""
    claim("normal2", _SHARED, seed, index, draw)
    return _normal_pair(_drawn(seed, index, draw))


def _drawn(seed: Integer, index: Integer, draw: Integer) -> Words:
    return _block(_whole(seed), _whole(index), np.uint32(operator.index(draw)), 0)


def _block(seed: Integer, index: Integer, third: Integer, fourth: Integer) -> Words:
    return philox((index, index >> _HALF, third, fourth), (seed, seed >> _HALF))


def _whole(number: Integer) -> Integer:
    """A seed or an index. A float would be cut to an integer that other seeds give too."""
    return np.uint64(number if isinstance(number, np.integer) else operator.index(number))


def _real(parameter: Any) -> Any:
    is_array = isinstance(parameter, (np.ndarray, list, tuple))
    return np.asarray(parameter, np.float64) if is_array else float(parameter)


def _scale(parameter: Any) -> Any:
    scale = _real(parameter)
    assert not (np.any(scale < 0) if isinstance(scale, np.ndarray) else scale < 0), (
        "the scale is negative"
    )
    return scale


def _size(size: Size, parameters: Any) -> Size:
    """Each element has a number of its own."""
    if not isinstance(parameters, np.ndarray):
        return size
    return parameters.shape if size is None else np.broadcast_to(parameters, size).shape


def _several(size: Size, one: Function) -> Any:
    if isinstance(size, (tuple, list)):
        return _several(math.prod(size), one).reshape(size)
    return one() if size is None else np.array([one() for _ in range(size)])


def _normal_pair(block: Words) -> tuple[Real, Real]:
    radius = math.sqrt(-2.0 * math.log(1.0 - _fraction53(*block[:2])))
    sine, cosine = ht.sincospi(2.0 * _fraction53(*block[2:]))
    return radius * cosine, radius * sine


def _long_product(halves: tuple[Integer, Integer], b: Integer) -> tuple[Integer, Integer]:
    """The high and the low 64 bits of a product."""
    (a1, a0), b1, b0 = [np.uint64(half) for half in halves], b >> _HALF, b & _LOW_HALF
    first = a1 * b0 + (a0 * b0 >> _HALF)
    second = a0 * b1 + (first & _LOW_HALF)
    return a1 * b1 + (first >> _HALF) + (second >> _HALF), second << _HALF | a0 * b0 & _LOW_HALF


def _fraction(word: Integer, offset: float) -> Real:
    """word/2³² + offset, exactly, with no conversion from integer to float, which AVX2 lacks."""
    # The last bit of 2²⁰ is worth 2⁻³².
    return (np.uint64(word) | _BITS_OF_2_TO_20).view(np.float64) - (2.0**20 - offset)


def _fraction53(high: Integer, low: Integer) -> Real:
    return _fraction(high, 0.0) + _fraction(low & 0xFFFFF800, 0.0) * 2.0**-32
