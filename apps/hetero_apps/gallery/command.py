"""`hetero gallery`: runs one example, and checks it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

import hetero as ht
from hetero.cli.console import print_json, print_table
from hetero.clusters.ranks import rank
from hetero.errors import HeteroError, InputError, suggestion
from hetero.host.cores import own_cores
from hetero.host.files import replacing, require_writable
from hetero_apps.checks import require_ending, require_extra, require_host_memory
from hetero_apps.gallery import (
    blackscholes,
    cholesky,
    julia,
    matmul,
    perlin,
    saxpy,
    sparse_lu,
    total,
)
from hetero_apps.gallery.example import Devices, Problem, digest, relative_error, seconds_to_solve
from hetero_apps.options import DeviceOption, FastOption, JsonOption

_FORMAT = 1
_WARM_UP_SIZE = 20
"""Enough to launch every kernel, which some drivers only then finish compiling."""
_BYTES_PER_CELL = 100
"""The most that an example and its reference take."""


class Example(NamedTuple):
    problem: Callable[..., Problem]
    size: int
    axes: int
    tolerance: float
    """The most that rounding explains, in fast mode too."""
    has_library: bool = False
    has_picture: bool = False
    is_chaotic: bool = False
    """Whether it amplifies any change of rounding, so that fast mode can't be checked."""


EXAMPLES = {
    "saxpy": Example(saxpy.problem, 10**7, 1, 1e-6),
    "sum": Example(total.problem, 10**7, 1, 1e-13),
    "matmul": Example(matmul.problem, 1024, 2, 1e-4, has_library=True),
    "cholesky": Example(cholesky.problem, 2048, 2, 1e-12, has_library=True),
    "sparse-lu": Example(sparse_lu.problem, 2048, 2, 1e-12),
    "blackscholes": Example(blackscholes.problem, 4 * 10**6, 1, 1e-5),
    "perlin": Example(perlin.problem, 1024, 2, 1e-4, has_picture=True),
    "julia": Example(julia.problem, 1024, 2, 0.0, has_picture=True, is_chaotic=True),
}


def gallery(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(EXAMPLES)}.")],
    size: Annotated[
        str | None,
        typer.Option(metavar="N", help="The length of a vector, or the side of a matrix or image."),
    ] = None,
    library: Annotated[
        bool, typer.Option("--library", help="Use BLAS and LAPACK on CPUs (matmul, cholesky).")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The PNG of perlin or julia; NAME.png by default."),
    ] = None,
    device: DeviceOption = None,
    fast: FastOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a short example, and check it against NumPy or SciPy."""
    name = name.lower().replace("_", "-")
    if name not in EXAMPLES:
        raise InputError(f"There is no example {name!r}. {suggestion(name, EXAMPLES)}")
    example = EXAMPLES[name]
    length = example.size if size is None else _whole_number(size)
    require_host_memory(_BYTES_PER_CELL * length**example.axes, "Give a smaller --size")
    require_extra("gallery", "The gallery", "scipy", "PIL", "threadpoolctl")
    output = _picture_path(name, output)

    devices, library = ht.device(device, fast=fast), library and example.has_library
    options = {"library": True} if library else {}
    problem = example.problem(devices, length, **options)
    with sharing_cores(devices):
        example.problem(devices, min(length, _WARM_UP_SIZE), **options).solve()
        seconds = seconds_to_solve(problem, devices)
    result = problem.result()
    error = relative_error(result, problem.reference())
    if not error <= example.tolerance and not (fast and example.is_chaotic):
        raise HeteroError(f"{name} is off by {error:.2g} on {devices.spec}. Try another device.")
    if output and problem.picture and not rank():
        _write_png(problem.picture(result), output)

    report = {"name": name, "size": length, "device": devices.spec, "library": library}
    report |= {"seconds": seconds, "error": error, "digest": digest(result)}
    report |= {"output": str(output)} if output else {}
    if as_json:
        print_json({"format": _FORMAT, **report})
    else:
        rows = [(key, f"{x:.3g}" if isinstance(x, float) else str(x)) for key, x in report.items()]
        print_table(("", ""), rows, labels=2)


@contextmanager
def sharing_cores(devices: Devices) -> Iterator[None]:
    """Each CPU of a pool calls BLAS from a thread of its own, so BLAS must not take every core."""
    from threadpoolctl import threadpool_limits

    members = devices.devices if isinstance(devices, ht.Pool) else ()
    callers = sum(member.kind == "cpu" for member in members)
    with threadpool_limits(max(1, len(own_cores()) // callers) if callers > 1 else None, "blas"):
        yield


def _whole_number(text: str) -> int:
    try:
        if (number := float(text)) >= 1 and number.is_integer():
            return int(min(number, 1e18))
    except ValueError:
        pass
    raise InputError(f"--size {text}: give a whole number from 1 up, such as 1000 or 1e6.")


def _picture_path(name: str, given: Path | None) -> Path | None:
    if not EXAMPLES[name].has_picture:
        if given:
            raise InputError(f"{name} draws no picture. Leave out --output.")
        return None
    path = given or Path(f"{name}.png")
    require_ending("--output", path, ".png")
    require_writable(path)
    return path


def _write_png(pixels: Any, path: Path) -> None:
    from PIL import Image

    with replacing(path) as scratch:
        Image.fromarray(pixels).save(scratch, "PNG")
