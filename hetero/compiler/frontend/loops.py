"""`for` and `while`: unrolled, at run time, or over the items of a group."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from hetero.compiler import faults, ir
from hetero.compiler.frontend import expressions, forms, groups, iteration, looseness, statements
from hetero.compiler.frontend.casts import integer, number
from hetero.compiler.frontend.joins import Join, note
from hetero.compiler.frontend.tracer import LoopExits, Tracer
from hetero.compiler.frontend.values import (
    NeedsUnrolling,
    OneShot,
    Range,
    Refusal,
    RunTimeFilter,
    Sweep,
    Unusable,
)
from hetero.compiler.notes import EVERY_TURN
from hetero.compiler.source import assigned_names, only_updated, position

_SHORT = 16
_COPIES = 64
"""Loops of up to `_SHORT` turns unroll unasked, until a nest of them has made this many copies."""


def loop(t: Tracer, node: ast.For | ast.While) -> None:
    run = (
        partial(_for_loop, t, node) if isinstance(node, ast.For) else partial(_while_loop, t, node)
    )
    if not node.orelse:
        run()
        return
    frame, breaks = t.frame, Join(t, (position(node), "break"))
    frame.past_else[node] = breaks
    run()
    del frame.past_else[node]
    with t.nested():
        statements.run(t, node.orelse)
    breaks.arrive(frame.variables)
    t.visit(node)
    frame.variables = breaks.close()


def _for_loop(t: Tracer, node: ast.For) -> None:
    iterable = expressions.evaluate(t, node.iter)
    with t.nested():
        if isinstance(iterable, Sweep):
            _items_loop(t, node, iterable)
        elif isinstance(iterable, OneShot) and iterable.walk:
            _generator_loop(t, node, iteration.unrolled(t, iterable), *iterable.walk)
        elif counted := iteration.counted(t, iterable):
            _counted_loop(t, node, *counted)
        else:
            _unroll(t, node, iteration.unrolled(t, iterable))


def _while_loop(t: Tracer, node: ast.While) -> None:
    def turn(breaks: Join) -> None:
        condition = expressions.condition(t, node.test)
        leave_if(t, t.ir.op("not", condition), breaks)
        if t.alive:
            _turn(t, node, breaks)

    breaks = Join(t, (position(node), "after"))
    with t.nested():
        _repeat(t, node, assigned_names(node), breaks, turn)
    t.frame.variables = breaks.close()


def _generator_loop(
    t: Tracer, node: ast.For, items: Iterator[Any], span: Range, item: Callable[[Any], Any]
) -> None:
    """Unrolled, unless its length or a filter is known only at run time."""
    if iteration.constant_range(span) is not None:
        restore = t.snapshot()
        try:
            return _unroll(t, node, items)
        except RunTimeFilter:
            restore()
    return _count(t, node, span, item, can_unroll=False)


def _counted_loop(t: Tracer, node: ast.For, span: Range, item: Callable[[Any], Any]) -> None:
    turns = iteration.constant_range(span)
    if turns is not None and not turns[min(_SHORT, _COPIES // t.unrolled_copies) :]:
        outer = t.unrolled_copies
        t.unrolled_copies *= max(1, len(turns))
        _unroll(t, node, map(item, turns))
        t.unrolled_copies = outer
        return
    restore = t.snapshot()
    try:
        _count(t, node, span, item, can_unroll=turns is not None)
    except NeedsUnrolling as need:
        if need.loop is not node:
            raise
        restore()
        _unroll(t, node, map(item, iteration.unrolled(t, span)))


def _unroll(t: Tracer, node: ast.For, items: Iterator[Any]) -> None:
    frame, breaks = t.frame, Join(t, (position(node), "after"))
    outer, names = frame.path, set(assigned_names(node)) - set(assigned_names(node.target))
    for count, item in enumerate(items):
        frame.path = t.step(node.iter, count)
        before = {x: frame.variables.get(x) for x in names}
        statements.assign(t, node.target, item)
        _turn(t, node, breaks)
        looseness.tallied(t, before, frame.variables)
        frame.path = outer
        if not t.alive:
            break
    breaks.arrive(frame.variables)
    frame.variables = breaks.close()


def _count(
    t: Tracer, node: ast.For, span: Range, item: Callable[[Any], Any], *, can_unroll: bool
) -> None:
    """A run-time loop, tested at the bottom so that what it sets is known to be set after it."""
    frame, op = t.frame, t.ir.op
    start, stop, step = (integer(t, x, "A range's argument") for x in vars(span).values())
    t.require(op("ne", step, 0), faults.STEP_SITE)
    rising = op("lt", 0, step)
    counter, breaks = ir.Variable(ir.I64), Join(t, (position(node), "after"))
    empty = op("select", rising, op("le", stop, start), op("le", start, stop))
    leave_if(t, empty, breaks, skipped_loop=True)

    def enter(current: ir.Value) -> None:
        for name in assigned_names(node.target):  # as a generator's filter leaves them
            frame.variables[name] = Unusable(forms.UNSET.reason)
        value = item(number(int, current))
        if t.alive:
            statements.assign(t, node.target, value)

    def turn(breaks: Join) -> ir.Counter:
        current = t.ir.read(counter)
        t.arrays.note_between(current, start, stop)
        if can_unroll:
            t.counters[current] = node
        _turn(t, node, breaks, partial(enter, current))
        if t.alive:
            leave_if(t, _is_last(t, current, stop, step), breaks)
            t.ir.assign(counter, op("add", current, step))
        return ir.Counter(current, start, stop, step)

    if t.alive:
        t.ir.assign(counter, start)
        outer, frame.path = frame.path, t.step(node.iter, EVERY_TURN)
        targets = assigned_names(node.target)
        _repeat(t, node, tuple(x for x in assigned_names(node) if x not in targets), breaks, turn)
        frame.path = outer
    frame.variables = breaks.close()


def _is_last(t: Tracer, current: ir.Value, stop: ir.Value, step: ir.Value) -> ir.Value:
    op = t.ir.op
    if step.op == "constant" and step.detail == 1:
        return op("le", stop, op("add", current, step))
    # Distances are compared, unsigned, since `current + step` may overflow.
    rising = op("lt", 0, step)
    left = op("select", rising, op("sub", stop, current), op("sub", current, stop))
    stride = op("select", rising, step, op("neg", step))
    return op("le", t.ir.cast(left, ir.U64), t.ir.cast(stride, ir.U64))


def leave_if(t: Tracer, condition: ir.Value, breaks: Any, *, skipped_loop: bool = False) -> None:
    if condition.op != "constant":
        with t.ir.when(condition):
            breaks.arrive(t.frame.variables, skipped_loop=skipped_loop)
        t.alive = True
    elif condition.detail:
        breaks.arrive(t.frame.variables, skipped_loop=skipped_loop)


def _turn(
    t: Tracer,
    node: ast.For | ast.While,
    breaks: Join | None,
    enter: Callable[[], None] = lambda: None,
) -> None:
    """Trace a loop's body once."""
    frame, continues = t.frame, Join(t, (position(node), "continue"))
    frame.loops.append(LoopExits(breaks and frame.past_else.get(node, breaks), continues))
    enter()
    statements.run(t, node.body)
    frame.loops.pop()
    t.visit(node)
    continues.arrive(frame.variables if breaks else {})
    frame.variables = continues.close()


