"""Python's subscripts, attributes and calls on arrays, handed to the library."""

import ast
import inspect
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from hetero.compiler.frontend import arrays, expressions, iteration
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Intrinsic, PerItem, Range, Refusal, is_number
from hetero.compiler.identity.texts import MISSING
from hetero.compiler.source import counts_from_end
from hetero.language.arrays import elementwise, indexing, making, names
from hetero.language.arrays.indexing import FromEnd, Selection
from hetero.language.standins import STANDINS
from hetero.language.trees import leaves

_FOLDS = sum, min, max, math.prod


def subscripts(t: Tracer, container: Any, node: ast.Subscript) -> list[Any]:
    """What stands between the brackets, a subscript for each axis."""
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    found: list[Any] = [
        FromEnd(value) if counts_from_end(part) else value
        for part in parts
        for value in expressions.spread(t, [part])
    ]
    t.visit(node)
    if isinstance(found[0] if found else None, tuple) and (
        parts == [node.slice] or isinstance(container, PerItem)
    ):
        found[:1] = found[0]
    if any(isinstance(item, tuple) for item in found):
        raise Refusal(
            "A tuple among other subscripts is ambiguous. Write `a[*index, k]` for one cell, or a "
            "list for several"
        )
    return found


def leading(t: Tracer, container: Any, items: list[Any]) -> tuple[Any, list[Any]]:
    """Apply subscripts to memory at once if they are all integers. Returns those that are left."""
    count = len(items) if all(is_number(x) or type(x) is FromEnd for x in items) else 0
    if isinstance(container, PerItem):
        count = count or len(leaves(t.item))
    elif not (count and isinstance(container, Array)):
        return container, items
    from_end = [type(item) is FromEnd for item in items[:count]]
    given = [int(item) if type(item) is FromEnd else item for item in items[:count]]
    return arrays.subscript(t, container, given, from_end), items[count:]


def read(t: Tracer, container: Any, items: list[Any]) -> Any:
    array, rest = leading(t, container, items)
    if isinstance(array, Array) and not rest:
        return arrays.element_or_view(t, array)
    return indexing.select(t.arrays, array, rest).read()


class Cells:
    """The target of a store or of an update."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self.is_masked = selection, selection.mask is not None

    def load(self, t: Tracer) -> Any:
        return self._selection.read()

    def store(self, t: Tracer, value: Any) -> None:
        self._selection.write(value)

    def update(self, symbol: str, old: Any, operand: Any) -> None:
        """In place. Unless `old` is a view, it is a copy, which is then stored."""
        selection = self._selection
        if self.is_masked:
            selection.update_masked(symbol, operand)
        elif elementwise.update(selection.e, symbol, old, operand) is not selection.view:
            selection.write(old)


def target(t: Tracer, container: Any, items: list[Any]) -> Cells:
    return Cells(indexing.select(t.arrays, *leading(t, container, items)))


def positional(t: Tracer, callee: Any, nodes: list[ast.expr]) -> list[Any]:
    """A call's positional arguments."""
    if any(isinstance(node, ast.ListComp) for node in nodes) and _is_numpys(callee):
        return [
            value
            for node in nodes
            for value in (
                [iteration.list_for_numpy(t, node)]
                if isinstance(node, ast.ListComp)
                else expressions.spread(t, [node])
            )
        ]
    if len(nodes) == 1 and isinstance(nodes[0], ast.ListComp) and any(callee is x for x in _FOLDS):
        return [iteration.list_for_a_fold(t, nodes[0])]
    return expressions.spread(t, nodes)


def _is_numpys(callee: Any) -> bool:
    if type(callee).__hash__ is None:
        return False
    is_standin = callee in STANDINS and getattr(callee, "__module__", "").startswith("numpy")
    return callee in names.FUNCTIONS or names.takes_arrays(callee) or is_standin


def attribute(t: Tracer, array: Any, name: str) -> Any:
    if name in names.METHODS:
        return Intrinsic(partial(_method, name), array)
    return names.ATTRIBUTES[name](t.arrays, array) if name in names.ATTRIBUTES else MISSING


def _method(name: str, t: Tracer, /, *arguments: Any, **keywords: Any) -> Any:
    return run(t, name, names.METHODS[name], arguments, keywords)


def run(
    t: Tracer,
    name: str,
    operation: names.Operation,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    if arguments and isinstance(first := arguments[0], Range):
        arguments = making.arange(t.arrays, first.start, first.stop, first.step), *arguments[1:]
    try:
        inspect.signature(operation).bind(t.arrays, *arguments, **keywords)
    except TypeError as error:
        raise Refusal(f"In a kernel, `{name}` can't take these arguments: {error}") from None
    return operation(t.arrays, *arguments, **keywords)
