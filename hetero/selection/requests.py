"""What a call of `device` or `cluster` asks for, once the settings have had their say."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from hetero.backend import DeviceInfo
from hetero.errors import DeviceUnavailableError, InputError
from hetero.selection.config import Settings, settings
from hetero.selection.specs import Spec, as_text, parse_specs, preferences

Named: TypeAlias = str | DeviceInfo | Sequence[str | DeviceInfo] | None
"""A spec, or a list of preferences; None leaves it to the settings."""

_T = TypeVar("_T")


@dataclass(frozen=True)
class Request:
    """One preference: a device, or a pool."""

    text: str
    specs: Sequence[Spec]
    fast: bool
    configured: Settings


@contextmanager
def wanted(
    named: Named, fast: bool | None, options: Mapping[str, object]
) -> Iterator[list[Request]]:
    """The preferences. An error inside names the settings, which the caller may not know of."""
    configured = settings()
    given = {key: as_text(value) for key, value in options.items() if value is not None}
    try:
        texts = preferences(configured.device if named is None else _text(named))
        yield [_request(text, fast, given, configured) for text in texts]
    except InputError as error:
        text = str(error)
        if configured.backends and not isinstance(error, DeviceUnavailableError):
            text += f" Options also come from {configured.file}."
        if named is None and configured.chosen_by:
            text = f"{configured.chosen_by} asks for {configured.device!r}. {text}"
        error.args = (text,)
        raise


def first_available(requests: Sequence[Request], attempt: Callable[[Request], _T]) -> _T:
    """What `attempt` gives for the first preference that can be had, with a warning of others."""
    if len(requests) == 1:
        return attempt(requests[0])
    reasons: list[str] = []
    for request in requests:
        try:
            found = attempt(request)
        except DeviceUnavailableError as error:
            reasons.append(f"{request.text}: {error}")
            continue
        if reasons:
            warnings.warn(f"Using {request.text}, and not {' Nor '.join(reasons)}", stacklevel=3)
        return found
    raise DeviceUnavailableError("\n  ".join(["None of these devices can be used.", *reasons]))


def _text(named: object) -> str:
    parts = named if isinstance(named, list | tuple) and named else [named]
    texts: list[Any] = [part.spec if isinstance(part, DeviceInfo) else part for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            "A device is chosen by a string such as 'numba' or 'cuda:0,numba', or by a list of "
            f"preferences, not by {named!r}."
        )
    return "|".join(texts)


def _request(
    text: str, fast: bool | None, options: Mapping[str, str], configured: Settings
) -> Request:
    specs = parse_specs(text)
    modes = {configured.fast if spec.fast is None else spec.fast for spec in specs}
    if fast is None and len(modes) > 1:
        raise InputError(f"In {text!r}, only some devices are fast. A pool has one mode for all.")
    specs = [replace(spec, options={**spec.options, **options}, fast=None) for spec in specs]
    return Request(text, specs, modes.pop() if fast is None else bool(fast), configured)
