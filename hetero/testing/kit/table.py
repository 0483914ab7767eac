"""Many formulas on many types in one kernel, since compiling is what takes the time."""

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.types import Array, Function, Integer
from hetero.testing.bits import differs, first_difference
from hetero.testing.kit import samples


class Formulas(NamedTuple):
    """A function that returns a number or a tuple of them, and the types to call it with."""

    function: Function
    kinds: tuple[type, ...]
    model: Function | None = None
    """What gives the right answers, where the function itself under plain Python does not."""


def check_formulas(
    device: ht.Device,
    table: Sequence[Formulas],
    operands: Callable[[type], NDArray[Any]] = samples.operands,
) -> None:
    """Require the right bits of every formula; argument k comes from row k of `operands`."""
    kinds = list(dict.fromkeys(kind for row in table for kind in row.kinds))
    inputs = tuple(device.array(operands(kind)) for kind in kinds)
    wanted = [column for row in table for column in _expected(row, operands)]
    plan = tuple((row.function, tuple(map(kinds.index, row.kinds))) for row in table)

    @ht.kernel
    def tabulate(i: Integer, arrays: tuple[Array, ...], whole: Array, inexact: Array) -> None:
        loaded = [(array[0, i], array[1, i], array[2, i]) for array in arrays]
        cell = 0
        for function, slots in plan:
            for value in _as_tuple(function(*[loaded[slot][k] for k, slot in enumerate(slots)])):
                # Both arrays are wide enough to show a value of the wrong type as it is.
                if isinstance(value, (float, complex, np.inexact)):
                    inexact[cell, i] = value
                else:
                    whole[cell, i] = np.int64(value)
                cell += 1

    shape = len(wanted), inputs[0].shape[1]
    whole, inexact = device.zeros(shape, np.int64), device.zeros(shape, np.complex128)
    device.launch(tabulate, shape[1], inputs, whole, inexact)
    complaints = [
        column.complaint(floats if column.values.dtype.kind in "fc" else integers)
        for column, integers, floats in zip(wanted, whole.numpy(), inexact.numpy(), strict=True)
    ]
    if wrong := list(filter(None, complaints)):
        raise AssertionError("\n".join([f"{len(wrong)} formulas are wrong:", *wrong[:12]]))


class _Column(NamedTuple):
    text: str
    arguments: list[tuple[Any, ...]]
    values: NDArray[Any]

    def complaint(self, wide: NDArray[Any]) -> str:
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            wrong = np.flatnonzero(differs(wide, self.values.astype(wide.dtype)))
        if not len(wrong):
            return ""
        expected, actual = self.values[wrong[0]], wide[wrong[0]]
        with np.errstate(all="ignore"):
            narrow = type(expected)(actual if np.iscomplexobj(expected) else actual.real)
        # If only the wide value differs, it was computed in a type that is too wide.
        difference = first_difference(narrow, expected) or f"is {actual}, not {expected!r}"
        return f"{self.text} of {self.arguments[wrong[0]]} {difference}; {len(wrong)} inputs fail"


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return values if isinstance(values, tuple) else (values,)


@functools.cache
def _expected(row: Formulas, operands: Callable[[type], NDArray[Any]]) -> list[_Column]:
    arguments = list(zip(*(operands(kind)[k] for k, kind in enumerate(row.kinds)), strict=True))
    with np.errstate(all="ignore"):
        results = [_as_tuple((row.model or row.function)(*each)) for each in arguments]
    columns = [np.array(column) for column in zip(*results, strict=True)]
    texts = _texts(row.function, len(columns))
    return [_Column(text, arguments, column) for text, column in zip(texts, columns, strict=True)]


def _texts(function: Function, count: int) -> list[str]:
    """The formulas as they are written in the function's last line, or else the function's name."""
    if inspect.isfunction(function):
        match ast.parse(textwrap.dedent(inspect.getsource(function))).body:
            case [ast.FunctionDef(body=[*_, ast.Return(value=ast.Tuple(elts=formulas))])]:
                if len(formulas) == count:
                    return [f"`{ast.unparse(formula)}`" for formula in formulas]
    return [function.__name__ + (f"[{k}]" if count > 1 else "") for k in range(count)]
