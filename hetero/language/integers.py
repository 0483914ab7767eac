"""Number theory and counting, written in the kernel language."""

import numpy as np

from hetero.language.kernel import built_in, static
from hetero.language.promotion import INTEGER, Kind, common, concrete, describe, rank
from hetero.language.types import Integer, Number

built_in(globals())

_LARGEST = 2**63 - 1


@static
def require_integer(name: str, kind: Kind) -> None:
    if rank(common(kind)) > INTEGER:
        raise TypeError(f"`{name}` takes integers, not a {describe(kind)}. Convert it with int()")


def _whole(name: str, x: Integer) -> int:
    require_integer(name, type(x))
    return int(x)


def _size(x: Integer) -> Integer:
    """|x| as a uint64, which holds that of the least int64 too."""
    bits = np.uint64(concrete(type(x))(x))
    return ~bits + 1 if x < 0 else bits


def _euclid(a: Integer, b: Integer) -> Integer:
    while b != 0:
        a, b = b, a % b
    return a


def _product(a: int, b: int) -> int:
    """Of two ints that are not negative."""
    assert b == 0 or a <= _LARGEST // b, "the result does not fit in int64"
    return a * b


def gcd(*values: Integer) -> int:
    result = np.uint64(0)
    for value in values:
        require_integer("gcd", type(value))
        result = _euclid(result, _size(value))
    assert result <= _LARGEST, "the result does not fit in int64"
    return int(result)


def lcm(*values: Integer) -> int:
    result = 1
    for value in values:
        result = _product(result // max(gcd(result, value), 1), gcd(value))
    return result


def typed_gcd(a: Integer, b: Integer) -> Integer:
    kind = concrete(common(type(a), type(b)))
    require_integer("gcd", kind)
    return kind(_euclid(_size(a), _size(b)))


def typed_lcm(a: Integer, b: Integer) -> Integer:
    divisor = typed_gcd(a, b)
    return type(divisor)(_size(a) // np.uint64(divisor) * _size(b))


def isqrt(n: Integer) -> int:
    require_integer("isqrt", type(n))
    assert n >= 0, "isqrt is given a negative number"
    size = _size(n)
    root = np.minimum(np.uint64(np.sqrt(np.float64(size))), 2**32 - 1)
    return int(root) - int(root * root > size)


def permutations(n: Integer, k: Integer = None) -> int:
    n = _whole("perm", n)
    k = n if k is None else _whole("perm", k)
    assert (n >= 0) & (k >= 0), "a count is negative"
    result, taken = int(k <= n), 0
    while (taken < k) & (result > 0):
        result, taken = _product(result, n - taken), taken + 1
    return result


def factorial(n: Integer) -> int:
    return permutations(_whole("factorial", n))


def combinations(n: Integer, k: Integer) -> int:
    n, k = _whole("comb", n), _whole("comb", k)
    assert (n >= 0) & (k >= 0), "a count is negative"
    result, taken = int(k <= n), 0
    while taken < min(k, n - k):
        # Dividing first, as far as that is exact, overflows only if the result does.
        shared = gcd(result, taken + 1)
        result = _product(result // shared, (n - taken) // ((taken + 1) // shared))
        taken += 1
    return result


def power(base: Number, exp: Number, mod: Integer = None) -> Number:
    """Python's `pow`."""
    if mod is None:
        return base**exp
    kind = common(type(base), type(exp), type(mod), int)
    for operand in (base, exp, mod):
        require_integer("pow", type(operand))
    assert mod != 0, "the modulus of pow is zero"
    modulus, count = _size(mod), _size(exp)
    factor = _size(base) % modulus
    factor = (modulus - factor) % modulus if base < 0 else factor
    if exp < 0:
        factor = _inverse(factor, modulus)
    result = 1 % modulus
    while count != 0:
        if count & 1:
            result = _times(result, factor, modulus)
        factor, count = _times(factor, factor, modulus), count >> 1
    result = result - modulus if (mod < 0) & (result != 0) else result
    return kind(result if kind is np.uint64 else np.int64(result))


def _plus(a: Integer, b: Integer, modulus: Integer) -> Integer:
    return a - (modulus - b) if a >= modulus - b else a + b


def _times(a: Integer, b: Integer, modulus: Integer) -> Integer:
    if modulus <= 2**32:
        return a * b % modulus
    result = np.uint64(0)
    while b != 0:
        if b & 1:
            result = _plus(result, a, modulus)
        a, b = _plus(a, a, modulus), b >> 1
    return result


def _inverse(a: Integer, modulus: Integer) -> Integer:
    """By Euclid's algorithm. The cofactors alternate in sign, so their sizes are kept."""
    b, size, next_size, negative = modulus, np.uint64(1), np.uint64(0), False
    while b != 0:
        a, b, size, next_size = b, a % b, next_size, size + a // b * next_size
        negative = not negative
    assert a == 1, "the base of pow has no inverse for this modulus"
    return (modulus - size if negative else size) % modulus
