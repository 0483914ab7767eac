"""What `integrate` returns, and how passes are combined into it."""

import hashlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hetero.display import html_facts, with_error
from hetero_kernels.channels import Mixture
from hetero_kernels.integration.maps import Map
from hetero_kernels.integration.refining import Floats, total

_ROUNDING = 2.0**-48
"""The least relative error, for the rounding of the weights."""
_FALSE_ALARM = 1e-5
"""How often an integral that is sound may have too large a χ²."""
_FEWEST_CELLS = 3
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Integral:
    """An estimate. For a tuple, or for many integrals, `value` and `error` are arrays."""

    value: Any
    """The estimate, which is unbiased."""
    error: Any
    """One standard deviation."""
    chi2_per_dof: Any
    """How well the passes agree: about 1. For a tuple, the mean over its components."""
    evaluations: int
    """How often the integrand was called, training included."""
    converged: Any
    """False if there is reason to doubt the error, or if the precision was not reached."""
    warnings: tuple[str, ...]
    """Those reasons."""
    covariance: Floats | None = field(default=None, repr=False)
    """Between the components; `integrate_many` has none."""
    map: Map | None = field(default=None, repr=False)
    """What was learned of the integrand. It can start another integral, or serve a kernel."""
    channels: Mixture | None = field(default=None, repr=False)
    """The mixture that was integrated over, with its adapted shares."""

    @property
    def digest(self) -> str:
        """A hash of the bits of `value` and `error`."""
        raw = np.array([self.value, self.error], "<f8").tobytes()
        return hashlib.sha256(raw).hexdigest()[:16]

    def _repr_html_(self) -> str:
        values, errors = np.asarray(self.value), np.asarray(self.error)
        facts = {
            f"value{[*place] or ''}": with_error(values.item(place), errors.item(place))
            for place in itertools.islice(np.ndindex(values.shape), _MOST_SHOWN)
        }
        if values.size > _MOST_SHOWN:
            facts["…"] = f"{values.size - _MOST_SHOWN:,} more"
        worst = "largest " * bool(np.ndim(self.chi2_per_dof))
        facts[f"{worst}χ² per degree of freedom"] = f"{np.max(self.chi2_per_dof, initial=0):.2f}"
        facts |= {"evaluations": f"{self.evaluations:,}", "digest": self.digest}
        facts |= {"in doubt": "\n".join(self.warnings)} if self.warnings else {}
        return html_facts("Integral", facts)


class Measurement(NamedTuple):
    """What one pass found, with the integrand's scales. Arrays are [integral, component]."""

    values: Floats
    variances: Floats
    unresolved: Floats
    """[integral, 1]"""
    concentration: Floats
    """[integral]"""
    covariance: Floats | None = None


class Estimate(NamedTuple):
    """The plain mean of passes that were made alike, which is unbiased. It is scaled too."""

    values: Floats
    errors: Floats
    chi2_per_dof: Floats
    covariance: Floats | None
    doubts: dict[str, Any]
    """For each reason for doubt, the integrals to which it applies, as truth values."""

    @property
    def relative_error(self) -> Floats:
        """For each integral, that of its worst component. One that is 0 ± 0 has none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(self.errors == 0, 0.0, self.errors / np.abs(self.values))
        worst: Floats = ratios.max(axis=-1)
        return worst


def combined(passes: Sequence[Measurement], is_void: Any) -> Estimate:
    """`is_void` marks the integrals whose limits are equal."""
    count = len(passes)

    def mean(arrays: Sequence[Any]) -> Floats:
        return total(np.stack(arrays, axis=-1)) / count

    values, unresolved = mean([x.values for x in passes]), mean([x.unresolved for x in passes])
    variances = mean([x.variances for x in passes])
    floor = np.square(_ROUNDING * values) + np.square(np.where(values == 0, 0.0, unresolved))
    errors = np.sqrt(variances / count + floor)

    scatter = mean([np.square(x.values - values) for x in passes]) * (count / (count - 1))
    is_random = variances > count * floor
    chi2 = np.where(is_random, scatter, 0.0) / np.where(is_random, variances, 1.0)
    chi2_per_dof = total(chi2) / np.maximum(is_random.sum(axis=-1), 1)

    covariance = None
    if passes[0].covariance is not None:
        covariance = mean([x.covariance for x in passes]) / count
        np.fill_diagonal(covariance, errors[0] * errors[0])

    concentration = mean([x.concentration for x in passes]) / count
    doubts = {
        "The integrand was 0 at every point. If it has a narrow peak, bring the limits nearer to "
        "that, or allow more evaluations.": ~errors.any(axis=-1) & ~is_void,
        "The passes disagree, with a large χ² per degree of freedom, so the error is too small. "
        "Allow more evaluations.": chi2_per_dof > _largest_chi2_per_dof(count - 1),
        "A few points make up most of the error, so it may be too small. Allow more evaluations, "
        "or split the range at any singularity inside it.": is_random.any(axis=-1)
        & (np.square(total(variances)) < _FEWEST_CELLS * concentration),
        "Much of the integral lies nearer to a limit than float64 can tell, and it may diverge. "
        "Move the singularity to 0, or change variables.": unresolved[:, 0]
        > 1e-3 * np.abs(values).max(axis=-1),
    }
    return Estimate(values, errors, chi2_per_dof, covariance, doubts)


def _largest_chi2_per_dof(dof: int) -> float:
    """By Laurent and Massart's bound on the tail."""
    rarity = -math.log(_FALSE_ALARM) / dof
    return 1 + 2 * math.sqrt(rarity) + 2 * rarity
