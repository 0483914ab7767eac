"""The text that chooses devices: `|` parts preferences, and `,` the members of a pool."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from hetero.errors import InputError

_TOKEN = re.compile(r"""=\s*("(?:[^"]|"")*"|'(?:[^']|'')*')\s*(?=[:,|]|\Z)|[:,|]""")
"""A quoted value, in which the quote is doubled, or else a separator."""
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Spec:
    """`BACKEND[:WHICH][:KEY=VALUE]…[:fast]`"""

    backend: str
    which: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    fast: bool | None = None


def preferences(text: str) -> list[str]:
    return [part.strip() for part in _split(text, "|")]


def parse_specs(text: str) -> list[Spec]:
    """The specs in a text that joins them by commas."""
    return [_parse_spec(part, text) for part in _split(text, ",")]


def spelled(start: str, options: Mapping[str, str]) -> str:
    """A spec that reads back as these options."""
    return ":".join([start, *(f"{key}={_quoted(text)}" for key, text in sorted(options.items()))])


def as_text(value: object) -> str:
    """An option's value from Python or TOML, as a spec would have it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _split(text: str, separator: str) -> list[str]:
    cuts = [token.start() for token in _TOKEN.finditer(text) if token[0] == separator]
    return [text[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _parse_spec(part: str, text: str) -> Spec:
    backend, *words = (word.strip() for word in _split(part, ":"))
    words = ["fast=true" if word.lower() == "fast" else word for word in words]
    which = words.pop(0).lower() if words and "=" not in words[0] else None
    pairs = [word.partition("=") for word in words]
    options = {key.strip().lower(): _unquoted(value.strip()) for key, _, value in pairs}
    complete = backend and which != "" and all(key and value for key, _, value in pairs)
    if not complete or "=" in backend or len(options) < len(pairs):
        raise InputError(
            f"{text!r} is not a device. Write BACKEND[:WHICH][:KEY=VALUE]…, with each key once, "
            "as in 'opencl:gpu' or 'numba:threads=1:lanes=4'; commas join several devices, so "
            "quote a value that has one."
        )
    fast = options.pop("fast", None)
    if fast is not None and fast.lower() not in _TRUTHS:
        raise InputError(f"The option fast={fast} is wrong: it must be true or false.")
    return Spec(backend.lower(), which or "", options, _TRUTHS.get(str(fast).lower()))


def _quoted(value: str) -> str:
    is_plain = re.fullmatch(r"""[^\s:,|'"]+""", value)
    return value if is_plain else '"' + value.replace('"', '""') + '"'


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    if not _TOKEN.fullmatch(f"={value}"):
        raise InputError(f"The value {value} lacks its closing quote, or has text after it.")
    return value[1:-1].replace(2 * value[0], value[0])
