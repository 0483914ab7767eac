"""The fields, methods and items of NamedTuples, frozen dataclasses and the members of enums."""

import ast
import functools
import inspect
from collections.abc import Callable
from enum import Enum, Flag
from functools import partial
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from hetero.compiler.frontend import calls, names, overloads
from hetero.compiler.frontend.casts import code_value, integer, member_with, number
from hetero.compiler.frontend.tracer import Tracer
from hetero.compiler.frontend.values import (
    SYMBOLIC,
    Intrinsic,
    Member,
    Refusal,
    is_number,
    kind_of,
)
from hetero.compiler.identity.texts import MISSING
from hetero.language import enums, methods
from hetero.language.structures import Element, Structured
from hetero.language.trees import field_names, is_frozen
from hetero.language.types import Function

_HANDS_OVER = (ast.Return, ast.Expr, ast.Yield, ast.YieldFrom, ast.Tuple, ast.List, ast.Load)
"""With fields and a call of `iter`, these are all that an `__iter__` may hold."""


def class_of(value: Any) -> Any:
    if isinstance(value, Member):
        return value.enum
    return kind_of(value) if isinstance(value, SYMBOLIC) and is_number(value) else type(value)


def _defined(cls: type, name: str) -> Any:
    """What a class or one of its bases holds under a name, with no descriptor run."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), MISSING)


def _watched(t: Tracer, cls: type, name: str) -> Any:
    """`_defined`, where it also matters that a class lacks the name."""
    return next((vars(base)[name] for base in cls.__mro__ if t.watch(base, "has", name)), MISSING)


def _is_generated(function: FunctionType) -> bool:
    return function.__code__.co_filename == "<string>" or function.__module__ == "enum"


def method_of(t: Tracer, value: Any, name: str) -> Function | None:
    """A method that the user wrote for a value's class."""
    cls = class_of(value)
    if not (is_frozen(cls) or issubclass(cls, tuple | Enum)):
        return None
    found = _watched(t, cls, name)
    is_written = isinstance(found, FunctionType) and not _is_generated(found)
    return t.watch(cls, "attribute", name) if is_written else None


def is_held_by_fields(t: Tracer, value: Any) -> bool:
    """A constant from outside is not, and Python itself computes its properties."""
    if is_frozen(type(value)):
        return not t.account.catalogue.knows(value)
    return isinstance(value, tuple | list | Member)


def getter(t: Tracer, owner: Any, name: Any) -> Function | None:
    """The function that computes an attribute, if one does."""
    cls = class_of(owner)
    if not (is_held_by_fields(t, owner) and isinstance(name, str)) or name in field_names(cls):
        return None
    found = _defined(cls, name)
    if isinstance(found, property):
        return t.watch(cls, "attribute", name).fget  # type: ignore[no-any-return]
    if isinstance(found, functools.cached_property):
        return t.watch(t.watch(cls, "attribute", name), "attribute", "func")  # type: ignore[no-any-return]
    if not isinstance(owner, Member) or isinstance(found, FunctionType):
        return None
    if name == "value" and enums.is_coded_by_value(cls):
        return enums.code
    is_common = not issubclass(cls, Flag) and all(hasattr(each, name) for each in cls)
    return enums.attribute(name) if is_common else None


def attribute(t: Tracer, owner: Any, name: str) -> Any:
    cls = class_of(owner)
    is_structured = cls in (Element, Structured) and not t.frame.internal
    if (
        is_structured
        and name in owner.dtype.names
        and name not in ("dtype", "ndim", "shape", "size")
    ):
        raise Refusal(f'A field of a structured array is a subscript. Write `["{name}"]`')
    if name in field_names(cls):
        found = getattr(owner, name)
        return names.adopt(t, found) if isinstance(found, np.ndarray | range) else found
    if cls is list:
        raise Refusal("A list can't be changed in a kernel. Use a comprehension, or `+` on tuples")
    if name == "_replace" and hasattr(cls, name):
        return Intrinsic(_replace, owner)
    if function := getter(t, owner, name):
        return overloads.apply(t, function, [owner])
    if name == "__class__":
        return cls
    if (found := _defined(cls, name)) is MISSING or isinstance(owner, Member) > callable(found):
        return MISSING
    member = t.watch(cls, "attribute", name)
    if isinstance(found, FunctionType):
        return MethodType(member, owner)
    if isinstance(found, staticmethod | classmethod):
        return member
    return MISSING if callable(member) else names.adopt(t, member)


