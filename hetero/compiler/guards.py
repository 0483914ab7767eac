"""Notices when something that a kernel read from outside has changed."""

from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, NamedTuple

from hetero.language.promotion import KINDS

_BY_VALUE = (*KINDS, str, tuple, MethodType)


class Guard(NamedTuple):
    """A global, a closure variable, an attribute or a function's code, as it was when compiled."""

    read: Callable[[], Any]
    value: Any


def all_hold(guards: Iterable[Guard]) -> bool:
    """Whether a program that was compiled under these guards is still right."""
    try:
        for read, value in guards:
            now = read()
            # Unlike ==, repr tells 1 from 1.0 and 0.0 from -0.0, and finds a NaN unchanged.
            if now is not value and not (isinstance(value, _BY_VALUE) and repr(now) == repr(value)):
                return False
    except (AttributeError, LookupError, ValueError):
        return False
    return True
