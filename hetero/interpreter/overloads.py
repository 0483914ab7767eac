"""Runs the functions that the front end chose for operations on users' own types.

Only the operations that have such a note are touched, so all others cost nothing more. One operand
of each is wrapped in an `Operand`, which takes the operation over.
"""

import ast
from collections.abc import Callable, Collection
from typing import Any

from hetero.compiler.notes import CONVERT, METHOD, STORE, Meeting, Position
from hetero.compiler.source import position
from hetero.language.arrays.indexing import FromEnd
from hetero.language.kernel import built_in
from hetero.language.structures import by_fields, counted_from_end

built_in(globals(), plain=True)


class Wrapped(ast.expr):
    """An expression whose value goes through `Context.operand` or `Context.converted`."""

    _fields = ("value",)
    value: ast.expr
    site: Position
    converts: bool


class Marker(ast.NodeTransformer):
    """Wraps the operands, ahead of the rewriting proper."""

    def __init__(self, overloads: Collection[Meeting]) -> None:
        self._overloads = overloads

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if not isinstance(node, ast.expr | ast.AugAssign):
            return node
        site = position(node)
        if (site, METHOD) in self._overloads or (site, STORE) in self._overloads:
            match node:
                case ast.Attribute() | ast.Subscript() | ast.AugAssign():
                    node.value = _wrapped(node.value, site)
                case ast.BinOp():
                    node.right = _wrapped(node.right, site)
                case ast.Compare(comparators=[right]):
                    node.comparators = [_wrapped(right, site)]
                case ast.UnaryOp():
                    node.operand = _wrapped(node.operand, site)
                case ast.Call():
                    node.func = _wrapped(node.func, site)
        is_read = isinstance(node, ast.expr) and not isinstance(getattr(node, "ctx", 0), ast.Store)
        if is_read and (site, CONVERT) in self._overloads:
            return _wrapped(node, site, converts=True)
        return node


def _wrapped(value: Any, site: Position, *, converts: bool = False) -> Wrapped:
    node = ast.copy_location(Wrapped(), value)
    node.value, node.site, node.converts = value, site, converts
    return node


class Operand:
    """`Context.binary` and `compare` look for one on their right. Python itself does the rest."""

    __slots__ = ("_method", "_store", "_value")

    def __init__(self, value: Any, method: Callable[..., Any], store: Callable[..., Any]) -> None:
        self._value, self._method, self._store = by_fields(value), method, store

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._method(self._value, *arguments, **keywords)

    __neg__ = __pos__ = __invert__ = __call__

    def __getattr__(self, name: str) -> Any:
        return self()

    def __getitem__(self, key: Any) -> Any:
        return self(self._key(key))

    def __setitem__(self, key: Any, item: Any) -> None:
        self._store(self._value, self._key(key), item)

    def _key(self, key: Any) -> Any:
        parts = key if type(key) is tuple else (key,)
        plain = [counted_from_end(self._value, int(x)) if type(x) is FromEnd else x for x in parts]
        return tuple(plain) if type(key) is tuple else plain[0]


def after(left: Any, right: Operand) -> Any:
    """The result of a binary operator or a comparison."""
    return right._method(left, right._value)
