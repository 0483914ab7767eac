"""Finds backends in the entry-point group `hetero.backends`, importing only those asked for."""

import inspect
import itertools
import traceback
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from stevedore import DriverManager
from stevedore.exception import MultipleMatches

from hetero.backend import CONTRACT, Backend
from hetero.errors import DeviceUnavailableError, suggestion

_GROUP = "hetero.backends"
_CORE = Path(__file__).parents[1]


def backend_names() -> list[str]:
    """The installed backends."""
    return sorted(entry_points(group=_GROUP).names)


@cache
def load_backend(name: str) -> Backend:
    """The backend of that name, or a `DeviceUnavailableError` that says what is wrong with it."""
    if name not in (names := backend_names()):
        raise DeviceUnavailableError(f"Unknown backend {name!r}. {suggestion(name, names)}")
    try:
        cls: Any = DriverManager(_GROUP, name).driver
        if problem := _breach(cls):
            raise DeviceUnavailableError(f"The backend {name!r} {problem}")
        backend: Backend = cls()
    except DeviceUnavailableError:
        raise
    except MultipleMatches as error:
        owners = (
            f"{entry.dist and entry.dist.name}" for entry in entry_points(group=_GROUP, name=name)
        )
        raise DeviceUnavailableError(
            f"Several packages provide a backend named {name!r}: {', '.join(sorted(owners))}. "
            "Uninstall all but one."
        ) from error
    except (Exception, SystemExit) as error:
        raise mistake(name, "failed to load", error) from error
    return backend


def mistake(name: str, failure: str, error: BaseException) -> DeviceUnavailableError:
    """For an exception that a backend did not mean to raise. Its author needs the traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    foreign = itertools.dropwhile(lambda frame: Path(frame.filename).is_relative_to(_CORE), frames)
    lines = [*traceback.format_list(list(foreign)), *traceback.format_exception_only(error)]
    return DeviceUnavailableError(
        f"The backend {name!r} {failure}. Report this to its author, or remove its package.\n"
        f"Traceback (most recent call last):\n{''.join(lines).rstrip()}"
    )


def _breach(cls: object) -> str | None:
    if not (isinstance(cls, type) and issubclass(cls, Backend)):
        return "is not a subclass of `hetero.backend.Backend`. Point its entry point at one."
    version = getattr(cls, "contract", None)
    if not isinstance(version, int):
        return f"names no version of the contract. Give its class `contract = {CONTRACT}`."
    if version != CONTRACT:
        older = "the backend's package" if version < CONTRACT else "hetero"
        return (
            f"is written for contract {version}, and this is contract {CONTRACT}. Upgrade {older}."
        )
    if inspect.isabstract(cls):
        return f"is incomplete. Implement: {', '.join(sorted(cls.__abstractmethods__))}."
    return None
