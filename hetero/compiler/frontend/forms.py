"""The type that a variable has where paths meet, and how it is carried there.

A *form* is a number's kind, a `TupleType` of forms, a `Constant`, or one of the classes here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from hetero.compiler.frontend import dual_forms
from hetero.compiler.frontend.array_values import carrying
from hetero.compiler.frontend.casts import code_value, member_with, number, parts_as
from hetero.compiler.frontend.dual_forms import DualForm
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import (
    Array,
    Closure,
    Keywords,
    Member,
    OneShot,
    Range,
    SetIf,
    Unusable,
    is_member,
    is_number,
    kind_of,
    noun,
)
from hetero.compiler.ir import BOOL, Value
from hetero.compiler.signature import Constant, TupleType
from hetero.language.arrays.views import View
from hetero.language.derivatives.duals import Dual
from hetero.language.promotion import COMPLEX, describe, meeting, rank
from hetero.language.trees import branches, is_tree, remake

Form: TypeAlias = Any


@dataclass(frozen=True)
class Enumerated:
    """Some member of one enum."""

    enum: type


@dataclass(frozen=True)
class Optional:
    """A variable that a loop which never ran left unset."""

    form: Form


@dataclass(frozen=True)
class Clash:
    """No form will do. It is an error only if the variable is then read."""

    reason: str


UNSET = Clash("is not set on every path that leads here. Give it a value beforehand")


def form_of(value: Any) -> Form:
    if is_member(value):
        return Enumerated(value.enum if isinstance(value, Member) else type(value))
    if is_number(value):
        return kind_of(value)
    if is_tree(type(value)):
        return _tuple(type(value), tuple(map(form_of, branches(value))))
    match value:
        case Dual():
            return dual_forms.form_of(value)
        case Array() | View():
            return carrying.form_of(value)
        case SetIf():
            return Optional(form_of(value.value))
        case Unusable():
            return Clash(value.reason)
        case Closure() | OneShot() | Range() | Keywords():
            return Clash(f"is {noun(value)} made in a branch or a loop. Make it where it is used")
    return Constant(value)


def meet(first: Form, second: Form) -> Form:
    """The form that holds the values of both."""
    match first, second:
        case (Clash() as clash, _) | (_, Clash() as clash):
            return clash
        case (Optional(a), Optional(b)) | (Optional(a), b) | (a, Optional(b)):
            return form if isinstance(form := meet(a, b), Clash) else Optional(form)
        case (Enumerated(enum), other) | (other, Enumerated(enum)) if (
            first != second and issubclass(enum, int)
        ):
            return meet(int, other)
        case (DualForm(), _) | (_, DualForm()):
            form = meet(*(x.kind if isinstance(x, DualForm) else x for x in (first, second)))
            return form if isinstance(form, Clash) else dual_forms.meet(form, first, second)
        case type(), type() if kind := meeting(first, second):
            return kind
        case TupleType(cls, a), TupleType(other, b) if cls is other and len(a) == len(b):
            return _tuple(cls, tuple(map(meet, a, b)))
        case carrying.ArrayForm(), carrying.ArrayForm():
            return carrying.meet(first, second)
    if first == second:
        return first
    if {type(first), type(second)} == {type, carrying.ArrayForm}:
        return Clash("is a number on one path and an array on another. Begin it with `np.zeros`")
    return Clash(
        f"is {_noun(first)} on one path and {_noun(second)} on another. Give both one type"
    )


def _tuple(cls: type, fields: tuple[Form, ...]) -> Form:
    return next((form for form in fields if isinstance(form, Clash)), TupleType(cls, fields))


def flatten(t: Tracer, value: Any, form: Form) -> list[Value]:
    """The IR values that carry `value`, converted to `form`."""
    match form:
        case type():
            return list(parts_as(t, value, form))
        case DualForm():
            return dual_forms.flatten(t, value, form)
        case TupleType(_, fields):
            pairs = zip(branches(value), fields, strict=True)
            return [part for item, inner in pairs for part in flatten(t, item, inner)]
        case Enumerated():
            return [code_value(t, value)]
        case carrying.ArrayForm():
            return carrying.flatten(t, value, form)
        case Optional(inner) if isinstance(value, SetIf):
            return [value.condition, *flatten(t, value.value, inner)]
        case Optional(inner):
            return [t.ir.constant(True, BOOL), *flatten(t, value, inner)]
    return []


def assemble(t: Tracer, form: Form, values: Iterator[Value]) -> Any:
    """The inverse of `flatten`."""
    match form:
        case type():
            return number(form, *[next(values) for _ in range(1 + (rank(form) == COMPLEX))])
        case DualForm():
            return dual_forms.assemble(form, values)
        case TupleType(cls, fields):
            return remake(cls, [assemble(t, inner, values) for inner in fields])
        case Enumerated(enum):
            return member_with(enum, next(values))
        case carrying.ArrayForm():
            return carrying.assemble(t, form, values)
        case Optional(inner):
            condition = next(values)
            return SetIf(assemble(t, inner, values), condition)
        case Clash(reason):
            return Unusable(reason)
    return form.value


def _noun(form: Form) -> str:
    match form:
        case type():
            return f"{'an' if describe(form).startswith('i') else 'a'} {describe(form)}"
        case TupleType(cls, fields):
            return f"a {cls.__name__} of {len(fields)}"
        case Enumerated(enum):
            return f"a member of `{enum.__name__}`"
        case carrying.ArrayForm():
            return "an array"
    return "None" if form.value is None else f"`{getattr(form.value, '__name__', form.value)}`"
