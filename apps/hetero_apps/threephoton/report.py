"""Results as tables for people."""

import math
from collections.abc import Sequence
from pathlib import Path

from hetero.cli import print_shares, print_table
from hetero.display import with_error
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.unweighting import Unweighted


def print_result(result: Result) -> None:
    """One run in full."""
    p = result.parameters
    stream = "the original program's numbers and conventions" if p.legacy else f"seed {p.seed}"
    stream += "; adapted sampling" if p.sampled == "adapted" else ""
    print(f"e⁺e⁻ → γγγ at √s = {p.energy} GeV, β₊ = {p.beta_plus:g}, β₋ = {p.beta_minus:g}")
    print(f"{p.events} events, {result.selected} selected; {stream}\n")
    print(f"σ = {result.cross_section.value:.14g} ± {result.cross_section.error:.4g} pb")
    print(f"This is short of the precision of {result.goal:g}.\n" if result.short_of_goal else "")
    columns = result.terms, *result.helicities.values()
    print_table(
        ("term (pb, without β)", "unpolarised", "e⁻(L) e⁺(R)", "e⁻(R) e⁺(L)"),
        [(name, *(with_error(*terms[name]) for terms in columns)) for name in result.terms],
    )
    print()
    plus, minus = result.significances.values()
    rows = [
        ("beta_min", f"{result.beta_min:.6g}"),
        ("significance of β₊", f"{with_error(*plus)} per √(pb⁻¹)"),
        ("significance of β₋", f"{with_error(*minus)} per √(pb⁻¹)"),
        ("digest", result.digest),
    ]
    print_table(("", ""), rows, labels=2)
    _print_work([result])


def print_scan(name: str, results: Sequence[Result]) -> None:
    """A line for each run."""
    terms = "qed", "beta_plus", "beta_minus", "interference_real"
    rows = [
        (
            f"{getattr(result.parameters, name):.10g}",
            with_error(*result.cross_section)
            + (" (short of goal)" if result.short_of_goal else ""),
            *(f"{result.terms[term].value + 0.0:.6g}" for term in terms),
            str(result.parameters.events),
        )
        for result in results
    ]
    print(f"e⁺e⁻ → γγγ against {name}. The terms are in pb, without β.\n")
    print_table((name, "σ (pb)", *terms, "events"), rows, labels=0)
    _print_work(results)


def describe_unweighting(events: Unweighted, path: Path) -> str:
    """What was written, and what became of weights over the assumed maximum."""
    *exceeded, maximum = events.maxima
    text = f"Wrote {events.count} events to {path}, keeping {events.efficiency:.2%} of the trials. "
    if not exceeded:
        return text + f"No weight exceeded the assumed maximum of {maximum:.4g} pb."
    return text + (
        f"Weights exceeded the assumed maximum of {exceeded[0]:.4g} pb, "
        f"so all events were drawn again with {maximum:.4g} pb, which none exceeds."
    )


def _print_work(results: Sequence[Result]) -> None:
    """Which devices did the work, and how fast."""
    shares = [share for result in results for share in result.shares]
    print()
    print_shares(shares, "events")
    print()
    seconds = sum(result.seconds for result in results)
    compiling = sum(result.compile_seconds for result in results)
    generated = sum(share.indices for share in shares if share.spec != "checkpoint")
    pace = 1e9 * seconds / generated if generated else math.nan
    per_event = (
        ""
        if math.isnan(pace)
        else f" at {pace:,.{0 if pace >= 1000 else 1 if pace >= 10 else 3}f} ns per event"
    )
    print(f"{seconds:.3g} s{per_event}, and {compiling:.2f} s to compile")
