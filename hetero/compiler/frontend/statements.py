"""Python's statements."""

from __future__ import annotations

import ast
from typing import Any

from hetero.compiler import faults
from hetero.compiler.frontend import arrays, calls, expressions, iteration, joins, loops, overloads
from hetero.compiler.frontend.array_values import syntax
from hetero.compiler.frontend.casts import truth
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Refusal, is_int_member, noun
from hetero.compiler.ir import BOOL, Value
from hetero.compiler.notes import RESULT
from hetero.compiler.source import SYMBOLS, raised
from hetero.language import enums
from hetero.language.arrays import elementwise
from hetero.language.arrays.indexing import row
from hetero.language.trees import is_frozen

_REMEDIES: dict[type[ast.stmt], str] = {
    ast.Global: "A kernel can't change a global. Write to an array, or return the value",
    ast.Nonlocal: "A helper can't change an outer variable. Return the value",
    ast.Import: "A kernel can't import. Import at the top of the file",
    ast.ImportFrom: "A kernel can't import. Import at the top of the file",
    ast.Try: "`try` is not in the kernel language. Test with `if` beforehand",
    ast.With: "`with` is not in the kernel language. A kernel gives no warnings to silence",
    ast.Delete: "`del` is not in the kernel language. Leave it out: a kernel frees all it makes",
    ast.Match: "`match` is not in the kernel language. Use `if` and `elif`",
}


def run(t: Tracer, body: list[ast.stmt]) -> None:
    """Trace statements until the path ends."""
    for node in body:
        if not t.alive:
            return
        t.visit(node)
        _statement(t, node)


def _statement(t: Tracer, node: ast.stmt) -> None:
    frame, evaluate = t.frame, expressions.evaluate
    match node:
        case ast.Assign(targets, expression):
            value = evaluate(t, expression)
            for target in targets:
                assign(t, target, value)
        case ast.AugAssign():
            _augment(t, node)
        case ast.AnnAssign(target, _, ast.expr() as expression):
            assign(t, target, evaluate(t, expression))
        case ast.Expr(ast.Call() as call):
            calls.evaluate_call(t, call)  # unused, the result may differ in type from path to path
        case ast.Expr(expression):
            evaluate(t, expression)
        case ast.If():
            _if(t, node)
        case ast.Raise():
            _require(t, t.ir.constant(False, BOOL), node)
            if all(loop.breaks for loop in frame.loops):  # an item can't return
                assert frame.returns
                frame.returns.arrive({RESULT: None})
                frame.returns.edges[-1].has_failed = True
        case ast.Return(result):
            assert frame.returns
            if any(loop.breaks is None for loop in frame.loops):
                raise Refusal("An item can't `return` from an items loop. Use `continue`")
            frame.returns.arrive({RESULT: evaluate(t, result) if result else None})
        case ast.For() | ast.While():
            loops.loop(t, node)
        case ast.Break():
            if (breaks := frame.loops[-1].breaks) is None:
                raise Refusal("An item can't `break` out of an items loop. Use `continue`")
            breaks.arrive(frame.variables)
        case ast.Continue():
            frame.loops[-1].continues.arrive(frame.variables)
        case ast.Assert(test, message):
            condition = expressions.condition(t, test)
            t.visit(node)
            text = str(message.value) if isinstance(message, ast.Constant) else ""
            t.require(condition, faults.assertion_site(text))
        case ast.FunctionDef(decorator_list=[]):
            frame.variables[node.name] = calls.closure(t, node)
        case ast.Pass() | ast.AnnAssign():
            pass
        case _:
            raise Refusal(_REMEDIES.get(type(node), "This statement is not in the kernel language"))


def _if(t: Tracer, node: ast.If) -> None:
    """One that only guards a `raise` costs what an `assert` does."""
    condition = expressions.condition(t, node.test)
    match node.body, node.orelse:
        case [ast.Raise() as failure], rest if condition.op != "constant":
            _require(t, t.ir.op("not", condition), failure)
            run(t, rest)
        case rest, [ast.Raise() as failure] if condition.op != "constant":
            _require(t, condition, failure)
            run(t, rest)
        case then, otherwise:
            joins.branch(t, node, condition, lambda: run(t, then), lambda: run(t, otherwise))


def _require(t: Tracer, condition: Value, failure: ast.Raise) -> None:
    t.visit(failure)
    t.require(condition, faults.raise_site(*raised(failure)))


def assign(t: Tracer, target: ast.expr, value: Any) -> None:
    match target:
        case ast.Name(name):
            t.frame.variables[name] = value
        case ast.Tuple(targets) | ast.List(targets):
            t.visit(target)
            for inner, item in zip(targets, _unpack(t, targets, value), strict=True):
                assign(t, inner.value if isinstance(inner, ast.Starred) else inner, item)
        case ast.Subscript():
            _place(t, target).store(t, value)
        case _:
            t.visit(target)
            raise Refusal(
                "Only variables and array cells can be assigned. Make a new tuple or record instead"
            )


def _unpack(t: Tracer, targets: list[ast.expr], value: Any) -> list[Any]:
    e = t.arrays
    if e.is_array(value) and not any(isinstance(x, ast.Starred) for x in targets):
        length = e.length(iteration.length(t, value), "A length")
        if type(length) is not int:
            t.require(
                truth(t, e.number(e.select(e.equal(length, len(targets)), 1, 0))),
                faults.UNPACK_SITE,
            )
            value = [row(e.view(value), k) for k in range(len(targets))]
    items = list(iteration.unrolled(t, value))
    for k, target in enumerate(targets):
        if isinstance(target, ast.Starred) and len(items) >= len(targets) - 1:
            end = len(items) - (len(targets) - k - 1)
            items[k:end] = [items[k:end]]
    if len(items) != len(targets):
        raise Refusal(f"{len(items)} values can't be unpacked into {len(targets)} variables")
    return items


def _augment(t: Tracer, node: ast.AugAssign) -> None:
    place = _place(t, node.target) if isinstance(node.target, ast.Subscript) else None
    symbol, is_masked = SYMBOLS[type(node.op)], isinstance(place, syntax.Cells) and place.is_masked
    old = None if is_masked else place.load(t) if place else expressions.evaluate(t, node.target)
    if isinstance(old, list):
        raise Refusal("A list can't be changed in a kernel. Use a tuple")
    operand = expressions.evaluate(t, node.value)
    t.visit(node)
    if t.arrays.is_array(old) or is_masked:
        if is_int_member(operand):
            operand = overloads.converted(t, node.value, enums.as_number, operand)
        if isinstance(place, syntax.Cells):
            place.update(symbol, old, operand)
        else:
            elementwise.update(t.arrays, symbol, old, operand)
            if place:
                place.store(t, old)
    elif place:
        place.store(t, expressions.combine(t, node.op, old, operand))
    else:
        assign(t, node.target, expressions.combine(t, node.op, old, operand))


def _place(t: Tracer, node: ast.Subscript) -> syntax.Cells | overloads.Item:
    container = expressions.evaluate(t, node.value)
    if is_frozen(type(container)):
        return overloads.Item(container, expressions.evaluate(t, node.slice), node)
    if not arrays.is_array(container):
        t.visit(node)
        raise Refusal(f"{noun(container)} can't be changed. Make an array of it with `np.array`")
    return syntax.target(t, container, syntax.subscripts(t, container, node))
