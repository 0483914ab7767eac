"""`hetero threephoton`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import hetero as ht
from hetero.cli.console import note, print_json, progress_bar
from hetero.clusters.ranks import rank
from hetero.errors import InputError
from hetero_apps.options import DeviceOption, FastOption, JsonOption
from hetero_apps.threephoton.flags import FileArgument, parameter_flags
from hetero_apps.threephoton.inputs import read_input
from hetero_apps.threephoton.outputs import Outputs
from hetero_apps.threephoton.parameters import MAX_EVENTS, Parameters
from hetero_apps.threephoton.report import describe_unweighting, print_result, print_scan
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.run import Engine, checkpoint_for, generate
from hetero_apps.threephoton.scans import Scan, parse_scan
from hetero_apps.threephoton.unweighting import checked_count, unweight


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
            "file", "Write .json, .csv, .dat (the original's layout) or .lhe[.gz]. Repeatable."
        ),
    ] = None,
    histograms: Annotated[
        Path | None, _option("file", "Write the distributions, as .root or .json.")
    ] = None,
    plot: Annotated[
        Path | None, _option("file", "Draw the distributions, or a scan, as .pdf or .png.")
    ] = None,
    unweighted: Annotated[
        str | None, _option("count", "Write this many events of equal weight to --output.")
    ] = None,
    precision: Annotated[
        str | None, _option("ratio", "Run until σ has this relative error, or up to --events.")
    ] = None,
    scan: Annotated[
        str | None, _option("range", "Vary a parameter: NAME=FIRST:LAST:COUNT, as energy=88:94:25.")
    ] = None,
    checkpoint: Annotated[
        Path | None, _option("file", "Save progress here, and resume or extend from it.")
    ] = None,
    *,
    flags: Mapping[str, Any],
) -> None:
    """Generate e⁺e⁻ → γγγ near the Z peak, and give its cross-section."""
    scanned, points = _points(file, flags, scan)
    count = 0 if unweighted is None else checked_count(unweighted, points[0])
    outputs = Outputs(output or [], histograms, plot, scanned)
    if rank() == 0:
        outputs.check(bool(count), checkpoint)
    saved = checkpoint_for(checkpoint, points, outputs.need_distributions) if checkpoint else None
    cluster = ht.cluster(device, fast=fast)

    results = []
    for number, point in enumerate(points, 1):
        title = f"Point {number} of {len(points)}" if scanned else "Generating"
        with progress_bar(title) as progress:
            result = generate(
                point,
                cluster,
                precision=precision,
                max_events=point.events if "events" in flags else MAX_EVENTS,
                histograms=outputs.need_distributions,
                checkpoint=saved,
                progress=progress,
            )
        results.append(result)

    if as_json:
        print_json(outputs.document(results))
    elif scanned:
        print_scan(scanned, results)
    else:
        print_result(results[0])
    if rank() == 0:
        outputs.write(results)
    if count:
        _write_events(results[0], count, cluster, outputs.event_files[0])


def _points(
    file: Path | None, flags: Mapping[str, Any], scan: str | None
) -> tuple[str | None, tuple[Parameters, ...]]:
    """The name of the parameter that is scanned, if one is, and the parameters of each run."""
    stored = read_input(file) if file else Parameters()
    name, points = stored if isinstance(stored, Scan) else (None, (stored,))
    points = tuple(point.updated(flags) for point in points)
    if scan is not None:
        name, points = parse_scan(scan, points[0])
    if name in flags:
        raise InputError(f"{name} is scanned, so it can't be given a value too. Remove that flag.")
    return name, points


def _write_events(result: Result, count: int, device: Engine, path: Path) -> None:
    with progress_bar("Finding the maximum weight") as progress:
        events = unweight(result, count, device, progress=progress)
    with progress_bar("Writing events") as progress:
        events.write(path, progress)
    note(describe_unweighting(events, path))
