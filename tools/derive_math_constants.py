"""Derive the constants of the portable math library.

    python tools/derive_math_constants.py > hetero/language/mathlib/constants.py

Each polynomial's worst error goes to stderr. Other coefficients mean other bits in users' results.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mpmath as mp

mp.mp.prec = 400
PRECISION = {"single": 24, "double": 53}
NODES = 120
LAWSON_ROUNDS = 12

Curve = Callable[[mp.mpf], mp.mpf]


@dataclass(frozen=True)
class Fit:
    """A polynomial P close to `target`, where `weight * (P - target)` is the result's error."""

    name: str
    meaning: str
    target: Curve
    weight: Curve
    single: tuple[int, float, float]
    """The number of coefficients, and the interval's ends."""
    double: tuple[int, float, float]


def of_square(curve: Curve) -> Curve:
    return lambda z: curve(mp.sqrt(z))


def odd_fit(name: str, function: Curve, slope: mp.mpf, counts: tuple[int, int], end: float) -> Fit:
    return Fit(
        name,
        "(f(x) − f′(0) x) / x³, in x²",
        of_square(lambda x: (function(x) - slope * x) / x**3),
        of_square(lambda x: x**3 / function(x)),
        (counts[0], 0, end**2),
        (counts[1], 0, end**2),
    )


def even_fit(name: str, function: Curve, counts: tuple[int, int], end: float) -> Fit:
    return Fit(
        name,
        "(f(x) − 1) / x², in x²",
        of_square(lambda x: (function(x) - 1) / x**2),
        of_square(lambda x: x**2 / function(x)),
        (counts[0], 0, end**2),
        (counts[1], 0, end**2),
    )


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


FITS = (
    Fit(
        "EXP",
        "(eˣ − 1 − x) / x²",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / abs(mp.expm1(x)),
        (5, -0.3467, 0.3467),
        (10, -0.3467, 0.3467),
    ),
    Fit(
        "LOG",
        "single: (log(1 + x) − x) / x²",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / abs(mp.log1p(x)),
        (8, -0.293, 0.4143),
        (0, 0, 0),
    ),
    Fit(
        "ATANH",
        "double: (2 atanh x − 2x) / x³, in x²",
        of_square(lambda x: 2 * (mp.atanh(x) - x) / x**3),
        lambda z: z / 2,
        (0, 0, 0),
        (7, 0, 0.02944),
    ),
    Fit(
        "ATANH_TAIL",
        "(2 atanh x − 2x − 2x³/3) / x⁵, in x²",
        of_square(lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5),
        lambda z: z**2 / 2,
        (3, 0, 0.02944),
        (7, 0, 0.02944),
    ),
    Fit(
        "CBRT",
        "∛(1 + x), to a third of the precision",
        lambda x: mp.cbrt(1 + x),
        lambda x: 1 / mp.cbrt(1 + x),
        (3, -0.293, 0.4143),
        (6, -0.293, 0.4143),
    ),
    # A little past π/4, because the quadrant is chosen with a rounded 2/π.
    odd_fit("SIN", mp.sin, 1, (3, 6), 0.789),
    even_fit("COS", mp.cos, (4, 7), 0.789),
    odd_fit("SINPI", mp.sinpi, mp.pi, (3, 6), 0.25),
    even_fit("COSPI", mp.cospi, (3, 6), 0.25),
    odd_fit("ASIN", mp.asin, 1, (5, 12), 0.5),
    odd_fit("ATAN", mp.atan, 1, (5, 12), 0.5),
    Fit(
        "ERF",
        "−log(erfc x) / x − 1",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * mp.erfc(x) / mp.erf(x),
        (9, 0, 4),
        (24, 0, 6),
    ),
    Fit(
        "ERFC",
        "(1 + 2x) exp(x²) erfc x − 1, in (x − 3) / (x + 3)",
        lambda t: scaled_erfc(t) - 1,
        lambda t: 1 / scaled_erfc(t),
        (11, -1, 0.55),
        (24, -1, 0.81),
    ),
)

