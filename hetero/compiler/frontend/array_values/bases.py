"""Where the elements of an array come from: memory, registers, a function or a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.compiler import ir
from hetero.compiler.frontend import arrays
from hetero.compiler.frontend.array_values.flow import LOOP_COST, Flow, Trial
from hetero.compiler.frontend.array_values.ledger import Findings, Guess, Key, Ledger
from hetero.compiler.frontend.array_values.lengths import Bounds, raw, wrap
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Array, Refusal, is_number
from hetero.language.arrays.engine import Element
from hetero.language.arrays.views import Derived, Length, Lengths, View, flat_position
from hetero.language.promotion import KINDS, Kind

_FEW = 8
"""Among so many registers, a run-time subscript chooses; more are better off in memory."""
_COSTLY = 40
"""An element that costs more is kept rather than computed twice, if its array is `_MODEST`."""
_MODEST, _HUGE = 1 << 12, 1 << 20


@dataclass(eq=False)
class Workshop:
    """What the arrays of one run of the front end share."""

    t: Tracer
    findings: Findings
    ledger: Ledger
    flow: Flow
    bounds: Bounds
    tables: dict[tuple[ir.Type, bytes], ir.Memory] = field(default_factory=dict)
    holders: dict[Key, list[tuple[ir.Value, Length]]] = field(default_factory=dict)
    """Where paths met, which copy of an array from some place a variable held from there on."""

    def nesting(self) -> int:
        return self.flow.depth + sum(len(frame.loops) for frame in self.t.frames)

    def pick(self, position: Length, choices: Sequence[Callable[[], Any]], first: int = 0) -> Any:
        if type(position) is int or len(choices) == 1:
            return choices[position - first if len(choices) > 1 else 0]()
        middle = len(choices) // 2
        lower = partial(self.pick, position, choices[:middle], first)
        upper = partial(self.pick, position, choices[middle:], first + middle)
        return self.flow.branch(raw(self.t.ir, position < first + middle), lower, upper)

    @contextmanager
    def emitting(self) -> Iterator[list[ir.Statement]]:
        """Gives a list that afterwards holds the statements that were emitted."""
        body, emitted = self.t.ir.body, list[ir.Statement]()
        start = len(body)
        yield emitted
        emitted += body[start:]


@dataclass(frozen=True, eq=False)
class Cells:
    """An argument, or an array of a group."""

    w: Workshop
    array: Array

    @property
    def kind(self) -> Kind:
        return self.array.kind

    def load(self, index: Lengths) -> Any:
        return arrays.Cell(self.strided(View(self, index, ()))).load(self.w.t)

    def store(self, index: Lengths, value: Any) -> None:
        arrays.Cell(self.strided(View(self, index, ()))).store(self.w.t, value)

    def strided(self, view: View) -> Array:
        builder = self.w.t.ir

        def moved(start: ir.Value, index: Lengths) -> ir.Value:
            for position, stride in zip(index, self.array.strides, strict=True):
                start = builder.op("add", start, builder.op("mul", raw(builder, position), stride))
            return start

        return replace(
            self.array,
            offset=moved(self.array.offset, view.origin),
            shape=tuple([raw(builder, length) for length in view.shape]),
            strides=tuple([moved(builder.constant(0), axis.steps) for axis in view.axes]),
        )


@dataclass(frozen=True, eq=False)
class Kept(Cells):
    """An array that the kernel made, in memory. Its first axis chooses among copies."""

    key: Key
    birth: ir.Value
    shape: Lengths
    is_shared: bool

    def store(self, index: Lengths, value: Any) -> None:
        if self.array.memory.space == "local" and self.w.t.item is not None:
            raise Refusal(
                "This array was made outside the items loop, so an item can't change it. "
                "Use `group.local`, or make it inside"
            )
        super().store(index, value)


@dataclass(eq=False)
class Table:
    """Constants, which go to the device if a subscript is not a constant."""

    w: Workshop
    cells: NDArray[Any]

    @property
    def kind(self) -> Kind:
        return KINDS[self.cells.dtype.type]

    def load(self, index: Lengths) -> Any:
        w = self.w
        if all(type(k) is int and 0 <= k < n for k, n in zip(index, self.cells.shape, strict=True)):
            return self.kind(self.cells[index])
        if w.flow.on_trial or not self.cells.size:
            return w.flow.any_of(w.flow.form_of(self.kind(0)))
        contents, cell = self.cells.tobytes(), arrays.cell_type(self.kind)
        memory = ir.Memory("table", cell, len(contents) * 8 // cell.bits, contents)
        memory = w.tables.setdefault((cell, contents), memory)
        offset = raw(w.t.ir, flat_position(index, self.cells.shape))
        return arrays.Cell(Array(self.kind, memory, offset, (), ())).load(w.t)

    def store(self, index: Lengths, value: Any) -> None:
        raise Refusal("An array from outside the kernel is read-only. Pass it as an argument")


@dataclass(eq=False)
class Listed:
    """Elements in registers."""

    w: Workshop
    key: Key
    kind: Kind
    shape: tuple[int, ...]
    elements: Sequence[Any]
    is_written: bool = False

    def load(self, index: Lengths) -> Any:
        w, position, elements = self.w, flat_position(index, self.shape), self.elements
        if type(position) is int and 0 <= position < len(elements) and not self.is_written:
            return elements[position]
        if elements and type(position) is not int and not (self.is_written or w.flow.on_trial):
            if all(type(element) is self.kind for element in elements):
                return Table(w, np.array(elements)).load((position,))
            if not self._is_better_kept():
                return w.pick(
                    position, [partial(elements.__getitem__, k) for k in range(len(elements))]
                )
            w.findings.kept.add(self.key)
        return w.flow.any_of(w.flow.form_of(*elements or [self.kind(0)]))

    def _is_better_kept(self) -> bool:
        return len(self.elements) > _FEW and all(map(is_number, self.elements))

    def store(self, index: Lengths, value: Any) -> None:
        self.w.findings.kept.add(self.key)
        self.is_written = True


@dataclass(eq=False, kw_only=True)
class Copied(Listed):
    """Registers that stand for one of several small arrays, by the path that was taken.

    That is right for as long as neither it nor they are written.
    """

    sources: tuple[Any, ...]

    def __post_init__(self) -> None:
        self._guess = Guess(self.w.flow.unknown(), self.give_up)

    def give_up(self) -> None:
        self.w.findings.share(x.key for x in self.sources if isinstance(x, MADE))

    def load(self, index: Lengths) -> Any:
        in_memory = [source for source in self.sources if isinstance(source, Cells)]
        if in_memory:
            here = self.w.flow.unknown()
            for source in in_memory:
                made = source.birth if isinstance(source, Kept) else None
                self.w.ledger.stands_for(self._guess, here, source.array.memory, made)
        return super().load(index)

    def _is_better_kept(self) -> bool:
        return False

    def store(self, index: Lengths, value: Any) -> None:
        self.give_up()
        self.is_written = True


class Lazy:
    """Elements that are computed where they are read. What can fail has been checked before."""

    def __init__(
        self, w: Workshop, key: Key, kind: Kind, shape: Lengths, element: Element, trial: Trial
    ) -> None:
        self.w, self.key, self.kind, self.shape = w, key, kind, shape
        self._element, self.form, self.cost = element, trial.form, trial.cost
        self.guess = Guess(w.flow.unknown(), partial(w.findings.kept.add, key))
        self._nesting, self._reads = w.nesting(), 0
        self._known: dict[tuple[bool, Lengths], tuple[ir.Value, Any]] = {}

    def load(self, index: Lengths) -> Any:
        w, t = self.w, self.w.t
        here, value = self._known.get((w.flow.on_trial, index), (None, None))
        if here and t.ir.visible(here):
            return value
        if not w.flow.on_trial and self._is_better_kept(index):
            w.findings.kept.add(self.key)
        if w.flow.on_trial or self.key in w.findings.kept:
            w.flow.weight += self.cost
            value = w.flow.any_of(self.form)
        else:
            before, notes = (t.checked, t.ir.span), len(t.notes)
            t.checked, t.ir.span = False, self.guess.birth.span
            with w.emitting() as code:
                value = self._element(index)
            w.ledger.rests_on(self.guess, code)
            t.checked, t.ir.span = before
            del t.notes[notes:]
        self._known[w.flow.on_trial, index] = w.flow.unknown(), value
        return value

    def _is_better_kept(self, index: Lengths) -> bool:
        self._reads += 1
        moving = sum(type(position) is not int for position in index)
        is_repeated = self._reads > 1 or self.w.nesting() - self._nesting > moving
        if not is_repeated or self.cost < _COSTLY or not isinstance(self.form, type):
            return False
        size = math.prod(map(self.w.bounds.room, self.shape))
        return size <= (_MODEST if self.cost < LOOP_COST else _HUGE)

    def store(self, index: Lengths, value: Any) -> None:
        self.w.findings.kept.add(self.key)


MADE = Kept, Listed, Lazy
"""The bases of arrays that the kernel made."""


@dataclass(frozen=True, eq=False)
class Either:
    """One of several arrays of one shape, by the path that was taken."""

    w: Workshop
    which: Length
    views: Sequence[View]

    @property
    def kind(self) -> Kind:
        return self.views[0].kind

    def load(self, index: Lengths) -> Any:
        return self.w.pick(self.which, [partial(view.at, index) for view in self.views])

    def store(self, index: Lengths, value: Any) -> None:
        self.w.pick(self.which, [partial(view.put, index, value) for view in self.views])


@dataclass(frozen=True, eq=False)
class ViewOrCopy(Derived):
    """A row that NumPy might give as either, so it is good only while the two don't differ."""

    w: Workshop
    guess: Guess

    @staticmethod
    def of(w: Workshop, row: View) -> View:
        def refuse() -> None:
            raise Refusal(
                "NumPy may or may not copy an array that is not contiguous when it reshapes it, "
                "and a write makes that matter here. Reshape a `.copy()`, or use subscripts",
                birth.span,
            )

        birth = w.flow.unknown()
        return View.of(ViewOrCopy(row, w, Guess(birth, refuse)), row.shape)

    def load(self, index: Lengths) -> Any:
        with self.w.emitting() as code:
            value = self.parent.at(index)
        self.w.ledger.rests_on(self.guess, code)
        return value

    def store(self, index: Lengths, value: Any) -> None:
        self.guess.on_failure()


def whole(w: Workshop, array: Array) -> View:
    return View.of(Cells(w, array), [wrap(w.t.ir, length) for length in array.shape])
