"""The `hetero` command, from its arguments to its exit status."""

import inspect
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from hetero.cli.console import note
from hetero.cli.launchers import explaining_lost_messages, fail_together, is_collective, leads
from hetero.cli.plugins import commands_for
from hetero.cli.streams import outliving_failures
from hetero.errors import HeteroError, InputError
from hetero.host.signals import interruptible_at_once, terminable

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit: with 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    command, message = None, ""
    try:
        with terminable(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            with interruptible_at_once():
                commands = commands_for(arguments[0])
            command = commands.get(arguments[0])
            with outliving_failures(silent=not leads(command)), explaining_lost_messages():
                status = _run(commands, arguments)
    except HeteroError as error:
        status, message = 2 if isinstance(error, InputError) else 1, f"Error: {error}"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        status, message = 1, f"Error: {cause}"
    except KeyboardInterrupt:
        status = 130
    if status and is_collective(command):
        fail_together(status, message)
    if message:
        with suppress(OSError):
            note(message)
    sys.exit(status)


def _run(commands: Mapping[str, Callable[..., None]], arguments: Sequence[str]) -> int:
    """The exit status of a command line."""
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_hetero)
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
