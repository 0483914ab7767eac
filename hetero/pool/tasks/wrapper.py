"""What host tasks, native source, accumulations and alternatives have in common: their names."""

from collections.abc import Sequence
from typing import Any

from hetero.errors import InputError, suggestion
from hetero.language.kernel import Kernel
from hetero.runtime.launching.launchable import Launchable


class Wrapper(Launchable):
    """Something to launch that has a name, and names for its parameters."""

    name: str
    parameters: Sequence[str]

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
