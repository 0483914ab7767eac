"""The methods of a work-group; `hetero.language.groups` says what they mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from hetero.compiler import ir
from hetero.compiler.faults import MAX_KEY
from hetero.compiler.frontend import arrays, calls, marking, operators, sharing
from hetero.compiler.frontend.casts import integer, number
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Group, PerItem, Refusal, Sweep
from hetero.language.collectives import Collectives
from hetero.language.groups import ITEM_BITS, axes
from hetero.language.laws import broken_law
from hetero.language.promotion import Kind
from hetero.language.trees import leaves


@contextmanager
def each_item(t: Tracer, sweep: Sweep) -> Iterator[Any]:
    """Trace the body of an items loop, given the item."""
    _require_group_level(t, "An items loop")
    size, op = sweep.group.size, t.ir.op
    stop = integer(t, sweep.stop, "A bound")
    row, column = ir.Value("row", ir.I64), ir.Value("column", ir.I64)
    outer_key = t.key
    sharing.name_locals(t)
    with t.ir.inside() as body:
        leading = [number(int, row)]
        if len(axes(size)) == 3:
            leading = [operators.binary(t, x, leading[0], axes(size)[1]) for x in ("//", "%")]
        t.item = number(int, column)
        if isinstance(size, tuple):
            t.item = (*leading[: len(size) - 1], t.item)
        linear = op("add", op("mul", row, axes(size)[-1]), column)
        t.key = op("add", op("shl", sweep.group.number, ITEM_BITS), linear)
        yield t.item
    t.ir.emit(ir.Items(row, column, stop, body, sweep.barrier))
    t.item, t.key = None, outer_key


def _require_group_level(t: Tracer, what: str) -> None:
    if t.item is not None:
        raise Refusal(f"{what} belongs to the whole group. Move it out of the items loop")


def _items(t: Tracer, group: Group) -> Sweep:
    return Sweep(group, axes(group.size)[-1], barrier=True)


def _local(t: Tracer, group: Group, shape: Any, dtype: Any, *, zeroed: Any = True) -> Array:
    _require_group_level(t, "`group.local`")
    array = arrays.allocate(t, "local", shape, dtype)
    if not array.shape:
        raise Refusal("A local array needs at least one axis. Give it the shape 1")
    if not isinstance(zeroed, bool):
        raise Refusal("`zeroed` must be a constant. Write True or False")
    if not t.frame.internal:  # hetero's own code writes first, and has no races
        sharing.local(t, array, zeroed=zeroed)
    return array


def _private(t: Tracer, group: Group, shape: Any, dtype: Any = None) -> PerItem:
    _require_group_level(t, "`group.private`")
    array = arrays.allocate(t, "item", *(((), shape) if dtype is None else (shape, dtype)))
    with each_item(t, replace(_items(t, group), barrier=False)):
        arrays.clear(t, array.memory)
    return PerItem(array)


def _collective(name: str, t: Tracer, /, *arguments: Any, **keywords: Any) -> Any:
    _require_group_level(t, f"`group.{name}`")
    result = calls.call(t, getattr(Collectives, name), arguments, keywords)
    op = keywords.get("op", arguments[2] if len(arguments) > 2 else "")
    if name in ("reduce", "scan") and not isinstance(op, str):
        kind = result.array.kind if isinstance(result, PerItem) else result.kind
        if complaint := broken_law(partial(_tried, t, op), kind(0), in_order=name == "scan"):
            raise Refusal(complaint)
    return result


def _tried(t: Tracer, op: Any, a: Any, b: Any) -> Any:
    """An op's result for two constants, which leaves no trace. It raises if that is no constant."""
    restore = t.snapshot()
    try:
        return type(a)(calls.call(t, op, [a, b]))
    finally:
        restore()


def _kind(t: Tracer, group: Group, values: Any) -> Kind:
    array, item_axes = values, len(axes(group.size))
    if isinstance(values, PerItem):
        array, item_axes = values.array, 0
    if not isinstance(array, Array) or len(array.shape) != item_axes:
        raise Refusal("This takes an array with one number for each item. Use `group.private`")
    return array.kind


def _sweep(t: Tracer, group: Group, stop: Any, barrier: bool = False) -> Sweep:
    return Sweep(group, stop, barrier)


def _blame(t: Tracer, group: Group, key: Any) -> None:
    t.key = integer(t, key, "A key")


def _renumbered(t: Tracer, group: Group, number: Any, index: Any, count: Any) -> Group:
    renumbered = Group(index, count, group.size, integer(t, number, "A number"))
    for coordinate in leaves((index, count)):
        marking.known(t, integer(t, coordinate, "An index"), 0, MAX_KEY >> ITEM_BITS)
    t.key = t.ir.op("or", t.ir.op("shl", renumbered.number, ITEM_BITS), 2**ITEM_BITS - 1)
    return renumbered


METHODS: dict[str, Any] = {
    "items": _items,
    "local": _local,
    "private": _private,
    **{name: partial(_collective, name) for name in ("reduce", "scan", "broadcast", "any", "all")},
    "_kind": _kind,
    "_sweep": _sweep,
    "_blame": _blame,
    "_renumbered": _renumbered,
}
