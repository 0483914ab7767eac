"""Reading the original's `.nml` files.

They look like Fortran namelists but are not: they have titles and `#` comments, and their groups
mean nothing. So they are read as the original reads them, line by line.
"""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hetero.errors import InputError, suggestion
from hetero_apps.hydro.settings import KEYS, Settings, checked

_MAX_CHARACTERS = 10**6
_WITHOUT_EFFECT = {"nxystep", "prt"}
"""The original's batch size and debugging switch."""

_COMMENT = re.compile(r"[#!]|//|/\*")
_GROUP = re.compile(r"[&$]\w+")
# 0,5 and 1/20 and 1 000 stay whole, to be refused rather than read as 0 or 1.
_ASSIGNMENT = re.compile(
    r"""[\s,;/]*+(?P<key>\w++)\s*+=\s*+
    (?P<value> "[^"]*" | '[^']*' | (?: [^\s,;/] | [\s,;/]++(?=[-+*.]?\d) | \s++(?=\*) )*+ )""",
    re.VERBOSE,
)
_WITHOUT_EQUALS = re.compile(r"\s*+(?P<key>\w++)\s*+(?::|[-+.\d\"']|\S*+\s*+$)")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[ed][-+]?\d++)?")
_INTEGER = re.compile(r"[-+]?\d{1,19}")


def read_settings(path: str | os.PathLike[str]) -> Settings:
    """The settings in a file. Unknown keys get a warning, and of repeated ones the last counts."""
    values: dict[str, Any] = {}
    for number, line in enumerate(_text(Path(path)).split("\n"), 1):
        place = f"{path}, line {number}"
        try:
            for key, text in _assignments(line):
                if key in KEYS:
                    values[key] = checked(key, _value(text))
                elif key not in _WITHOUT_EFFECT:
                    problem = f"the unknown key {key!r} is ignored. {suggestion(key, KEYS)}"
                    warnings.warn(f"{place}: {problem}", stacklevel=2)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not values:
        raise InputError(f"{path} holds no settings. Write them as lines like `nx=100`.")
    return Settings(**values)


def _text(path: Path) -> str:
    try:
        # Only comments are ever outside ASCII, so their encoding does not matter.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the file's name.") from None
    if len(text) > _MAX_CHARACTERS or "\0" in text:
        raise InputError(f"{path} is no input file for Hydro, which is UTF-8 text of under 1 MB.")
    return text


def _assignments(line: str) -> Iterator[tuple[str, str]]:
    """The keys and values at the start of a line. Other text is a title or a remark."""
    line = _GROUP.sub(" ", _COMMENT.split(line, maxsplit=1)[0]).lower()
    position = 0
    while found := _ASSIGNMENT.match(line, position):
        yield found["key"], found["value"]
        position = found.end()
    if not position and (found := _WITHOUT_EQUALS.match(line)) and found["key"] in KEYS:
        raise InputError(f"{found['key']} has no `=`. Write `{found['key']}=VALUE`.")


def _value(text: str) -> int | float | str:
    text = text.strip("\"' ")
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text.replace("d", "e")) if _NUMBER.fullmatch(text) else text
