"""The settings that a project keeps in `hetero.toml` or `pyproject.toml`."""

import difflib
import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from hetero.errors import InputError, suggestion
from hetero.selection.plugins import backend_names
from hetero.selection.specs import as_text
from hetero.settings import located, parse_toml, read_text

_OWN_FILE, _SHARED_FILE = "hetero.toml", "pyproject.toml"


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    """What the file may say."""

    device: str | Annotated[list[str], msgspec.Meta(min_length=1)] | None = None
    fast: bool = False
    backends: dict[str, dict[str, Any]] = {}


_FORMS = {
    "device": 'a string or a list of them, as in device = ["cuda", "numba"]',
    "fast": "true or false",
    "backends": "a table of tables",
}


@dataclass(frozen=True)
class Settings:
    device: str = "auto"
    fast: bool = False
    backends: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Each backend's options, for the specs that don't give them."""
    file: str = ""
    """The file that was read, if one was."""
    chosen_by: str = ""
    """The variable or file that names `device`, if one does."""


def settings() -> Settings:
    """What the environment and the nearest project's file ask for."""
    file, table = _nearest()
    variable = os.environ.get("HETERO_DEVICE", "").strip()
    device = "|".join(table.device) if isinstance(table.device, list) else table.device
    return Settings(
        variable or ("auto" if device is None else device),
        table.fast,
        {
            name: {key: as_text(value) for key, value in options.items()}
            for name, options in table.backends.items()
        },
        file,
        "HETERO_DEVICE" if variable else "" if device is None else file,
    )


def _nearest() -> tuple[str, _Table]:
    folders = [Path()]
    with suppress(OSError):  # the working directory may be gone
        folders += Path.cwd().parents
    for path in (folder / name for folder in folders for name in (_OWN_FILE, _SHARED_FILE)):
        if not _speaks_of_hetero(path):
            continue
        if not _is_trusted(path):
            warnings.warn(f"{path} is not used, since another user owns it.", stacklevel=1)
        elif (table := _read(path)) is not None:
            return str(path), _validated(table, path)
    return "", _Table()


def _speaks_of_hetero(path: Path) -> bool:
    """Another project's file is not ours to find fault with."""
    with suppress(OSError):
        return path.is_file() and (path.name == _OWN_FILE or b"hetero" in path.read_bytes())
    return False


def _is_trusted(path: Path) -> bool:
    """Anyone can leave a file in /tmp. To work in a folder is to trust its owner, though."""
    if not hasattr(os, "geteuid"):
        return True
    owners = {0, os.geteuid(), *[Path().stat().st_uid] * (path.parent == Path())}
    return {path.stat().st_uid, path.lstat().st_uid} <= owners


def _read(path: Path) -> Any:
    text = read_text(path)
    with located(path):
        document = parse_toml(text, 'device = "numba"')
    if path.name == _OWN_FILE:
        return document
    return tool.get("hetero") if isinstance(tool := document.get("tool"), dict) else None


def _validated(contents: Any, path: Path) -> _Table:
    try:
        table = msgspec.convert(contents, _Table)
    except msgspec.ValidationError as error:
        raise InputError(_complaint(str(error), path)) from None
    # One file serves many machines, so a table for a backend that is not here is no error.
    installed = backend_names() if table.backends else []
    for name in table.backends.keys() - installed:
        for near in difflib.get_close_matches(name.lower(), installed, 1, 0.75):
            warnings.warn(
                f"{path} has options for {name!r}, which is not installed. Did you mean {near!r}?",
                stacklevel=1,
            )
    return table


def _complaint(error: str, path: Path) -> str:
    heading = "backends" if path.name == _OWN_FILE else "tool.hetero.backends"
    layout = f"A backend's options go under a heading such as [{heading}.numba]."
    if unknown := re.search(r"unknown field `(.*)`", error):
        return f"Unknown key {unknown[1]!r} in {path}. {suggestion(unknown[1], _FORMS)} {layout}"
    if key := re.search(r"at `\$\.(\w+)", error):
        advice = f" {layout}" if key[1] == "backends" else ""
        return f"In {path}, `{key[1]}` must be {_FORMS[key[1]]}.{advice}"
    return f"In {path}, `tool.hetero` must be a table, under a heading in brackets."
