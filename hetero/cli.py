"""The `hetero` command: `devices`, and the functions in the entry-point group `hetero.commands`."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict
from importlib.metadata import EntryPoint, entry_points, version
from pathlib import Path
from typing import Annotated

import typer

from hetero.console import note, print_json, print_table
from hetero.dispatch.ranks import fail, rank
from hetero.errors import HeteroError, InputError, suggestion
from hetero.instruments import instrumented
from hetero.selection import survey

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: with 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has Greek letters
    try:
        with _speaking_for_all_ranks():
            _application(arguments)(args=arguments or ["--help"], prog_name="hetero")
    except (HeteroError, OSError) as error:
        fail(2 if isinstance(error, InputError) else 1, f"Error: {error}")
    except KeyboardInterrupt:
        fail(130)
    except SystemExit as ended:
        if isinstance(ended.code, int) and ended.code:
            fail(ended.code)  # or the other ranks would wait for this one
        raise


def devices(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """List the devices, and say why any can't be used."""
    found = survey()
    if as_json:
        print_json(
            [
                {
                    "spec": device.spec,
                    "backend": device.backend,
                    "name": device.name,
                    "kind": device.kind,
                    "usable": not device.problem,
                    "problem": device.problem or None,
                    "capabilities": asdict(device.capabilities),
                }
                for device in found
            ]
        )
        return
    rows = [
        (
            device.spec,
            device.kind,
            device.name,
            ", ".join(name for name, has in asdict(device.capabilities).items() if has),
        )
        for device in found
        if not device.problem
    ]
    print_table(("spec", "kind", "name", "capabilities"), rows, labels=4)
    for device in found:
        if device.problem:
            print(f"\n{device.spec} can't be used: {device.problem}")


@contextmanager
def _speaking_for_all_ranks() -> Iterator[None]:
    """Show warnings as notes, and under MPI let only rank 0 be heard."""
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        if rank():
            nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(nowhere))
            stack.enter_context(redirect_stderr(nowhere))
        yield


def _application(arguments: Sequence[str]) -> typer.Typer:
    """The command line, with the one command that `arguments` name, or else with all of them."""
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_hetero)
    application.command()(devices)
    plugins = {entry.name: entry for entry in entry_points(group="hetero.commands")}
    wanted = arguments[0] if arguments else "--help"
    if wanted in plugins:
        application.command(wanted)(_load(plugins[wanted]))
    elif wanted in ("-h", "--help"):
        for name, entry in sorted(plugins.items()):
            try:
                application.command(name)(_load(entry))
            except HeteroError as error:
                warnings.warn(str(error), stacklevel=1)
    elif wanted != "devices" and not wanted.startswith("-"):
        raise InputError(f"Unknown command {wanted!r}. {suggestion(wanted, ['devices', *plugins])}")
    return application


def _load(entry: EntryPoint) -> Callable[..., None]:
    try:
        command = instrumented(entry.load())
        # Typer reads the annotations now, so that bad ones can't spoil the list of commands.
        alone = typer.Typer(add_completion=False)
        alone.command()(command)
        typer.main.get_command(alone)
    except (Exception, SystemExit) as error:
        raise HeteroError(
            f"The command {entry.name!r} ({entry.value}) failed to load: {error!r}. "
            "Reinstall or remove the package that provides it."
        ) from error
    return command


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hetero {version('hetero')}")
        raise typer.Exit


def _hetero(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Write a kernel once in Python; run it on any CPU or GPU with the same bits."""
