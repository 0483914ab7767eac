"""Nested tuples, taken apart and put together again."""

from collections.abc import Iterable, Iterator
from typing import Any

from hetero.language.kernel import static

SEQUENCES = (tuple, list)


def remake(kind: type[Any], items: Iterable[Any]) -> Any:
    """A tuple, list or NamedTuple of the given class."""
    return list(items) if kind is list else tuple.__new__(kind, items)


@static
def leaves(tree: Any) -> tuple[Any, ...]:
    """All that is not a tuple in a nest of tuples, from left to right."""
    if not isinstance(tree, SEQUENCES):
        return (tree,)
    found: list[Any] = []
    for branch in tree:
        if isinstance(branch, SEQUENCES):
            found += leaves(branch)
        else:
            found.append(branch)
    return tuple(found)


@static
def shaped_like(tree: Any, items: Iterable[Any]) -> Any:
    """The nest of tuples that has the form of `tree` and the leaves `items`."""

    def build(pattern: Any, source: Iterator[Any]) -> Any:
        if isinstance(pattern, SEQUENCES):
            return remake(type(pattern), [build(branch, source) for branch in pattern])
        return next(source)

    return build(tree, iter(items))
