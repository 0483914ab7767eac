"""The command line's way to give parameters: a file, and a flag for each."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from hetero_apps.threephoton.parameters import FIELDS, Parameters

FileArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="FILE",
        help="Parameters: FILE.toml, a stored result FILE.json, or the original program's "
        "`valeurs`. Flags win over it.",
    ),
]


def parameter_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each parameter. It gets those that were set as the dict `flags`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = {name: value for name in FIELDS if (value := arguments.pop(name)) is not None}
        command(**arguments, flags=flags)

    own = [one for one in inspect.signature(command).parameters.values() if one.name != "flags"]
    parameters = [*own, *map(_flag, FIELDS)]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_flags


def _flag(name: str) -> inspect.Parameter:
    (kind, meta), flag = FIELDS[name], name.replace("_", "-")
    annotation: Any
    if kind is bool:
        option = typer.Option(f"--{flag}/--no-{flag}", help=meta.description)
        annotation = Annotated[bool | None, option]
    else:  # as text, so that flags and files have one parser
        described = f"{meta.description} (default: {getattr(Parameters, name)})"
        option = typer.Option(
            f"--{flag}", metavar="N" if kind in (int, float) else "WORD", help=described
        )
        annotation = Annotated[str | None, option]
    only_keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, only_keyword, default=None, annotation=annotation)
