"""Branches, and the places where paths meet again."""

import ast
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

from hetero.compiler import ir
from hetero.compiler.frontend import forms, looseness
from hetero.compiler.frontend.forms import Form
from hetero.compiler.frontend.tracer import Edge, Tracer
from hetero.compiler.frontend.values import Refusal, Unusable
from hetero.compiler.notes import RESULT, Meeting, Note
from hetero.compiler.selects import as_selects
from hetero.compiler.source import assigned_names, position

_ABSENT = Unusable(forms.UNSET.reason)


class Join:
    """The end of a branch, a loop, an iteration or a call, collecting the paths that reach it."""

    def __init__(self, t: Tracer, meeting: Meeting) -> None:
        self.edges: list[Edge] = []
        self._t, self._meeting, self._label = t, meeting, ir.Label()
        self._start = len(t.ir.body)
        self._before = dict(t.frame.variables)

    def arrive(self, variables: dict[str, Any], *, skipped_loop: bool = False) -> None:
        """End the current path here, if it has not ended already."""
        if self._t.alive:
            self.add(Edge(self._t.ir.body, dict(variables), skipped_loop))
            self._t.alive = False

    def add(self, edge: Edge) -> None:
        edge.body.append(ir.Exit(self._label))
        self.edges.append(edge)
        self._t.last_edge = edge

    def close(self) -> dict[str, Any]:
        """Go on from here, if any path arrived. Returns what the variables now hold."""
        t, builder = self._t, self._t.ir
        t.alive = bool(self.edges)
        if not self.edges:
            return {}
        if len(self.edges) == 1 and self.edges[0].body is builder.body:
            builder.body.pop()
            return self.edges[0].variables

        body, label = builder.cut(self._start), self._label
        if t.last_edge and t.last_edge.body is builder.body:
            t.last_edge.body = body  # it may lead to an outer join, which has yet to extend it
        for edge in self.edges:
            edge.body.pop()
        names = dict.fromkeys(name for edge in self.edges for name in edge.variables)
        if all(edge.has_failed for edge in self.edges):
            self.edges[0].has_failed = False
        changed = {name: self._form(name) for name in names if self._has_changed(name)}
        carriers = [self._carrier(column) for column in self._columns(changed)]
        for edge in self.edges:
            edge.body.append(ir.Exit(label))
        results = tuple(carrier for carrier in carriers if isinstance(carrier, ir.Variable))
        block = ir.Block(label, body, results)
        chosen = as_selects(builder, block)
        if chosen is None:
            builder.emit(block)
            chosen = {variable: builder.read(variable) for variable in results}
        values = (chosen[x] if isinstance(x, ir.Variable) else x for x in carriers)
        merged = {name: forms.assemble(t, form, values) for name, form in changed.items()}
        for name, value in merged.items():
            incoming = [edge.variables.get(name) for edge in self.edges]
            merged[name] = looseness.merged(t, value, incoming)
        return {name: merged[name] if name in merged else self._before[name] for name in names}

    def _has_changed(self, name: str) -> bool:
        before = self._before.get(name, _ABSENT)
        return name not in self._before or any(
            edge.variables.get(name, _ABSENT) is not before for edge in self.edges
        )

    def _form(self, name: str) -> Form:
        edges = [edge for edge in self.edges if not _left_unset(edge, name)]
        incoming = [forms.form_of(edge.variables.get(name, _ABSENT)) for edge in edges]
        form = reduce(forms.meet, incoming) if incoming else forms.UNSET
        if len(edges) < sum(not edge.has_failed for edge in self.edges):
            form = forms.meet(form, forms.Optional(form))
        if any(other != form for other in incoming):
            note(self._t, self._meeting, name, form)
        return form

    def _columns(self, changed: dict[str, Form]) -> Iterator[list[ir.Value]]:
        """For each IR value that is carried, what it is on each edge."""
        builder, rows = self._t.ir, []
        for edge in self.edges:
            with builder.inside(edge.body):
                rows.append(
                    {
                        name: forms.flatten(self._t, edge.variables[name], form)
                        for name, form in changed.items()
                        if not isinstance(form, forms.Clash) and not _left_unset(edge, name)
                    }
                )
        for name in changed:
            example = next((row[name] for row in rows if name in row), [])
            for k, value in enumerate(example):
                yield [
                    row[name][k] if name in row else builder.constant(0, value.type) for row in rows
                ]

    def _carrier(self, column: list[ir.Value]) -> ir.Value | ir.Variable:
        if len(set(column)) == 1 and self._t.ir.visible(column[0]):
            return column[0]
        variable = ir.Variable(column[0].type)
        for edge, value in zip(self.edges, column, strict=True):
            edge.body.append(ir.Assign(variable, value))
        return variable


def _left_unset(edge: Edge, name: str) -> bool:
    is_unset = isinstance(edge.variables.get(name, _ABSENT), Unusable)
    return edge.has_failed or (edge.skipped_loop and is_unset)


def note(t: Tracer, meeting: Meeting, name: str, form: Form) -> None:
    """Tell interpreting backends that a variable takes a form here."""
    form = form.form if isinstance(form, forms.Optional) else form
    if not isinstance(form, forms.Clash):
        t.notes.append(Note(t.frame.path, meeting, name, form))


def branch(
    t: Tracer,
    node: ast.expr | ast.stmt,
    condition: ir.Value,
    then: Callable[[], Any],
    otherwise: Callable[[], Any],
) -> Any:
    """Trace the two arms of a branch, and return the value of the one that is taken."""
    if condition.op == "constant":
        return then() if condition.detail else otherwise()
    frame, join = t.frame, Join(t, (position(node), "after"))
    before, arms, ends = frame.variables, [], []
    for arm in (then, otherwise):
        frame.variables, t.alive = dict(before), True
        with t.nested(), t.ir.inside() as body:
            result = arm()
        arms.append(body)
        if t.alive:
            ends.append(Edge(body, frame.variables | {RESULT: result}))
    t.visit(node)
    if len(ends) == 1:  # the other arm has left, so this one simply goes on
        going_on, merged, t.alive = ends[0].body, ends[0].variables, True
        first, second = ([] if arm is going_on else arm for arm in arms)
        t.ir.emit(ir.If(condition, first, second, condition in t.rare))
        t.ir.splice(going_on)
    else:
        t.ir.emit(ir.If(condition, arms[0], arms[1], condition in t.rare))
        for edge in ends:
            join.add(edge)
        merged = join.close()
        for name in assigned_names(node) if isinstance(node, ast.expr) else ():
            if len({forms.form_of(edge.variables.get(name, _ABSENT)) for edge in ends}) > 1:
                merged[name] = Unusable("is set by `:=` on one path only. Use an `if` statement")
    result = merged.pop(RESULT, None)
    frame.variables = merged
    if isinstance(result, Unusable):
        raise Refusal(f"This {result.reason}")
    return result
