"""The `hetero` command: `devices`, and the functions in the entry-point group `hetero.commands`."""

import inspect
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict
from importlib.metadata import EntryPoint, entry_points, version
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from hetero.cli.console import note, print_json, print_table
from hetero.cli.instruments import instrumented
from hetero.clusters.ranks import fail, rank
from hetero.errors import HeteroError, InputError, suggestion
from hetero.pool.choosing import device
from hetero.selection.config import settings
from hetero.selection.opening import survey

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: with 2 for bad input, 1 for a failed run and 130 for Ctrl-C."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has Greek letters
    try:
        with _outliving_readers(), _speaking_for_all_ranks():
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
        chosen_by = settings().chosen_by
        return f"The default is {device().spec}{f', from {chosen_by}' if chosen_by else ''}."
    except HeteroError as error:
        return f"There is no default: {error}"


class _Unbreakable:
    """A stream that discards its text once the pipe's reader has gone."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discarding_if_broken():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding_if_broken():
            self._stream.flush()

    @contextmanager
    def _discarding_if_broken(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or the exit would fail again
            if not isinstance(error, BrokenPipeError):
                raise


@contextmanager
def _outliving_readers() -> Iterator[None]:
    """Let a command that is piped into `head` go on to write its files."""
    with ExitStack() as stack:
        for stream, redirect in (sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr):
            if stream:
                stack.callback(stack.enter_context(redirect(_Unbreakable(stream))).flush)
        yield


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
                command = _load(entry)
                # Left to itself, typer cuts the summary short.
                summary = (inspect.getdoc(command) or "").partition("\n\n")[0]
                application.command(name, short_help=summary)(command)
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
