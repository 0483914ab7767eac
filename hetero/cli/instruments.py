"""What surrounds every command that plugs in: its `Files`, and the options --trace and --tune."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from hetero.cli.console import note
from hetero.cli.files import Files
from hetero.cli.launchers import leads
from hetero.runtime.measuring import tuning
from hetero.runtime.measuring.profile import profile
from hetero.selection.config import settings

_TRACE = typer.Option(metavar="FILE", help="Show where the time went; write a Perfetto trace.")
_TUNE = typer.Option("--tune", help="First tune each kernel that has not been, and remember it.")
_OPTIONS = {
    "trace": (Annotated[Path | None, _TRACE], None),
    "tune": (Annotated[bool, _TUNE], False),
}


def instrumented(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer is to see it. It gets each option that it does not have itself."""
    own = inspect.signature(command, eval_str=True).parameters
    added = {name: option for name, option in _OPTIONS.items() if name not in own}
    accounts = [name for name, parameter in own.items() if parameter.annotation is Files]

    @functools.wraps(command)
    def run(**options: Any) -> None:
        given = {name: options.pop(name) for name in added}
        files = Files(leads=leads(command))
        with ExitStack() as stack:
            stack.callback(files.release)
            if given.get("trace"):
                stack.enter_context(_tracing(given["trace"], files))
            if given.get("tune"):
                stack.enter_context(_tuning())
            command(**options, **dict.fromkeys(accounts, files))
        if files.failed:
            raise typer.Exit(1)

    parameters = [parameter for name, parameter in own.items() if name not in accounts] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, (kind, default) in added.items()
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@contextmanager
def _tracing(path: Path, files: Files) -> Iterator[None]:
    # Other outputs have endings, or contents, that the project's config file can't have.
    files.reads(Path(config) if (config := settings().file) else None)
    files.writes("--trace", path)
    with profile() as recorded:
        yield
    if files.leads:
        files.attempt(path, lambda: recorded.write_trace(path))
    note(str(recorded))


@contextmanager
def _tuning() -> Iterator[None]:
    with tuning.tune() as results:
        yield
    for found in results:
        chosen = ", ".join(f"{name}={value}" for name, value in found.settings.items())
        outcome = f"{found.speedup:.2f}× with {chosen}" if chosen else "the defaults are best"
        note(f"Tuned {found.kernel} on {found.device}: {outcome}.")
