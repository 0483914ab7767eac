"""Tasks whose code hetero can't read, so that their use of each array must be declared."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hetero.errors import InputError
from hetero.language.trees import SEQUENCES, leaves, remake
from hetero.pool.tasks.wrapper import Wrapper
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, INOUT, OUT

MODES = {"in": IN, "out": OUT, "inout": INOUT}


class Declared(Wrapper):
    """`modes` has the mode of each parameter that is an array, by its position."""

    modes: Mapping[int, int]

    def arrays(self, arguments: Sequence[Any]) -> list[tuple[Any, int]]:
        """Each array among the declared arguments, with its mode."""
        found = []
        for position, argument in enumerate(arguments):
            if mode := self.modes.get(position):
                for array in (argument,) if isinstance(argument, Buffer) else leaves(argument):
                    self._check(position, array, mode)
                    found.append((array, mode))
            elif isinstance(argument, Buffer) or (
                isinstance(argument, SEQUENCES) and argument and isinstance(argument[0], Buffer)
            ):
                raise InputError(
                    f"Argument {position + 1} of `{self.name}` is a buffer, but its use is not "
                    "declared. Declare its parameter as 'in', 'out' or 'inout'."
                )
        return found

    def substitute(self, arguments: Sequence[Any], arrays: Iterator[Any]) -> list[Any]:
        """The arguments, with the next of `arrays` in place of each buffer."""
        return [
            substitute(argument, arrays) if position in self.modes else argument
            for position, argument in enumerate(arguments)
        ]

    def _check(self, position: int, array: Any, mode: int) -> None:
        if isinstance(array, Buffer):
            if mode == IN or not array.read_only:
                return
            problem = f"it can't be written: {array.read_only}"
        elif isinstance(array, np.ndarray):
            if mode == IN or array.flags.writeable:
                return
            problem = "NumPy has it marked read-only"
        else:
            problem = f"it is a {type(array).__name__}"
        raise InputError(
            f"`{self.name}` needs an array for `{self.parameters[position]}`, but {problem}."
        )


def substitute(tree: Any, arrays: Iterator[Any]) -> Any:
    """A nest of tuples, with the next of `arrays` in place of each buffer."""
    if isinstance(tree, SEQUENCES):
        return remake(type(tree), [substitute(branch, arrays) for branch in tree])
    return next(arrays) if isinstance(tree, Buffer) else tree
