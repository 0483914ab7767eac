"""The interpreter as the machine on which dual numbers do their arithmetic."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hetero.interpreter.arrays import ENGINE, Cells
from hetero.language.derivatives import operations
from hetero.language.derivatives.duals import Dual
from hetero.language.kernel import built_in
from hetero.language.promotion import KINDS, Kind
from hetero.language.trees import leaves
from hetero.language.types import Function

built_in(globals(), plain=True)

_NOWHERE = (0, 0, 0, 0)


class InterpretingMachine:
    arrays = ENGINE

    def __init__(self, context: Any) -> None:
        """`context` is a `Context` with no notes."""
        self._context = context

    def call(self, function: Function, *arguments: Any) -> Any:
        return self._context.callees[_NOWHERE, function](*arguments)

    def binary(self, symbol: str, left: Any, right: Any) -> Any:
        return self._context.binary(_NOWHERE, symbol, left, right)

    def unary(self, symbol: str, operand: Any) -> Any:
        return self._context.unary(_NOWHERE, symbol, operand)

    def attribute(self, number: Any, name: str) -> Any:
        return getattr(number, name)

    def kind(self, plain: Any) -> Kind | None:
        return KINDS.get(type(plain))

    def room(self, length: int) -> int:
        return length

    def samples(self, array: Any) -> Iterable[Any]:
        view = ENGINE.view(array)
        return () if isinstance(view.base, Cells) else map(view.at, np.ndindex(view.shape))


def by_rule(function: Function, otherwise: Function) -> Function:
    """What to call for a function that has a derivative of its own."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        if (
            Dual in map(type, arguments)
            and not keywords
            and operations.applies(function, arguments)
        ):
            return operations.call(function, arguments)
        return otherwise(*arguments, **keywords)

    return call


def by_source(function: Function, rewritten: Callable[[], Function]) -> Function:
    """What to call for a plain function, which needs rewriting after all if it is given duals."""

    def call(*arguments: Any, **keywords: Any) -> Any:
        chosen = rewritten() if Dual in map(type, leaves(arguments)) else function
        return chosen(*arguments, **keywords)

    return call
