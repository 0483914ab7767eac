"""`primitives.claim`: refuses a kernel that is sure to put one key to two uses."""

from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

from hetero.compiler import ir
from hetero.compiler.exactness import marks
from hetero.compiler.frontend.casts import parts
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import Refusal
from hetero.compiler.source import span_of

_DEEPEST = 8

Arms: TypeAlias = tuple[tuple[ir.If, bool], ...]
"""The arms of the branches around a statement."""


class Claim(NamedTuple):
    use: str
    complaint: str
    span: ir.Span | None


class _Made(NamedTuple):
    key: Hashable
    claim: Claim
    arms: Arms


def claim(t: Tracer, use: str, complaint: str, *key: Any) -> None:
    callers = [x for x in t.frames[:-1] if not x.internal and x.node]
    spans = [span_of(x.function.__code__.co_filename, x.node) for x in callers if x.node]
    detail = Claim(use, complaint, spans[-1] if spans else t.ir.span)
    marks.place(t.ir, detail, *(part for number in key for part in parts(t, number)))


def require_unshared(body: ir.Body) -> None:
    statements = list(ir.walk(body))
    details = (x.detail for x in statements if isinstance(x, ir.Value))
    if len({detail.use for detail in details if isinstance(detail, Claim)}) > 1:
        _Paths(statements).follow(body, frozenset(), ())


class _Paths:
    def __init__(self, statements: list[ir.Statement]) -> None:
        self._written = {ir.accessed(x) for x in statements if ir.writes(x)}
        loops = (x.counter for x in statements if isinstance(x, ir.Loop) and x.counter)
        self._firsts = {counter.value: counter.start for counter in loops}
        self._leaving: dict[ir.Label, frozenset[_Made]] = {}

    def follow(self, body: ir.Body, made: frozenset[_Made], arms: Arms) -> frozenset[_Made]:
        """The claims that may have been made by the end of a body."""
        for statement in body:
            match statement:
                case ir.Value(detail=Claim() as new, args=key):
                    made |= {_admitted(_Made(tuple(map(self._formula, key)), new, arms), made)}
                case ir.If(_, then, otherwise):
                    ends = self.follow(then, made, (*arms, (statement, True)))
                    made = ends | self.follow(otherwise, made, (*arms, (statement, False)))
                case ir.Exit(label):
                    self._leaving[label] = self._leaving.get(label, made) | made
                    return frozenset()
                case ir.Block(label, inner):
                    made = self.follow(inner, made, arms) | self._leaving.pop(label, frozenset())
                case ir.Loop(inner) | ir.Items(body=inner):
                    made = self.follow(inner, made, arms)
        return made

    def _formula(self, value: ir.Value, depth: int = _DEEPEST) -> Hashable:
        """Equal for values that are equal, at least in a loop's first turn."""
        value = self._firsts.get(value, value)
        if value.op == "constant":
            return value.detail  # type: ignore[no-any-return]
        if not (depth and value.args) or ir.accessed(value) in self._written:
            return value
        return value.op, value.detail, *(self._formula(arg, depth - 1) for arg in value.args)


def _admitted(new: _Made, made: frozenset[_Made]) -> _Made:
    for old in sorted(made, key=lambda x: x.claim.use):
        nested = all(a == b for a, b in zip(old.arms, new.arms, strict=False))
        if old.key == new.key and old.claim.use != new.claim.use and nested:
            reason = new.claim.complaint.format(old.claim.use, new.claim.use)
            raise Refusal(reason, new.claim.span)
    return new
