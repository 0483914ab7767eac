"""The options that every application's command gets: `--trace` and `--tune`."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hetero.cli.console import note
from hetero.clusters.ranks import rank
from hetero.host.files import require_writable
from hetero.runtime.measuring import tuning
from hetero.runtime.measuring.profile import profile

_TRACE = typer.Option(metavar="FILE", help="Show where the time went; write a Perfetto trace.")
_TUNE = typer.Option("--tune", help="First tune each kernel that has not been, and remember it.")
_OPTIONS = {
    "trace": (Annotated[Path | None, _TRACE], None),
    "tune": (Annotated[bool, _TUNE], False),
}


def instrumented(command: Callable[..., None]) -> Callable[..., None]:
    """The command with both options, unless it has parameters of those names itself."""
    signature = inspect.signature(command, eval_str=True)
    if not _OPTIONS.keys().isdisjoint(signature.parameters):
        return command

    @functools.wraps(command)
    def run(*, trace: Path | None, tune: bool, **options: Any) -> None:
        with ExitStack() as stack:
            if trace and rank() == 0:
                stack.enter_context(_tracing(trace))
            if tune:
                stack.enter_context(_tuning())
            command(**options)

    parameters = [*signature.parameters.values()] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, (kind, default) in _OPTIONS.items()
    ]
    vars(run)["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@contextmanager
def _tracing(path: Path) -> Iterator[None]:
    require_writable(path)
    with profile() as recorded:
        yield
    recorded.write_trace(path)
    note(str(recorded))


@contextmanager
def _tuning() -> Iterator[None]:
    with tuning.tune() as results:
        yield
    for found in results:
        settings = ", ".join(f"{name}={value}" for name, value in found.settings.items())
        outcome = f"{found.speedup:.2f}× with {settings}" if settings else "the defaults are best"
        note(f"Tuned {found.kernel} on {found.device}: {outcome}.")
