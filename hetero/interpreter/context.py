"""What rewritten functions call for their operators, calls, loops and changes of type."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from hetero.compiler import faults
from hetero.compiler.frontend.dual_forms import DualForm
from hetero.compiler.notes import (
    CONVERT,
    EVERY_TURN,
    ITEM,
    METHOD,
    RESULT,
    ROLES,
    STORE,
    Meeting,
    Notes,
    Position,
    Role,
    Step,
)
from hetero.compiler.signature import TupleType
from hetero.compiler.source import COMPARISONS
from hetero.interpreter import arrays, duals, integers, memory, numbers
from hetero.interpreter.arrays import ENGINE, ArrayLike
from hetero.interpreter.numbers import cast
from hetero.interpreter.overloads import Operand, after
from hetero.interpreter.rewrite import Rewriter, is_rewritten
from hetero.language import arithmetic, atomic, from_numba, functions, primitives
from hetero.language.arrays import elementwise, making, names, operands
from hetero.language.arrays.indexing import FromEnd
from hetero.language.derivatives import operations
from hetero.language.derivatives.duals import current_machine, plain
from hetero.language.kernel import STATIC, Kernel, built_in, is_plain
from hetero.language.promotion import BOOLEAN, COMPLEX, KINDS, REAL, WEAK, concrete, operation, rank
from hetero.language.standins import STANDINS
from hetero.language.trees import branches, remake

built_in(globals(), plain=True)

_REPLACE = TupleType._replace.__code__
"""The code that all NamedTuples share for `_replace`."""
_OPERATORS: dict[tuple[str, type, type], numbers.Operator] = {}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}


class Context:
    """One call, or one turn of a loop, with the checker's notes for it."""

    link, from_end = numbers.Link, FromEnd

    def __init__(self, notes: Notes, rewriter: Rewriter, blank: Context | None = None) -> None:
        self.forms, self.callees, self._rewriter = notes.forms, _Callees(self), rewriter
        self._within = {
            step: Context(inner, rewriter, blank) for step, inner in notes.within.items()
        }
        self._noted_sites = {site for site, _ in notes.within}
        self._integers = {x[0]: names for x, names in notes.forms.items() if x[1] == "integers"}
        is_checked = any("checked" in names for names in self._integers.values())
        self.unchanged = numbers.UNCHANGED_FLOATS if is_checked else numbers.UNCHANGED
        rewriter.overloads.update(x for x in notes.forms if x[1] in ROLES)
        self._blank = blank or self
        """The context for all that has no notes."""

    def inner(self, step: Step) -> Context:
        return self._within.get(step, self._blank)

    def runnable(self, function: Any) -> Callable[..., Any]:
        """What to call for a function that is to run in this context."""
        match function := from_numba.as_called(function, primitives.each_element):
            case Kernel():
                return self.runnable(function.function)
            case MethodType():
                return MethodType(self.runnable(function.__func__), function.__self__)
            case partial():
                return partial(self.runnable(function.func), *function.args, **function.keywords)
        if function is current_machine:
            return partial(duals.InterpretingMachine, self._blank)
        if function in names.FUNCTIONS:
            return arrays.Bound(names.FUNCTIONS[function])
        found = self._resolved(function)
        if function in operations.FUNCTIONS:
            found = duals.by_rule(function, found)
        return arrays.for_arrays_too(function, found) if names.takes_arrays(function) else found

    def _resolved(self, function: Any) -> Callable[..., Any]:
        if function in _OVERRIDES:
            return _OVERRIDES[function]
        function = STANDINS.get(function, function)
        if type(function) is not FunctionType or function in STATIC:
            return function  # type: ignore[no-any-return]
        if function.__code__ is _REPLACE or function.__globals__ is vars(memory):
            return function
        if is_plain(function):
            return duals.by_source(function, partial(self._rewritten, function))
        method = self._rewritten(function)
        return partial(_atomically, method) if function.__globals__ is vars(atomic) else method

    def _rewritten(self, function: FunctionType) -> Callable[..., Any]:
        return MethodType(self._rewriter.rewritten(function), self)

    def turns(self, site: Position, iterable: Iterable[Any]) -> Iterator[tuple[Context, Any]]:
        if site not in self._noted_sites:
            return zip(itertools.repeat(self._blank), iterable)
        every_turn = self.inner((site, EVERY_TURN))
        contexts = (self._within.get((site, count), every_turn) for count in itertools.count())
        return zip(contexts, iterable, strict=False)

    def fail(self, name: str, message: str) -> None:
        raise faults.Fault(faults.raise_site(name, message))

    def operand(self, site: Position, value: Any) -> Any:
        """A value, made to take over the operation that it is in, if there is a note for that."""
        method, store = self._overload(site, METHOD), self._overload(site, STORE)
        return Operand(value, method, store) if method or store else value

    def converted(self, site: Position, value: Any) -> Any:
        value = self.met((site, CONVERT), value, ITEM)
        convert = self._overload(site, CONVERT)
        return convert(value) if convert else value

    def _overload(self, site: Position, role: Role) -> Any:
        function = self.forms.get((site, role), {}).get(RESULT)
        return function and self.callees[site, function]

    def met(self, meeting: Meeting, value: Any, name: str = RESULT) -> Any:
        """A value as it is once paths have met."""
        forms = self.forms.get(meeting)
        return _converted(value, forms[name]) if forms and name in forms else value

    def binary(self, site: Position, symbol: str, a: Any, b: Any) -> Any:
        if self._integers and site in self._integers and type(a) in KINDS and type(b) in KINDS:
            return integers.binary(self._integers[site], symbol, a, b)
        if known := _OPERATORS.get((symbol, type(a), type(b))):
            return known(a, b)
        if type(a) not in KINDS or type(b) not in KINDS:
            if type(b) is Operand:
                return after(a, b)
            if type(plain(a)) in KINDS and type(plain(b)) in KINDS:
                return operations.binary(symbol, a, b)
            if isinstance(a, ArrayLike) or isinstance(b, ArrayLike):
                return elementwise.operate(ENGINE, symbol, a, b)
            return numbers.NATIVE[symbol](a, b)
        if symbol == "**" and type(a) is float and type(b) is int and a:
            return _constant_power(a, b)
        if symbol == "**":
            return self._power(float(a) if (site, "after") in self.forms else a, b)
        if symbol == "/" and rank(type(b)) == COMPLEX:
            kind = operation(symbol, KINDS[type(a)], type(b))
            a, b = cast(concrete(kind), a), cast(concrete(kind), b)
            return kind(self._blank.callees[site, arithmetic.divide_complex](a, b))
        key = symbol, type(a), type(b)
        return _OPERATORS.setdefault(key, numbers.arithmetic(*key))(a, b)

    def augmented(self, site: Position, symbol: str, a: Any, b: Any) -> Any:
        """For `a SYMBOL= b`, where `a` is a variable."""
        if isinstance(a, ArrayLike) and type(b) is not Operand:
            return elementwise.update(ENGINE, symbol, a, b)
        return self.binary(site, symbol, a, b)

    @staticmethod
    def compare(symbol: str, a: Any, b: Any) -> Any:
        is_array = isinstance(a, ArrayLike) or isinstance(b, ArrayLike)
        if is_array and symbol in COMPARISONS and type(b) is not Operand:
            return elementwise.operate(ENGINE, symbol, a, b)
        return numbers.compare(symbol, a, b)

    def table(self, value: Any) -> Any:
        """An array from outside the kernel as it was when that was compiled; or any other value."""
        return self._rewriter.tables.get(id(value), value)

    def update(self, site: Position, symbol: str, array: Any, index: Any) -> Callable[[Any], None]:
        """For `array[index] SYMBOL= operand`: reads the cell, and then awaits the operand."""
        is_mask = isinstance(array, ArrayLike) and not arrays.is_cell_index(index)
        if is_mask and (cells := array.select(index)).mask is not None:
            return partial(cells.update_masked, symbol)
        old = array[index]
        return lambda operand: array.__setitem__(index, self.augmented(site, symbol, old, operand))

    @staticmethod
    def _power(base: Any, exponent: Any) -> Any:
        kind = operation("**", KINDS[type(base)], KINDS[type(exponent)])
        machine = concrete(kind)
        if rank(kind) >= REAL:
            exponent = int(exponent) if rank(type(exponent)) == BOOLEAN else exponent
            return kind(_inexact_power(cast(machine, base), exponent))
        if kind in WEAK:
            return integers.binary({}, "**", base, exponent)
        base, exponent = cast(machine, base), cast(machine, exponent)
        if exponent < 0:
            raise faults.Fault(faults.POWER_SITE)
        return cast(kind, np.uint64(pow(int(base), int(exponent), 2**64)))

    def unary(self, site: Position, symbol: str, value: Any) -> Any:
        if isinstance(value, int) or (site in self._integers and type(value) in KINDS):
            return integers.unary(self._integers.get(site, {}), symbol, value)
        if isinstance(value, ArrayLike):
            return elementwise.mapped(ENGINE, _UNARY[symbol], value)
        return _UNARY[symbol](value)

    def callee(self, site: Position, function: Any) -> Callable[..., Any]:
        if function is int and site in self._integers:
            return partial(integers.wrapping_int, self._integers[site])
        if function is primitives.private and (site, "after") in self.forms:
            return partial(making.private, duals.InterpretingMachine.arrays)  # which holds duals
        return self.inner((site, None)).runnable(function)


