"""Rewrites the loops within an items loop so that its vectors gather less."""

from collections.abc import Callable
from dataclasses import replace

from hetero.compiler import ir
from hetero.compiler.builder import Builder
from hetero.compiler.ir import I64, Value
from hetero.compiler.lowering.copies import substituted
from hetero.compiler.lowering.divergence import Divergence
from hetero.compiler.lowering.widths import gathers


def for_vectors(items: ir.Items) -> ir.Items:
    """The same items, with each rewriting that saves gathers. Only a `Vectorizer` can run them."""
    if not _loops(items) or not gathers(items):
        return items
    items = replace(items, body=_with_loops(items.body, _hoisted))
    for position in range(len(_loops(items))):
        if _can_stagger(loop := _loops(items)[position], items):
            changed = replace(items, body=_with_loops(items.body, _staggered, loop))
            items = changed if gathers(changed) < gathers(items) else items
    return items


def _loops(items: ir.Items) -> list[ir.Loop]:
    return [x for x in ir.walk(items.body) if isinstance(x, ir.Loop)]


def _can_stagger(loop: ir.Loop, items: ir.Items) -> bool:
    """With a second way out, a lane might leave before the next joins, and all would take turns."""
    if not (counter := loop.counter) or counter.step.op != "constant":
        return False
    inner = list(ir.walk(loop.body))
    own = {x.label for x in inner if isinstance(x, ir.Block)}
    exits = sum(isinstance(x, ir.Exit) and x.label not in own for x in inner)
    goes_round = any(type(x) is ir.Assign and x.variable is counter.value.detail for x in loop.body)
    if abs(int(counter.step.detail)) != 1 or exits != 1 or not goes_round:
        return False
    stride = Divergence(items).stride
    return stride(counter.stop) == 0 and stride(counter.start) != 0


def _with_loops(
    body: ir.Body, rewrite: Callable[[ir.Loop], ir.Body], only: ir.Loop | None = None
) -> ir.Body:
    copy: list[ir.Statement] = []
    for statement in body:
        match statement:
            case ir.If(_, then, otherwise):
                then, otherwise = (_with_loops(arm, rewrite, only) for arm in (then, otherwise))
                copy.append(replace(statement, then=then, otherwise=otherwise))
            case ir.Block() | ir.Loop():
                inner = replace(statement, body=_with_loops(statement.body, rewrite, only))
                is_due = isinstance(inner, ir.Loop) and only in (None, statement)
                copy += rewrite(inner) if is_due else [inner]  # type: ignore[arg-type]
            case _:
                copy.append(statement)
    return tuple(copy)


def _hoisted(loop: ir.Loop) -> ir.Body:
    """Load first what every turn would load again, as LLVM can't do under a mask."""
    if any(map(ir.writes, ir.walk(loop.body))):
        return (loop,)
    staying: dict[ir.Statement, None] = dict.fromkeys(loop.body)
    ahead = []
    for value in loop.body:
        if not isinstance(value, Value):
            break  # what follows may not be reached, or be safe only after a check
        if value.args and not any(arg in staying for arg in value.args):
            ahead.append(value)
            del staying[value]
    return *ahead, replace(loop, body=tuple(staying))


def _staggered(loop: ir.Loop) -> ir.Body:
    """Let lanes that start at different places share one counter.

    In `range(depth[j], 0, -1)` or `range(i + 1, n)` all lanes end together. So the counter can
    start with the earliest, and the others join as it reaches them. That takes no more turns.
    """
    turn, counter = loop.body, loop.counter
    assert counter
    builder, shared, start = Builder(), ir.Variable(I64), counter.start
    op, rising = builder.op, counter.step.detail > 0
    initial = {x: builder.read(x) for x in _carried(turn) if x is not counter.value.detail}
    builder.assign(shared, builder.effect("least" if rising else "greatest", I64, start))
    with builder.inside() as body:
        current = builder.read(shared)
        with builder.when(op("le", start, current) if rising else op("le", current, start)):
            for variable, value in initial.items():  # the turns of other lanes have spoilt it
                joins = op("eq", start, current)
                builder.assign(variable, op("select", joins, value, builder.read(variable)))
            builder.splice([*substituted(turn, {counter.value: current})])
        builder.assign(shared, op("add", current, counter.step))
    builder.emit(ir.Loop(body))
    return builder.body


def _carried(turn: ir.Body) -> list[ir.Variable]:
    """The variables that a turn reads, and then sets for the next."""
    read: set[ir.Variable] = set()
    is_carried: dict[ir.Variable, bool] = {}
    for statement in ir.walk(turn):
        match statement:
            case Value("read"):
                read.add(statement.detail)
            case ir.Assign(variable):
                is_carried.setdefault(variable, variable in read)
    return [variable for variable in is_carried if is_carried[variable]]
