"""The last step of a reduction to a buffer. It is not built in, so that its stores are checked."""

from typing import Any

from hetero.language.types import Index
from hetero.runtime.reductions.exact import overflowed


def store_result(index: Index, fields: Any, are_exact: Any, cells: Any) -> None:
    """`are_exact` has None for each field that is no sum of Python's ints."""
    for field, is_exact, cell in zip(fields, are_exact, cells, strict=True):
        if is_exact is not None:
            assert field != overflowed(type(field)), "the sum overflows 64 bits. Return floats"
        cell[index] = field


def store_cells(index: Index, sources: Any, are_exact: Any, cells: Any) -> None:
    store_result(index, [source[index] for source in sources], are_exact, cells)
