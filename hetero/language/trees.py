"""Nests of tuples and frozen dataclasses, taken apart and put together again."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from hetero.language.kernel import memoized, static

_C = TypeVar("_C", bound=type)

SEQUENCES = (tuple, list)
_OWN_VALUES: set[type] = set()


class ArrayRows(tuple[Any, ...]):
    """The rows or the elements of a small array, where only tuples can go."""


def kernel_value(cls: _C) -> _C:
    """Have one of hetero's frozen dataclasses count as a user's does. The rest are machinery."""
    _OWN_VALUES.add(cls)
    return cls


@memoized
def is_frozen(cls: type) -> bool:
    """Whether a class is a frozen dataclass, which a kernel holds field by field."""
    is_machinery = cls.__module__.partition(".")[0] == "hetero" and cls not in _OWN_VALUES
    return getattr(getattr(cls, "__dataclass_params__", None), "frozen", False) and not is_machinery


@memoized
def is_tree(cls: type) -> bool:
    return issubclass(cls, SEQUENCES) or is_frozen(cls)


@memoized
def field_names(cls: Any) -> tuple[str, ...]:
    """Those of a NamedTuple or a frozen dataclass; other classes have none."""
    if is_frozen(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()


@static
def branches(tree: Any) -> Sequence[Any]:
    """The items of a sequence, or the fields of a frozen dataclass."""
    if isinstance(tree, SEQUENCES):
        return tree
    return tuple([getattr(tree, name, None) for name in field_names(type(tree))])


def remake(kind: type[Any], items: Iterable[Any]) -> Any:
    """The inverse of `branches`. It runs no constructor of the user's."""
    if kind is list:
        return list(items)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, items)
    instance = object.__new__(kind)
    for name, item in zip(field_names(kind), items, strict=True):
        object.__setattr__(instance, name, item)
    return instance


@static
def leaves(tree: Any) -> tuple[Any, ...]:
    """All that does not branch, from left to right."""
    if not is_tree(type(tree)):
        return (tree,)
    found: list[Any] = []
    for branch in branches(tree):
        if is_tree(type(branch)):
            found += leaves(branch)
        else:
            found.append(branch)
    return tuple(found)


@static
def shaped_like(tree: Any, items: Iterable[Any]) -> Any:
    """The nest that has the form of `tree` and the leaves `items`."""

    def build(pattern: Any, source: Iterator[Any]) -> Any:
        if is_tree(type(pattern)):
            return remake(type(pattern), [build(branch, source) for branch in branches(pattern)])
        return next(source)

    return build(tree, iter(items))
