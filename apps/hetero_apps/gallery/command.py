"""`hetero gallery`: runs one example, and checks it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from msgspec import Meta

import hetero as ht
from hetero.backend import own_cores
from hetero.cli import DeviceOption, FastOption, Files, JsonOption, print_json, print_table
from hetero.settings import Setting, checked, suggestion
from hetero_apps.checks import require_extra, require_host_memory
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
        typer.Option(metavar="PATH", help="The PNG of perlin or julia; a new NAME.png by default."),
    ] = None,
    device: DeviceOption = None,
    fast: FastOption = None,
    as_json: JsonOption = False,
    *,
    files: Files,
) -> None:
    """Run a short example, and check it against NumPy or SciPy."""
    name = name.lower().replace("_", "-")
    if name not in EXAMPLES:
        raise ht.InputError(f"There is no example {name!r}. {suggestion(name, EXAMPLES)}")
    example = EXAMPLES[name]
    length = example.size if size is None else checked("--size", size, Setting(int, Meta(ge=1)))
    require_host_memory(_BYTES_PER_CELL * length**example.axes, "Give a smaller --size")
    require_extra("gallery", "The gallery", "scipy", "PIL", "threadpoolctl")
    output = _picture_path(name, output, files)

    devices, library = ht.device(device, fast=fast), library and example.has_library
    options = {"library": True} if library else {}
    problem = example.problem(devices, length, **options)
    with sharing_cores(devices):
        example.problem(devices, min(length, _WARM_UP_SIZE), **options).solve()
        seconds = seconds_to_solve(problem, devices)
    result = problem.result()
    error = relative_error(result, problem.reference())
    if not error <= example.tolerance and not (devices.fast and example.is_chaotic):
        raise ht.HeteroError(f"{name} is off by {error:.2g} on {devices.spec}. Try another device.")
    draw = problem.picture
    is_drawn = draw and files.write(output, lambda scratch: _write_png(draw(result), scratch))

    report = {"name": name, "size": length, "device": devices.spec, "library": library}
    report |= {"fast": devices.fast, "seconds": seconds, "error": error, "digest": digest(result)}
    report |= {"output": str(output)} if is_drawn else {}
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


def _picture_path(name: str, given: Path | None, files: Files) -> Path | None:
    if not EXAMPLES[name].has_picture:
        if given:
            raise ht.InputError(f"{name} draws no picture. Leave out --output.")
        return None
    files.writes("--output", given, ".png")
    return given or files.reserve(Path(f"{name}.png"))


def _write_png(pixels: Any, path: Path) -> None:
    from PIL import Image

    Image.fromarray(pixels).save(path, "PNG")
