"""The account of what a kernel read from outside: where each thing was read, and its value.

The front end makes it, by reading through `Account.read`. Objects are numbered as they are met,
beginning with a call's own constants. So each read is plain data (an object's number, a `How` and
a key), and a later process can repeat them all without the front end.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from hetero.compiler.identity.texts import MISSING, Catalogue, is_fixed, same

How: TypeAlias = Literal[
    "code", "global", "cell", "default", "attribute", "item", "contents", "has"
]
"""The first four read from a function. `contents` are those of a list, a set or an array, or a
dict's keys. `has` tells whether a class itself defines a name."""


@dataclass(frozen=True, slots=True)
class Read:
    owner: Any
    how: How
    key: Any
    value: Any
    text: str
    """The value as it was, in words that any process would choose."""
    place: str
    """Where it was read, likewise."""


class Guard(NamedTuple):
    read: Callable[[], Any]
    value: Any


def all_hold(guards: Iterable[Guard]) -> bool:
    """Whether all is still as it was read."""
    try:
        for read, value in guards:
            if (now := read()) is not value and not same(now, value):
                return False
    except (AttributeError, LookupError, ValueError):
        return False
    return True


class Account:
    def __init__(self, roots: Iterable[Any]) -> None:
        """`roots` are the functions, classes and other constants that a call begins with."""
        self.catalogue = Catalogue()
        self.roots = [self.catalogue.text(root, f"constant {k}") for k, root in enumerate(roots)]
        self.reads: list[Read] = []
        self.is_connected = True
        """Whether every owner was reached from the roots, so that the reads can be repeated."""
        self.guards: list[Guard] = []
        self._guarded: set[tuple[int, How, str]] = set()
        self._made: dict[tuple[int, How, str], Any] = {}

    def read(self, owner: Any, how: How, key: Any = None, *, built_in: bool = False) -> Any:
        """A value from outside the kernel, or `MISSING`.

        Code that is `built_in` reads hetero's own constants, which never change. So of its reads
        only those count that look into something of the user's.
        """
        is_ours = how == "has" and _is_heteros(owner)
        if is_ours or is_fixed(owner) or (built_in and not self._is_the_users(owner, how)):
            return _reader(owner, how, key)()
        if (name := (id(owner), how, repr(key))) in self._made:
            return self._made[name]
        value = self._made[name] = (reader := _reader(owner, how, key))()
        if not self.catalogue.knows(owner):
            self.is_connected = False
            self.catalogue.text(owner, f"a {type(owner).__name__}")
        place = _place(self.catalogue.label(owner), how, key)
        text = "" if how == "code" else self.catalogue.text(value, place)
        self.reads.append(Read(owner, how, key, value, text, place))
        shared = (id(owner.__globals__), *name[1:]) if how == "global" else name
        if shared not in self._guarded:
            self._guarded.add(shared)
            self.guards.append(Guard(reader, value))
        return value

    def functions(self) -> Iterator[FunctionType]:
        """Those whose code the kernel runs, but for the built-in ones."""
        return (read.owner for read in self.reads if read.how == "code")

    def _is_the_users(self, owner: Any, how: How) -> bool:
        if how in ("code", "global") or isinstance(owner, ModuleType) or _is_heteros(owner):
            return False
        is_plain_default = how == "default" and not owner.__closure__
        return self.catalogue.knows(owner) and not is_plain_default


def _is_heteros(owner: Any) -> bool:
    return isinstance(owner, type) and owner.__module__.partition(".")[0] == "hetero"


def _reader(owner: Any, how: How, key: Any) -> Callable[[], Any]:
    match how:
        case "code":
            return partial(getattr, owner, "__code__")
        case "global":
            return partial(owner.__globals__.get, key, MISSING)
        case "cell":
            cell = owner.__closure__[owner.__code__.co_freevars.index(key)]
            return partial(getattr, cell, "cell_contents")
        case "default" if key is None:
            return partial(getattr, owner, "__defaults__")
        case "default":
            return lambda: (owner.__kwdefaults__ or {}).get(key, MISSING)
        case "attribute":
            return partial(getattr, owner, key, MISSING)
        case "item":
            return partial(owner.__getitem__, key)
        case "has":
            return partial(vars(owner).__contains__, key)
    if isinstance(owner, np.ndarray | np.void):
        return lambda: (owner.dtype, owner.shape, owner.tobytes())
    return partial(tuple, owner)


def _place(owner: str, how: How, key: Any) -> str:
    match how:
        case "code":
            return f"the code of {owner}"
        case "global" | "cell":
            return f"{owner}'s {key}"
        case "default":
            return f"{owner}'s default for {key}" if key else f"{owner}'s defaults"
        case "attribute":
            return f"{owner}.{key}"
        case "item":
            return f"{owner}[{key!r}]"
        case "has":
            return f"whether {owner} defines {key}"
    return f"{owner}[:]"
