"""`hetero threephoton`"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import hetero as ht
from hetero.cli import (
    DeviceOption,
    FastOption,
    Files,
    JsonOption,
    collective,
    note,
    print_json,
    progress_bar,
)
from hetero_apps.threephoton.flags import FileArgument, parameter_flags
from hetero_apps.threephoton.inputs import Input, read_input
from hetero_apps.threephoton.outputs import Outputs
from hetero_apps.threephoton.parameters import MAX_EVENTS, Parameters, require_finite_cuts
from hetero_apps.threephoton.report import describe_unweighting, print_result, print_scan
from hetero_apps.threephoton.result import Result
from hetero_apps.threephoton.run import Engine, checked_precision, generate, resuming
from hetero_apps.threephoton.scans import parse_scan
from hetero_apps.threephoton.unweighting import checked_count, unweight


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=f"<{metavar}>", help=meaning)


@collective
@parameter_flags
def threephoton(
    file: FileArgument = None,
    device: DeviceOption = None,
    fast: FastOption = None,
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
    files: Files,
) -> None:
    """Generate e⁺e⁻ → γγγ near the Z peak, and give its cross-section."""
    files.reads(file)
    stored = read_input(file) if file else Input()
    scanned, points = _points(stored, flags, scan)
    goal = checked_precision(precision)
    count = 0 if unweighted is None else checked_count(unweighted, points[0])
    outputs = Outputs(files, output or [], histograms, plot, scanned)
    outputs.declare(bool(count))
    files.writes("--checkpoint", checkpoint)
    files.require_one_job((points, goal, count))
    cluster = ht.cluster(device, fast=stored.fast if fast is None else fast)
    saved = None
    if checkpoint:
        saved, points = resuming(checkpoint, points, outputs.need_distributions, cluster)

    results = []
    with saved or nullcontext():
        for number, point in enumerate(points, 1):
            title = f"Point {number} of {len(points)}" if scanned else "Generating"
            with progress_bar(title) as progress:
                result = generate(
                    point,
                    cluster,
                    precision=goal,
                    max_events=point.events if "events" in flags else MAX_EVENTS,
                    histograms=outputs.need_distributions,
                    checkpoint=saved,
                    progress=progress,
                )
            results.append(result)
    files.failed |= bool(saved and saved.is_behind)  # it has warned of that

    outputs.write_results(results)
    if as_json:
        print_json(outputs.document(results))
    elif scanned:
        print_scan(scanned, results)
    else:
        print_result(results[0])
    outputs.write_distributions(results)
    if fast is None and _differs(stored, results):
        warnings.warn(
            f"The digest is not that in {file}. Runs with --fast differ from others and between "
            "devices, and releases may round differently.",
            stacklevel=1,
        )
    if any(result.short_of_goal for result in results):
        files.fail(f"The result is short of the precision of {goal:g}, and is marked so.")
    if count:
        _write_events(results[0], count, cluster, outputs.event_files[0], files)


def _points(
    stored: Input, flags: Mapping[str, Any], scan: str | None
) -> tuple[str | None, Sequence[Parameters]]:
    """The name of the parameter that is scanned, if one is, and the parameters of each run."""
    name, points = stored.scanned, tuple(point.updated(flags) for point in stored.points)
    if scan is not None:
        name, points = parse_scan(scan, points[0])
    if name in flags:
        raise ht.InputError(
            f"{name} is scanned, so it can't be given a value too. Remove the flag."
        )
    for point in points:
        require_finite_cuts(point)
    return name, points


def _differs(stored: Input, results: Sequence[Result]) -> bool:
    """Whether a stored run was repeated, and did not give its digest."""
    return any(
        result.parameters == point and digest not in (None, result.digest)
        for point, digest, result in zip(stored.points, stored.digests, results, strict=False)
    )


def _write_events(result: Result, count: int, device: Engine, path: Path, files: Files) -> None:
    with progress_bar("Finding the maximum weight") as progress:
        events = unweight(result, count, device, progress=progress)
    with progress_bar("Writing events") as progress:
        is_written = files.attempt(path, lambda: events.write(path, progress))
    if is_written:
        note(describe_unweighting(events, path))
