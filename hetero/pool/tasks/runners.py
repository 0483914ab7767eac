"""The ways to run a task on a member. Each blocks, and returns the seconds without transfers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType, slots
from hetero.pool.tasks.declared import substitute
from hetero.pool.tasks.host import HostTask
from hetero.pool.tasks.members import Member
from hetero.pool.tasks.storage import Copy, Storage
from hetero.runtime.device import Device
from hetero.runtime.launching.launch import Launch, Plan
from hetero.runtime.memory.buffer import Buffer

if TYPE_CHECKING:
    from hetero.pool.tasks.task import Task


class Runner:
    steady = False
    """Whether it takes much the same time whatever the data."""
    on_host = False
    """Whether it works on the host's cells, whatever the member."""

    def run(self, member: Member, task: Task) -> float:
        raise NotImplementedError

    def run_in_place(self, storages: Sequence[Storage], scalars: list[Any]) -> None:
        """Mandatory if `steady`. Run on the host's cells, which are up to date."""
        raise NotImplementedError


class KernelRunner(Runner):
    """A kernel that was compiled when it was launched, with the constants that it had then."""

    def __init__(self, device: Device, plan: Plan, parameters: tuple[Parameter, ...]) -> None:
        self._device, self._stream = device, device.stream
        self.plan, self._parameters = plan, parameters
        self.steady = plan.executable.program.bounded

    def run(self, member: Member, task: Task) -> float:
        if not member.in_place:
            return member.run_on_copies(task.uses, partial(self._run_on, task.scalars))
        storages = [storage for storage, _, _ in task.uses]
        return member.run_on_host(task.uses, self.run_in_place, storages, task.scalars)

    def run_in_place(self, storages: Sequence[Storage], scalars: list[Any]) -> None:
        stream, device = self._stream, self._device
        buffers = [storage.wrapped(device) for storage in storages]
        stream.wait(stream.submit(Launch(stream, self.plan, scalars, buffers)))

    def _run_on(self, scalars: list[Any], copies: list[Copy]) -> None:
        stream, buffers = self._stream, [copy.buffer for copy in copies]
        scalars = list(_relocated(self._parameters, iter(scalars), iter(buffers)))
        stream.wait(stream.submit(Launch(stream, self.plan, scalars, buffers)))


class HostRunner(Runner):
    on_host = True

    def __init__(self, work: HostTask) -> None:
        self._work = work

    def run(self, member: Member, task: Task) -> float:
        arrays = [storage.array(section, mode) for storage, section, mode in task.uses]
        return member.run_on_host(task.uses, self._work.run, task.arguments, arrays, member.label)


class DeviceRunner(Runner):
    """Whatever else a single device can launch."""

    def __init__(self, work: Any, space: Any) -> None:
        self._work, self._space = work, space

    def run(self, member: Member, task: Task) -> float:
        device, uses = member.device, task.uses
        assert device

        def launch(buffers: Sequence[Buffer]) -> None:
            device.launch(self._work, self._space, *substitute(task.arguments, iter(buffers)))
            device.wait()

        if member.in_place:
            views = [storage.view(device, section) for storage, section, _ in uses]
            return member.run_on_host(uses, launch, views)
        return member.run_on_copies(uses, lambda copies: launch([x.buffer for x in copies]))


def _relocated(
    parameters: Sequence[Parameter], scalars: Iterator[Any], buffers: Iterator[Buffer]
) -> Iterator[Any]:
    """A launch's scalars, with the extents of other buffers."""
    for parameter in parameters:
        if isinstance(parameter, TupleType):
            yield from _relocated(parameter.fields, scalars, buffers)
        elif not isinstance(parameter, Constant):
            given = [next(scalars) for _ in slots(parameter)]
            yield from next(buffers).extents if isinstance(parameter, ArrayType) else given
