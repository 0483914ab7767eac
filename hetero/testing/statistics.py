"""Comparing Monte Carlo results that should agree only within their errors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hetero import Histogram
from hetero.errors import InputError


@dataclass(frozen=True)
class Agreement:
    """How well two sets of independent estimates agree."""

    pulls: NDArray[np.float64]
    """Each difference, in units of its standard error."""
    chi2: float
    degrees: int
    """The number of estimates that have an error: bins that are empty in both don't count."""
    p_value: float
    """The chance of a χ² at least this large, if both sets estimate the same things."""

    def __str__(self) -> str:
        worst = np.unravel_index(np.argmax(abs(self.pulls)), self.pulls.shape)
        where = f" at [{', '.join(map(str, worst))}]" if worst else ""
        return (
            f"χ² = {self.chi2:.4g} for {self.degrees} degrees of freedom (p = {self.p_value:.2g}); "
            f"the largest pull is {self.pulls[worst]:+.2f}{where}"
        )


def agreement(
    a: ArrayLike | Histogram,
    a_error: ArrayLike | Histogram,
    b: ArrayLike | None = None,
    b_error: ArrayLike = 0,
) -> Agreement:
    """Compare estimates `a` and `b`, numbers or arrays, given their standard errors.

    Two `Histogram`s, filled from equally many indices, need no more: `agreement(one, other)`.
    """
    if isinstance(a, Histogram) and isinstance(a_error, Histogram) and b is None:
        a, a_error, b, b_error = _estimates(a, a_error)
    elif b is None or any(isinstance(x, Histogram) for x in (a, a_error, b)):
        raise InputError("Give a, a_error, b and perhaps b_error, or else two histograms.")
    one, one_error, other, other_error = _arrays(a, a_error, b, b_error)
    error = np.hypot(one_error, other_error)
    with np.errstate(divide="ignore", invalid="ignore"):
        pulls = np.where(one == other, 0.0, (one - other) / error)
    chi2, degrees = float(np.sum(pulls**2)), int(np.count_nonzero(error))
    return Agreement(pulls, chi2, degrees, _chi2_tail(chi2, degrees))


def assert_compatible(
    a: ArrayLike | Histogram,
    a_error: ArrayLike | Histogram,
    b: ArrayLike | None = None,
    b_error: ArrayLike = 0,
    *,
    sigmas: float = 4,
) -> Agreement:
    """Fail if χ², or the largest pull, is less likely than one fluctuation of `sigmas`."""
    __tracebackhide__ = True
    if not 0 < sigmas < 37:  # beyond that, the chance underflows to zero
        raise InputError(f"sigmas is {sigmas}. Give a number between 0 and 37.")
    result = agreement(a, a_error, b, b_error)
    threshold = math.erfc(sigmas / math.sqrt(2))
    # One bad bin among many hardly moves χ². Its pull has had `degrees` chances to be that large.
    pull_chance = max(result.degrees, 1) * math.erfc(np.max(abs(result.pulls)) / math.sqrt(2))
    if min(result.p_value, pull_chance) < threshold:
        raise AssertionError(f"The estimates disagree by more than {sigmas}σ: {result}")
    return result


def _estimates(one: Histogram, other: Histogram) -> tuple[NDArray[Any], ...]:
    if len(one.edges) != len(other.edges) or not all(map(np.array_equal, one.edges, other.edges)):
        raise InputError("The histograms have different bins. Fill both with the same.")
    return one.sums, np.sqrt(one.squares), other.sums, np.sqrt(other.squares)


def _arrays(*values: Any) -> tuple[NDArray[Any], ...]:
    arrays = [np.asarray(value, np.float64) for value in values]
    shapes = {array.shape for array in arrays if array.ndim}
    if len(shapes) > 1 or not all(array.size for array in arrays):
        raise InputError(f"Estimates and errors need one shape, not empty; got {sorted(shapes)}.")
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError(
            "An estimate or an error is NaN or infinite. Compare only the finite ones."
        )
    if (arrays[1] < 0).any() or (arrays[3] < 0).any():
        raise InputError("An error is negative. The order is a, a_error, b, b_error.")
    return tuple(np.broadcast_arrays(*arrays))


def _chi2_tail(chi2: float, degrees: int) -> float:
    """Q(degrees/2, χ²/2), from Q(s + 1, x) = Q(s, x) + xˢe⁻ˣ/Γ(s + 1)."""
    if chi2 == 0 or math.isinf(chi2):
        return float(chi2 == 0)
    x, odd = chi2 / 2, degrees % 2
    powers = (k + odd / 2 for k in range(degrees // 2))
    terms = (math.exp(s * math.log(x) - x - math.lgamma(s + 1)) for s in powers)
    return min(1.0, math.fsum(terms) + odd * math.erfc(math.sqrt(x)))
