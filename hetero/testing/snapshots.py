"""A copy of all that counts in a result, which nothing can change afterwards."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, is_dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hetero as ht


@dataclass(frozen=True)
class Parts:
    """The snapshot of a container."""

    kind: str
    items: Mapping[str, "Parts | NDArray[Any]"]
    """By the step that leads to each, such as `[0]` or `.weights`."""
    names: Mapping[str, str] = field(default_factory=dict)
    """Better names for steps. A named tuple is like any other that has its items."""


def snapshot(value: Any) -> Parts | NDArray[Any]:
    if isinstance(value, ht.Buffer):
        return snapshot(value.numpy())
    if (items := _items(value)) is not None:
        names = {f"[{k}]": f".{name}" for k, name in enumerate(getattr(value, "_fields", ()))}
        return Parts(type(value).__name__, {key: snapshot(x) for key, x in items}, names)
    array = np.asarray(value)
    if array.dtype.names:
        return snapshot({name: array[name] for name in array.dtype.names})
    return deepcopy(array)


def _items(value: Any) -> Iterable[tuple[str, Any]] | None:
    if isinstance(value, ht.Partial):  # how it was cut into chunks is no part of it
        names = ["count", "histograms", "records", *["value"] * bool(value.count)]
    elif isinstance(value, np.ma.MaskedArray):
        return [(".mask", np.ma.getmaskarray(value)), (".compressed()", value.compressed())]
    elif is_dataclass(value):
        names = [each.name for each in fields(value) if each.compare]
    elif isinstance(value, Mapping):
        return [(f"[{key!r}]", part) for key, part in value.items()]
    elif isinstance(value, tuple | list):
        return [(f"[{k}]", part) for k, part in enumerate(value) if not isinstance(part, ht.Share)]
    elif isinstance(value, SimpleNamespace) or _is_plain_object(value):
        names = list(vars(value))
    else:
        return None
    return [(f".{name}", getattr(value, name)) for name in names]


def _is_plain_object(value: Any) -> bool:
    """One that is equal to itself alone, and so would be whatever it held."""
    cls: Any = type(value)
    by_identity = cls.__eq__ is object.__eq__ and not hasattr(value, "__array__")
    return by_identity and hasattr(value, "__dict__") and not callable(value)
