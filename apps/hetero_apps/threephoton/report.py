"""Results as tables for people."""

import math
from collections.abc import Sequence

from hetero.console import print_table
from hetero_apps.threephoton.result import Estimate, Result


def print_result(result: Result) -> None:
    """One run in full."""
    p = result.parameters
    stream = "the original program's numbers and conventions" if p.legacy else f"seed {p.seed}"
    print(f"e⁺e⁻ → γγγ at √s = {p.energy} GeV, β₊ = {p.beta_plus:g}, β₋ = {p.beta_minus:g}")
    print(f"{p.events} events, {result.selected} selected; {stream}\n")
    print(f"σ = {result.cross_section.value:.14g} ± {result.cross_section.error:.4g} pb\n")
    columns = result.terms, *result.helicities.values()
    print_table(
        ("term (pb, without β)", "unpolarised", "e⁻(L) e⁺(R)", "e⁻(R) e⁺(L)"),
        [(name, *(_rounded(terms[name]) for terms in columns)) for name in result.terms],
    )
    print()
    plus, minus = result.significances.values()
    rows = [
        ("beta_min", f"{result.beta_min:.6g}"),
        ("significance of β₊", f"{_rounded(plus)} per √(pb⁻¹)"),
        ("significance of β₋", f"{_rounded(minus)} per √(pb⁻¹)"),
        ("digest", result.digest),
        *_work([result]),
    ]
    print_table(("", ""), rows, labels=2)


def print_scan(name: str, results: Sequence[Result]) -> None:
    """A line for each run."""
    terms = "qed", "beta_plus", "beta_minus", "interference_real"
    rows = [
        (
            f"{getattr(result.parameters, name):.10g}",
            _rounded(result.cross_section),
            *(f"{result.terms[term].value + 0.0:.6g}" for term in terms),
            str(result.parameters.events),
        )
        for result in results
    ]
    print_table((name, "σ (pb)", *terms, "events"), rows, labels=0)
    print()
    print_table(("", ""), _work(results), labels=2)


def _work(results: Sequence[Result]) -> list[tuple[str, str]]:
    """Rows on which devices did the work, and how fast."""
    specs = dict.fromkeys(spec for result in results for spec in result.devices)
    events = {spec: sum(result.devices.get(spec, 0) for result in results) for spec in specs}
    seconds = sum(result.seconds for result in results)
    compiling = sum(result.compile_seconds for result in results)
    pace = f", {1e9 * seconds / total:,.1f} ns per event" if (total := sum(events.values())) else ""
    return [
        *(("device", f"{spec}, {count} events") for spec, count in events.items()),
        ("time", f"{seconds:.3g} s{pace}, and {compiling:.2f} s to compile"),
    ]


def _rounded(estimate: Estimate) -> str:
    """The value to the second digit of its error."""
    value, error = estimate.value + 0.0, estimate.error  # adding zero drops the sign of −0
    if math.isnan(value):
        return "undefined"
    if not error > 0:
        return f"{value:.6g}"
    decimals = 1 - math.floor(math.log10(error))
    if 0 <= decimals <= 10:
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    return f"{value:.6g} ± {error:.2g}"