def _repeat(
    t: Tracer,
    node: ast.For | ast.While,
    names: tuple[str, ...],
    breaks: Join,
    turn: Callable[[Join], ir.Counter | None],
) -> None:
    """Emit a run-time loop. Its body is traced again for as long as its variables' types widen."""
    frame, restore, edges = t.frame, t.snapshot(), len(breaks.edges)
    in_place = {x for x in only_updated(node) if t.arrays.is_array(frame.variables.get(x))}
    carried = {
        x: forms.form_of(frame.variables[x])
        for x in names
        if x in frame.variables and x not in in_place
    }
    sources = {x: [frame.variables[x]] for x in carried}

    def flattened() -> list[ir.Value]:
        pairs = ((frame.variables.get(name), form) for name, form in carried.items())
        return [part for value, form in pairs for part in forms.flatten(t, value, form)]

    def carry(values: list[ir.Value]) -> None:
        for variable, value in zip(registers, values, strict=True):
            t.ir.assign(variable, value)

    while True:
        initial = flattened()
        registers = [ir.Variable(value.type) for value in initial]
        carry(initial)
        with t.ir.inside() as body:
            current = iter([t.ir.read(variable) for variable in registers])
            heads = {
                x: looseness.merged(t, forms.assemble(t, form, current), sources[x], in_loop=True)
                for x, form in carried.items()
            }
            frame.variables |= heads
            counter = turn(breaks)
            wider, looser = carried, False
            if t.alive:
                for name, head in heads.items():
                    sources[name].append(end := frame.variables[name])
                    looser |= looseness.merged(t, head, [end], in_loop=True) is not head
                wider = {
                    name: forms.meet(form, forms.form_of(frame.variables[name]))
                    for name, form in carried.items()
                }
                if wider == carried:
                    carry(flattened())
        if wider == carried and not looser:
            break
        carried = wider
        restore()
        del breaks.edges[edges:]

    for name, form in carried.items():
        note(t, (position(node), "head"), name, form)
    t.ir.emit(ir.Loop(body, counter))
    t.alive, t.bounded = False, t.bounded and frame.internal


def _items_loop(t: Tracer, node: ast.For, sweep: Sweep) -> None:
    frame, names = t.frame, assigned_names(node)
    before = frame.variables
    for name in names:
        is_outer = name in before and not isinstance(before[name], Unusable)
        in_place = name in only_updated(node) and t.arrays.is_array(before.get(name))
        if is_outer and in_place:
            names = tuple(x for x in names if x != name)
        elif is_outer and name not in assigned_names(node.target):
            stores = (x for x in ast.walk(node) if isinstance(x, ast.Name) and x.id == name)
            t.visit(next((x for x in stores if isinstance(x.ctx, ast.Store)), node))
            raise Refusal(
                f"`{name}` belongs to the whole group, so an item can't assign it. "
                "Use `group.private`, `group.local` or another name"
            )
    outer, frame.path, frame.variables = frame.path, t.step(node.iter, EVERY_TURN), dict(before)
    with groups.each_item(t, sweep) as item:
        statements.assign(t, node.target, item)
        _turn(t, node, None)
    gone = Unusable("was set in an items loop, and ended with it. Keep it in `group.private`")
    frame.path, frame.variables, t.alive = outer, before | dict.fromkeys(names, gone), True
