"""What a launch means on each member of a pool. It is settled when the user launches."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from hetero.compiler.identity.account import Guard, all_hold
from hetero.compiler.signature import Parameter
from hetero.errors import KernelError
from hetero.language.groups import Groups, axes
from hetero.language.kernel import Kernel
from hetero.language.trees import leaves
from hetero.pool.tasks.alternatives import Alternatives
from hetero.pool.tasks.declared import Declared
from hetero.pool.tasks.host import HostTask
from hetero.pool.tasks.members import Member
from hetero.pool.tasks.native import Native
from hetero.pool.tasks.overwriting import stores_at_index
from hetero.pool.tasks.placement import Timings
from hetero.pool.tasks.runners import DeviceRunner, HostRunner, KernelRunner, Runner
from hetero.pool.tasks.wrapper import Wrapper, described
from hetero.runtime.device import Device
from hetero.runtime.launching.arguments import HostArrayError, flatten
from hetero.runtime.launching.executables import remember
from hetero.runtime.launching.spaces import ranges
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, INOUT, OUT


class Job(NamedTuple):
    """All of a task but its arguments' values."""

    name: str
    runners: Mapping[Member, Runner]
    modes: Sequence[int]
    """One for each buffer."""
    timings: Timings
    covered: tuple[int, ...] | None = None
    """If given, OUT holds only for a buffer of this shape, and others are INOUT."""
    guards: Sequence[Guard] = ()
    synchronous: bool = False
    """Whether it uses NumPy arrays, which nothing guards once `launch` has returned."""


class Jobs:
    """Makes the jobs of one pool, and remembers those of kernels."""

    def __init__(self, members: tuple[Member, ...], host: Member) -> None:
        self._members, self._host = members, host
        self._kernels: dict[Hashable, Job] = {}
        self._timings: dict[Hashable, Timings] = {}
        self._overwritten: dict[Hashable, set[int]] = {}

    def of(
        self, work: Any, space: Any, arguments: tuple[Any, ...], scalars: list[Any]
    ) -> tuple[Job, list[Buffer]]:
        """A launch's job and its buffers. `scalars` is filled if a kernel needs it."""
        if not isinstance(work, Wrapper):
            return self._of_kernel(work, space, arguments, scalars, self._members)
        if isinstance(work, Alternatives):
            return self._of_alternatives(work, space, arguments, scalars)
        assert isinstance(work, Declared)
        members = (self._host,) if isinstance(work, HostTask) else self._members
        return self._of_declared(work, space, arguments, members)

    def _of_kernel(
        self,
        kernel: Any,
        space: Any,
        arguments: tuple[Any, ...],
        scalars: list[Any],
        members: tuple[Member, ...],
    ) -> tuple[Job, list[Buffer]]:
        buffers: list[Buffer] = []
        try:
            parameters = flatten(arguments, scalars, buffers)
        except HostArrayError:
            buffers = [x for x in leaves(arguments) if isinstance(x, Buffer)]
            runners = dict.fromkeys(members, DeviceRunner(kernel, space))
            name, timings = described(kernel)[0], self._timings_for(kernel, _indices(space))
            return Job(name, runners, [INOUT] * len(buffers), timings, synchronous=True), buffers
        key = kernel, tuple(space) if type(space) is list else space, parameters, members
        try:
            job = self._kernels.get(key)
        except TypeError:
            return self._compile(kernel, space, parameters, members), buffers
        if job is None or not all_hold(job.guards):
            job = remember(self._kernels, key, self._compile(kernel, space, parameters, members))
        return job, buffers

    def _compile(
        self, kernel: Any, space: Any, parameters: tuple[Parameter, ...], members: Sequence[Member]
    ) -> Job:
        function = Kernel(kernel).function

        def compile_for(device: Device) -> KernelRunner:
            return KernelRunner(device, device.plan(function, space, parameters), parameters)

        runners = _where_accepted(members, compile_for)
        program = next(iter(runners.values())).plan.executable.program
        modes = [IN] * program.facts.memories
        covered = _shape_from_zero(space)
        for slot in program.written:
            modes[slot] = INOUT
            if covered and slot not in program.read:
                key = program, len(covered)
                if key not in self._overwritten:
                    found = stores_at_index(function, parameters, len(covered))
                    remember(self._overwritten, key, found)
                modes[slot] = OUT if slot in self._overwritten[key] else INOUT
        timings = self._timings_for((function, parameters), _indices(space))
        return Job(function.__name__, runners, modes, timings, covered, program.account.guards)

    def _of_declared(
        self, work: Declared, space: Any, arguments: tuple[Any, ...], members: Sequence[Member]
    ) -> tuple[Job, list[Buffer]]:
        arrays = work.arrays(arguments)
        buffers = [array for array, _ in arrays if isinstance(array, Buffer)]
        modes = [mode for array, mode in arrays if isinstance(array, Buffer)]
        if isinstance(work, Native):
            accepted = _where_accepted(members, work.compiled)
            runners: dict[Member, Runner] = dict.fromkeys(accepted, DeviceRunner(work, space))
        else:
            assert isinstance(work, HostTask)
            runners = dict.fromkeys(members, HostRunner(work))
        timings = self._timings_for(work, 0)
        return Job(work.name, runners, modes, timings, None, (), len(modes) < len(arrays)), buffers

    def _of_alternatives(
        self, work: Alternatives, space: Any, arguments: tuple[Any, ...], scalars: list[Any]
    ) -> tuple[Job, list[Buffer]]:
        chosen: dict[Any, tuple[Member, ...]] = {}
        for member in self._members:
            assert member.device
            if (choice := work.choose(member.device)) is not None:
                chosen[choice] = (*chosen.get(choice, ()), member)
        if not chosen:
            raise work.none_for(" or ".join(member.label for member in self._members))
        parts = []
        for choice, members in chosen.items():
            if isinstance(choice, Declared):
                part, buffers = self._of_declared(choice, space, arguments, members)
            else:
                scalars.clear()
                part, buffers = self._of_kernel(choice, space, arguments, scalars, members)
            parts.append(part)
        modes = [
            functools.reduce(operator.or_, slot)
            for slot in zip(*(part.modes for part in parts), strict=True)
        ]
        return Job(
            work.name,
            {member: runner for part in parts for member, runner in part.runners.items()},
            modes,
            self._timings_for(work, 0 if space is None else _indices(space)),
            next((part.covered for part in parts if part.covered), None),
            synchronous=any(part.synchronous for part in parts),
        ), buffers

    def _timings_for(self, work: Hashable, indices: int) -> Timings:
        """Spaces within a factor of two share their measurements."""
        key = work, indices.bit_length()
        return self._timings.get(key) or remember(self._timings, key, Timings(indices))


def _where_accepted(members: Sequence[Member], compile_for: Any) -> dict[Member, Any]:
    """What each member compiles, without those that refuse. If all do, that is the error."""
    accepted, refusals = {}, []
    for member in members:
        try:
            accepted[member] = compile_for(member.device)
        except KernelError as error:
            refusals.append(error)
    if not accepted:
        raise max(refusals, key=lambda error: len(str(error)))  # a build's log says the most
    return accepted


def _indices(space: Any) -> int:
    if isinstance(space, Groups):
        return math.prod(axes(space.count)) * math.prod(axes(space.size))
    return math.prod(map(len, ranges(space)))


def _shape_from_zero(space: Any) -> tuple[int, ...] | None:
    """The shape of the array whose cells are a space's indices, if there is one."""
    if isinstance(space, Groups):
        return None
    found = ranges(space)
    return tuple(map(len, found)) if all(axis == range(len(axis)) for axis in found) else None
