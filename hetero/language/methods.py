"""Kernel code that turns Python's syntax into calls of the methods of users' classes."""

import dataclasses
import inspect
from typing import Any

from hetero.language.kernel import built_in, static
from hetero.language.trees import remake
from hetero.language.types import Bool, Function

built_in(globals())


def swapped(function: Function) -> Function:
    return lambda a, b: function(b, a)


def negated(function: Function) -> Function:
    def opposite(a: Any, b: Any) -> Any:
        result = function(a, b)
        return result if result is NotImplemented else not result

    return opposite


def as_bool(function: Function) -> Function:
    return lambda *operands: bool(function(*operands))


def in_place_of_callee(method: Function) -> Function:
    """For a call such as `abs(x)`, whose stand-in is also given what was called."""
    return lambda _, *arguments: method(*arguments)


def in_place_of_getattr(getter: Function) -> Function:
    return lambda _, owner, *name_and_default: getter(owner)


def truth(_: Function, value: Any) -> bool:
    """`bool(value)`."""
    return not (not value)  # noqa: SIM208


def on_fields(relation: Function) -> Function:
    """A comparison that `dataclass` wrote."""

    def compare(a: Any, b: Any) -> Bool:
        return relation(_compared(a), _compared(b))

    return compare


@static
def _compared(instance: Any) -> tuple[Any, ...]:
    return tuple([getattr(instance, x.name) for x in dataclasses.fields(instance) if x.compare])


@static
def unfinished(cls: type, /, *arguments: Any, **keywords: Any) -> Any:
    """What a dataclass's own `__init__` makes, short of calling `__post_init__`."""
    try:
        given = inspect.signature(cls).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise TypeError(f"The arguments of `{cls.__name__}` are wrong: {error}") from None
    items = []
    for field in dataclasses.fields(cls):
        if field.name not in given and field.default_factory is not dataclasses.MISSING:
            raise TypeError(f"A kernel can't run the factory of `{field.name}`. Give its value")
        default = None if field.default is dataclasses.MISSING else field.default
        items.append(given.pop(field.name, default))
    if given:
        raise TypeError(f"`{cls.__name__}` has an `InitVar`. Compute its fields in a function")
    return remake(cls, items)


def construct(cls: Any, /, *arguments: Any, **keywords: Any) -> Any:
    instance = unfinished(cls, *arguments, **keywords)
    if hasattr(cls, "__post_init__"):
        cls.__post_init__(instance)
    return instance


@static
def changed(instance: Any, /, **changes: Any) -> Any:
    kept = {x.name: getattr(instance, x.name) for x in dataclasses.fields(instance) if x.init}
    return unfinished(type(instance), **kept | changes)


def replace(_: Function, instance: Any, /, **changes: Any) -> Any:
    """`dataclasses.replace`."""
    instance = changed(instance, **changes)
    if hasattr(type(instance), "__post_init__"):
        type(instance).__post_init__(instance)
    return instance


def only_element(array: Any) -> Any:
    return array[()]
