"""Rewrites a function to keep the kernel language's meaning, with every line where it was.

The new function takes a `Context` first, and calls on it for operators and calls, and wherever
paths meet. Each `for` binds a further context, for its turns.
"""

import ast
import copy
from functools import lru_cache
from types import CodeType, FrameType, FunctionType
from typing import Any, TypeVar

from hetero.compiler import source
from hetero.compiler.notes import Meeting
from hetero.compiler.source import SYMBOLS, assigned_names, counts_from_end, literal_int, position
from hetero.interpreter.numbers import UNCHANGED
from hetero.interpreter.overloads import Marker, Wrapped
from hetero.interpreter.snapshot import Snapshot

_N = TypeVar("_N", bound=ast.AST)

_CONTEXT = ".context{}"  # no Python source can name it


def is_rewritten(function: Any) -> bool:
    if type(function) is not FunctionType:
        return False
    return function.__code__.co_varnames[:1] == (_CONTEXT.format(0),)


def runs_rewritten(frame: FrameType) -> bool:
    """Whether a frame is that of a rewritten function, or of a comprehension in one."""
    names = frame.f_code.co_varnames + frame.f_code.co_cellvars
    return any(name.startswith(_CONTEXT.format("")) for name in names)


class Rewriter:
    """Rewrites the functions of one program. With no snapshot, they read what is there now."""

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self._snapshot, self.tables = snapshot, snapshot.tables if snapshot else {}
        self.overloads: set[Meeting] = set()
        """The operations on users' own types, which the program's contexts add."""

    def rewritten(self, function: FunctionType) -> FunctionType:
        if is_rewritten(function):
            return function
        old, definition = function.__code__, source.definition(function)
        lines = range(definition.lineno, (definition.end_lineno or 0) + 1)
        overloads = frozenset(x for x in self.overloads if x[0][0] in lines)
        code = _compiled(definition, old.co_filename, old.co_freevars, overloads, bool(self.tables))
        names, outer = function.__globals__, function.__closure__ or ()
        if self._snapshot:
            names, outer = self._snapshot.globals(function), self._snapshot.closure(function)
        cells = dict(zip(old.co_freevars, outer, strict=True))
        closure = tuple(cells[name] for name in code.co_freevars)
        result = FunctionType(code, names, function.__name__, function.__defaults__, closure)
        result.__kwdefaults__ = function.__kwdefaults__
        return result


@lru_cache(maxsize=256)
def _compiled(
    definition: source.Definition,
    file: str,
    free: tuple[str, ...],
    overloads: frozenset[Meeting],
    has_tables: bool,
) -> CodeType:
    node = copy.deepcopy(definition)
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kw_defaults)
    node = (_WithTables if has_tables else _Transformer)().visit(Marker(overloads).visit(node))
    # Within a factory whose parameters they are, the free variables stay free.
    module = source.parse(f"def factory({', '.join(free)}): pass")
    factory: Any = module.body[0]
    factory.body = [node if isinstance(node, ast.FunctionDef) else ast.Expr(node)]
    if isinstance(node, ast.FunctionDef) and node.name not in free:
        factory.body.insert(0, ast.Global([node.name]))
    code = compile(ast.fix_missing_locations(module), file, "exec", dont_inherit=True, optimize=0)
    for _ in range(2):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code


