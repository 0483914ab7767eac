"""Device specs, and the settings that a project keeps in `hetero.toml` or `pyproject.toml`."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hetero.errors import InputError, suggestion
from hetero.selection.plugins import backend_names


@dataclass(frozen=True)
class Spec:
    """`BACKEND[:WHICH][:KEY=VALUE]…`"""

    backend: str
    which: str = ""
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    device: str = "auto"
    backends: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Each backend's options, for the specs that don't give them."""
    file: str = ""
    """The file that has `backends`."""
    chosen_by: str = ""
    """The variable or file that names `device`, if one does."""


def parse_specs(text: str) -> list[Spec]:
    """The specs in a text that joins them by commas."""
    if not isinstance(text, str):
        raise InputError(
            f"A device is chosen by a string such as 'numba' or 'cuda:0,numba', not by {text!r}."
        )
    return [_parse_spec(part, text) for part in text.split(",")]


def _parse_spec(part: str, text: str) -> Spec:
    backend, *rest = (word.strip() for word in part.split(":"))
    which = rest.pop(0).lower() if rest and "=" not in rest[0] else None
    pairs = [word.partition("=") for word in rest]
    options = {key.strip().lower(): value.strip() for key, _, value in pairs}
    complete = backend and which != "" and all(key and value for key, _, value in pairs)
    if not complete or "=" in backend or len(options) < len(pairs):
        raise InputError(
            f"{text!r} is not a device. Write BACKEND[:WHICH][:KEY=VALUE]…, with each key once, "
            "as in 'opencl:gpu' or 'numba:threads=1:lanes=4'; commas join several devices."
        )
    return Spec(backend.lower(), which or "", options)


def settings() -> Settings:
    """What the environment and the working directory ask for."""
    path = Path("hetero.toml")
    if path.is_file():
        table = _read(path)
    elif (path := Path("pyproject.toml")).is_file():
        table = _table(_table(_read(path), "tool", path), "hetero", path)
    else:
        table = {}
    _require_known(table, ["device", "backends"], "key", path, _layout(path))
    backends = _table(table, "backends", path)
    if backends:
        _require_known(backends, backend_names(), "backend", path)
    device = table.get("device", "auto")
    if not isinstance(device, str):
        raise InputError(f'In {path}, `device` must be a string, as in device = "numba".')
    variable = os.environ.get("HETERO_DEVICE", "").strip()
    return Settings(
        variable or device,
        {
            name: {key: _as_text(value) for key, value in _table(backends, name, path).items()}
            for name in backends
        },
        file=str(path),
        chosen_by="HETERO_DEVICE" if variable else str(path) if "device" in table else "",
    )


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't read {path}: {error}. It must be TOML, in UTF-8, with strings in quotes."
        ) from None


def _table(parent: Mapping[str, Any], name: str, path: Path) -> dict[str, Any]:
    table = parent.get(name, {})
    if not isinstance(table, dict):
        raise InputError(f"In {path}, `{name}` must be a table, under a heading in brackets.")
    return table


def _require_known(
    table: Mapping[str, Any], known: list[str], what: str, path: Path, advice: str = ""
) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"Unknown {what} {key!r} in {path}. {suggestion(key, known)}{advice}")


def _layout(path: Path) -> str:
    heading = "backends" if path.name == "hetero.toml" else "tool.hetero.backends"
    return f" A backend's options go under a heading such as [{heading}.numba]."


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
