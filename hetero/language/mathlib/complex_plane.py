"""Functions of a complex number z = x + iy. On a branch cut, the sign of zero picks the side."""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib import (
    angles,
    exponential,
    floats,
    hyperbolic,
    logarithm,
    pairs,
    powers,
    trigonometric,
)
from hetero.language.mathlib.constants import LN_2, LOG10_E
from hetero.language.mathlib.floats import (
    FORMAT,
    INF,
    NAN,
    PerFormat,
    definite_copysign,
    pick,
    rarely,
)
from hetero.language.primitives import fma
from hetero.language.types import Bool, Complex, Real

built_in(globals(), plain=True)

# Past this eˣ may overflow, though its product with a sine does not.
_LARGE_EXPONENT = PerFormat(single=88.0, double=709.0)
_LONGEST_PRODUCT = 100
_LN_2, _LOG10_E = LN_2.double[0], LOG10_E.double[0]


def absolute(z: Complex) -> Real:
    return powers.hypot(z.real, z.imag)


def angle(z: Complex) -> Real:
    return angles.arctan2(z.imag, z.real)


def isnan(z: Complex) -> Bool:
    return floats.isnan(z.real) | floats.isnan(z.imag)


def isinf(z: Complex) -> Bool:
    return floats.isinf(z.real) | floats.isinf(z.imag)


def isfinite(z: Complex) -> Bool:
    return floats.isfinite(z.real) & floats.isfinite(z.imag)


def sqrt(z: Complex) -> Complex:
    x, y, octaves = powers.rescale_for_squaring(z.real, z.imag)
    larger = np.sqrt(0.5 * (abs(x) + np.sqrt(fma(x, x, y * y))))
    larger *= floats.power_of_two(0.5 * octaves)
    smaller = abs(z.imag) / (larger + larger) if larger != 0 else larger
    if floats.isinf(z.imag):
        smaller = larger
    real, imag = (smaller, larger) if z.real < 0 else (larger, smaller)
    return _like(z, real, definite_copysign(imag, z.imag))


def exp(z: Complex) -> Complex:
    x, y = z.real, z.imag
    sine, cosine = trigonometric.sincos(y)
    large = x > pick(x, _LARGE_EXPONENT)
    size = exponential.exp(0.5 * x if large else x)
    again = size if large else type(x)(1)
    if floats.isinf(x) and floats.isnan(sine):
        return _like(z, size, size - size)
    return _like(z, size * cosine * again, y if y == 0 else size * sine * again)


def log(z: Complex) -> Complex:
    return _like(z, _log_of_size(z), angle(z))


def log10(z: Complex) -> Complex:
    w = log(z)
    return _like(z, w.real * _LOG10_E, w.imag * _LOG10_E)


def power(z: Complex, w: Complex) -> Complex:
    zero, one = type(z.real)(0), type(z.real)(1)
    count = w.real
    if w.imag == 0 and 0 <= count < _LONGEST_PRODUCT and np.floor(count) == count:
        # As in NumPy, so that whole powers of whole numbers are exact.
        result = _like(z, one, zero)
        while count > 0:
            half = np.floor(0.5 * count)
            if count != 2 * half:
                result = _times(result, z)
            z, count = _times(z, z), half
        return result
    if z.real == 0 and z.imag == 0:
        part = zero if w.real > 0 else type(zero)(NAN)
        return _like(z, part, part)
    return exp(_times(w, log(z)))


def sinh(z: Complex) -> Complex:
    return _sinh_cosh(z)[0]


def cosh(z: Complex) -> Complex:
    return _sinh_cosh(z)[1]


def tanh(z: Complex) -> Complex:
    x, y = z.real, z.imag
    sine, cosine = trigonometric.sincos(y)
    odd, even = hyperbolic.sinh_cosh(x)
    if abs(x) > 20:
        flat = floats.isinf(x) and floats.isnan(sine)
        imag = definite_copysign(type(x)(0), y) if flat else sine * cosine / even / even
        return _like(z, definite_copysign(type(x)(1), x) + 0 * imag, imag)
    bottom = fma(odd, odd, cosine * cosine)
    return _like(z, x if x == 0 else odd * even / bottom, y if y == 0 else sine * cosine / bottom)


