"""Words for values, the same in every process, whatever file or module the values came from."""

import dataclasses
import hashlib
import sys
from collections.abc import Iterator
from enum import Enum
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from hetero.language import from_numba
from hetero.language.kernel import Kernel

MISSING: Any = type("Missing", (), {"__repr__": lambda _: "not set"})()

_BY_REPR = (int, float, complex, str, bytes, range, slice, type(None), type(...), np.dtype)
_LIMITS = (np.finfo, np.iinfo)
KNOWN_BY_NAME = sys.stdlib_module_names | {"hetero", "hetero_kernels", "numba", "numpy", "scipy"}
_LONGEST = 120


def same(now: Any, before: Any) -> bool:
    """Unlike `==`, this tells 1 from 1.0 and 0.0 from -0.0, and finds a NaN unchanged."""
    if now is before:
        return True
    if type(now) is not type(before) or _has_state(now):
        return False
    if isinstance(now, tuple):
        return len(now) == len(before) and all(map(same, now, before))
    if isinstance(now, MethodType):
        return now.__func__ is before.__func__ and same(now.__self__, before.__self__)
    if isinstance(now, bytes):
        return bool(now == before)
    return isinstance(now, (*_BY_REPR, np.generic)) and repr(now) == repr(before)


def _has_state(value: Any) -> bool:
    """Whether something that looks like a scalar is a view, or can have attributes of its own."""
    return isinstance(value, np.void) or (
        isinstance(value, _BY_REPR) and hasattr(value, "__dict__")
    )


def is_fixed(value: Any) -> bool:
    """Whether nothing that is read from a value can change while the value stays the same."""
    if isinstance(value, Enum | np.ndarray) or _has_state(value):
        return False
    home = (value if isinstance(value, type) else type(value)).__module__
    is_library_class = isinstance(value, type) and home in ("builtins", "enum")
    return isinstance(value, _BY_REPR) or home == "numpy" or is_library_class


def hashed(data: str | bytes | memoryview) -> str:
    return hashlib.sha256(ascii(data).encode() if isinstance(data, str) else data).hexdigest()[:32]


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]}… #{hashed(text)}"


class Catalogue:
    """Numbers and labels the objects that can be looked into, as they are met."""

    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._entries: dict[int, tuple[int, str]] = {}
        self._labels: set[str] = set()
        self.builds: dict[type, str] = {}
        """What each class was defined with, apart from its methods."""

    def copy(self) -> "Catalogue":
        other = Catalogue()
        other.objects, other._labels = list(self.objects), set(self._labels)
        other._entries = dict(self._entries)
        return other

    def knows(self, value: Any) -> bool:
        return id(value) in self._entries

    def number(self, value: Any) -> int:
        return self._entries[id(value)][0]

    def label(self, value: Any) -> str:
        return self._entries[id(value)][1]

    def text(self, value: Any, place: str) -> str:
        """Words for a value that was found at `place`.

        They leave out what a kernel can only learn by a further read, such as a function's code.
        """
        return shortened(self._text(value, place))

    def _text(self, value: Any, place: str) -> str:
        match value := from_numba.plain(value):
            case Enum():
                name = f"{self._text(type(value), place)}.{value.name}"
                self._enter(value, name)
                return f"{name} ({self._text(value.value, place)})"
            case np.void():
                self._enter(value, place)
                return "an element"
            case _ if isinstance(value, _LIMITS):
                return f"{type(value).__name__}({value.dtype})"
            case np.generic():
                return f"{value.dtype}({value.item()!r})"
            case bytes() if len(value) > _LONGEST:
                return f"#{hashed(value)}"
            case _ if value is MISSING or isinstance(value, _BY_REPR):
                self._enter(value, place, unless=not _has_state(value))
                return repr(value)
            case tuple() | list():
                self._enter(value, place, unless=isinstance(value, tuple))
                head = "" if type(value) is tuple else self._text(type(value), place)
                return f"{head}({self._items(enumerate(value), place)})"
            case Kernel():
                self._enter(value, place)
                return self._text(value.function, place)
            case MethodType():
                return f"{self._text(value.__func__, place)} of {self._text(value.__self__, place)}"
            case BuiltinMethodType() if not isinstance(value.__self__, ModuleType | None):
                return f"{self._text(value.__self__, place)}.{value.__name__}"
            case partial():
                self._enter(value, place)
                given = [*enumerate((value.func, *value.args)), *sorted(value.keywords.items())]
                return f"partial({self._items(given, place)})"
            case property() | staticmethod() | classmethod():
                inner = value.fget if isinstance(value, property) else value.__func__
                return f"{type(value).__name__}({self._text(inner, place)})"
            case type():
                return self._class(value)
        return self._object(value, place)

    def _items(self, items: Any, place: str) -> str:
        return ", ".join(
            ("" if type(key) is int else f"{key}=") + self._text(item, f"{place}[{key}]")
            for key, item in items
        )

    def _class(self, cls: type) -> str:
        if self._enter(cls, cls.__name__) and not is_fixed(cls):
            self.builds[cls] = hashed(repr([*self._build(cls)]))
        return self.label(cls)

    def _build(self, cls: Any) -> Iterator[Any]:
        """Afterwards the class's bases, members and defaults are known too."""
        name = cls.__name__
        yield [self._class(base) for base in cls.__bases__]
        if issubclass(cls, Enum):
            yield self._items(cls.__members__.items(), name), repr(getattr(cls, "_boundary_", ""))
        elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
            yield cls._fields, self._text(getattr(cls.__new__, "__defaults__", None), name)
        elif options := getattr(cls, "__dataclass_params__", None):
            yield options.eq, options.order, options.frozen
            for x in dataclasses.fields(cls):
                default = MISSING if x.default is dataclasses.MISSING else x.default
                yield x.name, x.init, x.compare, x.kw_only, self._text(default, f"{name}.{x.name}")

    def _object(self, value: Any, place: str) -> str:
        is_frozen = getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False)
        if self.knows(value) and not is_frozen:
            return self.label(value)
        name, home = getattr(value, "__name__", None), getattr(value, "__module__", None)
        if isinstance(value, ModuleType):
            name = name if value.__name__.partition(".")[0] in KNOWN_BY_NAME else None
        elif isinstance(name, str) and home and not isinstance(value, FunctionType):
            name = f"{home}.{name}"
        if isinstance(name, str) and not is_frozen:
            self._enter(value, name)
            return self.label(value)
        self._enter(value, place)
        kind = self._class(type(value))
        if is_frozen:
            fields = [(x.name, getattr(value, x.name)) for x in dataclasses.fields(value)]
            return f"{kind}({self._items(fields, place)})"
        return f"a {kind}"

    def _enter(self, value: Any, label: str, *, unless: bool = False) -> bool:
        """Tells whether the object is new. Namesakes get numbers."""
        if unless or self.knows(value):
            return False
        unique, count = label, 1
        while unique in self._labels:
            unique = f"{label} #{(count := count + 1)}"
        self._labels.add(unique)
        self._entries[id(value)] = len(self.objects), unique
        self.objects.append(value)
        return True
