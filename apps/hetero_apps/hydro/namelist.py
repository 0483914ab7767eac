"""Reading the original's `.nml` files.

They look like Fortran namelists but are not: they have titles and `#` comments, and their groups
mean nothing. So they are read line by line. Text that is no assignment is *prose*, a title or a
remark, and prose that might have been meant as a setting is refused.
"""

import difflib
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from hetero import InputError
from hetero.settings import Setting, checked, located, read_text, suggestion
from hetero_apps.hydro.gas import GAMMA
from hetero_apps.hydro.settings import KEYS, Settings, parse
from hetero_apps.remarks import remark_after

_WITHOUT_EFFECT = {
    *("nxystep", "tilesize", "idimbloc", "jdimbloc", "morton", "numa", "tasked", "taskeddep"),
    *("prt", "stats", "ndumpline", "on_output", "forcesync", "forcestop"),
    *("fakeread", "fakereadsize"),
}
"""How the original's variants lay out their work, and their debugging switches."""
_FLAGS = {"chkpt": "--checkpoint FILE", "dtimage": "--plot FILE", "nimage": "--plot FILE"}
"""What some variants are asked for by a key."""
_KNOWN = {*KEYS, *_WITHOUT_EFFECT, *_FLAGS, "gamma"}
_MOST_CHARACTERS = 10**6
_LONGEST_LINE = 10**4

_NOISE = re.compile(r"(?:[#!]|//).*|/\*(?s:.*?)(?:\*/|(?P<unclosed>\Z))|[&$][^\W\d]\w*|={3,}")
"""Comments, groups and rulers."""
_KEY = re.compile(r"(?<![\w.-])([^\W\d][\w-]*+)\s*+=")
# 0,5 and 1/20 stay whole, to be refused rather than read as 0 or 1.
_VALUE = re.compile(r"""\s*+("[^"]*"|'[^']*'|(?:[^\s,;/]|[,/](?=\d))*+)""")
_BEFORE_A_KEY = re.compile(r"[\s,/]*+")
_AFTER_A_VALUE = re.compile(r"\s*+|.*[,;/]\s*+")
_FIGURE = r"[-+]?\.?\d[\w.+-]*+"


class _Assignment(NamedTuple):
    key: str
    value: Any
    in_prose: bool


def read_settings(path: str | os.PathLike[str]) -> Settings:
    """The settings in a file. Of repeated keys the last counts."""
    text = read_text(path)
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"{path} is over 1 MB, too large for an input file of Hydro.")
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    mentions: dict[str, tuple[int, Any]] = {}
    with located(path):
        for number, line in enumerate(_NOISE.sub(_blank, text).split("\n"), 1):
            with located(f"line {number}"):
                for key, value, in_prose in _assignments(line):
                    if in_prose:
                        mentions[key] = number, value
                    else:
                        values[key], lines[key] = value, number
                        mentions.pop(key, None)
        for key, (number, value) in mentions.items():
            if values.get(key) != value:  # or else it is all one how the line is read
                raise InputError(
                    f"line {number}: {key} stands among other words, so it may be a setting or a "
                    f"remark. Put `{key}={value}` on a line of its own, or a # before the remark."
                )
        if not values:
            raise InputError("it holds no settings. Write them as lines like `nx=100`.")
        try:
            return Settings(**values)
        except InputError as error:
            culprit = next(word for word in str(error).split() if word in lines)
            raise InputError(f"line {lines[culprit]}: {error}") from None


def _blank(noise: re.Match[str]) -> str:
    if noise["unclosed"] is not None:
        number = noise.string.count("\n", 0, noise.start()) + 1
        raise InputError(f"line {number}: the comment that /* opens is never closed. Add */.")
    return " " + "\n" * noise[0].count("\n")


def _assignments(line: str) -> Iterator[_Assignment]:
    """Those of a line that set one of `KEYS`, or might."""
    if len(line) > _LONGEST_LINE:
        raise InputError(f"it is over {_LONGEST_LINE} characters long. Break it up.")
    title, *pieces = _KEY.split(line)
    yield from _in_prose(title)
    is_plain = bool(_BEFORE_A_KEY.fullmatch(title))
    for spelled, tail in zip(pieces[::2], pieces[1::2], strict=True):
        key = spelled.lower().replace("-", "_")
        if key not in _KNOWN:
            remark = "" if is_plain else " If it is part of a remark, put a # before that."
            raise InputError(f"Unknown key {spelled[:40]!r}. {suggestion(key, KEYS)}{remark}")
        _, item, rest = _VALUE.split(tail, maxsplit=1)
        value = _value(key, item.strip("\"' "))
        unit = (KEYS[key].meta.extra or {}).get("unit") if key in KEYS else None
        remark = remark_after(key, item, rest, unit)
        if key in KEYS:
            yield _Assignment(key, value, not is_plain)
        yield from _in_prose(remark)
        is_plain = is_plain and bool(_AFTER_A_VALUE.fullmatch(remark))


def _value(key: str, text: str) -> Any:
    if "_" in text:
        raise InputError(f"{key} is {text[:40]!r}. Write it without underscores.")
    if key in KEYS:
        return parse(key, text.lower())
    if "=" in text:
        raise InputError(f"{key} is {text[:40]!r}. Put a comma between settings.")
    if key == "gamma" and checked(key, text, Setting(float)) != GAMMA:
        raise InputError(f"gamma is {text[:40]!r}, and the gas here has {GAMMA}. Remove the key.")
    if key in _FLAGS and checked(key, text, Setting(float)):
        warnings.warn(f"{key} does nothing here: use {_FLAGS[key]}.", stacklevel=1)
    return None


def _in_prose(prose: str) -> Iterator[_Assignment]:
    """Refuse a phrase that looks like a mistyped setting, and yield what others say of keys."""
    if "=" in prose:
        raise InputError("an `=` has no key before it. Write `key=value`, or a # before a remark.")
    if re.fullmatch(r"\W*+\d[\W\ded]*+", prose, re.IGNORECASE):
        raise InputError(f"{prose.strip()[:40]!r} has no key. Write `key=value` on one line.")
    for phrase in map(str.strip, re.split("[,;/]", prose.lower())):
        first, *others = re.findall(r"\w+", phrase.replace("-", "_")) or [""]
        if first in KEYS and (len(others) < 2 or re.search(r"\d|:", phrase)):
            raise InputError(f"{phrase[:40]!r} has no `=`. Write `{first}=VALUE`.")
        for key, value in _mentions(phrase):
            with suppress(InputError):
                value = parse(key, value)
            yield _Assignment(key, value, in_prose=True)


def _mentions(phrase: str) -> Iterator[tuple[str, Any]]:
    """The key and the figure in a phrase such as `with nx 32` or `boundary rigth: 2`."""
    for spelled, figure in re.findall(rf"(?<![\w-])(?=([\w-]++)[\s:>]++({_FIGURE}))", phrase):
        if (key := spelled.replace("-", "_")) in KEYS:
            yield key, figure
    if parts := re.fullmatch(rf"([^\W\d][\w\s-]{{0,30}}?)[\s:>]+({_FIGURE}).*", phrase):
        for key in difflib.get_close_matches(re.sub(r"[\s-]+", "_", parts[1]), KEYS, 1, 0.75):
            yield key, parts[2]
