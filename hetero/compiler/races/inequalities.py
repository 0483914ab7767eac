"""Shows that linear constraints have no solution in integers.

Equations are solved exactly, by Euclid's algorithm, and then the variables are eliminated one by
one, after Fourier and Motzkin, with each bound rounded to an integer. This is the "real shadow" of
Pugh's Omega test (Comm. ACM 35(8), 102), so it may miss a contradiction but never invents one.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

Term: TypeAlias = tuple[int, ...]
"""A product of unknowns, by their numbers. Here it is just the name of one variable."""
Sum: TypeAlias = dict[Term, int]
"""The coefficient of each term, none being 0."""

ONE: Term = ()
_MOST_ROWS = 150


def plus(a: Sum, b: Sum | int, times: int = 1) -> Sum:
    """a + times × b."""
    total = dict(a)
    for term, coefficient in ({ONE: b} if isinstance(b, int) else b).items():
        if new := total.get(term, 0) + times * coefficient:
            total[term] = new
        else:
            total.pop(term, None)
    return total


def contradict(zeros: Iterable[Sum], naturals: Iterable[Sum]) -> bool:
    """Whether no integers make each of `zeros` 0, and each of `naturals` 0 or more."""
    equations, bounds = list(zeros), list(naturals)
    while True:
        while equations:
            equation = equations.pop()
            divisor = math.gcd(*(c for term, c in equation.items() if term))
            if equation.get(ONE, 0) % divisor if divisor else equation:
                return True
            if divisor:
                equation = {term: c // divisor for term, c in equation.items()}
                equations, bounds = _substituted(equation, equations, bounds)
        tightest = _tightened(bounds)
        for left, constant in tightest.items():
            opposite = tightest.get(frozenset((term, -c) for term, c in left))
            if opposite is not None and constant + opposite < 0:  # also if there are no terms
                return True
            if left and opposite == -constant:
                equations.append(plus(dict(left), constant))
        bounds = [plus(dict(left), constant) for left, constant in tightest.items() if left]
        if not bounds or len(bounds) > _MOST_ROWS:
            return False
        if not equations:
            bounds = _eliminated(bounds)


def _substituted(equation: Sum, equations: list[Sum], bounds: list[Sum]) -> tuple[list[Sum], ...]:
    """Solve for a variable; or if none has the coefficient ±1, make the coefficients smaller."""
    variable = min(filter(None, equation), key=lambda term: abs(equation[term]))
    pivot = equation[variable]
    change = {term: c // pivot for term, c in equation.items() if c // pivot}
    if abs(pivot) > 1:
        del change[variable]
        equations = [*equations, equation]
    return tuple(
        [plus(row, change, -row[variable]) if variable in row else row for row in rows]
        for rows in (equations, bounds)
    )


def _tightened(bounds: list[Sum]) -> dict[frozenset[tuple[Term, int]], int]:
    """The least constant that goes with each set of terms, which have no common factor."""
    tightest: dict[frozenset[tuple[Term, int]], int] = {}
    for bound in bounds:
        divisor = math.gcd(*(c for term, c in bound.items() if term)) or 1
        left = frozenset((term, c // divisor) for term, c in bound.items() if term)
        constant = bound.get(ONE, 0) // divisor
        tightest[left] = min(constant, tightest.get(left, constant))
    return tightest


def _eliminated(bounds: list[Sum]) -> list[Sum]:
    """Bounds with fewer variables. Those go first that lose nothing, and add the fewest rows."""
    signs = Counter((term, c > 0) for bound in bounds for term, c in bound.items() if term)
    if one_sided := {term for term, sign in signs if (term, not sign) not in signs}:
        return [bound for bound in bounds if one_sided.isdisjoint(bound)]
    large = {(term, c > 0) for bound in bounds for term, c in bound.items() if abs(c) > 1}

    def price(term: Term) -> tuple[bool, int]:
        is_lossy = (term, True) in large and (term, False) in large
        return is_lossy, signs[term, True] * signs[term, False]

    variable = min((term for term, _ in signs), key=price)
    return [bound for bound in bounds if variable not in bound] + [
        plus(plus({}, lower, -upper[variable]), upper, lower[variable])
        for lower in bounds
        if lower.get(variable, 0) > 0
        for upper in bounds
        if upper.get(variable, 0) < 0
    ]