def _replace(t: Tracer, value: Any, /, **changes: Any) -> Any:
    return calls.evaluate_static(partial(value._replace, **changes))


def items(t: Tracer, iterable: Any) -> tuple[Any, ...] | None:
    """Those of an enum, or of a dataclass whose `__iter__` hands over some of its fields."""
    if isinstance(iterable, type) and issubclass(iterable, Enum):
        return names.adopt(t, tuple(iterable))  # type: ignore[no-any-return]
    if not (is_frozen(type(iterable)) and (method := method_of(t, iterable, "__iter__"))):
        return None
    assert isinstance(method, FunctionType)
    t.watch(method, "code")
    known = {*field_names(type(iterable)), *method.__code__.co_varnames[:1], "iter"}
    definition: Any = calls.definition_of(method)
    for node in (node for statement in definition.body for node in ast.walk(statement)):
        match node:
            case ast.Name(name) | ast.Attribute(_, name) | ast.Call(ast.Name(name)) if (
                name in known
            ):
                continue
            case ast.Constant(str()):
                continue
        if not isinstance(node, _HANDS_OVER):
            raise Refusal("In a kernel, `__iter__` can only yield fields. Write another method")
    return names.adopt(t, (*iterable,)) if not is_held_by_fields(t, iterable) else (*iterable,)


def require_plain_construction(cls: Any) -> None:
    if not _is_generated(cls.__init__) or _defined(cls, "__new__") is not vars(object)["__new__"]:
        raise Refusal(
            f"`{cls.__name__}` has a constructor of its own. Use `__post_init__`, or a function"
        )


def _unfinished(make: Function, t: Tracer, /, *arguments: Any, **keywords: Any) -> Any:
    instance = calls.evaluate_static(partial(make, **keywords), *arguments)
    t.unfinished[id(instance)] = instance, t.ir.body
    return instance


def _set_field(t: Tracer, instance: Any, name: Any, value: Any, /) -> None:
    """`object.__setattr__`, by which a `__post_init__` sets fields."""
    _, home = t.unfinished.get(id(instance), (None, None))
    is_finishing = getattr(t.frame.definition, "name", "") == "__post_init__"
    if not is_finishing or home is not t.ir.body or name not in field_names(type(instance)):
        raise Refusal("Only `__post_init__` can set a field, outside its branches and loops")
    object.__setattr__(instance, name, value)


def _getattr(t: Tracer, owner: Any, name: Any, /, *default: Any) -> Any:
    if not isinstance(name, str):
        raise Refusal("The name of an attribute must be a constant string")
    found = names.find_attribute(t, owner, name)
    return default[0] if default and found is MISSING else names.present(owner, name, found)


def _hasattr(t: Tracer, owner: Any, name: Any, /) -> bool:
    if not (isinstance(owner, type) or is_frozen(type(owner)) or isinstance(owner, tuple)):
        raise Refusal("In a kernel, `hasattr` looks at classes and records only. Use `isinstance`")
    _watched(t, owner if isinstance(owner, type) else type(owner), name)
    return calls.evaluate_static(inspect.getattr_static, owner, name, MISSING) is not MISSING


INTRINSICS: dict[Any, Callable[..., Any]] = {
    enums.code: lambda t, value: number(int, code_value(t, value)),
    enums.member: lambda t, cls, code: member_with(cls, integer(t, code, "A member's value")),
    methods.unfinished: partial(_unfinished, methods.unfinished),
    methods.changed: partial(_unfinished, methods.changed),
    object.__setattr__: _set_field,
    getattr: _getattr,
    hasattr: _hasattr,
}
