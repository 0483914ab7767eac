"""Python's expressions."""

import ast
from collections.abc import Callable, Mapping
from functools import partial, reduce
from types import MethodType
from typing import Any

from hetero.compiler import faults
from hetero.compiler.frontend import (
    arrays,
    calls,
    forms,
    iteration,
    joins,
    looseness,
    names,
    operators,
    overloads,
    statements,
)
from hetero.compiler.frontend.array_values import syntax
from hetero.compiler.frontend.casts import integer, number, truth
from hetero.compiler.frontend.derivatives import TracingMachine
from hetero.compiler.frontend.tracer import MAX_OPERATIONS, Tracer, too_large
from hetero.compiler.frontend.values import (
    SYMBOLIC,
    Number,
    Refusal,
    Text,
    Unusable,
    is_number,
    noun,
)
from hetero.compiler.identity.texts import is_fixed
from hetero.compiler.ir import BOOL, Value
from hetero.compiler.notes import CONVERT, ITEM
from hetero.compiler.source import COMPARISONS, SYMBOLS, literal_int, position
from hetero.language.arrays import elementwise
from hetero.language.derivatives.duals import plain
from hetero.language.trees import SEQUENCES, is_frozen, is_tree, leaves


def evaluate(t: Tracer, node: ast.expr) -> Any:
    """Trace an expression, and return its value."""
    t.visit(node)
    match node:
        case ast.Name(name):
            return names.variable(t, name)
        case ast.Constant(value):
            return value
        case ast.BinOp() | ast.UnaryOp() if (exact := literal_int(node)) is not None:
            return exact
        case ast.BinOp(left, op, right):
            a, b = evaluate(t, left), evaluate(t, right)
            t.visit(node)
            return combine(t, op, a, b)
        case ast.Attribute(owner, name):
            value = evaluate(t, owner)
            t.visit(node)
            return names.attribute(t, value, name)
        case ast.Call():
            result = calls.evaluate_call(t, node)
            if isinstance(result, Unusable):
                raise Refusal(f"The result {result.reason}", result.span)
            return result
        case ast.Subscript():
            return _subscript(t, node)
        case ast.Tuple(items):
            return tuple(spread(t, items))
        case ast.List(items):
            return spread(t, items)
        case ast.UnaryOp(ast.Not(), operand):
            return number(bool, t.ir.op("not", condition(t, operand)))
        case ast.UnaryOp(sign, operand):
            value = evaluate(t, operand)
            t.visit(node)
            if (own := overloads.unary(t, SYMBOLS[type(sign)], value)) is not NotImplemented:
                return own
            unary = partial(TracingMachine(t).unary, SYMBOLS[type(sign)])
            if t.arrays.is_array(value):
                return elementwise.mapped(t.arrays, unary, value)
            return unary(value)
        case ast.Compare(left):
            return _chain(t, node, evaluate(t, left), 0)
        case ast.BoolOp(_, operands):
            return _short_circuit(t, node, operands, evaluate)
        case ast.IfExp(test, then, otherwise):
            arms = partial(evaluate, t, then), partial(evaluate, t, otherwise)
            return joins.branch(t, node, condition(t, test), *arms)
        case ast.ListComp():
            return list(iteration.unrolled(t, iteration.comprehension(t, node)))
        case ast.GeneratorExp():
            return iteration.comprehension(t, node)
        case ast.Lambda():
            return calls.closure(t, node)
        case ast.NamedExpr(target, expression) if target.id in t.frame.names:
            statements.assign(t, target, value := evaluate(t, expression))
            return value
        case ast.JoinedStr(pieces):
            spread(t, [piece.value for piece in pieces if isinstance(piece, ast.FormattedValue)])
            return Text()
        case ast.Slice(lower, upper, step):
            return slice(*(bound and evaluate(t, bound) for bound in (lower, upper, step)))
    raise Refusal("This expression is not in the kernel language. Use numbers, tuples and arrays")


