"""What a launch means on each member of a pool. It is settled when the user launches."""

from __future__ import annotations

import functools
import math
import operator
import warnings
from collections.abc import Sequence
from typing import Any

from hetero.compiler.identity.account import all_hold
from hetero.compiler.signature import Parameter
from hetero.errors import KernelError, UnsuitedError
from hetero.language.groups import Groups, axes
from hetero.language.trees import leaves
from hetero.pool.tasks.alternatives import Alternatives
from hetero.pool.tasks.declared import Declared
from hetero.pool.tasks.host import HostTask
from hetero.pool.tasks.members import Member
from hetero.pool.tasks.native import Native
from hetero.pool.tasks.placement import Job, Timings
from hetero.pool.tasks.runners import DeviceRunner, HostRunner, KernelRunner, Runner
from hetero.runtime.device import Device
from hetero.runtime.launching.arguments import ForeignArrayError, flatten
from hetero.runtime.launching.evidence import are_met
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.launching.spaces import ranges
from hetero.runtime.launching.variants import variants_of
from hetero.runtime.launching.wrapper import Wrapper, described
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.sections import IN, INOUT, OUT


class Jobs:
    """Makes the jobs of one pool. A kernel or a declared task remembers its own."""

    def __init__(self, members: tuple[Member, ...], host: Member) -> None:
        self._members, self._host = members, (host,)

    def of(
        self, work: Any, space: Any, arguments: tuple[Any, ...], scalars: list[Any]
    ) -> tuple[Job, list[Buffer]]:
        """A launch's job and its buffers. `scalars` is filled if a kernel needs it."""
        if type(work) is HostTask:
            return self._of_declared(work, None, arguments, self._host)
        if type(work) is Alternatives:
            return self._of_alternatives(work, space, arguments, scalars)
        if type(work) is Native:
            return self._of_declared(work, space, arguments, self._members)
        return self._of_kernel(work, space, arguments, scalars, self._members)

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
        except ForeignArrayError:
            buffers = [x for x in leaves(arguments) if isinstance(x, Buffer)]
            runners = dict.fromkeys(_most_capable(members, arguments), DeviceRunner(kernel, space))
            modes, timings = [INOUT] * len(buffers), self._timings(kernel, (), space)
            name, reads = described(kernel)[0], range(len(buffers))
            return Job(name, runners, modes, reads, timings, synchronous=True), buffers
        key = members, kernel, space, parameters
        try:
            job = kernel.hetero_variants.plans[key]
            if all_hold(job.guards) and are_met(job.premises, buffers, scalars):
                return job, buffers
        except (AttributeError, KeyError, TypeError):
            pass
        job = self._prepare(kernel, space, parameters, members, buffers, scalars)
        return variants_of(kernel).keep_plan(key, job), buffers

    def _prepare(
        self,
        kernel: Any,
        space: Any,
        parameters: tuple[Parameter, ...],
        members: Sequence[Member],
        buffers: Sequence[Buffer],
        scalars: Sequence[Any],
    ) -> Job:
        def prepare_on(device: Device) -> KernelRunner:
            plan = device.planner.plan(kernel, space, parameters, buffers, scalars, at_hand=False)
            return KernelRunner(device, plan, parameters)

        runners = _where_accepted(members, prepare_on)
        plan: Plan = next(iter(runners.values())).plan
        premises = tuple({x for runner in runners.values() for x in runner.plan.premises})
        program = plan.prepared.program
        modes, covered = [IN] * len(buffers), _shape_from_zero(space)
        for slot in plan.writes:
            is_whole = covered and slot not in plan.reads and slot in program.overwritten
            modes[slot] = OUT if is_whole else INOUT
        timings = self._timings(kernel, parameters, space)
        return Job(
            plan.name, runners, modes, plan.reads, timings, covered, plan.guards, premises=premises
        )

    def _of_declared(
        self, work: Declared, space: Any, arguments: tuple[Any, ...], members: tuple[Member, ...]
    ) -> tuple[Job, list[Buffer]]:
        buffers, modes, is_borrowing = work.arrays(arguments)
        key = members, work, repr(space), modes, is_borrowing
        if job := work.hetero_variants.plans.get(key):
            return job, buffers
        if isinstance(work, Native):
            accepted = _where_accepted(members, work.compiled)
            runners: dict[Member, Runner] = dict.fromkeys(accepted, DeviceRunner(work, space))
        else:
            assert isinstance(work, HostTask)
            runners = dict.fromkeys(members, HostRunner(work))
        reads = [slot for slot, mode in enumerate(modes) if mode != OUT]
        # Nothing checks that all of an "out" array is written, so its old cells are kept.
        kept, timings = [mode | IN for mode in modes], self._timings(work, (), None)
        job = Job(work.name, runners, kept, reads, timings, synchronous=is_borrowing)
        return work.hetero_variants.keep_plan(key, job), buffers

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
            [slot for part in parts for slot in part.reads],
            self._timings(work, (), space),
            next((part.covered for part in parts if part.covered), None),
            synchronous=any(part.synchronous for part in parts),
        ), buffers

    def _timings(self, work: Any, parameters: tuple[Parameter, ...], space: Any) -> Timings:
        """Spaces within a factor of two share their measurements."""
        indices = 0 if space is None else _indices(space)
        variants = work.hetero_variants if isinstance(work, Wrapper) else variants_of(work)
        key = self, work, parameters, indices.bit_length()
        return variants.programs.get(key) or variants.keep_program(key, Timings(indices))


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
    for refusal in refusals:
        if isinstance(refusal, UnsuitedError):
            warnings.warn(f"A device of the pool is left out. {refusal}", stacklevel=1)
    return accepted


def _most_capable(members: Sequence[Member], arguments: tuple[Any, ...]) -> Sequence[Member]:
    """For a launch on host arrays, which is compiled only once it has been placed."""
    infos = {x: x.device.info for x in members if x.device}
    wide = [x for x in infos if infos[x].capabilities.float64] or members
    if len(wide) < len(members) and any(
        getattr(x, "dtype", None) in ("float64", "complex128") for x in leaves(arguments)
    ):
        specs = ", ".join(infos[x].spec for x in infos if x not in wide)
        warnings.warn(f"{specs} is left out of this launch: it has no float64.", stacklevel=1)
    return [x for x in wide if infos[x].capabilities.exact_float32] or wide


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
