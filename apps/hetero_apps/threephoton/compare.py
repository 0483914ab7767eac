"""`hetero compare`: the generator on each device in turn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

import hetero as ht
from hetero.cli import (
    FastOption,
    Files,
    JsonOption,
    collective,
    print_json,
    print_table,
    progress_bar,
)
from hetero_apps.threephoton.flags import FileArgument, parameter_flags
from hetero_apps.threephoton.inputs import read_parameters
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.result import FORMAT, Result
from hetero_apps.threephoton.run import Engine, generate

_STEP = 8  # each run has this many times the events of the one before
_FIRST_EVENTS = 4000  # at most
_PATIENCE_SECONDS = 5.0
_FAST_TOLERANCE = 1e-10


@collective
@parameter_flags
def compare(
    file: FileArgument = None,
    specs: Annotated[
        list[str] | None,
        typer.Option("--device", metavar="SPEC", help="Repeat it to choose; default: every one."),
    ] = None,
    fast: FastOption = None,
    as_json: JsonOption = False,
    *,
    flags: Mapping[str, Any],
    files: Files,
) -> None:
    """Run the γγγ generator on each device, and fail if they disagree.

    Unless --events is given, a slow device stops after a few seconds. The table then has the σ and
    digest of the longest run that all finished, and the speed of each one's own longest.
    """
    files.reads(file)
    parameters = (read_parameters(file) if file else Parameters()).updated(flags)
    files.require_one_job((parameters, specs, fast))
    if not files.leads:
        return  # the devices are those of one machine
    counts = [parameters.events]
    while "events" not in flags and counts[0] > _FIRST_EVENTS:
        counts.insert(0, counts[0] // _STEP)
    devices = [ht.device(spec, fast=fast) for spec in specs or (d.spec for d in ht.devices())]
    fast = any(device.fast for device in devices)
    runs = [(device.spec, _climb(parameters, counts, device)) for device in devices]

    common = min(len(results) for _, results in runs) - 1
    slowest = max(results[-1].ns_per_event for _, results in runs)
    reference_spec, reference = max(runs, key=lambda run: len(run[1]))
    rows: list[dict[str, Any]] = [
        {
            "spec": spec,
            "cross_section_pb": results[common].cross_section.value,
            "digest": results[common].digest,
            "ns_per_event": results[-1].ns_per_event,
            "speed_up": slowest / results[-1].ns_per_event,
            "matches": all(_agree(a, b, fast) for a, b in zip(results, reference, strict=False)),
        }
        for spec, results in runs
    ]
    if as_json:
        shown = asdict(reference[common].parameters)
        print_json({"format": FORMAT, "parameters": shown, "devices": rows})
    else:
        _print(rows, counts[common])
    if different := [row["spec"] for row in rows if not row["matches"]]:
        raise ht.HeteroError(
            f"{', '.join(different)} and {reference_spec} disagree. "
            "Run `hetero conformance SPEC` on each to find the faulty one."
        )


def _climb(parameters: Parameters, counts: Sequence[int], device: Engine) -> list[Result]:
    """A run of each size, until the next would take too long."""
    results = []
    for events in counts:
        with progress_bar(device.spec) as progress:
            results.append(generate(replace(parameters, events=events), device, progress=progress))
        if results[-1].seconds * _STEP > _PATIENCE_SECONDS:
            break
    return results


def _agree(a: Result, b: Result, fast: bool) -> bool:
    if fast:
        return math.isclose(a.cross_section.value, b.cross_section.value, rel_tol=_FAST_TOLERANCE)
    return a.digest == b.digest


def _print(rows: Sequence[Mapping[str, Any]], events: int) -> None:
    print_table(
        ("device", f"σ (pb), {events} events", "digest", "ns per event", "speed-up", "matches"),
        [
            (
                row["spec"],
                f"{row['cross_section_pb']:.14g}",
                row["digest"],
                f"{row['ns_per_event']:,.2f}",
                f"{row['speed_up']:,.1f}",
                "yes" if row["matches"] else "NO",
            )
            for row in rows
        ],
    )
