"""A kernel's globals and closures as they were when it was compiled, since it may run later."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType
from typing import Any

from hetero.language.kernel import Kernel, is_internal
from hetero.language.trees import leaves


class Snapshot:
    """Covers the functions that `roots` reach by name; others are read as they are."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self._globals: dict[int, dict[str, Any]] = {}
        self._closures: dict[FunctionType, tuple[CellType, ...]] = {}
        pending = list(roots)
        while pending:
            match found := pending.pop():
                case tuple() | list():
                    pending += leaves(found)
                case Kernel():
                    pending.append(found.function)
                case partial():
                    pending += found.func, found.args
                case FunctionType() if found not in self._closures and not is_internal(found):
                    pending += self._record(found)

    def globals(self, function: FunctionType) -> dict[str, Any]:
        return self._globals.get(id(function.__globals__), function.__globals__)

    def closure(self, function: FunctionType) -> tuple[CellType, ...]:
        return self._closures.get(function, function.__closure__ or ())

    def _record(self, function: FunctionType) -> list[Any]:
        """Copy what a function reads from outside, and return those values."""
        names = function.__globals__
        if id(names) not in self._globals:
            self._globals[id(names)] = dict(names)
        values = [names.get(name) for name in _names_in(function.__code__)]
        cells = self._closures[function] = tuple(CellType() for _ in function.__closure__ or ())
        for copy, cell in zip(cells, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable is not set yet
                copy.cell_contents = cell.cell_contents
                values.append(cell.cell_contents)
        return values


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
