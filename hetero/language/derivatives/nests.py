"""What derivatives are taken of and with respect to: numbers, in nests of tuples."""

from collections.abc import Iterable
from typing import Any

from hetero.language.derivatives.duals import Machine, plain
from hetero.language.kernel import built_in
from hetero.language.trees import branches, is_tree, leaves, shaped_like
from hetero.language.types import Number

built_in(globals())


def numbers_in(machine: Machine, nest: Any, like: Any = None) -> list[Number]:
    """The numbers in a nest, from left to right. It must have the form of `like`, if given."""
    if like is not None and _outline(nest) != _outline(like):
        raise TypeError("Tangents must have the form of their primals")
    numbers = [leaf for leaf in leaves(nest) if leaf is not None]
    if not all(machine.kind(plain(leaf)) for leaf in numbers):
        raise TypeError("Derivatives go from numbers to numbers, or tuples of them")
    return numbers


def with_numbers(machine: Machine, nest: Any, numbers: Iterable[Number]) -> Any:
    """A nest of the same form, with other numbers."""
    source = iter(numbers)
    return shaped_like(nest, [leaf if leaf is None else next(source) for leaf in leaves(nest)])


def _outline(nest: Any) -> Any:
    return [*map(_outline, branches(nest))] if is_tree(type(nest)) else nest is None
