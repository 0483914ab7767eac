"""The `hetero` command: `devices`, and the functions in the entry-point group `hetero.commands`."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import EntryPoint, entry_points, version
from typing import Annotated, NoReturn

import typer

from hetero.cli.console import note, print_json, print_table
from hetero.cli.instruments import instrumented, is_collective
from hetero.cli.options import JsonOption
from hetero.cli.streams import outliving_failures
from hetero.clusters.ranks import fail, rank
from hetero.errors import HeteroError, InputError, suggestion
from hetero.host.signals import terminable
from hetero.pool.choosing import device
from hetero.selection.config import settings
from hetero.selection.opening import survey

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit: with 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    together, message = True, ""
    try:
        with terminable(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            commands = _commands(arguments[0])
            together = arguments[0] not in commands or is_collective(commands[arguments[0]])
            with outliving_failures(silent=together and rank() > 0):
                status = _run(commands, arguments)
    except HeteroError as error:
        status, message = 2 if isinstance(error, InputError) else 1, f"Error: {error}"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        status, message = 1, f"Error: {cause}"
    except KeyboardInterrupt:
        status = 130
    if status and together:
        fail(status, message)  # or the other ranks would wait for this one
    if message:
        with suppress(OSError):
            note(message)
    sys.exit(status)


def devices(as_json: JsonOption = False) -> None:
    """List the devices, and say why any can't be used."""
    found = survey()
    if as_json:
        print_json(
            [
                {
                    "spec": info.spec,
                    "backend": info.backend,
                    "name": info.name,
                    "kind": info.kind,
                    "usable": not info.problem,
                    "problem": info.problem or None,
                    "capabilities": asdict(info.capabilities),
                }
                for info in found
            ]
        )
        return
    rows = [
        (
            info.spec,
            info.kind,
            info.name,
            ", ".join(name for name, has in asdict(info.capabilities).items() if has),
        )
        for info in found
        if not info.problem
    ]
    print_table(("spec", "kind", "name", "capabilities"), rows, labels=4)
    print(f"\n{_default()}")
    for info in found:
        if info.problem:
            print(f"\n{info.spec} can't be used: {info.problem}")


def _default() -> str:
    """A sentence on what `ht.device()` gives here."""
    try:
        configured, chosen = settings(), device()
    except HeteroError as error:
        return f"There is no default: {error}"
    source, file = configured.chosen_by, configured.file
    origin = f"from {source}" if source else "since no file or variable names one"
    others = f" Other settings come from {file}." if file not in ("", source) else ""
    return f"The default is {chosen.spec}{':fast' * chosen.fast}, {origin}.{others}"


def _commands(wanted: str) -> dict[str, Callable[..., None]]:
    """The plugins that the first argument needs: one, none, or for --help all that load."""
    plugins = {entry.name: entry for entry in entry_points(group="hetero.commands")}
    if wanted in plugins:
        return {wanted: _load(plugins[wanted])}
    if wanted != "devices" and not wanted.startswith("-"):
        raise InputError(f"Unknown command {wanted!r}. {suggestion(wanted, ['devices', *plugins])}")
    commands = {}
    for name in sorted(plugins) if wanted in ("-h", "--help") else ():
        try:
            commands[name] = _load(plugins[name])
        except HeteroError as error:
            warnings.warn(str(error), stacklevel=1)
    return commands


def _run(commands: Mapping[str, Callable[..., None]], arguments: Sequence[str]) -> int:
    """The exit status of a command line."""
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_hetero)
    application.command()(devices)
    for name, command in commands.items():
        summary = (inspect.getdoc(command) or "").partition("\n\n")[0]
        application.command(name, short_help=summary)(command)  # typer would cut it short
    try:
        application(args=arguments, prog_name="hetero")
    except SystemExit as ended:
        if isinstance(ended.code, str):
            raise HeteroError(ended.code) from None
        return ended.code or 0
    return 0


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
