"""A kernel's globals and closures as they were when it was compiled, since it may run later."""

from types import CellType, FunctionType
from typing import Any

import numpy as np

from hetero.compiler.identity.account import Account
from hetero.interpreter.arrays import table
from hetero.language.structures import by_fields
from hetero.language.trees import leaves, shaped_like


class Snapshot:
    """Covers what the front end read by name; the rest is read as it is."""

    def __init__(self, account: Account) -> None:
        scopes = {id(x.__globals__): x.__globals__ for x in account.functions()}
        self._globals = {key: dict(scope) for key, scope in scopes.items()}
        self._cells = {
            (x.owner, x.key): CellType(x.value) for x in account.reads if x.how == "cell"
        }
        self._arrays = [x for x in account.reads if isinstance(x.owner, np.ndarray)]
        self.tables = {
            id(x.owner): _table(np.frombuffer(x.value[2], x.value[0]).reshape(x.value[1]))
            for x in self._arrays
        }

    def globals(self, function: FunctionType) -> dict[str, Any]:
        return self._globals.get(id(function.__globals__), function.__globals__)

    def closure(self, function: FunctionType) -> tuple[CellType, ...]:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        return tuple(self._cells.get((function, name), cell) for name, cell in cells)


def _table(cells: Any) -> Any:
    fields = by_fields(cells)
    return shaped_like(fields, [table(x) if type(x) is np.ndarray else x for x in leaves(fields)])
