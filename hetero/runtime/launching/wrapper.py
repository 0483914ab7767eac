"""What can be launched in place of a kernel, and the names of either's parameters."""

import inspect
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from hetero.errors import InputError, suggestion
from hetero.language.kernel import Kernel
from hetero.runtime.commands.command import Event
from hetero.runtime.launching.variants import Variants


class Wrapper:
    """Work that is not one compiled kernel, such as a host task.

    It is no `ABC`, since every launch asks whether its kernel is one, and would pay for that.
    """

    name: str
    parameters: Sequence[str]

    @cached_property
    def hetero_variants(self) -> Variants:
        return Variants()

    def launch_on(self, device: Any, space: Any, arguments: tuple[Any, ...]) -> Event:
        """Do the work, in order, on one device."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<task {self.name}>"


def described(work: Any) -> tuple[str, Sequence[str]]:
    """The name of a kernel or a wrapper, and those of the arguments that its launch takes."""
    if isinstance(work, Wrapper):
        return work.name, work.parameters
    function = Kernel(work).function
    return function.__name__, function.__code__.co_varnames[1 : function.__code__.co_argcount]


def position_of(parameter: str, name: str, parameters: Sequence[str]) -> int:
    if parameter not in parameters:
        hint = suggestion(str(parameter), parameters)
        raise InputError(f"`{name}` has no positional parameter {parameter!r}. {hint}")
    return parameters.index(parameter)


def in_order(work: Any, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> tuple[Any, ...]:
    """The arguments, with each keyword in its parameter's place and defaults in the gaps."""
    name, parameters = described(work)
    last = max(position_of(keyword, name, parameters) for keyword in keywords)
    if twice := [x for x in parameters[: len(arguments)] if x in keywords]:
        raise InputError(f"`{name}` is given two arguments for `{twice[0]}`. Leave one out.")
    defaults = getattr(inspect.unwrap(work), "__defaults__", None) or ()
    given = dict(zip(reversed(parameters), reversed(defaults), strict=False)) | {**keywords}
    wanted = parameters[len(arguments) : last + 1]
    if missing := [x for x in wanted if x not in given]:
        raise InputError(f"`{name}` lacks an argument for `{missing[0]}`.")
    return (*arguments, *(given[x] for x in wanted))
