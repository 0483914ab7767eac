"""The primitives of `hetero.language.arrays`, as the front end runs them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.compiler import faults, ir
from hetero.compiler.frontend import arrays, calls, expressions
from hetero.compiler.frontend.array_values import bases
from hetero.compiler.frontend.array_values.bases import Cells, Kept, Lazy, Listed, Table, Workshop
from hetero.compiler.frontend.array_values.flow import Flow, indices, unrolls
from hetero.compiler.frontend.array_values.ledger import Findings, Key, Ledger
from hetero.compiler.frontend.array_values.lengths import Bounds, Symbol, formula, raw, wrap
from hetero.compiler.frontend.casts import integer, number, truth
from hetero.compiler.frontend.dual_memory import Planes, open_levels
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Number, Refusal, ShapeRefusal, kind_of
from hetero.compiler.premises import MAX_SCRATCH_BYTES, Question
from hetero.compiler.signature import ArrayType, Parameter
from hetero.compiler.source import position
from hetero.language.arrays.engine import MAX_AXES, Element, Engine, Folding
from hetero.language.arrays.indexing import FromEnd
from hetero.language.arrays.views import Derived, Length, Lengths, View, flat_position
from hetero.language.derivatives.duals import plain
from hetero.language.promotion import KINDS, REAL, Kind, describe, rank
from hetero.language.types import Function

_CHEAP = 8
"""The cost of a step that only moves an element."""


class TracingEngine(Engine):
    def __init__(self, t: Tracer, findings: Findings) -> None:
        ledger, bounds = Ledger(), Bounds(findings.ask)
        self.t, self.w = t, Workshop(t, findings, ledger, Flow(t, ledger, bounds), bounds)
        self.arguments: dict[ir.Memory, int] = {}
        """The memories that can be asked about, and what a `Question` calls them."""
        self._memories: dict[Any, Array] = {}

    def declared(self, parameter: Parameter, values: list[ir.Value], first: int) -> list[ir.Value]:
        """Let one of the kernel's own arguments be asked about. Its short axes are constants."""
        self.w.bounds.numbers |= {value: k for k, value in enumerate(values, first)}
        known = list(values)
        for k in range(1, 1 + parameter.ndim) if isinstance(parameter, ArrayType) else ():
            self.w.bounds.extents.add(values[k])
            if (length := self.w.findings.short_length(first + k)) is not None:
                known[k] = self.t.ir.constant(length)
        return known

    def declare_memories(self, count: int) -> None:
        """The last few are the kernel's own."""
        self.arguments = {self.t.memories[k]: k for k in range(-count, 0)}

    def is_array(self, value: Any) -> bool:
        return isinstance(value, Array | View)

    def view(self, array: Any) -> View:
        return array if isinstance(array, View) else bases.whole(self.w, array)

    def table(self, cells: NDArray[Any]) -> View:
        if cells.dtype.type not in KINDS or cells.ndim > MAX_AXES:
            raise Refusal(
                f"An array from outside the kernel must hold numbers, but float16, in at most "
                f"{MAX_AXES} dimensions. Pass other arrays as arguments"
            )
        return View.of(
            Table(self.w, np.array(cells, KINDS[cells.dtype.type], order="C")), cells.shape
        )

    def in_memory(self, array: Any) -> Any:
        """A view of an argument or of `group.local` as an `Array`; anything else as it is."""
        base = array.base if isinstance(array, View) else None
        return base.strided(array) if type(base) is Cells else array

    def kind(self, element: Any) -> Kind:
        return kind_of(plain(element))

    def apply(self, function: Function, /, *elements: Any, **named: Any) -> Any:
        return self._unnoted(calls.call, function, list(map(_firm, elements)), named)

    def binary(self, symbol: str, a: Any, b: Any) -> Any:
        return self._unnoted(expressions.operate, symbol, _firm(a), _firm(b))

    def _unnoted(self, trace: Callable[..., Any], *arguments: Any) -> Any:
        """An interpreter runs the library's code elsewhere, and so has no use for notes on it."""
        notes = len(self.t.notes)
        value = trace(self.t, *arguments)
        del self.t.notes[notes:]
        return value

    def choose(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        test = condition.value if isinstance(condition, Symbol) else truth(self.t, condition)
        return self.w.flow.branch(test, then, otherwise)

    def length(self, number: Any, role: str) -> Length:
        given = int(number) if type(number) is FromEnd else number
        return wrap(self.t.ir, integer(self.t, given, role))

    def number(self, length: Length) -> Any:
        return number(int, raw(self.t.ir, length))

    def equal(self, a: Length, b: Length) -> Length:
        return a == b or self._op("eq", a, b)

    def select(self, condition: Length, a: Length, b: Length) -> Length:
        if type(condition) is bool:
            return a if condition else b
        return self._op("select", condition, a, b)

    def _op(self, op: str, *operands: Length) -> Length:
        return wrap(self.t.ir, self.t.ir.op(op, *[raw(self.t.ir, x) for x in operands]))

    def require(self, condition: Length, problem: str, a: Length = 0, b: Length = 0) -> None:
        builder = self.t.ir
        if condition is False and type(a) is type(b) is int and self.t.is_sure_to_run():
            raise ShapeRefusal(problem.format(value=max(a, b), limit=min(a, b)))
        if condition is not True:
            with builder.when(builder.op("not", raw(builder, condition)), rare=True):
                lengths = [raw(builder, x) for x in (self.greatest(a, b), self.least(a, b))]
                self.t.check(lengths[0], lengths[1], faults.value_site(problem))

    def check_subscript(self, view: View, axis: int, position: Length, length: Length) -> None:
        t, base = self.t, view.base
        memory = base.array.memory if isinstance(base, Cells) else None
        slot = t.memories.index(memory) if memory in t.memories else None
        t.check(raw(t.ir, position), raw(t.ir, length), faults.subscript_site(axis, slot))

    def settled(self, length: Length) -> Length:
        if not isinstance(length, Symbol) or formula(length) is None:
            return length
        low, high = self.w.bounds.span(length)
        if low != high:
            return length
        return bool(low) if length.value.type == ir.BOOL else int(low)

    def note_ceiling(self, length: Length, ceiling: Length) -> None:
        if isinstance(length, Symbol) and length != ceiling:
            self.w.bounds.ceilings.setdefault(length.value, []).append(raw(self.t.ir, ceiling))

    def note_between(self, counter: ir.Value, start: ir.Value, stop: ir.Value) -> None:
        self.w.bounds.examples[counter] = [start, stop]

    def require_bounded(self, shape: Lengths, name: str) -> None:
        bounds = self.w.bounds
        doubtful = (n for n in shape if formula(n) is None and bounds.room(n) == math.inf)
        if any(bounds.tight_room(n) == math.inf for n in doubtful):
            raise _unbounded(f"The size given to `{name}`")

    def view_or_copy(self, view: View) -> View:
        assert isinstance(view.base, Derived)
        return view if self._is_contiguous(view.base.parent) else bases.ViewOrCopy.of(self.w, view)

    def _is_contiguous(self, view: View) -> bool:
        base: Any = view.base
        if type(base) is Cells:
            shape = self.view(base.array).shape
            number = self.arguments.get(base.array.memory)
            if number and not self.w.findings.ask(Question("contiguous", number)):
                return False
        elif not isinstance(base, bases.MADE):
            return False
        else:
            shape = base.shape
        own = View.of(base, [self.settled(length) for length in shape]).axes
        axes = [axis for axis in view.axes if axis.length != 1]
        own = tuple([axis for axis in own if axis.length != 1])[-len(axes) :]
        return not (axes and own) or (tuple(axes[1:]) == own[1:] and axes[0].steps == own[0].steps)

    def tabulate(self, shape: Lengths, element: Element, *, mutable: bool = False) -> View:
        w, key, shape = self.w, self._key(), tuple(map(self.settled, shape))
        trial = w.flow.trial(shape, element)
        with self.t.ir.inside():
            kind = self.kind(w.flow.any_of(trial.form))
        if mutable or key in w.findings.kept:
            return self._kept(key, kind, shape, element, trial.cost)
        if unrolls(shape, trial.cost):
            elements = [_firm(element(index)) for index in indices(shape)]
            return View.of(Listed(w, key, kind, shape, elements), shape)
        if trial.can_fault:
            w.flow.map(shape, trial.cost, element)
        return View.of(Lazy(w, key, kind, shape, element, trial), shape)

    def listed(self, shape: tuple[int, ...], elements: Sequence[Any], kind: Kind) -> View:
        key = self._key()
        if key not in self.w.findings.kept:
            return View.of(Listed(self.w, key, kind, shape, list(map(_firm, elements))), shape)

        def element(index: Lengths) -> Any:
            return elements[flat_position(index, shape)]

        return self._kept(key, kind, shape, element, None)

    def _key(self) -> Key:
        frame = self.t.frame
        place = frame.path, frame.node and position(frame.node)
        self.t.made.append(place)
        return place, self.t.made.count(place)

    def _kept(
        self, key: Key, kind: Kind, shape: Lengths, element: Element, cost: int | None
    ) -> View:
        """With no `cost`, the elements are stored one by one."""
        base, copy = self._allocated(key, kind, shape)
        view = View.of(base, base.shape).fixed(0, copy)
        with self.w.emitting() as code:
            if cost is None:
                for index in indices(shape):
                    view.put(index, element(index))
            else:
                self.w.flow.map(shape, cost, lambda index: view.put(index, element(index)))
        self.w.ledger.fills(code, base.array.memory)
        return view

    def _allocated(self, key: Key, kind: Kind, shape: Lengths) -> tuple[Kept, Length]:
        """Room for an array, in a copy that no variable holds from an earlier turn of a loop."""
        w, builder = self.w, self.t.ir
        rooms = [max(1, w.bounds.room(length)) for length in shape]
        if math.prod(rooms) * np.dtype(kind).itemsize > MAX_SCRATCH_BYTES:
            rooms = [max(1, w.bounds.tight_room(length)) for length in shape]
        if math.inf in rooms:
            raise _unbounded(f"The size of this array of {describe(kind)}, which must be stored,")
        if math.prod(rooms) > faults.MAX_KEY:
            raise Refusal(
                f"This array may need {math.prod(rooms):.2g} cells, and an index keeps at most "
                f"{MAX_SCRATCH_BYTES >> 20} MiB. Pass it as an argument"
            )
        for length, room in zip(shape, rooms, strict=True):
            self.require(length <= int(room), _OUTGROWN, length, int(room))
        held = [copy for here, copy in w.holders.get(key, ()) if builder.visible(here)]
        if len(held) >= w.findings.copies.get(key, 1):
            w.findings.copies[key] = len(held) + 1
        free: Length = len(held)
        for candidate in reversed(range(len(held))):
            taken = False
            for copy in held:
                taken = taken | self.equal(copy, candidate)
            free = self.select(taken, free, candidate)
        lengths = w.findings.copies.get(key, 1), *map(int, rooms)
        planes = None
        if rank(kind) >= REAL and (levels := open_levels(self.t)):
            planes = Planes(kind, levels, w.findings.planes[key], math.prod(lengths))
            lengths = len(planes.flags) * lengths[0], *lengths[1:]
        if (key, kind, lengths) not in self._memories:
            space: Any = "local" if self.t.item is None else "private"
            self._memories[key, kind, lengths] = arrays.fresh(self.t, space, kind, lengths)
        array, is_shared = self._memories[key, kind, lengths], key in w.findings.shared
        base = Kept(w, replace(array, planes=planes), key, w.flow.unknown(), (1, *shape), is_shared)
        return base, free

    def fold(self, shape: Lengths, element: Element, folding: Folding) -> Any:
        shape = tuple(map(self.settled, shape))
        spans = [self.w.bounds.span(n) if folding.ordered else (1, 1) for n in shape]
        ends = [[max(span[end], 0) for span in spans] for end in (0, 1)]
        least, most = (0 if 0 in factors else math.prod(factors) for factors in ends)
        return self.w.flow.fold(shape, (least, most), element, folding)

    def each(self, shape: Lengths, step: Callable[[Lengths], None]) -> None:
        self.w.flow.each(tuple(map(self.settled, shape)), _CHEAP, step)

    def each_cell(self, target: View, step: Callable[[Lengths], None], cost: int = _CHEAP) -> None:
        walk = self.w.flow.map if isinstance(target.base, Cells) else self.w.flow.each
        walk(tuple(map(self.settled, target.shape)), cost, step)

    def assign(self, target: View, element: Element) -> None:
        source = self.tabulate(target.shape, element)

        def store(index: Lengths) -> None:
            value = source.at(index)
            with self.w.emitting() as code:
                target.put(index, value)
            if isinstance(source.base, Lazy) and not isinstance(target.base, Derived):
                self.w.ledger.in_step(source.base.guess, code)

        cost = source.base.cost if isinstance(source.base, Lazy) else _CHEAP
        self.each_cell(target, store, cost)

    def check_guesses(self) -> None:
        """At the end of a run, note the arrays that it should have kept."""
        self.w.ledger.check(self.t.ir.body, self._overlap)

    def _overlap(self, a: ir.Memory, b: ir.Memory) -> bool:
        if a is b or a not in self.arguments or b not in self.arguments:
            return a is b
        numbers = sorted([self.arguments[a], self.arguments[b]])
        return bool(self.w.findings.ask(Question("overlap", *numbers)))


_OUTGROWN = (
    "an array grows in a loop, and has reached the length {value} where there is room for {limit}. "
    "Make it once, at its full size"
)


def _firm(value: Any) -> Any:
    """In an array a number is NumPy's, and wraps, whatever it was on the path that led there."""
    return replace(value, loose=0) if isinstance(value, Number) and value.loose else value


def _unbounded(what: str) -> Refusal:
    return Refusal(
        f"{what} depends on the index or on the data. Make the array as large as it can need to "
        "be, by a constant or an integer argument, and use a slice of it"
    )
