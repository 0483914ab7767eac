"""Finding the commands: `devices`, and the functions in the entry-point group `hetero.commands`."""

import ast
import warnings
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

import typer

from hetero.errors import HeteroError, InputError, suggestion

_GROUP = "hetero.commands"
_DEVICES = EntryPoint("devices", "hetero.cli.devices:devices", _GROUP)


def commands_for(argument: str) -> dict[str, Callable[..., None]]:
    """Those that a first argument needs: one, none, or for --help all that can be listed."""
    plugins = sorted(entry_points(group=_GROUP), key=lambda entry: entry.name)
    entries = {entry.name: entry for entry in [_DEVICES, *plugins]}
    if argument in entries:
        return {argument: _loaded(entries[argument])}
    if not argument.startswith("-"):
        raise InputError(f"Unknown command {argument!r}. {suggestion(argument, entries)}")
    commands = {}
    for name, entry in entries.items() if argument in ("-h", "--help") else ():
        try:
            commands[name] = _described(entry) or _loaded(entry)
        except HeteroError as error:
            warnings.warn(str(error), stacklevel=1)
    return commands


def _described(entry: EntryPoint) -> Callable[..., None] | None:
    """A stand-in with the docstring of one of hetero's own commands, read without importing it.

    Importing any would load the compiler. Others' are imported, so that a broken one is reported.
    """
    if entry.dist and entry.dist.name != "hetero":
        return None
    package, *modules = entry.module.split(".")
    spec = find_spec(package)
    source = Path((spec and spec.origin) or "").parent.joinpath(*modules).with_suffix(".py")
    for node in ast.parse(source.read_bytes()).body if source.is_file() else ():
        if isinstance(node, ast.FunctionDef) and node.name == entry.attr:

            def stand_in() -> None: ...

            stand_in.__doc__ = ast.get_docstring(node)
            return stand_in
    return None


def _loaded(entry: EntryPoint) -> Callable[..., None]:
    from hetero.cli.instruments import instrumented

    try:
        command: Callable[..., None] = (
            entry.load() if entry is _DEVICES else instrumented(entry.load())
        )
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