class _Callees(dict[tuple[Position, Any], Callable[..., Any]]):
    """What to call for a function at a site. As a dict, it costs a call nothing once it is warm."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def __missing__(self, key: tuple[Position, Any]) -> Callable[..., Any]:
        site, function = key
        if type(function) is Operand:
            return function
        if type(function) is MethodType:
            return MethodType(self[site, function.__func__], function.__self__)
        if isinstance(function, partial):
            return partial(self[site, function.func], *function.args, **function.keywords)
        if isinstance(owner := getattr(function, "__self__", None), np.generic):
            if function.__name__ == "astype":
                return lambda dtype: cast(operands.kind_named(dtype), owner)
            is_nan = function.__name__ == "view" and owner != owner
            return type(owner)(np.nan).view if is_nan else function
        found = self._context.callee(site, function)
        if not is_rewritten(function):  # or it was made within the kernel, and will be again
            self[key] = found
        return found


def _atomically(update: Callable[..., Any], array: Any, *others: Any, **named: Any) -> Any:
    return update(array.atomically(), *others, **named)


def _converted(value: Any, form: Any) -> Any:
    if isinstance(form, TupleType):
        return remake(type(value), map(_converted, branches(value), form.fields))
    form = form.kind if isinstance(form, DualForm) else form
    return cast(form, value) if isinstance(form, type) else value


def _absolute(value: Any) -> Any:
    if rank(type(value)) == COMPLEX:
        return functions.complex_magnitude(value)
    return integers.absolute(value) if isinstance(value, int) else abs(value)


def _complex(kind: Any, real: Any = 0, imag: Any = None) -> Any:
    return cast(kind, real) if imag is None else kind(complex(float(real), float(imag)))


def _range(*bounds: Any) -> range:
    if bounds[2:] == (0,):
        raise faults.Fault(faults.STEP_SITE)
    return range(*(cast(int, bound) for bound in bounds))


def _isinstance(value: Any, classes: Any) -> bool:
    cls = np.ndarray if isinstance(value, ArrayLike) else type(value)
    return issubclass(cls, classes)


_OVERRIDES: dict[Any, Callable[..., Any]] = {
    **{
        alias: partial(_complex if rank(kind) == COMPLEX else cast, kind)
        for alias, kind in KINDS.items()
    },
    abs: _absolute,
    isinstance: _isinstance,
    primitives.private: memory.private,
    range: _range,
}

ENGINE.context = Context(Notes(), Rewriter())
_inexact_power = ENGINE.context.runnable(arithmetic.power)


@lru_cache(maxsize=256)
def _constant_power(base: float, exponent: int) -> float:
    """Such as `2.0**-33`: met again and again, and slow. Not of a zero, as -0.0 == 0.0."""
    return float(_inexact_power(np.float64(base), exponent))
