"""The ways to run a task on a member. Each blocks, and returns the seconds without transfers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from hetero.compiler.signature import ArrayType, Constant, Parameter, TupleType, slots
from hetero.pool.tasks.declared import substitute
from hetero.pool.tasks.host import HostTask
from hetero.pool.tasks.members import Member, Use
from hetero.runtime.device import Device
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.memory.buffer import Buffer


class Runner(ABC):
    steady = False
    """Whether it takes much the same time whatever the data."""
    on_host = False
    """Whether it works on the host's cells, whatever the member."""

    @abstractmethod
    def run(self, member: Member, uses: Sequence[Use], arguments: Any, scalars: Any) -> float: ...


class KernelRunner(Runner):
    """A kernel that was prepared when it was launched, with the constants that it had then."""

    def __init__(self, device: Device, plan: Plan, parameters: tuple[Parameter, ...]) -> None:
        self._device = device
        self.plan, self._parameters, self.steady = plan, parameters, plan.prepared.program.bounded

    def run(self, member: Member, uses: Sequence[Use], arguments: Any, scalars: Any) -> float:
        def launch(buffers: Sequence[Buffer]) -> None:
            self.launch(buffers, [*_relocated(self._parameters, iter(scalars), iter(buffers))])

        return member.run(uses, launch)

    def launch(self, buffers: Sequence[Buffer], scalars: Sequence[Any]) -> None:
        self._device.lookouts.submit(self.plan, buffers, scalars).wait()


class HostRunner(Runner):
    on_host = True

    def __init__(self, work: HostTask) -> None:
        self._work = work

    def run(self, member: Member, uses: Sequence[Use], arguments: Any, scalars: Any) -> float:
        arrays = [storage.array(section, mode) for storage, section, mode in uses]
        return member.run_on_host(uses, self._work.run, arguments, arrays, member.label)


class DeviceRunner(Runner):
    """Whatever else a single device can launch."""

    def __init__(self, work: Any, space: Any) -> None:
        self._work, self._space = work, space

    def run(self, member: Member, uses: Sequence[Use], arguments: Any, scalars: Any) -> float:
        def launch(buffers: Sequence[Buffer]) -> None:
            assert member.device
            member.device.launch(self._work, self._space, *substitute(arguments, iter(buffers)))
            member.device.wait()

        return member.run(uses, launch)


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