def sin(z: Complex) -> Complex:
    return _mirrored(sinh(_mirrored(z)))


def cos(z: Complex) -> Complex:
    return cosh(_like(z, -z.imag, z.real))


def tan(z: Complex) -> Complex:
    return _mirrored(tanh(_mirrored(z)))


def arcsin(z: Complex) -> Complex:
    run, height = _arcsine_parts(z)
    return _like(z, angles.arctan2(z.real, run), height)


def arccos(z: Complex) -> Complex:
    run, height = _arcsine_parts(z)
    return _like(z, angles.arctan2(run, z.real), -height)


def arctan(z: Complex) -> Complex:
    return _mirrored(arctanh(_mirrored(z)))


def arcsinh(z: Complex) -> Complex:
    return _mirrored(arcsin(_mirrored(z)))


def arccosh(z: Complex) -> Complex:
    w = arccos(z)
    return _like(z, abs(w.imag), definite_copysign(w.real, z.imag))


def arctanh(z: Complex) -> Complex:
    zero, y = type(z.real)(0), z.imag
    a = zero if floats.isinf(y) else abs(z.real)
    near, far = powers.hypot(1 - a, y), powers.hypot(1 + a, y)
    # The real part is ½ log(far / near), and far² − near² = 4a.
    excess = 4 * (a / (near + far)) / near if a != 0 and near != INF else zero
    real = 0.5 * logarithm.log1p(excess)
    if rarely(excess == INF):
        real = 0.5 * (_LN_2 - logarithm.log(near))
    imag = 0.5 * (angles.arctan2(y, 1 + a) + angles.arctan2(y, 1 - a))
    return _like(z, definite_copysign(real, z.real), imag)


def _like(z: Complex, real: Real, imag: Real) -> Complex:
    return type(z)(complex(real, imag))


def _mirrored(z: Complex) -> Complex:
    """i times the conjugate: it takes an odd hyperbolic function to its circular twin."""
    return _like(z, z.imag, z.real)


def _times(z: Complex, w: Complex) -> Complex:
    return _like(z, z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


def _log_of_size(z: Complex) -> Real:
    # Exact squares, since near the unit circle their last bits are all of the result.
    x, y, octaves = powers.rescale_for_squaring(z.real, z.imag)
    (x2, x2_low), (y2, y2_low) = pairs.multiply(x, x), pairs.multiply(y, y)
    total, lost = pairs.add(x2, y2)
    return 0.5 * logarithm.log_of_pair((total, lost + (x2_low + y2_low)), 2 * octaves)


def _sinh_cosh(z: Complex) -> tuple[Complex, Complex]:
    x, y = z.real, z.imag
    sine, cosine = trigonometric.sincos(y)
    large = abs(x) > pick(x, _LARGE_EXPONENT)
    odd, even = hyperbolic.sinh_cosh(0.5 * x if large else x)
    again = 2 * even if large else type(x)(1)
    if floats.isinf(x) and floats.isnan(sine):
        cosine = type(x)(1)
    odd_real = x if x == 0 and floats.isnan(sine) else odd * cosine * again
    even_imag = odd * sine * again
    if (x == 0 or y == 0) and floats.isnan(even_imag):
        even_imag = definite_copysign(type(x)(0), x) * definite_copysign(type(x)(1), y)
    return (
        _like(z, odd_real, y if y == 0 else even * sine * again),
        _like(z, even * cosine * again, even_imag),
    )


def _arcsine_parts(z: Complex) -> tuple[Real, Real]:
    """For arcsin z = u + iv: the number that makes u = arctan2(x, it), and v. After Kahan."""
    x, y = z.real, z.imag
    if rarely(abs(x) > pick(x, FORMAT).integral or abs(y) > pick(x, FORMAT).integral):
        return abs(y), definite_copysign(_log_of_size(z) + _LN_2, y)
    minus, plus = sqrt(_like(z, 1 - x, -y)), sqrt(_like(z, 1 + x, y))
    run = minus.real * plus.real - minus.imag * plus.imag if x != 0 else type(x)(1)
    return run, hyperbolic.arcsinh(minus.real * plus.imag - minus.imag * plus.real)
