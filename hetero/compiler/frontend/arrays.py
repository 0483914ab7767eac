"""Arrays: subscripts, loads, stores, atomics and allocation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from hetero.compiler import faults, ir
from hetero.compiler.frontend import calls, dual_memory, sharing
from hetero.compiler.frontend.casts import integer, number, parts_as, stored
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Number, PerItem, Refusal, machine_type, noun
from hetero.compiler.notes import RESULT, Note
from hetero.compiler.source import position
from hetero.language.arrays import making
from hetero.language.arrays.engine import MAX_AXES
from hetero.language.arrays.views import View
from hetero.language.promotion import BOOLEAN, COMPLEX, KINDS, Kind, describe, rank
from hetero.language.trees import leaves

MAX_PER_ITEM = 4096
_BYTE = ir.Type("u", 8)


def is_array(value: Any) -> bool:
    return isinstance(value, Array | PerItem | View)


def cell_type(kind: Kind) -> ir.Type:
    """The type of the memory under an array. A complex number takes two cells."""
    return _BYTE if rank(kind) == BOOLEAN else machine_type(kind)


def subscript(
    t: Tracer, array: Array | PerItem, index: Any, from_end: Sequence[bool] = ()
) -> Array:
    """The view that some leading subscripts select, which has no axes if it is one element."""
    indices, op = leaves(index), t.ir.op
    if isinstance(array, PerItem):
        own = leaves(t.item)
        given, due = ([getattr(x, "parts", x) for x in row] for row in (indices[: len(own)], own))
        if t.item is None or (given != due and not t.frame.internal):
            raise Refusal("A `group.private` array takes the loop's item first, as in `a[item]`")
        array, indices, from_end = array.array, indices[len(own) :], from_end[len(own) :]
    if len(indices) > len(array.shape):
        raise Refusal(
            f"There are more subscripts than the array's {len(array.shape)}-dimensional shape takes"
        )
    slot = t.memories.index(array.memory) if array.memory.space == "global" else None
    offset = array.offset
    for axis, subscript in enumerate(indices):
        position, length = integer(t, subscript, "A subscript", exact=False), array.shape[axis]
        if axis < len(from_end) and from_end[axis]:
            position = op("add", position, length)
        t.check(position, length, faults.subscript_site(axis, slot))
        offset = op("add", offset, op("mul", position, array.strides[axis]))
    taken = len(indices)
    return replace(array, offset=offset, shape=array.shape[taken:], strides=array.strides[taken:])


def element_or_view(t: Tracer, view: Array) -> Any:
    return view if view.shape else Cell(view).load(t)


@dataclass(frozen=True)
class Cell:
    """One element of an array, with its subscripts checked."""

    view: Array

    def load(self, t: Tracer) -> Any:
        if planes := self.view.planes:
            return planes.joined(t, [cell.load(t) for cell in self._in_planes(t)])
        values = [t.ir.load(self.view.memory, offset) for offset in self._offsets(t)]
        if rank(self.view.kind) == BOOLEAN:
            values = [t.ir.op("ne", values[0], 0)]
        return Number(self.view.kind, tuple(values))

    def store(self, t: Tracer, value: Any) -> None:
        if planes := self.view.planes:
            for cell, part in zip(self._in_planes(t), planes.split(t, value), strict=False):
                cell.store(t, part)
            return
        memory, values = self.view.memory, stored(t, value, self.view.kind)
        for offset, part in zip(self._offsets(t), values, strict=True):
            t.ir.store(memory, offset, t.ir.cast(part, memory.type))

    def _in_planes(self, t: Tracer) -> list["Cell"]:
        view, planes = self.view, self.view.planes
        offsets = [t.ir.op("add", view.offset, k * planes.stride) for k in range(len(planes.flags))]
        return [Cell(replace(view, offset=offset, planes=None)) for offset in offsets]

    def _offsets(self, t: Tracer) -> list[ir.Value]:
        if rank(self.view.kind) != COMPLEX:
            return [self.view.offset]
        real = t.ir.op("mul", self.view.offset, 2)
        return [real, t.ir.op("add", real, 1)]


def atomic(op: str, t: Tracer, array: Any, index: Any, *operands: Any) -> Any:
    """One of the IR's atomics. On floats, all but `exchange` and `cas` become a loop of `cas`."""
    array = t.arrays.in_memory(array)
    if (
        not isinstance(array, Array)
        or array.memory.space not in ("global", "local")
        or array.planes
    ):
        raise Refusal("An atomic needs an array argument or a `group.local` array")
    view, builder = subscript(t, array, index), t.ir
    if view.shape:
        raise Refusal("An atomic updates one cell. Give a subscript for every axis")
    if view.memory.type.bits < 32 or rank(view.kind) == COMPLEX:
        raise Refusal(f"Atomics need real cells of 32 or 64 bits, not {describe(view.kind)}")
    if op in ("exchange", "cas"):
        sharing.swapped(t, array)
    values = [parts_as(t, operand, view.kind)[0] for operand in operands]
    cell = view.memory.type
    word = cell._replace(kind="u") if cell.kind == "f" else cell

    def apply(name: str, *arguments: ir.Value) -> ir.Value:
        words = [builder.op("bitcast", argument, to=word) for argument in arguments]
        return builder.effect(f"atomic_{name}", word, view.offset, *words, detail=view.memory)

    if cell == word or op in ("exchange", "cas"):
        return number(view.kind, builder.op("bitcast", apply(op, *values), to=cell))
    (value,), guess, result = values, ir.Variable(word), ir.Variable(word)
    builder.assign(guess, 0)  # a wrong guess costs one turn, and brings back the cell's contents
    with builder.inside() as body:
        old = builder.op("bitcast", expected := builder.read(guess), to=cell)
        if op == "add":
            new = builder.op("add", old, value)
        else:
            better = builder.op("lt", *((value, old) if op == "min" else (old, value)))
            new = builder.op("select", better, value, old)
        found = apply("cas", old, new)
        with builder.when(builder.op("eq", found, expected)):
            builder.assign(result, found)
            builder.emit(ir.Exit(done := ir.Label()))
        builder.assign(guess, found)
    builder.emit(ir.Block(done, [ir.Loop(body)], (result,)))
    return number(view.kind, builder.op("bitcast", builder.read(result), to=cell))


