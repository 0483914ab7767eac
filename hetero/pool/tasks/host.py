"""Host tasks: any Python function, on NumPy arrays."""

from __future__ import annotations

import functools
import inspect
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.backend import FINISHED, Marker
from hetero.errors import InputError, TaskError, suggestion
from hetero.pool.tasks.cells import fetch, send, view_of
from hetero.pool.tasks.declared import MODES, Declared, DeclaredWork, require_own, substitute
from hetero.runtime.commands.command import Event, flaw_in
from hetero.runtime.commands.observers import Record, observers, report
from hetero.runtime.device import Device
from hetero.runtime.launching.wrapper import position_of
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, OUT, Section

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class HostTask(Declared):
    """Calling it runs the plain function."""

    def __init__(self, function: Callable[..., Any], modes: Mapping[str, str]) -> None:
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            raise InputError(
                f"{function!r} has no named parameters to declare. Wrap it in a `def`."
            ) from None
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.parameters = [x.name for x in signature.parameters.values() if x.kind in _POSITIONAL]
        self.modes = {
            position_of(parameter, self.name, self.parameters): _mode(parameter, text)
            for parameter, text in modes.items()
        }

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def run(self, arguments: Sequence[Any], arrays: Sequence[NDArray[Any]], where: str) -> None:
        """Call the function with `arrays` for the buffers, on the timeline called `where`."""
        start = time.perf_counter()
        try:
            self._function(*substitute(arguments, iter(arrays)))
        except (Exception, SystemExit) as error:
            raise TaskError(f"The host task `{self.name}` raised {error!r}.") from error
        finally:
            if observers:
                report(Record(where, "host", self.name, start, time.perf_counter() - start))

    def launch_on(self, device: Device, space: Any, arguments: tuple[Any, ...]) -> Event:
        """It runs in the caller, outside the stream, which then only hears how it went."""
        (buffers, modes, is_borrowing), stream = self.arrays(arguments), device.stream
        require_own(device, buffers)
        stream.settle()
        flaws = (flaw_in(x, read=mode != OUT) for x, mode in zip(buffers, modes, strict=True))
        failure = next(filter(None, flaws), None)
        try:
            if not failure:
                with _on_host(device, buffers, modes) as views:
                    self.run(arguments, views, device.spec)
        except TaskError as error:
            failure = error

        def outcome() -> Marker:
            if isinstance(failure, TaskError):
                raise failure
            return FINISHED

        event = stream.submit(DeclaredWork(self.name, modes, outcome), buffers)
        if is_borrowing:
            event.wait()
        return event


def host_task(**modes: str) -> Callable[[Callable[..., Any]], HostTask]:
    """Mark a function as a task, giving "in", "out" or "inout" for each parameter that is an array.

    Launch it with None for the space. It gets NumPy arrays, which it must not keep.
    """
    return lambda function: HostTask(function, modes)


def _mode(parameter: str, text: str) -> int:
    if not isinstance(text, str) or text not in MODES:
        raise InputError(f"`{parameter}={text!r}` is not a mode. {suggestion(str(text), MODES)}")
    return MODES[text]


@contextmanager
def _on_host(
    device: Device, buffers: Sequence[Buffer], modes: Sequence[int]
) -> Iterator[list[NDArray[Any]]]:
    """An idle device's buffers as arrays: themselves, or copies that overlap as they do."""
    sections = [Section(buffer.extents) for buffer in buffers]
    sharing = defaultdict(list)
    for slot, buffer in enumerate(buffers):
        sharing[buffer.allocation, buffer.dtype].append(slot)
    views: list[Any] = [None] * len(buffers)
    copied = []
    for (allocation, dtype), slots in sharing.items():
        memory, first = allocation.host, 0
        if is_copy := memory is None:
            first = min(sections[slot].low for slot in slots)
            end = max(sections[slot].high for slot in slots)
            memory = np.empty((end - first) * dtype.itemsize, np.uint8)
        assert memory is not None
        for slot in slots:
            buffer, mode, section = buffers[slot], modes[slot], sections[slot]
            views[slot] = view_of(memory, dtype, section, first, writeable=mode != IN)
            if is_copy:
                span = memory.view(dtype)[section.low - first : section.high - first]
                fetch(device, buffer, section.low, span)
                if mode != IN:
                    copied.append((buffer, section.low, span))
    yield views
    for buffer, low, span in copied:
        send(device, buffer, low, span)
