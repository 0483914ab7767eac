"""`hetero threephoton`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import hetero as ht
from hetero.console import print_json, progress_bar
from hetero.errors import InputError
from hetero_apps.options import DeviceOption, FastOption, JsonOption
from hetero_apps.threephoton.flags import FileArgument, parameter_flags
from hetero_apps.threephoton.inputs import read_input
from hetero_apps.threephoton.outputs import Outputs
from hetero_apps.threephoton.parameters import MAX_EVENTS, Parameters
from hetero_apps.threephoton.report import print_result, print_scan
from hetero_apps.threephoton.run import generate
from hetero_apps.threephoton.scans import Scan, parse_scan


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=f"<{metavar}>", help=meaning)


@parameter_flags
def threephoton(
    file: FileArgument = None,
    device: DeviceOption = None,
    fast: FastOption = False,
    as_json: JsonOption = False,
    output: Annotated[
        list[Path] | None,
        _option(
            "file", "Write .json, .csv, .dat (the original's layout) or .lhe[.gz]; repeatable."
        ),
    ] = None,
    precision: Annotated[
        float | None, _option("ratio", "Run until σ has this relative error, or up to --events.")
    ] = None,
    scan: Annotated[
        str | None, _option("name=first:last:count", "Vary a parameter, as in energy=88:94:25.")
    ] = None,
    *,
    flags: Mapping[str, Any],
) -> None:
    """Generate e⁺e⁻ → γγγ near the Z peak, and give its cross-section."""
    scanned, points = _points(file, flags, scan)
    outputs = Outputs(output or [], None, None, scanned)
    outputs.check(False, None)
    opened = ht.device(device, fast=fast)
    results = []
    for point in points:
        with progress_bar("Generating") as progress:
            max_events = point.events if "events" in flags else MAX_EVENTS
            results.append(
                generate(
                    point, opened, precision=precision, max_events=max_events, progress=progress
                )
            )
    if as_json:
        print_json(outputs.document(results))
    elif scanned:
        print_scan(scanned, results)
    else:
        print_result(results[0])
    outputs.write(results)


def _points(
    file: Path | None, flags: Mapping[str, Any], scan: str | None
) -> tuple[str | None, tuple[Parameters, ...]]:
    """The name of the parameter that is scanned, if one is, and the parameters of each run."""
    stored = read_input(file) if file else Parameters()
    name: str | None
    if scan is not None:
        base = stored.points[0] if isinstance(stored, Scan) else stored
        name, points = parse_scan(scan, base.updated(flags))
    else:
        name, points = stored if isinstance(stored, Scan) else (None, (stored,))
        points = tuple(point.updated(flags) for point in points)
    if name in flags:
        raise InputError(f"{name} is scanned, so it can't be given a value too. Remove that flag.")
    return name, points
