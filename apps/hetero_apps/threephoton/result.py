"""What a run found: its raw sums, and the cross-sections that follow from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from hetero import Share
from hetero.display import html_facts, with_error
from hetero_apps.threephoton.amplitudes import Terms
from hetero_apps.threephoton.couplings import helicity_factors, term_factors, weight_factors
from hetero_apps.threephoton.event import Sums, weight_parts
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.sampling import largest_qed_sum

if TYPE_CHECKING:
    from hist import Hist

FORMAT = 1
"""The version of the JSON and CSV layouts."""
_FEWEST_WEIGHTS = 100


class Estimate(NamedTuple):
    """A value with its standard error. What is undefined, such as one event's error, is NaN."""

    value: float
    error: float

    @property
    def relative_error(self) -> float:
        """The error over the size of the value."""
        return _ratio(self.error, abs(self.value))

    def times(self, factor: float) -> "Estimate":
        """The estimate of a multiple."""
        return Estimate(factor * self.value, abs(factor) * self.error)


@dataclass(frozen=True)
class Result:
    """The outcome of `generate`. Cross-sections are in pb."""

    parameters: Parameters
    """With `events` as the number that were generated: these repeat the run."""
    sums: Sums
    digest: str
    """A hash of the raw sums: runs with equal digests agree in every bit."""
    shares: Sequence[Share]
    """How many events each device generated, or a checkpoint held."""
    seconds: float = field(compare=False)
    """Wall time, without compilation."""
    compile_seconds: float = field(compare=False)
    histograms: Mapping[str, "Hist[Any]"] = field(default_factory=dict, repr=False)
    """dσ/dx by name, such as `energy_1_qed`, if they were asked for."""
    fast: bool = False
    """Whether the run was in fast mode, which changes the digest."""
    goal: float | None = None
    """The relative error that was asked for, if one was."""

    @property
    def short_of_goal(self) -> bool:
        """Whether the run stopped before it had the precision that was asked for."""
        if self.goal is None:
            return False
        return not (self.cross_section.relative_error <= self.goal and self.dominance <= 1)

    @property
    def dominance(self) -> float:
        """Above 1, a few weights make the variance, or would once they turned up.

        It is the factor by which the events fall short of that no longer being so.
        """
        squares, qed = float(self.sums.squared_weight), weight_factors(self.parameters).qed
        largest = qed and qed * largest_qed_sum(self.parameters)
        fewest = _FEWEST_WEIGHTS * _ratio(
            squares, float(self.sums.weight) * float(self.sums.weight)
        )
        return max(_ratio(largest * largest, squares), fewest)

    @property
    def selected(self) -> int:
        """The events that passed the cuts."""
        return int(self.sums.selected)

    @property
    def cross_section(self) -> Estimate:
        """σ = qed + β₊²·beta_plus + β₋²·beta_minus + β₊·interference_real"""
        return self._mean(self.sums.weight, self.sums.squared_weight)

    @property
    def helicity_sums(self) -> dict[str, Estimate]:
        """The mean of each squared amplitude, without couplings."""
        means = map(self._mean, self.sums.terms, self.sums.squared_terms)
        return dict(zip(Terms._fields, means, strict=True))

    @property
    def helicities(self) -> dict[str, dict[str, Estimate]]:
        """The terms for a `left` and a `right` electron; `terms` is a quarter of their sum."""
        factors = helicity_factors(self.parameters)
        return {helicity: self._scaled(factors[helicity]) for helicity in factors}

    @property
    def terms(self) -> dict[str, Estimate]:
        """The five terms, without the β factors."""
        terms = self._scaled(term_factors(self.parameters))
        if not self.parameters.legacy:
            return terms
        # The original program takes the two helicities, which share their events, as independent.
        left, right = self.helicities.values()
        return {
            name: term._replace(error=math.hypot(left[name].error, right[name].error) / 4)
            for name, term in terms.items()
        }

    @property
    def parts(self) -> dict[str, float]:
        """σ as a sum of three parts, β factors included; `beta_plus` has the interference."""
        means = Terms(*(mean.value for mean in self.helicity_sums.values()))
        return weight_parts(weight_factors(self.parameters), means)._asdict()

    @property
    def beta_min(self) -> float:
        """The β₊ at which its term equals QED's."""
        return math.sqrt(_ratio(self.terms["qed"].value, self.terms["beta_plus"].value))

    @property
    def significances(self) -> dict[str, Estimate]:
        """Signal over √background for β = 1, per √(pb⁻¹) of luminosity."""
        terms = self.terms

        def significance(signal: Estimate) -> Estimate:
            value = _ratio(signal.value, math.sqrt(terms["qed"].value))
            return Estimate(
                value, value * (signal.relative_error + terms["qed"].relative_error / 2)
            )

        return {name: significance(terms[name]) for name in ("beta_plus", "beta_minus")}

    @property
    def ns_per_event(self) -> float:
        """Wall time for each event that was generated, and not taken from a checkpoint."""
        generated = sum(share.indices for share in self.shares if share.spec != "checkpoint")
        return _ratio(1e9 * self.seconds, generated)

    def _repr_html_(self) -> str:
        p, sigma = self.parameters, with_error(*self.cross_section)
        facts = {"σ": f"{sigma} pb" + ", short of the precision" * self.short_of_goal}
        facts |= {name: f"{with_error(*term)} pb, without β" for name, term in self.terms.items()}
        facts |= {"events": f"{p.events:,}, with {self.selected:,} selected", "digest": self.digest}
        title = f"e⁺e⁻ → γγγ at √s = {p.energy} GeV, β₊ = {p.beta_plus:g}, β₋ = {p.beta_minus:g}"
        return html_facts(title, facts)

    def to_json(self) -> dict[str, Any]:
        """The document that `--json` prints, with None for whatever is undefined."""
        return {
            "format": FORMAT,
            "parameters": asdict(self.parameters),
            "seed": self.parameters.seed,
            "events": self.parameters.events,
            "sampling": self.parameters.sampled,
            "fast": self.fast,
            "goal": self.goal,
            "short_of_goal": self.short_of_goal,
            "selected": self.selected,
            "cross_section_pb": self.cross_section.value,
            "error_pb": _defined(self.cross_section.error),
            "terms": _as_json(self.terms, "pb", "error_pb"),
            "helicities": {
                helicity: _as_json(terms, "pb", "error_pb")
                for helicity, terms in self.helicities.items()
            },
            "beta_min": _defined(self.beta_min),
            "significances": _as_json(self.significances, "value", "error"),
            "digest": self.digest,
            "devices": [
                {"spec": x.spec, "rank": x.rank, "events": x.indices, "seconds": x.seconds}
                for x in self.shares
            ],
            "ns_per_event": _defined(self.ns_per_event),
            "compile_seconds": self.compile_seconds,
        }

    def _mean(self, total: float, squares: float) -> Estimate:
        events = self.parameters.events
        mean = float(total) / events
        variance = max(0.0, float(squares) / events - mean * mean)
        return Estimate(mean, math.sqrt(_ratio(variance, events - 1)))

    def _scaled(self, factors: Terms) -> dict[str, Estimate]:
        means = self.helicity_sums.items()
        return {name: mean.times(getattr(factors, name)) for name, mean in means}


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.nan


def _defined(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _as_json(estimates: Mapping[str, Estimate], value: str, error: str) -> dict[str, Any]:
    return {
        name: {value: _defined(estimate.value), error: _defined(estimate.error)}
        for name, estimate in estimates.items()
    }
