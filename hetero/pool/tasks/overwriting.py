"""Finds the arrays that a kernel overwrites: each index stores to its own cell, come what may."""

from collections.abc import Sequence
from typing import Any

from hetero.compiler import ir
from hetero.compiler.frontend import Call, trace
from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType
from hetero.language.groups import Group
from hetero.language.kernel import built_in
from hetero.language.trees import leaves
from hetero.language.types import Function, Index

built_in(globals())


def stores_at_index(kernel: Function, parameters: tuple[Parameter, ...], ndim: int) -> set[int]:
    """The slots of the arrays in which the kernel is sure to assign to `array[index]`."""
    flat = _leaves(parameters)
    candidates = [k for k, x in enumerate(flat) if isinstance(x, ArrayType) and x.ndim == ndim]
    types = (
        int if ndim == 1 else TupleType(tuple, (int,) * ndim),
        Constant(tuple(candidates)),
        Constant(kernel),
        TupleType(tuple, parameters),
    )
    function = trace(Call(_probe, types, 1, kernel), checked=False).function
    seen, found = set(), set()
    for store in _certain_stores(function.body):
        if (store.memory, store.offset) in seen and store.memory.space == "global":
            found.add(function.memories.index(store.memory))
        if store.value.op == "load" and store.value.detail is store.memory:
            seen.add((store.memory, store.offset))
    return found


def _probe(group: Group, index: Index, candidates: Any, kernel: Function, arguments: Any) -> None:
    """Never run. The compiler reuses the offset of these stores for any at the same cell."""
    for _ in group._sweep(1):
        for position in candidates:
            array = leaves(arguments)[position]
            array[index] = array[index]
        kernel(index, *arguments)


def _leaves(parameters: Sequence[Parameter]) -> list[Parameter]:
    return [
        leaf
        for parameter in parameters
        for leaf in (_leaves(parameter.fields) if isinstance(parameter, TupleType) else [parameter])
    ]


def _certain_stores(body: ir.Body) -> list[ir.Store]:
    """Those that no branch surrounds, and no way out of the body comes before."""
    stores = []
    for statement in body:
        if isinstance(statement, ir.Store):
            stores.append(statement)
        elif isinstance(statement, ir.Block | ir.Items):
            stores += _certain_stores(statement.body)
        inner = list(ir.walk([statement]))
        labels = {x.label for x in inner if isinstance(x, ir.Block)}
        if any(isinstance(x, ir.Exit) and x.label not in labels for x in inner):
            break
    return stores
