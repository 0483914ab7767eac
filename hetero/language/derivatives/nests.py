"""What derivatives are taken of and with respect to: numbers and arrays, in nests of tuples."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hetero.language.arrays.operands import as_view, same_shape
from hetero.language.arrays.views import Lengths, View
from hetero.language.derivatives.duals import Machine, cast, plain
from hetero.language.kernel import built_in
from hetero.language.promotion import concrete
from hetero.language.trees import branches, is_tree, remake
from hetero.language.types import Number

built_in(globals())

_UNLIKE = "Tangents must have the form of their primals"


def each_leaf(machine: Machine, function: Callable[..., Any], nest: Any, *others: Any) -> Any:
    """The nest of what a function gives for each number or view, and for its like in the others."""
    e = machine.arrays
    if e.is_array(nest):
        return function(*[as_view(e, x) for x in (nest, *others)])
    if is_tree(type(nest)):
        if not all(is_tree(type(x)) and len(branches(x)) == len(branches(nest)) for x in others):
            raise TypeError(_UNLIKE)
        rows = zip(*map(branches, (nest, *others)), strict=True)
        return remake(type(nest), [each_leaf(machine, function, *row) for row in rows])
    if nest is None or isinstance(nest, str):
        return nest
    if not machine.kind(plain(nest)):
        raise TypeError("Derivatives go from and to numbers, arrays, and tuples of those")
    if not all(machine.kind(plain(x)) for x in others):
        raise TypeError(_UNLIKE)
    return function(nest, *others)


def each_number(machine: Machine, function: Callable[..., Number], *nests: Any) -> Any:
    """The same, with each array made anew from what the function gives for its elements."""

    def of_leaf(first: Any, *others: Any) -> Any:
        if not isinstance(first, View):
            return function(first, *others)
        for other in others:
            same_shape(machine.arrays, first.shape, other.shape)
        return tabulated(machine, first.shape, partial(_applied, function, (first, *others)))

    return each_leaf(machine, of_leaf, *nests)


def _applied(function: Callable[..., Number], views: Iterable[View], index: Lengths) -> Number:
    return function(*[view.at(index) for view in views])


def tabulated(machine: Machine, shape: Lengths, element: Callable[[Lengths], Number]) -> Any:
    """An array, or a number if it has no axes."""

    def typed(index: Lengths) -> Number:
        value = element(index)
        return cast(machine, concrete(machine.kind(plain(value))), value)

    return machine.arrays.tabulate(shape, typed) if shape else element(())


def shape_of(leaf: Any) -> Lengths:
    return leaf.shape if isinstance(leaf, View) else ()


def at(leaf: Any, index: Lengths) -> Number:
    return leaf.at(index) if isinstance(leaf, View) else leaf
