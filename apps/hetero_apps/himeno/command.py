"""`hetero himeno`"""

from typing import Annotated

import typer

import hetero as ht
from hetero.cli.console import print_json, print_table
from hetero_apps.himeno.solver import BYTES_PER_POINT, SIZES, Himeno
from hetero_apps.options import DeviceOption, FastOption, JsonOption

FORMAT = 1


def himeno(
    size: Annotated[str, typer.Argument(metavar="SIZE", help=f"One of {', '.join(SIZES)}.")],
    iterations: Annotated[int, typer.Option(min=1, help="How many Jacobi iterations.")] = 3,
    device: DeviceOption = None,
    fast: FastOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run the Himeno benchmark, a 19-point stencil."""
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
