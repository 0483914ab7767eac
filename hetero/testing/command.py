"""`hetero conformance`."""

from collections import Counter
from dataclasses import asdict
from textwrap import indent
from typing import Annotated

import typer

from hetero.cli.console import print_json
from hetero.pool.choosing import one_device
from hetero.testing import kit


def conformance(
    spec: Annotated[str, typer.Argument(help="The device, such as opencl:0.")],
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="RUNG[/CASE]", help="Run just this rung or case; may be repeated."),
    ] = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Go on past the first rung that fails.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Run the conformance kit on one device."""
    cases, device = kit.cases(*only or ()), one_device(spec)
    outcomes = []
    for outcome in kit.climb(device, cases, keep_going=keep_going):
        outcomes.append(outcome)
        if not as_json:
            typer.echo(f"{outcome.status:8}{outcome.case}")
            if outcome.detail:
                typer.echo(indent(outcome.detail, " " * 10))
    counts = Counter(outcome.status for outcome in outcomes)
    totals = {status: counts[status] for status in ("passed", "failed", "skipped")}
    totals["not_run"] = len(cases) - len(outcomes)
    if as_json:
        report = {"format": 1, "spec": device.spec, **totals, "cases": list(map(asdict, outcomes))}
        print_json(report)
    else:
        summary = ", ".join(f"{n} {status.replace('_', ' ')}" for status, n in totals.items() if n)
        typer.echo(f"{device.spec}: {summary}")
    if counts["failed"]:
        raise typer.Exit(1)
