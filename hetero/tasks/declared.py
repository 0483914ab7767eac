"""Tasks whose code hetero can't read, so that their use of each array must be declared."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero.backend import FINISHED, Marker
from hetero.compiler.faults import Fault, Site
from hetero.errors import HeteroError, InputError, LaunchError, suggestion
from hetero.language.kernel import Kernel
from hetero.language.trees import SEQUENCES, leaves, remake
from hetero.runtime.commands.stream import Allocation, Event
from hetero.runtime.launching.launchable import Launchable
from hetero.runtime.launching.origin import blame, origin
from hetero.runtime.measuring.profile import recording
from hetero.runtime.measuring.task_records import note_task
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, INOUT, OUT

if TYPE_CHECKING:
    from hetero.runtime.device import Device

MODES = {"in": IN, "out": OUT, "inout": INOUT}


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


class DeclaredEvent(Event):
    """A declared task's place in a device's stream, which cancels it or hears of its failure."""

    __slots__ = ("_origin", "_used", "_written", "failure")

    def __init__(self, device: Device, name: str, arrays: Sequence[tuple[Any, int]]) -> None:
        super().__init__(device.stream)
        uses = [(array, mode) for array, mode in arrays if isinstance(array, Buffer)]
        buffers = [buffer for buffer, _ in uses]
        for buffer in buffers:
            if buffer.allocation.stream is not device.stream:
                raise foreign(buffer)
        written = [slot for slot, (_, mode) in enumerate(uses) if mode != IN]
        self._used = [buffer.allocation for buffer in buffers]
        self._written = [self._used[slot] for slot in written]
        self._origin = origin()
        self.failure: HeteroError | None = None
        if recording:
            note_task(recording, name, self._origin, buffers, written)

    def is_cancelled(self) -> bool:
        """Wait for the commands so far, and tell whether one that this task needs has failed."""
        self._stream.settle()
        self._stream.submit(_Question(self))
        return self._error is not None

    def _issue(self) -> Marker:
        if self.failure:
            raise Fault(Site(LaunchError, ""))
        return FINISHED

    def _uses(self) -> Collection[Allocation]:
        return self._used

    def _writes(self) -> Collection[Allocation]:
        return self._written

    def _explain(self, fault: Fault | list[int]) -> HeteroError:
        assert self.failure
        blame(self.failure, self._origin)
        return self.failure


class _Question(Event):
    """A command that does nothing, with the arrays of a task, which is cancelled if this is."""

    __slots__ = ("_task",)

    def __init__(self, task: DeclaredEvent) -> None:
        super().__init__(task._stream)
        self._task = task

    def _uses(self) -> Collection[Allocation]:
        return self._task._uses()

    def _writes(self) -> Collection[Allocation]:
        return self._task._writes()

    def _retire(self) -> None:
        super()._retire()
        self._task._error = self._task._error or self._error


def foreign(buffer: Buffer) -> InputError:
    return InputError(
        f"{buffer!r} belongs to another device (or another `fast` setting). "
        "Copy it with `device.array(buffer)`."
    )
