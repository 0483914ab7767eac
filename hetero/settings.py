"""Settings as people type them, in files and flags. See docs/commands.md.

A program declares each setting once, as a field of a dataclass whose annotation has its range and
meaning, and msgspec holds values to that.
"""

import math
import numbers
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import msgspec

from hetero.errors import InputError, suggestion

__all__ = [
    "Setting",
    "check_fields",
    "checked",
    "declared",
    "located",
    "parse_toml",
    "read_text",
    "suggestion",
]

_MOST_CHARACTERS = 10**7
_MOST_DIGITS = 40
_TRUTHS = {"true": True, "t": True, "false": False, "f": False}


class Setting(NamedTuple):
    """What an annotation says."""

    kind: Any
    """`int`, `float`, `bool`, or a `Literal` of words."""
    meta: msgspec.Meta = msgspec.Meta()


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file of settings, with its lines ended by `\\n` and no byte-order marks."""
    try:
        # Only remarks are ever outside ASCII, so their encoding does not matter.
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the file's name.") from None
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"{path} is over 10 MB, too large for a file of settings.")
    if "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as UTF-8.")
    return text.replace("\ufeff", " ")  # files that were joined have a mark at each seam


def parse_toml(text: str, example: str) -> dict[str, Any]:
    """The values in TOML text, or an `InputError` that shows the bad line beside an `example`."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        lines, said = text.rstrip().split("\n"), re.search(r"at line (\d+)", str(error))
        number = min(int(said[1]), len(lines)) if said else len(lines)
        shown = lines[number - 1].strip(" \t")[:60]
        raise InputError(
            f"line {number}: {shown!r} is not TOML ({error}). Write each line as in `{example}`, "
            "with plain spaces, text in straight quotes, a decimal point, and any remark after a #."
        ) from None


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a place, such as a file and a line, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@cache
def declared(cls: type) -> dict[str, Setting]:
    """The settings of a dataclass, in order."""
    hints = get_type_hints(cls, include_extras=True)
    return {name: _setting(annotation) for name, annotation in hints.items()}


def check_fields(instance: object) -> None:
    """For `__post_init__`: make each field what `checked` gives. A default of None may stay."""
    cls: type = type(instance)
    for name, setting in declared(cls).items():
        value = getattr(instance, name)
        if value is not None or getattr(cls, name, False) is not None:
            object.__setattr__(instance, name, checked(name, value, setting))


def checked(name: str, value: object, setting: Setting) -> Any:
    """A value in its setting's type and range, from a number or text, or else an `InputError`.

    Text may be in any case, and in Fortran's spelling: `1d-3`, `.true.`.
    """
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        value = math.inf  # `str` refuses an int of thousands of digits
    shown = f"{name} is {value[:40]!r}" if isinstance(value, str) else f"{name} is {value!s:.40}"
    kind, meta = setting
    plain: object
    if kind is bool:
        plain = _TRUTHS.get(str(value).strip().lower().strip("."))
    elif get_origin(kind) is Literal:
        plain = str(value).strip().lower()
    else:
        plain = _number(value, shown, whole=kind is int)
    try:
        return msgspec.convert(plain, Annotated[kind, meta])
    except msgspec.ValidationError:
        if get_origin(kind) is Literal:
            raise InputError(f"{shown}. {suggestion(str(plain), get_args(kind))}") from None
        raise InputError(f"{shown}. It must be {_described(setting)}.") from None


def _setting(annotation: Any) -> Setting:
    if type(None) in get_args(annotation):
        return _setting(get_args(annotation)[0])
    if get_origin(annotation) is Annotated:
        return Setting(*get_args(annotation))
    return Setting(annotation)


def _number(value: object, shown: str, *, whole: bool) -> int | float | None:
    """None stands for one that no range holds."""
    try:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise InvalidOperation
        # Decimal keeps every digit of a seed, and can weigh 1e999999999 without expanding it.
        number = Decimal(str(value).lower().replace("d", "e").replace("−", "-"))
    except InvalidOperation:
        grouped = re.search(r"\d[,\s']\d", str(value))
        remedy = "Use a decimal point, and no separators" if grouped else "Write a plain one"
        example = "1000 or 1e6" if whole else "0.9 or 9e-1"
        raise InputError(f"{shown}, which is not a number. {remedy}, as in {example}.") from None
    if not number.is_finite() or number.adjusted() >= (_MOST_DIGITS if whole else 308):
        return None
    return int(number) if whole and number == number.to_integral_value() else float(number)


def _described(setting: Setting) -> str:
    kind, meta = setting
    if kind is bool:
        return "true or false"
    ends = {
        "from" if meta.le is not None else "of at least": meta.ge,
        "above": meta.gt,
        "to" if meta.ge is not None else "up to": meta.le,
        "below": meta.lt,
    }
    span = [
        f"{word} {end:{'' if kind is int else 'g'}}"
        for word, end in ends.items()
        if end is not None
    ]
    return " ".join(["a whole number" if kind is int else "a number", *span])
