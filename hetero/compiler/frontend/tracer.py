"""The state of one run of the front end."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, Protocol

from hetero.compiler import faults, ir
from hetero.compiler.builder import Builder
from hetero.compiler.frontend.values import Refusal
from hetero.compiler.identity.account import Account, How
from hetero.compiler.notes import Note, Path
from hetero.compiler.source import Definition, position, span_of

MAX_OPERATIONS = 50_000
MAX_NESTING = 60
_MAX_STEPS = 400_000  # also counts what folds away, and loops traced again with wider types


@dataclass
class Edge:
    """One path into a join: the body that it ends, and what the variables hold there."""

    body: list[ir.Statement]
    variables: dict[str, Any]
    skipped_loop: bool = False
    has_failed: bool = False
    """Whether a check has stopped the index, so that the variables don't matter."""


class Destination(Protocol):
    """Where a path can end: a `joins.Join`."""

    edges: list[Edge]

    def arrive(self, variables: dict[str, Any]) -> None: ...

    def close(self) -> dict[str, Any]: ...


@dataclass
class LoopExits:
    """Where `break` and `continue` go. An items loop has nowhere for `break`."""

    breaks: Destination | None
    continues: Destination


@dataclass(eq=False)
class Frame:
    """One inlined call, or one comprehension."""

    function: FunctionType
    """Whose globals and closure cells are in scope."""
    definition: Definition
    internal: bool
    path: Path
    names: frozenset[str]
    """The variables that are local here, whether set yet or not."""
    variables: dict[str, Any] = field(default_factory=dict)
    parent: Frame | None = None
    node: ast.expr | ast.stmt | None = None
    returns: Destination | None = None
    loops: list[LoopExits] = field(default_factory=list)
    past_else: dict[ast.stmt, Destination] = field(default_factory=dict)
    """Where `break` goes, for the open loops that have an `else`."""


class Tracer:
    """The IR so far, the stack of inlined calls, and all that is gathered on the side."""

    arrays: Any
    """The engine of `array_values`, which stands above this module."""

    def __init__(
        self, kernel: Any, account: Account, checked: bool, native_math: dict[Any, str]
    ) -> None:
        self.kernel = kernel
        """The user's function, which a harness calls."""
        self.ir = Builder()
        self.checked = checked
        self.native_math = native_math
        self.frames: list[Frame] = []
        self.user_frame: Frame | None = None
        self.alive = True
        """False from a `return`, `break` or `continue` until paths meet again."""
        self.last_edge: Edge | None = None
        self.rare: set[ir.Value] = set()
        """The conditions that the math library says are seldom true."""
        self.item: Any = None
        """The current item, inside an items loop."""
        self.key = self.ir.constant(0)
        """What a fault here is filed under."""
        self.memories: list[ir.Memory] = []
        self.sites: dict[faults.Site, int] = {}
        self.account = account
        self.notes: list[Note] = []
        self.made: list[Any] = []
        """The place of each array that the kernel has made."""
        self.counters: dict[ir.Value, ast.For] = {}
        """The variables of the run-time loops that could be unrolled instead."""
        self.unfinished: dict[int, tuple[Any, list[ir.Statement]]] = {}
        """The dataclasses that were made here, by their `id`, with the body that made each."""
        self.unrolled_copies = 1
        self.bounded = True
        """Whether the user's code is free of run-time loops."""
        self._depth = 0
        self._steps = 0
        self._spans: dict[ast.AST, ir.Span] = {}
        self.helpers: set[FunctionType] = set()
        """The user's functions that have been inlined, and have no defaults to read again."""

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def visit(self, node: ast.expr | ast.stmt) -> None:
        """Note that the code for `node` comes next."""
        frame = self.frames[-1]
        frame.node = node
        if not frame.internal:
            if (span := self._spans.get(node)) is None:
                span = self._spans[node] = span_of(frame.function.__code__.co_filename, node)
            self.ir.span = span
        self._steps += 1
        if self.ir.size > MAX_OPERATIONS:
            raise too_large()
        if self._steps > _MAX_STEPS:
            raise too_large(f"{_MAX_STEPS:,} steps to compile, constants and calls included")

    @contextmanager
    def entering(self, frame: Frame) -> Iterator[None]:
        """Run in another frame. An exception leaves it on the stack, for the message."""
        outer = self.user_frame, self.ir.span
        self.frames.append(frame)
        self.user_frame = self.user_frame if frame.internal else frame
        level = self._deeper()
        try:
            yield
        finally:
            self._depth -= level
        self.frames.pop()
        self.user_frame, self.ir.span = outer

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count one more level of helpers, branches and loops."""
        level = self._deeper()
        try:
            yield
        finally:
            self._depth -= level

    def _deeper(self) -> int:
        level = not self.frames[-1].internal
        if self._depth + level > MAX_NESTING:
            if sum(frame.definition is self.frame.definition for frame in self.frames) > 3:
                raise Refusal("This helper is recursive. Write it with a loop")
            raise Refusal(
                f"Helpers, branches and loops nest more than {MAX_NESTING} deep. Flatten them"
            )
        self._depth += level
        return level

    def is_sure_to_run(self) -> bool:
        """Whether this is in none of the user's branches or loops, nor after a `return`."""
        own = [frame for frame in self.frames if not frame.internal]
        return self._depth == len(own) and not any(x.returns and x.returns.edges for x in own)

    def snapshot(self) -> Callable[[], None]:
        """A function that undoes all the tracing from now until it is called."""
        frame, returns = self.frame, self.frame.returns
        state = self.user_frame, self.item, self.key, self.unrolled_copies, self.ir.size
        path, variables = frame.path, dict(frame.variables)
        lists: list[list[Any]] = [self.frames, self.notes, self.made, frame.loops]
        lists += [join.edges for join in (returns, *frame.past_else.values()) if join]
        lengths, start = [len(items) for items in lists], len(self.ir.body)

        def restore() -> None:
            self.ir.cut(start)
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            self.user_frame, self.item, self.key, self.unrolled_copies, self.ir.size = state
            frame.path, frame.variables, self.alive = path, dict(variables), True

        return restore

    def check(self, value: ir.Value, limit: ir.Value, site: faults.Site) -> None:
        """Stop the index unless `value < limit`, unsigned. The runtime's own code is trusted."""
        if self.checked and self.user_frame:
            number = self.sites.setdefault(site._replace(span=self.ir.span), len(self.sites))
            self.ir.check(ir.Check(value, limit, number, self.key))

    def require(self, condition: ir.Value, site: faults.Site) -> None:
        """Stop the index unless `condition` holds."""
        with self.ir.when(self.ir.op("not", condition), rare=True):
            self.check(self.ir.constant(0), self.ir.constant(0), site)

    def watch(self, owner: Any, how: How, key: Any = None) -> Any:
        """Read something from outside the kernel, or `MISSING`. All such reads must come here."""
        built_in = bool(self.frames) and self.frame.internal
        return self.account.read(owner, how, key, built_in=built_in)

    def step(self, node: ast.expr | ast.stmt, iteration: int | None = None) -> Path:
        """The path into a call, or into an iteration of a loop, at `node`."""
        return (*self.frame.path, (position(node), iteration))


def too_large(limit: str = f"{MAX_OPERATIONS:,} operations") -> Refusal:
    return Refusal(
        f"With helpers inlined and loops unrolled, the kernel takes over {limit}. "
        "Loop over an array instead of a tuple, or split the kernel"
    )
