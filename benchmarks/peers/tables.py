"""The results as a page of Markdown."""

import statistics
from collections.abc import Iterable, Sequence

from harness import ratios

from peers.results import Measurement, Results, duration


def page(results: Results, chart: str) -> str:
    """The summary, the chart in the file `chart`, every time, and how they were taken."""
    versions = "; ".join(f"{name} {version}" for name, version in results.versions.items())
    sections = [
        f"# hetero and its peers on {results.hardware}",
        f"Written by `benchmarks/compare.py` on {results.date}. The entrants took turns, and "
        "every answer was checked. hetero's default mode checks bounds and gives the same bits "
        "everywhere; all the others use their fast math, and check nothing.",
        "A ratio is the time of hetero's default mode over the other's, so **below 1 hetero is "
        "faster**. It is the median over the rounds, with their range in brackets.",
        _summary(results),
        f"![The times of all entrants]({chart})",
        "## Median times",
        _times(results),
        *_energy(results),
        "## Workloads",
        "\n".join(f"- **{one.title}.** {one.what}" for one in results.workloads.values()),
        "## Versions",
        f"{versions}.",
        *(f"{name} was absent: {reason}" for name, reason in results.absent.items()),
    ]
    return "\n\n".join(sections) + "\n"


def overview(results: Results) -> str:
    """The tables alone."""
    return "\n\n".join([_summary(results), _times(results), *_energy(results)])


def _summary(results: Results) -> str:
    """hetero against the best peer, the yardstick and its own fast mode."""
    header = "workload", "hetero", "best peer", "to best peer", "to yardstick", "to `fast=True`"
    rows = []
    for one in results.workloads.values():
        rivals = [results.best(role, one) for role in ("peer", "yardstick", "hetero, fast")]
        rows.append(_row(one, one.title, "hetero", rivals))
        if closed := results.best("closed form", one):
            rows.append(_row(one, f"{one.title}, closed form", closed, [*rivals[:2], None]))
    return _table(header, rows)


def _row(one: Measurement, title: str, ours: str, rivals: Sequence[str | None]) -> list[str]:
    peer = f"{rivals[0]}, {duration(one.medians[rivals[0]])}" if rivals[0] else ""
    cells = [_ratio(one.seconds[ours], one.seconds[rival]) if rival else "" for rival in rivals]
    return [title, duration(one.medians[ours]), peer, *cells]


def _ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    by_round = ratios(ours, theirs)
    spread = f" ({min(by_round):.2f} to {max(by_round):.2f})" if len(by_round) > 1 else ""
    return f"**{statistics.median(by_round):.2f}**{spread}"


def _times(results: Results) -> str:
    def cell(medians: dict[str, float], name: str) -> str:
        if name not in medians:
            return "absent" if name in results.absent else ""
        time = duration(medians[name])
        return f"**{time}**" if medians[name] == min(medians.values()) else time

    rows = [
        (one.title, *(cell(one.medians, name) for name in results.roles))
        for one in results.workloads.values()
    ]
    return _table(("workload", *results.roles), rows)


def _energy(results: Results) -> list[str]:
    rows = [(name, f"{joules:.1f}") for name, joules in results.joules_per_billion_events.items()]
    if not rows:
        return []
    how = "The whole card's, by its own counter, while γγγ runs without a pause."
    return ["## Energy", how, _table(("entrant", "joules per 10⁹ events"), rows)]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = "---", *["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