def condition(t: Tracer, node: ast.expr) -> Value:
    """Trace an expression of which only the truth matters, so `and` and `or` may mix types."""

    def as_bool(t: Tracer, operand: ast.expr) -> Any:
        return number(bool, condition(t, operand))

    if isinstance(node, ast.BoolOp):
        return truth(t, _short_circuit(t, node, node.values, as_bool))
    value = evaluate(t, node)
    t.visit(node)
    return truth(t, overloads.as_condition(t, node, value))


def spread(t: Tracer, nodes: list[ast.expr]) -> list[Any]:
    """The values of some expressions, with starred ones unpacked."""
    values: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values.extend(iteration.unrolled(t, evaluate(t, node.value)))
        else:
            values.append(evaluate(t, node))
    return values


def combine(t: Tracer, op: ast.operator, left: Any, right: Any) -> Any:
    """A binary operator on numbers, tuples or arrays."""
    return operate(t, SYMBOLS[type(op)], left, right)


def operate(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    if symbol in COMPARISONS:
        return _compare(t, symbol, left, right)
    if (own := overloads.binary(t, symbol, left, right)) is not NotImplemented:
        return own
    if is_number(plain(left)) and is_number(plain(right)) and symbol != "@":
        return TracingMachine(t).binary(symbol, left, right)
    if t.arrays.is_array(left) or t.arrays.is_array(right):
        return elementwise.operate(t.arrays, symbol, left, right)
    if symbol == "+" and all(isinstance(side, SEQUENCES) for side in (left, right)):
        if len(left) + len(right) > MAX_OPERATIONS:
            raise too_large()
        return calls.evaluate_static(type(left).__add__, left, right)
    for items, count in ((left, right), (right, left)):
        if symbol == "*" and isinstance(items, SEQUENCES) and type(count) is int:
            if len(items) * count > MAX_OPERATIONS:
                raise too_large()
            return items * count
    raise Refusal(
        f"`{symbol}` can't combine {noun(left)} and {noun(right)}. Work on single numbers"
    )


def _short_circuit(
    t: Tracer,
    node: ast.BoolOp,
    operands: list[ast.expr],
    operand: Callable[[Tracer, ast.expr], Any],
) -> Any:
    first = operand(t, operands[0])
    if len(operands) == 1:
        return first
    arms = [lambda: _short_circuit(t, node, operands[1:], operand), lambda: first]
    return joins.branch(
        t, node, truth(t, first), *arms[:: 1 if isinstance(node.op, ast.And) else -1]
    )


def _chain(t: Tracer, node: ast.Compare, left: Any, link: int) -> Any:
    right = evaluate(t, node.comparators[link])
    t.visit(node)
    result = _compare(t, SYMBOLS[type(node.ops[link])], left, right)
    if link + 1 == len(node.ops):
        return result
    rest = partial(_chain, t, node, right, link + 1)
    return joins.branch(t, node, truth(t, result), rest, lambda: result)


def _compare(t: Tracer, symbol: str, left: Any, right: Any) -> Any:
    if (own := overloads.compare(t, symbol, left, right)) is not NotImplemented:
        return own
    left, right = plain(left), plain(right)
    if symbol in COMPARISONS and (t.arrays.is_array(left) or t.arrays.is_array(right)):
        return elementwise.operate(t.arrays, symbol, left, right)
    if symbol in ("in", "not in") and t.arrays.is_array(right):
        found = truth(t, elementwise.contains(t.arrays, right, left))
        return number(bool, found if symbol == "in" else t.ir.op("not", found))
    op, numbers = t.ir.op, is_number(left) and is_number(right)
    if symbol in ("is", "is not"):
        if any(isinstance(x, SYMBOLIC) or is_tree(type(x)) or is_number(x) for x in (left, right)):
            raise Refusal(
                "In a kernel, `is` compares None, enums, types and functions only. Use `==`"
            )
        return (left is right) == (symbol == "is")
    if symbol in ("in", "not in"):
        if not isinstance(right, SEQUENCES):
            raise Refusal(f"`in` needs a tuple on its right, not {noun(right)}")
        matches = (_equal(t, left, item) for item in right)
        found = reduce(partial(op, "or"), matches, t.ir.constant(False, BOOL))
        return number(bool, found if symbol == "in" else op("not", found))
    if numbers:
        return operators.comparison(t, symbol, left, right)
    if symbol not in ("==", "!="):
        raise Refusal(f"`{symbol}` can't compare {noun(left)} and {noun(right)}. Compare numbers")
    equal = _equal(t, left, right)
    return number(bool, equal if symbol == "==" else op("not", equal))


def _equal(t: Tracer, left: Any, right: Any) -> Value:
    left, right = plain(left), plain(right)
    if is_number(left) and is_number(right):
        return operators.compare(t, "==", left, right)
    if isinstance(left, SEQUENCES) and isinstance(right, SEQUENCES):
        alike = len(left) == len(right) and isinstance(left, list) == isinstance(right, list)
        pairs = map(partial(_equal, t), left, right)
        return reduce(partial(t.ir.op, "and"), pairs, t.ir.constant(alike, BOOL))
    is_opaque = not (t.frame.internal or left is None or right is None) and (
        _compares_its_state(left) or _compares_its_state(right)
    )
    if is_opaque or any(isinstance(side, SYMBOLIC) or is_number(side) for side in (left, right)):
        raise Refusal(f"`==` can't compare {noun(left)} and {noun(right)}. Compare numbers")
    return t.ir.constant(bool(left == right), BOOL)


def _compares_its_state(value: Any) -> bool:
    """Whether `==` would look into an object, where no change could be noticed."""
    is_by_identity = not any("__eq__" in vars(base) for base in type(value).__mro__[:-1])
    return not (is_by_identity or is_fixed(value) or isinstance(value, (*SEQUENCES, MethodType)))


def _subscript(t: Tracer, node: ast.Subscript) -> Any:
    container = evaluate(t, node.value)
    if arrays.is_array(container):
        return syntax.read(t, container, syntax.subscripts(t, container, node))
    index = evaluate(t, node.slice)
    if is_frozen(type(container)):
        return overloads.Item(container, index, node).load(t)
    t.visit(node)
    bounds = (index.start, index.stop, index.step) if isinstance(index, slice) else (index,)
    if not isinstance(container, (*SEQUENCES, Mapping)):
        raise Refusal(f"{noun(container)} can't be subscripted")
    if any(isinstance(bound, Number) for bound in leaves(bounds)):
        calls.unroll_loops_behind(t, *bounds)
        if isinstance(index, Number) and isinstance(container, SEQUENCES):
            return choose(t, container, integer(t, index, "A subscript"))
        raise Refusal("This subscript must be a constant")
    read = partial(calls.evaluate_static, type(container).__getitem__, container, index)
    if isinstance(container, Mapping):
        read()
        return names.outside(t, container, "item", index)
    return read()


def choose(t: Tracer, items: Any, index: Value) -> Any:
    """An item of a tuple, by a run-time subscript."""
    op, form = t.ir.op, reduce(forms.meet, map(forms.form_of, items)) if items else forms.UNSET
    if isinstance(form, forms.Clash):
        raise Refusal("A tuple can take a run-time subscript only if its items have one type")
    if t.frame.node and any(forms.form_of(item) != form for item in items):
        joins.note(t, (position(t.frame.node), CONVERT), ITEM, form)
    index = op("select", op("lt", index, 0), op("add", index, len(items)), index)
    t.check(index, t.ir.constant(len(items)), faults.TUPLE_SITE)
    chosen = forms.flatten(t, items[0], form)
    for k, item in enumerate(items[1:], 1):
        pairs = zip(forms.flatten(t, item, form), chosen, strict=True)
        chosen = [op("select", op("eq", index, k), *pair) for pair in pairs]
    return looseness.merged(t, forms.assemble(t, form, iter(chosen)), items)
