"""Branches, loops over shapes, and folds in the fixed order, as IR."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

from hetero.compiler import ir
from hetero.compiler.exactness import marks
from hetero.compiler.frontend import forms
from hetero.compiler.frontend.array_values.ledger import Ledger
from hetero.compiler.frontend.array_values.lengths import Bounds, Symbol, formula, raw, wrap
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Refusal
from hetero.compiler.selects import as_selects
from hetero.language.arrays.engine import BLOCK, SHORT, STRANDS, Element, Folding
from hetero.language.arrays.views import Length, Lengths, flat_position

MOST_REGISTERS = 64
"""The most elements that an array holds in registers."""
LOOP_COST = 1000
"""What a loop counts for, in operations, when it is weighed whether to copy or to repeat code."""
_UNROLLED_COST = 4000
_LEVELS = 34
"""Enough for the tree over the blocks of any array."""

Form: TypeAlias = Any
Step: TypeAlias = Callable[[Any, Any], Any]
"""Gives the next state, from a position or an index and the state."""


class Trial(NamedTuple):
    """What some code would give and cost."""

    form: Form
    cost: int
    can_fault: bool


def is_small(shape: Lengths) -> bool:
    return all(type(n) is int for n in shape) and math.prod(shape) <= MOST_REGISTERS


def indices(shape: Lengths) -> Iterator[Lengths]:
    return itertools.product(*map(range, shape))


def unrolls(shape: Lengths, cost: int) -> bool:
    return is_small(shape) and (math.prod(shape) - 1) * cost <= _UNROLLED_COST


class Flow:
    def __init__(self, t: Tracer, ledger: Ledger, bounds: Bounds) -> None:
        self.t, self._ledger, self._bounds = t, ledger, bounds
        self.on_trial = False
        self.weight = 0
        """The cost, beyond its operations, of the code so far."""
        self.depth = 0
        """How many of the loops made here are open."""
        self._types: dict[Form, list[ir.Type]] = {}
        self._cells: dict[Any, ir.Memory] = {}

    def unknown(self, type_: ir.Type = ir.I64) -> ir.Value:
        """A value of which nothing is known. Unused, it marks a place in the code."""
        return self.t.ir.read(ir.Variable(type_))

    def any_of(self, form: Form) -> Any:
        """Some value of a form, for code that will be thrown away."""
        return forms.assemble(self.t, form, map(self.unknown, self._types[form]))

    def trial(self, shape: Lengths, element: Element) -> Trial:
        """Trace an element at no index in particular, and throw the code away."""
        t, builder = self.t, self.t.ir
        before = self.on_trial, self.weight, builder.size, t.bounded
        notes, self.on_trial = len(t.notes), True
        try:
            with builder.inside() as body:
                value = element(tuple([Symbol(self.unknown(), builder) for _ in shape]))
                form = self.form_of(value)
            cost = builder.size - before[2] + self.weight - before[1]
        finally:
            self.on_trial, self.weight, builder.size, t.bounded = before
        del t.notes[notes:]
        return Trial(form, cost, any(map(_can_fault, ir.walk(body))))

    def form_of(self, *values: Any) -> Form:
        """The form that holds each of some elements, ready for `any_of`."""
        form = reduce(forms.meet, map(forms.form_of, values))
        if isinstance(form, forms.Clash):
            raise Refusal(f"An element of this array {form.reason}")
        if form not in self._types:
            with self.t.ir.inside():
                self._types[form] = [x.type for x in forms.flatten(self.t, values[0], form)]
        return form

    def branch(self, condition: ir.Value, *arms: Callable[[], Any], rare: bool = False) -> Any:
        t, builder = self.t, self.t.ir
        if condition.op == "constant":
            return arms[not condition.detail]()
        outcomes = []
        for arm in arms:
            with builder.inside() as body:
                outcomes.append((body, arm()))
        form = self.form_of(*[value for _, value in outcomes])
        label, results = ir.Label(), list[ir.Variable]()
        for body, value in outcomes:
            with builder.inside(body):
                parts = forms.flatten(t, value, form)
                results = results or [ir.Variable(part.type) for part in parts]
                self._leave(label, results, parts)
        test = ir.If(condition, outcomes[0][0], outcomes[1][0], rare)
        block = ir.Block(label, [test], tuple(results))
        if (chosen := as_selects(builder, block)) is None:
            builder.emit(block)
            chosen = {variable: builder.read(variable) for variable in results}
        return forms.assemble(t, form, (chosen[variable] for variable in results))

    def _leave(self, label: ir.Label, results: list[ir.Variable], parts: list[ir.Value]) -> None:
        self._assign(results, parts)
        self.t.ir.emit(ir.Exit(label))

    def _assign(self, variables: list[ir.Variable], values: list[ir.Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            self.t.ir.assign(variable, value)

    def _in_role(self, role: ir.Role, work: Callable[[], Any], form: Form = None) -> Any:
        """Put some work in a block of its own. With a `form`, it gives a value."""
        t, builder, label, results = self.t, self.t.ir, ir.Label(), list[ir.Variable]()
        with builder.inside() as body:
            value = work()
            if form:
                parts = forms.flatten(t, value, form)
                results = [ir.Variable(part.type) for part in parts]
                self._leave(label, results, parts)
        builder.emit(ir.Block(label, body, tuple(results), role))
        return forms.assemble(t, form, map(builder.read, results)) if form else None

    def _is_short(self, length: Length) -> bool:
        """Of a length that a launch's scalars don't tell."""
        return formula(length) is None and self._bounds.span(length)[1] <= SHORT

    def each(self, shape: Lengths, cost: int, step: Callable[[Lengths], Any]) -> None:
        def stateless(index: Lengths, state: None) -> None:
            step(index)

        self.nest(shape, cost, stateless)

    def map(self, shape: Lengths, cost: int, step: Callable[[Lengths], Any]) -> None:
        """`each`, for steps that are independent. A team may share its innermost loop."""
        if not shape or unrolls(shape[-1:], cost):
            self.each(shape, cost, step)
            return

        def row(index: Lengths, _: None) -> None:
            def turn(k: Length, _: None) -> None:
                self._in_role("turn", partial(step, (*index, k)))

            role: ir.Role = "short" if self._is_short(shape[-1]) else "map"
            self._in_role(role, partial(self.loop, shape[-1], turn))

        self.nest(shape[:-1], _UNROLLED_COST + 1, row)

    def loop(self, count: Length, step: Step, state: Any = None, form: Form = None) -> Any:
        """`state = step(k, state)` for each k below `count`, with a state of one form."""
        t, builder, form = self.t, self.t.ir, form or forms.form_of(state)
        if count == 0:
            return state
        zero, stop, parts = builder.constant(0), raw(builder, count), forms.flatten(t, state, form)
        carried, results = ([ir.Variable(x.type) for x in parts] for _ in range(2))
        counter, label = ir.Variable(ir.I64), ir.Label()
        self.depth, self.weight, t.bounded = self.depth + 1, self.weight + LOOP_COST, False
        with builder.inside() as around:
            with builder.when(builder.op("le", stop, 0)):
                self._leave(label, results, parts)
            self._assign([counter, *carried], [zero, *parts])
            with builder.inside() as body:
                position = builder.read(counter)
                state = forms.assemble(t, form, map(builder.read, carried))
                parts = forms.flatten(t, step(Symbol(position, builder), state), form)
                following = builder.op("add", position, 1)
                with builder.when(builder.op("le", stop, following)):
                    self._leave(label, results, parts)
                self._assign([counter, *carried], [following, *parts])
            builder.emit(ir.Loop(body, ir.Counter(position, zero, stop, builder.constant(1))))
        builder.emit(ir.Block(label, around, tuple(results)))
        self.depth -= 1
        return forms.assemble(t, form, map(builder.read, results))

    def nest(
        self, shape: Lengths, cost: int, step: Step, state: Any = None, form: Form = None
    ) -> Any:
        """A `loop` over the indices of a shape. Short axes at the end unroll, if they are cheap."""

        def inner(index: Lengths, state: Any) -> Any:
            if not (rest := shape[len(index) :]):
                return step(index, state)
            if unrolls(rest, cost) and (not index or math.prod(rest) <= SHORT or is_small(shape)):
                for k in range(rest[0]):
                    state = inner((*index, k), state)
                return state
            return self.loop(rest[0], lambda k, state: inner((*index, k), state), state, form)

        return inner((), state)

    def fold(
        self, shape: Lengths, span: tuple[float, float], element: Element, folding: Folding
    ) -> Any:
        """`span` bounds the number of elements."""
        combine, identity, ordered, _ = folding
        form, narrower = self.form_of(identity), None
        while form != narrower:
            trial = self.trial(shape, partial(self._sample_step, element, folding, form))
            with self.t.ir.inside():
                form, narrower = self.form_of(self.any_of(form), self.any_of(trial.form)), form
        if unrolls(shape, trial.cost):
            return folding.of(map(element, indices(shape)), math.prod(shape))
        role = self._role_of(shape, element, folding, form)
        if role:
            element = partial(self._as_turn, element, form)

        def step(index: Lengths, total: Any) -> Any:
            position, value = flat_position(index, shape), element(index)
            is_first = raw(self.t.ir, position <= 0 if ordered or position == 0 else False)
            return self.branch(is_first, lambda: value, lambda: combine(total, value))

        in_turn = partial(self.nest, shape, trial.cost, step, identity, form)
        in_strands = partial(self._strands, shape, span[1], trial.cost, element, folding, form)
        if role:
            is_short = ordered or self._is_short(shape[0])
            in_turn = partial(self._in_role, replace(role, is_short=is_short), in_turn, form)
            in_strands = partial(self._in_role, role, in_strands, form)
        if not ordered or span[1] <= SHORT:
            return in_turn()
        if span[0] > SHORT:
            return in_strands()
        return self.branch(raw(self.t.ir, math.prod(shape) <= SHORT), in_turn, in_strands)

    def _as_turn(self, element: Element, form: Form, index: Lengths) -> Any:
        return self._in_role("turn", partial(element, index), form)

    def _role_of(
        self, shape: Lengths, element: Element, folding: Folding, form: Form
    ) -> ir.Fold | None:
        """What a team must know to share a fold, if it can."""
        if len(shape) != 1 or self.on_trial or self.trial(shape, element).form != form:
            return None
        t, builder = self.t, self.t.ir
        with builder.inside():
            identity = forms.flatten(t, folding.identity, form)
            operands = [self.unknown(x.type) for x in 2 * identity]
            parts = iter(operands)
            a, b = forms.assemble(t, form, parts), forms.assemble(t, form, parts)
            with builder.inside() as body:
                combined = forms.flatten(t, (folding.in_any_order or folding.combine)(a, b), form)
        statements = [x for x in body if not (isinstance(x, ir.Value) and x.op == "mark")]
        is_plain = all(isinstance(x, ir.Value) and x.detail is None for x in statements)
        if not is_plain or any(map(_can_fault, body)) or any(x.op != "constant" for x in identity):
            return None
        # A strand that has no elements must change nothing, and 1 + 0j changes an infinity.
        pairs = zip(combined, operands, operands[len(identity) :], strict=False)
        if folding.ordered and any(set(total.args) != {x, y} for total, x, y in pairs):
            return None
        return ir.Fold(
            tuple(identity), tuple(operands), statements, tuple(combined), folding.ordered
        )

    def _sample_step(self, element: Element, folding: Folding, form: Form, index: Lengths) -> Any:
        return folding.combine(self.any_of(form), element(index))

    def _strands(
        self, shape: Lengths, most: float, cost: int, element: Element, folding: Folding, form: Form
    ) -> Any:
        """`Folding.of` for a long array, with a stack of the blocks that still lack a partner."""
        builder, combine, identity = self.t.ir, folding.combine, folding.identity
        count, (load, store) = math.prod(shape), self._room(form)

        def halve(elements: Length) -> None:
            last = self._select(elements < STRANDS, elements, STRANDS) - 1

            def join(turn: Length, _: None) -> None:
                k = below = last - turn
                for bits in (1, 2, 4):
                    below = below | self._shifted("shr", below, bits)
                partner = k & self._shifted("shr", below, 1)
                store(partner, combine(load(partner), load(k)))

            self.loop(last, join)

        def climb(block: Length, is_last: Length, level: Length, total: Any) -> Any:
            """As in adding 1 in binary, a block joins each full level that it carries into."""
            bit = self._shifted("shl", 1, level)
            low = (block + 1) & (2 * bit - 1)
            with builder.when(builder.op("eq", low.value, bit.value)):
                store(STRANDS + level, total)
            joins = ((block & bit) > 0) & (is_last | (low <= 0))
            return self.branch(
                joins.value, lambda: combine(load(STRANDS + level), total), lambda: total
            )

        def step(index: Lengths, _: None) -> None:
            position, value = flat_position(index, shape), element(index)
            strand, within = position & (STRANDS - 1), position & (BLOCK - 1)
            earlier = load(strand)
            earlier = self.branch(raw(builder, within < STRANDS), lambda: identity, lambda: earlier)
            store(strand, combine(earlier, value))
            if most <= BLOCK:
                return
            is_last = position + 1 >= count
            with builder.when(raw(builder, is_last | (within >= BLOCK - 1)), rare=True):
                halve(within + 1)
                levels = self._select(count <= BLOCK, 0, _LEVELS)
                up = partial(climb, position // BLOCK, is_last)
                store(0, self.loop(levels, up, load(0), form))

        self.nest(shape, cost if most <= BLOCK else _UNROLLED_COST + 1, step)
        if most <= BLOCK:
            halve(count)
        return load(0)

    def _select(self, condition: Length, a: Length, b: Length) -> Length:
        builder = self.t.ir
        return wrap(builder, builder.op("select", *[raw(builder, x) for x in (condition, a, b)]))

    def _shifted(self, op: str, number: Length, bits: Length) -> Length:
        builder = self.t.ir
        return wrap(builder, builder.op(op, raw(builder, number), raw(builder, bits)))

    def _room(self, form: Form) -> tuple[Callable[[Length], Any], Callable[[Length, Any], None]]:
        """How to load and store the partial totals. Folds that don't nest share their memory."""
        t, builder, types = self.t, self.t.ir, self._types[form]
        space: Any = "local" if t.item is None else "private"
        memories = []
        for part, type_ in enumerate(types):
            cell = type_._replace(kind="u") if type_ == ir.BOOL else type_
            memory = ir.Memory(space, cell, STRANDS + _LEVELS)
            memories.append(self._cells.setdefault((space, cell, part, self.depth), memory))
        self._ledger.scratch.update(memories)

        def load(position: Length) -> Any:
            cells = [builder.load(memory, raw(builder, position)) for memory in memories]
            pairs = zip(cells, types, strict=True)
            parts = [x if x.type == type_ else builder.op("ne", x, 0) for x, type_ in pairs]
            return forms.assemble(t, form, iter(parts))

        def store(position: Length, value: Any) -> None:
            for memory, part in zip(memories, forms.flatten(t, value, form), strict=True):
                builder.store(memory, raw(builder, position), builder.cast(part, memory.type))

        return load, store


def _can_fault(statement: ir.Statement) -> bool:
    mark = statement.detail if isinstance(statement, ir.Value) else None
    is_checked = isinstance(mark, marks.Within | marks.Fits) and mark.site is not None
    return is_checked or isinstance(statement, ir.Check)