def allocate(
    t: Tracer, space: Literal["local", "private", "item"], shape: Any, dtype: Any
) -> Array:
    """A new array of constant shape, with undefined contents."""
    lengths = leaves(shape)
    calls.unroll_loops_behind(t, *lengths)
    if len(lengths) > MAX_AXES or not all(
        isinstance(n, int | np.integer) and n > 0 for n in lengths
    ):
        raise Refusal("This shape must be up to six positive constants, such as (4, 4)")
    kind = KINDS.get(calls.evaluate_static(np.dtype, dtype).type)
    if kind is None or dtype is None:
        raise Refusal(f"An array can't hold {noun(dtype)}. Give one of NumPy's number types")
    if space == "item" and math.prod(map(int, lengths)) > MAX_PER_ITEM:
        raise Refusal(
            f"A `group.private` array has at most {MAX_PER_ITEM:,} elements. Pass a larger one in"
        )
    return fresh(t, space, kind, tuple(map(int, lengths)))


def settled(t: Tracer, length: Any) -> Any:
    """A Python int as a constant, if the shapes of small arguments decide it."""
    if isinstance(length, Number) and length.kind is int:
        return t.arrays.number(t.arrays.settled(t.arrays.length(length, "A length")))
    return length


def fresh(t: Tracer, space: Any, kind: Kind, lengths: tuple[int, ...]) -> Array:
    size = math.prod(lengths)
    strides = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    memory = ir.Memory(space, cell_type(kind), size * (1 + (rank(kind) == COMPLEX)))
    constants = [tuple(map(t.ir.constant, numbers)) for numbers in (lengths, strides)]
    return Array(kind, memory, t.ir.constant(0), *constants)


def clear(t: Tracer, memory: ir.Memory) -> None:
    with t.ir.counting(0, memory.size) as offset:
        t.ir.store(memory, offset, t.ir.constant(0, memory.type))


def private(t: Tracer, shape: Any, dtype: Any) -> Array | View:
    """`ht.private`. Outside an items loop the whole group shares it, as it would in Python."""
    if is_differentiated := bool(dual_memory.open_levels(t)):
        assert t.frame.node
        t.notes.append(Note(t.frame.path, (position(t.frame.node), "after"), RESULT, View))
    calls.unroll_loops_behind(t, *leaves(shape))
    if t.item is not None or is_differentiated or any(type(n) is Number for n in leaves(shape)):
        return making.private(t.arrays, shape, dtype)
    array = allocate(t, "local", shape, dtype)
    if not array.shape:
        raise Refusal("A private array needs at least one axis. Use a variable for one number")
    if t.item is None and t.user_frame:
        sharing.local(t, array, zeroed=True)
    else:
        clear(t, array.memory)
    return array
