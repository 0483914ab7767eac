"""Finds a function's syntax tree, and quotes source lines in messages."""

import ast
import copy
import linecache
import operator
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import TypeAlias

from hetero.compiler.ir import Span

Definition: TypeAlias = ast.FunctionDef | ast.Lambda

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
SPECIAL_METHODS = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "truediv",
    "//": "floordiv",
    "%": "mod",
    "**": "pow",
    "@": "matmul",
    "<<": "lshift",
    ">>": "rshift",
    "&": "and",
    "|": "or",
    "^": "xor",
}
"""The names of the methods by which a NamedTuple can define an operator."""

_EXACT: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_LONGEST_LITERAL = 1023

_parsing = threading.RLock()
_STARTED = time.time()
_trees: dict[int, Definition] = {}
"""By the `id` of the code. Each lasts as long as that does, since its file may be edited."""


class NoSourceError(Exception):
    """The text that a function was made from is not to be had."""


def parse(text: str) -> ast.Module:
    """`ast.parse`, one thread at a time: CPython 3.11 can fail if two are in it at once."""
    with _parsing:
        return ast.parse(text)


def definition(function: FunctionType) -> Definition:
    """The syntax tree of the code that `function` runs."""
    code = function.__code__
    if id(code) not in _trees:
        _trees.setdefault(id(code), _find(function))
        weakref.finalize(code, _trees.pop, id(code), None).atexit = False
    return _trees[id(code)]


def _find(function: FunctionType) -> Definition:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise NoSourceError(
            f"The source of `{code.co_name}` can't be read, as with the REPL or `exec`. "
            "Define it in a file or a notebook cell"
        )
    candidates = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    if len(candidates) > 1:
        candidates = [node for node in candidates if _is_lambda_of(node, code)]
    if not candidates or (_edited(code.co_filename) and not _compiles_to(text, code)):
        raise NoSourceError(
            f"{code.co_filename} has changed since `{code.co_name}` was defined. "
            "Reload the module, or restart Python"
        )
    return candidates[-1]


@lru_cache(maxsize=64)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    found: dict[tuple[str, int], list[Definition]] = {}
    try:
        tree = parse(text)
    except SyntaxError:
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            line = (node.decorator_list[0] if node.decorator_list else node).lineno
            found.setdefault((node.name, line), []).append(node)
    return found


def _is_lambda_of(node: Definition, code: CodeType) -> bool:
    """Whether all of the code's instructions come from this lambda's body."""
    assert isinstance(node, ast.Lambda)
    first, last = position(node.body)[:2], position(node.body)[2:]
    return all(
        first <= (line, column) and (end_line, end_column) <= last
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column and end_column
    )


def _edited(file: str) -> bool:
    try:
        return Path(file).stat().st_mtime > _STARTED - 1
    except OSError:
        return False


def _compiles_to(text: str, code: CodeType) -> bool:
    if any(name.startswith("@py") for inner in _nested(code) for name in inner.co_names):
        return True  # pytest rewrote its asserts, so there is nothing to compare with
    return code in _codes(text, code.co_filename)


@lru_cache(maxsize=8)
def _codes(text: str, file: str) -> frozenset[CodeType]:
    with _parsing, warnings.catch_warnings(action="ignore"):
        return frozenset(_nested(compile(text, file, "exec", dont_inherit=True)))


def _nested(outer: CodeType) -> Iterator[CodeType]:
    yield outer
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def stripped(tree: Definition) -> Definition:
    """A copy without docstrings, decorators and annotations. Checkpoints hold hashes of this."""
    tree = copy.deepcopy(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list, node.returns = [], None
            node.body = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
        elif isinstance(node, ast.arg):
            node.annotation = None
    return tree


def position(node: ast.expr | ast.stmt) -> tuple[int, int, int, int]:
    """Where a node starts and ends, which names it within its file."""
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def span_of(file: str, node: ast.expr | ast.stmt) -> Span:
    """The part of a node that lies on its first line."""
    line, column, end_line, end_column = position(node)
    return Span(file, line, column, end_column if end_line == line else 1000)


@lru_cache(1024)
def assigned_names(node: ast.AST) -> tuple[str, ...]:
    """The variables that a piece of code binds in the scope where it stands."""
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return (node.id,)
        case ast.FunctionDef():
            return (node.name,)
        case ast.Lambda() | ast.comprehension():
            return ()
    children = ast.iter_child_nodes(node)
    return tuple(dict.fromkeys(name for child in children for name in assigned_names(child)))


@lru_cache(1024)
def only_updated(node: ast.AST) -> frozenset[str]:
    """The `assigned_names` that only `+=` and its like bind, which leave an array in place."""
    updates = {x.target for x in ast.walk(node) if isinstance(x, ast.AugAssign)}
    stores = (x for x in ast.walk(node) if isinstance(x, ast.Name | ast.FunctionDef))
    return frozenset(assigned_names(node)).difference(
        *(assigned_names(x) for x in stores if x not in updates)
    )


def raised(node: ast.Raise) -> tuple[str, str]:
    """The class that a `raise` names, and its message if that is a literal."""
    match node.exc:
        case ast.Call(cls, [ast.Constant(message), *_]):
            return ast.unparse(cls), str(message)
        case ast.Call(cls) | (ast.expr() as cls):
            return ast.unparse(cls), ""
    return "RuntimeError", ""


def counts_from_end(subscript: ast.expr) -> bool:
    """Whether a subscript is a negative literal."""
    match subscript:
        case ast.UnaryOp(ast.USub(), ast.Constant(int(distance))):
            return distance > 0
    return False


@lru_cache(1024)
def literal_int(node: ast.expr) -> int | None:
    """The exact value of an int written in literals alone, such as `2**64 - 1`."""
    match node:
        case ast.Constant(value) if type(value) is int:
            return value
        case ast.UnaryOp(ast.USub(), operand) if (value := literal_int(operand)) is not None:
            return -value
        case ast.BinOp(left, op, right) if type(op) in _EXACT:
            first = left
            while isinstance(first, ast.BinOp):  # a long sum must not cost a deep recursion
                first = first.left
            if literal_int(first) is None:
                return None
            a, b = literal_int(left), literal_int(right)
            if a is None or b is None or a.bit_length() > _LONGEST_LITERAL:
                return None
            if isinstance(op, ast.Pow | ast.LShift) and not 0 <= b <= _LONGEST_LITERAL:
                return None
            return _EXACT[type(op)](a, b)
    return None


def quote(span: Span) -> str:
    """The file, the line's number and text, and carets under the span."""
    raw = linecache.getline(span.file, span.line).rstrip().encode()
    if not raw:
        return f'  File "{span.file}", line {span.line}'
    before = raw[: span.column].decode(errors="replace").lstrip()
    marked = raw[span.column : span.end_column].decode(errors="replace")
    return (
        f'  File "{span.file}", line {span.line}\n'
        f"    {raw.decode().lstrip()}\n"
        f"    {' ' * len(before)}{'^' * max(1, len(marked))}"
    )
