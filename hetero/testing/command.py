"""`hetero conformance`."""

from collections import Counter
from dataclasses import asdict
from textwrap import indent
from typing import Annotated

import typer

from hetero.cli.console import print_json
from hetero.pool.choosing import one_device
from hetero.runtime.device import Device
from hetero.selection.choices import choices_of, opened_from
from hetero.selection.opening import open_untried
from hetero.selection.requests import wanted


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
    from hetero.testing import kit  # `hetero --help` needs none of it

    cases, device = kit.cases(*only or ()), _examinee(spec)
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


def _examinee(spec: str) -> Device:
    """A device that is named need not pass the usual trial: the kit says more of what is wrong."""
    with wanted(spec, False, {}) as (request, *others):
        choices = choices_of(request) if not others else []
        if len(choices) == 1 and not choices[0].optional:
            return opened_from(choices, open_untried, fast=False)[0]
    return one_device(spec, fast=False)
