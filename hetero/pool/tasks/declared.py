"""Tasks whose code hetero can't read, so that their use of each array must be declared."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hetero.backend import Marker
from hetero.errors import InputError
from hetero.language.trees import SEQUENCES, branches, is_tree, leaves, remake
from hetero.runtime.commands.command import Work
from hetero.runtime.device import Device
from hetero.runtime.launching.wrapper import Wrapper
from hetero.runtime.memory.buffer import Buffer, foreign
from hetero.runtime.memory.sections import IN, INOUT, OUT

MODES = {"in": IN, "out": OUT, "inout": INOUT}


class Declared(Wrapper):
    """`modes` has the mode of each parameter that is an array, by its position."""

    modes: Mapping[int, int]

    def arrays(self, arguments: Sequence[Any]) -> tuple[list[Buffer], tuple[int, ...], bool]:
        """The buffers among the arguments, their modes, and whether there are NumPy arrays too."""
        buffers, modes, is_borrowing = [], [], False
        for position, argument in enumerate(arguments):
            mode = self.modes.get(position)
            is_nest = isinstance(argument, SEQUENCES) or _has_buffers(argument)
            for leaf in leaves(argument) if is_nest else (argument,):
                if type(leaf) is Buffer and (mode == IN or (mode and not leaf.read_only)):
                    buffers.append(leaf)
                    modes.append(mode)
                elif isinstance(leaf, np.ndarray) and (mode in (None, IN) or leaf.flags.writeable):
                    is_borrowing = True
                elif mode or type(leaf) is Buffer:
                    raise self._refusal(position, leaf)
        return buffers, tuple(modes), is_borrowing

    def _refusal(self, position: int, array: Any) -> InputError:
        if position not in self.modes:
            return InputError(
                f"Argument {position + 1} of `{self.name}` is a buffer, but its use is not "
                "declared. Declare its parameter as 'in', 'out' or 'inout'."
            )
        if isinstance(array, Buffer):
            problem = f"it can't be written: {array.read_only}"
        elif isinstance(array, np.ndarray):
            problem = "NumPy has it marked read-only"
        else:
            problem = f"it is a {type(array).__name__}"
        return InputError(
            f"`{self.name}` needs an array for `{self.parameters[position]}`, but {problem}."
        )


class DeclaredWork(Work):
    """A declared task as a command of a single device."""

    heeds_faults = False

    def __init__(self, name: str, modes: Sequence[int], run: Callable[[], Marker]) -> None:
        self.name, self._run = name, run
        self.reads = [slot for slot, mode in enumerate(modes) if mode != OUT]
        self.writes = [slot for slot, mode in enumerate(modes) if mode != IN]

    def issue(self, buffers: Sequence[Buffer], values: Any, sequence: int) -> Marker:
        return self._run()


def require_own(device: Device, buffers: Sequence[Buffer]) -> None:
    for buffer in buffers:
        if buffer.allocation.heap is not device.heap:
            raise foreign(buffer)


def substitute(tree: Any, arrays: Iterator[Any]) -> Any:
    """A nest, with the next of `arrays` in place of each buffer."""
    items = [
        next(arrays) if type(x) is Buffer else substitute(x, arrays) if _has_buffers(x) else x
        for x in branches(tree)
    ]
    return remake(type(tree), items)


def _has_buffers(tree: Any) -> bool:
    return is_tree(type(tree)) and any(type(x) is Buffer for x in leaves(tree))
