"""Variables and attributes, and the constants that a kernel reads from outside."""

import builtins
import sys
from collections import namedtuple
from contextlib import suppress
from typing import Any

import numpy as np

from hetero.compiler import faults
from hetero.compiler.frontend import calls, groups, records
from hetero.compiler.frontend.array_values import syntax
from hetero.compiler.frontend.casts import cast, number, parts
from hetero.compiler.frontend.tracer import Frame, Tracer
from hetero.compiler.frontend.values import (
    SYMBOLIC,
    Group,
    Intrinsic,
    Range,
    Refusal,
    SetIf,
    Unusable,
    is_member,
    is_number,
    kind_of,
    machine_type,
    noun,
    require_plain,
)
from hetero.compiler.identity.account import How
from hetero.compiler.identity.texts import MISSING
from hetero.language.arrays.operands import kind_named
from hetero.language.derivatives.duals import Dual
from hetero.language.promotion import INTEGER, KINDS, REAL, WEAK, component, rank
from hetero.language.structures import by_fields
from hetero.language.trees import (
    SEQUENCES,
    branches,
    is_frozen,
    is_tree,
    leaves,
    remake,
    shaped_like,
)

_FloatInfo = namedtuple("_FloatInfo", sys.float_info.__match_args__)  # type: ignore[misc]


def variable(t: Tracer, name: str) -> Any:
    """What a name means in the current frame."""
    frame: Frame | None = t.frame
    while frame:
        if name in frame.names:
            return _local(t, name, frame)
        frame = frame.parent
    function = t.frame.function
    if name in function.__code__.co_freevars:
        try:
            return outside(t, function, "cell", name)
        except ValueError:
            raise Refusal(f"`{name}` is not set yet. Set it before the launch") from None
    value = outside(t, function, "global", name)
    if value is MISSING and (value := getattr(builtins, name, MISSING)) is MISSING:
        raise Refusal(f"`{name}` is not defined")
    return value


def _local(t: Tracer, name: str, frame: Frame) -> Any:
    value = frame.variables.get(name, MISSING)
    if value is MISSING:
        raise Refusal(f"`{name}` is read before it is set. Give it a value beforehand")
    if isinstance(value, Unusable):
        raise Refusal(f"`{name}` {value.reason}")
    if isinstance(value, SetIf):
        t.require(value.condition, faults.UNSET_SITE)
        return value.value
    return value


def outside(t: Tracer, owner: Any, how: How, key: Any) -> Any:
    """A constant from outside the kernel, watched for changes."""
    return adopt(t, t.watch(owner, how, key))


def adopt(t: Tracer, value: Any) -> Any:
    """An outside object as the front end holds it."""
    if isinstance(value, list):
        t.watch(value, "contents")
    if value is sys.float_info:  # a tuple whose class the compiler can't make
        return _FloatInfo._make(value)
    if isinstance(value, SEQUENCES):
        require_plain(type(value))
        return remake(type(value), [adopt(t, item) for item in value])
    if is_frozen(type(value)):  # it stays as it is, but a join may take it apart
        for field in branches(value):
            if is_tree(type(field)):
                with suppress(Refusal):  # only if the field is read
                    adopt(t, field)
        return value
    if isinstance(value, range):
        return Range(value.start, value.stop, value.step)
    if type(value) in (np.ndarray, np.void):
        t.watch(value, "contents")
        fields = by_fields(value)
        tables = [t.arrays.table(x) if isinstance(x, np.ndarray) else x for x in leaves(fields)]
        return shaped_like(fields, tables)
    if hasattr(type(value), "__array__") and not isinstance(value, np.generic):
        raise Refusal(
            "A buffer must be an argument of the kernel. A table can be a plain NumPy array"
        )
    return value


def attribute(t: Tracer, owner: Any, name: str) -> Any:
    """`owner.name`."""
    return present(owner, name, find_attribute(t, owner, name))


def find_attribute(t: Tracer, owner: Any, name: str) -> Any:
    """`owner.name`, or `MISSING`."""
    if records.is_held_by_fields(t, owner):
        found = records.attribute(t, owner, name)
    elif is_number(owner) and not is_member(owner):
        found = _of_number(t, owner, name)
    elif isinstance(owner, Dual):
        found = owner.level.machine.attribute(owner, name)
    elif t.arrays.is_array(owner):
        found = syntax.attribute(t, owner, name)
    elif isinstance(owner, Group) and name in groups.METHODS:
        found = Intrinsic(groups.METHODS[name], owner)
    elif isinstance(owner, Group) and name in ("index", "count", "size"):
        found = getattr(owner, name)
    elif isinstance(owner, SYMBOLIC):
        found = MISSING
    else:
        found = outside(t, owner, "attribute", name)
    return found


def present(owner: Any, name: str, found: Any) -> Any:
    if found is MISSING:
        what = getattr(owner, "__name__", None) or noun(owner)
        raise Refusal(f"In a kernel, {what} has no attribute `{name}`")
    return found


def _of_number(t: Tracer, value: Any, name: str) -> Any:
    kind = kind_of(value)
    if name in ("real", "imag", "conjugate") and rank(kind) >= INTEGER:
        if name == "conjugate":
            return Intrinsic(_conjugate, value)
        real, imag, *_ = *parts(t, value), t.ir.constant(0, machine_type(kind))
        return number(component(kind), real if name == "real" else imag)
    if kind in WEAK:
        return MISSING
    methods: dict[str, Any] = {"astype": _astype, "conj": _conjugate, "view": _view}
    if method := methods.get(name):
        return Intrinsic(method, value)
    return np.dtype(kind) if name == "dtype" else MISSING


def _astype(t: Tracer, value: Any, dtype: Any, /) -> Any:
    return cast(t, value, kind_named(dtype))


def _conjugate(t: Tracer, value: Any) -> Any:
    real, *imag = parts(t, value)
    return number(kind_of(value), real, *(t.ir.op("neg", part) for part in imag))


def _view(t: Tracer, value: Any, dtype: Any) -> Any:
    source, kind = kind_of(value), KINDS.get(calls.evaluate_static(np.dtype, dtype).type)
    reals = kind and {rank(source), rank(kind)} <= {INTEGER, REAL}
    if not reals or machine_type(source).bits != machine_type(kind).bits:
        raise Refusal("`view` needs integer or float types of the same size")
    (x,) = parts(t, value)
    if rank(source) > rank(kind) and not t.frame.internal:  # processors differ in their NaNs
        x = t.ir.op("select", t.ir.op("eq", x, x), x, np.nan)
    return number(kind, t.ir.op("bitcast", x, to=machine_type(kind)))
