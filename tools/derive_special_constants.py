"""Derive the coefficients of the special functions, which are all computed in float64.

    python tools/derive_special_constants.py > hetero/language/mathlib/special/coefficients.py

Each polynomial's worst error goes to stderr. Other coefficients mean other bits in users' results.
"""

from collections.abc import Iterator
from functools import cache

import mpmath as mp
from derive_math_constants import Curve, Fit, minimax, of_square, split, tuple_lines

DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def fit(name: str, meaning: str, target: Curve, *shape: float, weight: Curve | None = None) -> Fit:
    """`shape` is the number of coefficients and the interval. By default the error is relative."""
    target = cache(mp.workprec(150)(target))
    count, low, high = shape
    weight = weight or (lambda x: 1 / abs(target(x)))
    return Fit(name, meaning, target, weight, (0, 0, 0), (int(count), low, high))


def of_inverse(curve: Curve, span: float, shift: float) -> Curve:
    """A function of x as one of span / (x + shift) − 1, which is −1 at infinity."""
    return lambda t: curve(span / (t + 1) - shift)


def stirling_rest(x: mp.mpf) -> mp.mpf:
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def digamma_rest(x: mp.mpf) -> mp.mpf:
    return (mp.digamma(x) - mp.log(x / DIGAMMA_ROOT)) * x / (x - DIGAMMA_ROOT)


def inverse_erf_ratio(w: mp.mpf) -> mp.mpf:
    """erfinv(y) / y, where w = −log(1 − y²)."""
    y = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log1p(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_tail, mp.sqrt(w)) / y


def dilogarithm_rest(u: mp.mpf) -> mp.mpf:
    return sum(mp.bernoulli(n) * u ** (n - 2) / mp.factorial(n + 1) for n in range(2, 120, 2))


def scaled_k(order: int, x: mp.mpf) -> mp.mpc:
    """√x eˣ K(x), for a complex x too."""
    return (
        mp.sqrt(mp.pi / 2) * (2 * x) ** (order + 0.5) * mp.hyperu(order + 0.5, 2 * order + 1, 2 * x)
    )


def bessel_fits(n: int, counts: tuple[int, ...]) -> Iterator[Fit]:
    def rest(function: Curve) -> Curve:
        return of_square(lambda x: (function(n, x) / x**n - 0.5**n) / x**2)

    def k_rest(x: mp.mpf) -> mp.mpf:
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x) / x**n

    @cache
    def hankel(z: mp.mpf) -> mp.mpc:
        """(P + iQ) / √π, where P and Q are those of Hankel's expansion, at x = 4 / √z."""
        return scaled_k(n, -4j / mp.sqrt(z)) * mp.sqrt(2) / mp.pi

    over = " / x" * n
    yield fit(
        f"I{n}_NEAR",
        f"(I{n}(x){over} − {0.5**n:g}) / x², in x²",
        rest(mp.besseli),
        counts[0],
        0,
        64,
    )
    yield fit(
        f"I{n}_FAR",
        f"√x exp(−x) I{n}(x), in 16 / x − 1",
        of_inverse(lambda x: mp.sqrt(x) * mp.exp(-x) * mp.besseli(n, x), 16, 0),
        *(counts[1], -1, 1),
    )
    meaning = ("K0(x) + I0(x) log x", "(K1(x) − I1(x) log x − 1 / x) / x")[n]
    yield fit(f"K{n}_NEAR", f"{meaning}, in x²", of_square(k_rest), counts[2], 0, 1)
    yield fit(
        f"K{n}_FAR",
        f"√x exp(x) K{n}(x), in 4 / (x + 1) − 1",
        of_inverse(lambda x: scaled_k(n, x), 4, 1),
        *(counts[3], -1, 1),
    )
    yield fit(
        f"J{n}_NEAR",
        f"(J{n}(x){over} − {0.5**n:g}) / x², in x² − 8",
        lambda z: rest(mp.besselj)(z + 8),
        *(counts[4], -8, 8),
    )
    yield fit(
        f"P{n}",
        f"Hankel's P{n}(x) / √π, in 48 / (x² + 8) − 1",
        of_inverse(lambda square: hankel(16 / square).real, 48, 8),
        *(counts[5], -1, 1),
    )
    yield fit(
        f"Q{n}",
        f"Hankel's x Q{n}(x) / √π, likewise",
        of_inverse(lambda square: hankel(16 / square).imag * mp.sqrt(square), 48, 8),
        *(counts[6], -1, 1),
        weight=of_inverse(lambda square: mp.sqrt(mp.pi / square), 48, 8),
    )


FITS = (
    fit(
        "STIRLING",
        "x (log Γ(x) − (x − ½) log x + x − ½ log 2π), in 1 / x²",
        of_square(lambda u: stirling_rest(1 / u)),
        *(7, 0, 1 / 64),
        weight=mp.sqrt,
    ),
    fit(
        "LOG_GAMMA",
        "log Γ(x) / ((x − 1) (x − 2)), in x − 1.5",
        lambda t: mp.loggamma(t + 1.5) / (t * t - 0.25),
        *(27, -0.7, 0.75),
    ),
    fit(
        "DIGAMMA",
        "(ψ(x) − log(x / r)) x / (x − r), where ψ(r) = 0, in 4 / (x + 1) − 1",
        of_inverse(digamma_rest, 4, 1),
        *(19, -1, 1),
    ),
    fit(
        "ERFINV",
        "erfinv(y) / y, in w − 3.125, where w = −log(1 − y²)",
        lambda t: inverse_erf_ratio(t + 3.125),
        *(25, -3.125, 3.125),
    ),
    fit(
        "ERFINV_TAIL",
        "erfinv(y) / (y √w), in w^(−¼) − 0.40625",
        lambda t: inverse_erf_ratio((t + 0.40625) ** -4) * (t + 0.40625) ** 2,
        *(46, -0.215, 0.2263),
    ),
    fit(
        "DILOGARITHM",
        "(Li₂(1 − exp(−u)) − u + u² / 4) / u³, in u²",
        of_square(dilogarithm_rest),
        *(9, 0, 4),
        weight=lambda z: z,
    ),
    *bessel_fits(0, (14, 25, 8, 22, 11, 17, 17)),
    *bessel_fits(1, (14, 25, 8, 22, 11, 17, 17)),
)

SPLIT_NUMBERS = (
    ("DIGAMMA_ROOT", DIGAMMA_ROOT),
    ("STIRLING_OFFSET", (mp.log(2 * mp.pi) - 1) / 2),
)


def module_lines() -> Iterator[str]:
    yield '"""Written by tools/derive_special_constants.py: edit that, not this."""\n'
    yield "# Numbers as sums of two floats."
    for name, value in SPLIT_NUMBERS:
        yield f"{name} = {tuple(map(float, split(value, 2, 53)))}"
    yield "\n# Polynomials, the constant term first."
    for each in FITS:
        yield f"\n# {each.meaning}"
        yield f"{each.name} = {tuple_lines(minimax(each, 'double'), '')}"


if __name__ == "__main__":
    print("\n".join(module_lines()))