class _Transformer(ast.NodeTransformer):
    def __init__(self) -> None:
        self._in_iterable = False
        """Python allows no `:=` in a comprehension's iterable."""
        self._depth = 0
        self._function: Any = None
        self._turn_end: list[ast.stmt] = []

    def _context(self) -> ast.expr:
        return ast.Name(_CONTEXT.format(self._depth), ast.Load())

    def _ask(self, at: ast.AST, method: str, *arguments: Any) -> ast.expr:
        """A call of one of the context's methods, standing where `at` stood."""
        nodes = [x if isinstance(x, ast.expr) else ast.Constant(x) for x in arguments]
        return _placed(ast.Call(ast.Attribute(self._context(), method, ast.Load()), nodes, []), at)

    def _statements(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(body, [])).body  # type: ignore[attr-defined,no-any-return]

    def _meet(self, node: ast.stmt, where: str, names: tuple[str, ...]) -> list[ast.stmt]:
        """Statements that give variables the types which they have once paths have met."""
        meeting, conversions = (position(node), where), []
        for name in names:
            value = self._ask(node, "met", meeting, ast.Name(name, ast.Load()), name)
            unset = ast.ExceptHandler(ast.Name("UnboundLocalError", ast.Load()), None, [ast.Pass()])
            assignment = ast.Assign([ast.Name(name, ast.Store())], value)
            conversions.append(ast.Try([assignment], [unset], [], []))
        forms = ast.Attribute(self._context(), "forms", ast.Load())
        test = ast.Compare(ast.Constant(meeting), [ast.In()], [forms])  # type: ignore[arg-type]
        return [_placed(ast.If(test, [*conversions], []), node)] if names else []

    def _define(self, node: source.Definition) -> None:
        self.generic_visit(node.args)
        node.args.posonlyargs.insert(0, _placed(ast.arg(_CONTEXT.format(0)), node))
        outer, self._depth, self._function = (self._depth, self._function), 0, position(node)
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            node.body, node.decorator_list, node.returns = self._statements(node.body), [], None
        self._depth, self._function = outer

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self._define(node)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._define(node)
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value:
            value = self.visit(node.value)
            depth, self._depth = self._depth, 0  # returns meet in the function's own context
            node.value = self._ask(node, "met", (self._function, "after"), value)
            self._depth = depth
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        """Python blames the statement or its test, by version; here both span the statement."""
        message = node.msg if isinstance(node.msg, ast.Constant) else None
        failure = _placed(ast.Assert(_placed(ast.Constant(False), node), message), node)
        return _placed(ast.If(ast.UnaryOp(ast.Not(), self.visit(node.test)), [failure], []), node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return _placed(ast.Expr(self._ask(node, "fail", *source.raised(node))), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        site, symbol, operand = position(node), SYMBOLS[type(node.op)], self.visit(node.value)
        match self.visit(node.target):
            case ast.Subscript(array, index) as target:
                update = self._ask(target, "update", site, symbol, array, index)
                return _placed(ast.Expr(ast.Call(update, [operand], [])), node)
            case ast.Name(name) as target:
                value = self._ask(
                    node, "augmented", site, symbol, ast.Name(name, ast.Load()), operand
                )
                return _placed(ast.Assign([target], value), node)
        return node

    def visit_If(self, node: ast.If) -> list[ast.AST]:
        after = self._meet(node, "after", assigned_names(node))
        return [self.generic_visit(node), *after]

    def visit_While(self, node: ast.While) -> list[ast.AST]:
        names = assigned_names(node)
        head, node.test = self._meet(node, "head", names), self.visit(node.test)
        self._loop_body(node, [], self._meet(node, "continue", names) + head)
        return [*head, *self._loop_end(node, names)]

    def visit_For(self, node: ast.For) -> list[ast.AST]:
        names = assigned_names(node)
        self._enter_turns(node)
        self._loop_body(node, self._meet(node, "head", names), self._meet(node, "continue", names))
        self._depth -= 1
        return [*self._loop_end(node, names)]

    def _loop_end(self, node: ast.For | ast.While, names: tuple[str, ...]) -> list[ast.stmt]:
        """The loop, and what follows its turns."""
        if not node.orelse:
            return [node, *self._meet(node, "after", names)]
        node.orelse = self._meet(node, "after", names) + self._statements(node.orelse)
        return [node, *self._meet(node, "break", names)]

    def _loop_body(
        self, node: ast.For | ast.While, start: list[ast.stmt], end: list[ast.stmt]
    ) -> None:
        outer, self._turn_end = self._turn_end, end
        node.body = start + self._statements(node.body) + end
        self._turn_end = outer

    def visit_Continue(self, node: ast.Continue) -> list[ast.AST]:
        return [*self._turn_end, node]

    def _enter_turns(self, node: ast.For | ast.comprehension) -> None:
        outer, self._in_iterable = self._in_iterable, True
        node.iter = self._ask(node.iter, "turns", position(node.iter), self.visit(node.iter))
        self._in_iterable = outer
        self._depth += 1
        context = ast.Name(_CONTEXT.format(self._depth), ast.Store())
        node.target = _placed(
            ast.Tuple([context, self.visit(node.target)], ast.Store()), node.target
        )

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        for clause in node.generators:
            self._enter_turns(clause)
            clause.ifs = [self.visit(test) for test in clause.ifs]
        node.elt = self.visit(node.elt)
        self._depth -= len(node.generators)
        return node

    visit_ListComp = visit_GeneratorExp = _comprehension

    def _choice(self, node: ast.IfExp | ast.BoolOp) -> ast.AST:
        return self._ask(node, "met", (position(node), "after"), self.generic_visit(node))

    visit_IfExp = visit_BoolOp = _choice

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if (literal := literal_int(node)) is not None:
            return _placed(ast.Constant(literal), node)
        site, symbol = position(node), SYMBOLS[type(node.op)]
        operands = self.visit(node.left), self.visit(node.right)
        if symbol not in UNCHANGED or self._in_iterable:
            return self._ask(node, "binary", site, symbol, *operands)
        # `a + b if type(a := …) is type(b := …) in unchanged["+"] else binary(…)` saves a call.
        names = [f".{side}{site}" for side in ("left", "right")]
        a, b = (ast.Name(name, ast.Load()) for name in names)
        first, second = (
            ast.Attribute(ast.NamedExpr(ast.Name(name, ast.Store()), x), "__class__", ast.Load())
            for name, x in zip(names, operands, strict=True)
        )
        table = ast.Attribute(self._context(), "unchanged", ast.Load())
        kinds = ast.Subscript(table, ast.Constant(symbol), ast.Load())
        test = ast.Compare(first, [ast.Is(), ast.In()], [second, kinds])
        general = self._ask(node, "binary", site, symbol, a, b)
        return _placed(ast.IfExp(test, ast.BinOp(a, node.op, b), general), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if (literal := literal_int(node)) is not None:
            return _placed(ast.Constant(literal), node)
        if isinstance(node.op, ast.Not):
            return self.generic_visit(node)
        return self._ask(
            node, "unary", position(node), SYMBOLS[type(node.op)], self.visit(node.operand)
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        symbols, operands = [SYMBOLS[type(op)] for op in node.ops], [node.left, *node.comparators]
        if len(symbols) == 1 and symbols[0] not in ("is", "is not"):
            return self._ask(node, "compare", *symbols, *operands)
        if any(symbol[0].isalpha() for symbol in symbols):
            return node
        node.left, *node.comparators = (self._ask(x, "link", x) for x in operands)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        callees = ast.Attribute(self._context(), "callees", ast.Load())
        site: Any = position(node)
        key = ast.Tuple([ast.Constant(site), node.func], ast.Load())
        node.func = _placed(ast.Subscript(callees, key, ast.Load()), node.func)
        return node

    def visit_Wrapped(self, node: Wrapped) -> ast.AST:
        method = "converted" if node.converts else "operand"
        return self._ask(node, method, node.site, self.visit(node.value))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        def subscript(part: ast.expr) -> ast.expr:
            return self._ask(part, "from_end", part) if counts_from_end(part) else self.visit(part)

        node.value = self.visit(node.value)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [subscript(part) for part in node.slice.elts]
        else:
            node.slice = subscript(node.slice)
        return node


class _WithTables(_Transformer):
    """Wherever a NumPy array may be read, what stands for it is taken instead."""

    def visit(self, node: ast.AST) -> Any:
        visited = super().visit(node)
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if is_read and isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return self._ask(node, "table", visited)
        return visited


def _placed(node: _N, at: ast.AST) -> _N:
    return ast.copy_location(node, at)