SPLIT_NUMBERS = (
    ("LN_2", mp.log(2), 2),
    ("LOG2_E", 1 / mp.log(2), 2),
    ("LOG10_2", mp.log10(2), 2),
    ("LOG10_E", 1 / mp.log(10), 2),
    ("TWO_THIRDS", mp.mpf(2) / 3, 2),
    ("HALF_PI", mp.pi / 2, 3),
)


def rounded(value: mp.mpf, precision: int) -> mp.mpf:
    with mp.workprec(precision):
        return +value


def split(value: mp.mpf, count: int, precision: int) -> list[mp.mpf]:
    parts: list[mp.mpf] = []
    for _ in range(count):
        parts.append(rounded(value - sum(parts), precision))
    return parts


def minimax(fit: Fit, width: str) -> list[mp.mpf]:
    """Lawson's iteration: least squares, reweighted by the error until that is level."""
    count, low, high = getattr(fit, width)
    nodes = [
        low + (high - low) * mp.sinpi((i + mp.mpf(0.5)) / (2 * NODES)) ** 2 for i in range(NODES)
    ]
    weights = [fit.weight(x) for x in nodes]
    targets = [weight * fit.target(x) for x, weight in zip(nodes, weights, strict=True)]
    rows = [[w * x**j for j in range(count)] for x, w in zip(nodes, weights, strict=True)]
    columns = list(zip(*rows, strict=True))

    def errors(coefficients: list[mp.mpf]) -> list[mp.mpf]:
        return [abs(mp.fdot(row, coefficients) - y) for row, y in zip(rows, targets, strict=True)]

    emphasis = [mp.mpf(1)] * NODES
    for _ in range(LAWSON_ROUNDS):
        stressed = [[e * v for e, v in zip(emphasis, column, strict=True)] for column in columns]
        gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in stressed])
        moments = mp.matrix([mp.fdot(a, targets) for a in stressed])
        found = errors(list(mp.lu_solve(gram, moments)))
        emphasis = [e * error / max(found) for e, error in zip(emphasis, found, strict=True)]

    # Round one coefficient at a time, and let the later ones make up for it.
    coefficients = []
    for j in range(count):
        coefficients.append(rounded(mp.lu_solve(gram[j:, j:], moments[j:, 0])[0], PRECISION[width]))
        moments -= gram[:, j] * coefficients[j]
    worst = max(errors(coefficients)) * 2 ** PRECISION[width]
    print(f"{fit.name} {width}: at most {float(worst):.3g} ulp", file=sys.stderr)
    return coefficients


def tuple_lines(values: list[mp.mpf], indent: str) -> str:
    items = "".join(f"{indent}    {float(value)!r},\n" for value in values)
    return f"(\n{items}{indent})" if values else "()"


def per_format(name: str, values: dict[str, list[mp.mpf]]) -> str:
    fields = "".join(f"    {width}={tuple_lines(values[width], '    ')},\n" for width in PRECISION)
    return f"{name} = PerFormat(\n{fields})"


def module_lines() -> Iterator[str]:
    yield '"""Written by tools/derive_math_constants.py: edit that, not this."""\n'
    yield "from hetero.language.mathlib.floats import PerFormat\n"
    yield "# Numbers as sums of floats, the largest first."
    for name, value, count in SPLIT_NUMBERS:
        yield per_format(name, {w: split(value, count, bits) for w, bits in PRECISION.items()})
    yield "\n# The digits of 2/π in base 2⁵²."
    with mp.workprec(1400):
        digits = [mp.floor(mp.ldexp(2 / mp.pi, 52 * place)) % 2**52 for place in range(1, 24)]
    yield f"TWO_OVER_PI_DIGITS = {tuple_lines(digits, '')}"
    yield "\n# In base 2³², from the whole part on."
    with mp.workprec(1400):
        words = [int(mp.floor(mp.ldexp(2 / mp.pi, 32 * place))) % 2**32 for place in range(8)]
    yield "\n".join(["TWO_OVER_PI_WORDS = (", *(f"    0x{word:08X}," for word in words), ")"])
    yield "\n# Polynomials, the constant term first."
    for fit in FITS:
        yield f"\n# {fit.meaning}"
        yield per_format(
            fit.name, {w: minimax(fit, w) if getattr(fit, w)[0] else [] for w in PRECISION}
        )


if __name__ == "__main__":
    print("\n".join(module_lines()))
