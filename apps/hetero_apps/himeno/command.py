"""`hetero himeno`"""

from typing import Annotated

import typer
from msgspec import Meta

import hetero as ht
from hetero.cli import (
    DeviceOption,
    FastOption,
    Files,
    JsonOption,
    collective,
    print_json,
    print_table,
)
from hetero.settings import Setting, checked
from hetero_apps.himeno.solver import BYTES_PER_POINT, SIZES, Himeno

FORMAT = 1


@collective
def himeno(
    size: Annotated[str, typer.Argument(metavar="SIZE", help=f"One of {', '.join(SIZES)}.")],
    count: Annotated[
        str, typer.Option("--iterations", metavar="N", help="How many Jacobi iterations.")
    ] = "3",
    device: DeviceOption = None,
    fast: FastOption = None,
    as_json: JsonOption = False,
    *,
    files: Files,
) -> None:
    """Run the Himeno benchmark, a 19-point stencil."""
    iterations = checked("iterations", count, Setting(int, Meta(ge=1)))
    files.require_one_job((size.upper(), iterations))
    cluster = ht.cluster(device, fast=fast)
    problem = Himeno(size, cluster)
    result = problem.iterate(iterations)
    digest = problem.grid.digest(problem.pressure)
    if as_json:
        print_json(
            {
                "format": FORMAT,
                "size": size.upper(),
                "iterations": iterations,
                "gosa": result.gosa,
                "gflops": result.gflops,
                "digest": digest,
                "device": problem.grid.device.spec,
                "fast": cluster.fast,
                "ranks": cluster.size,
            }
        )
        return
    rows = [
        ("size", f"{size.upper()}, {' × '.join(map(str, SIZES[size.upper()]))}"),
        ("iterations", str(iterations)),
        ("gosa", f"{result.gosa:.9e}"),
        ("GFLOP/s", f"{result.gflops:.4g}"),
        ("GB/s", f"{1e-9 * BYTES_PER_POINT * result.updates / result.seconds:.4g}"),
        ("digest", digest),
        ("device", problem.grid.device.spec),
        ("ranks", str(cluster.size)),
    ]
    print_table(("", ""), rows, labels=2)
