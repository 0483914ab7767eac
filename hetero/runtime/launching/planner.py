"""From a kernel, a space and argument types to a plan, on one device."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from hetero.backend import DeviceInfo
from hetero.compiler.facts import Facts
from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.premises import Oracle, Premises, hold
from hetero.compiler.program import Program
from hetero.compiler.signature import Constant, Parameter, TupleType
from hetero.compiler.target import Target
from hetero.errors import InputError, KernelError, UnsuitedError
from hetero.host.floats import standard_floats
from hetero.language.groups import Groups
from hetero.language.kernel import Kernel
from hetero.runtime.commands.observers import Record, report
from hetero.runtime.commands.stream import Stream
from hetero.runtime.launching import spaces, teams
from hetero.runtime.launching.arguments import (
    flatten,
    require_few_scalars,
    shared_layouts,
)
from hetero.runtime.launching.evidence import are_met, oracle_for
from hetero.runtime.launching.prepared import Plan, PreparedLaunch, problem_with, shortcoming_for
from hetero.runtime.launching.provisions import provide
from hetero.runtime.launching.variants import remember, variants_of
from hetero.runtime.memory.buffer import Buffer

Trial: TypeAlias = Callable[[Target], tuple[Plan, Sequence[Buffer], Sequence[Any]]]
"""For a target, a plan and the arguments to try it with."""

_MOST_PREMISES = 256
_LEAST_WORK = 1 << 16
"""The operations that make a group worth a thread's while."""


class Planner:
    def __init__(self, stream: Stream, info: DeviceInfo, *, fast: bool) -> None:
        self._stream, self._info, self._fast = stream, info, fast
        self._lock = threading.RLock()
        self.target = replace(stream.queue.target, float64=info.capabilities.float64)
        """The device's own."""
        self.tuned: Callable[[Program, Trial | None], Target] = lambda program, _: program.target
        """The best target for a program, which may be found by trials."""
        self.seconds = 0.0
        """The time spent so far on compiling."""

    def plan(
        self,
        kernel: Any,
        space: Any,
        parameters: tuple[Parameter, ...],
        buffers: Sequence[Buffer],
        scalars: Sequence[Any],
        *,
        at_hand: bool = True,
    ) -> Plan:
        """Unless the buffers are `at_hand` on this device, only their shapes are looked at."""
        layouts = shared_layouts(buffers) if at_hand else ()
        key = self, kernel, space, parameters, layouts
        try:
            plan: Plan = kernel.hetero_variants.plans[key]
            if all_hold(plan.guards) and (
                not plan.premises or are_met(plan.premises, buffers, scalars)
            ):
                return plan
        except (AttributeError, KeyError, TypeError):
            pass
        function, oracle = Kernel(kernel).function, oracle_for(buffers, scalars)

        def call_for(target: Target) -> Call:
            cover = spaces.cover(space, target, target.lanes)
            own = int, *flatten(cover.geometry, [], [])
            types = (*own, Constant(function), TupleType(tuple, parameters))
            return Call(cover.harness, types, cover.group_size, function, layouts)

        def trial(target: Target) -> tuple[Plan, Sequence[Buffer], Sequence[Any]]:
            prepared = self.prepared(call_for(target), target, oracle)
            return _cut(prepared, space, self._stream.queue.width), buffers, scalars

        program = self._checked(call_for(self.target), self.target, oracle).program
        target, grounds = self.target, Premises()
        if (rows := program.facts.rows) and not isinstance(space, Groups):
            target = teams.with_teams(target, rows, _count(space), scalars)
            grounds = teams.grounds(rows, scalars)
        if target.team == 1:
            target = self.tuned(program, trial if at_hand else None)
        plan = trial(target)[0]
        plan.premises += grounds
        return variants_of(kernel).keep_plan(key, plan)

    def best(self, call: Call, trial: Trial | None, oracle: Oracle) -> PreparedLaunch:
        """A call whose harness suits every target, with the best of those."""
        program = self._checked(call, self.target, oracle).program
        return self.prepared(call, self.tuned(program, trial), oracle)

    def facts(self, call: Call, oracle: Oracle) -> Facts:
        """What is known of a call before any code is generated for it."""
        return self._checked(call, self.target, oracle).program.facts

    def prepared(self, call: Call, target: Target, oracle: Oracle | None = None) -> PreparedLaunch:
        with self._lock:
            prepared = self._checked(call, target, oracle)
            if prepared.executable is None:
                prepared.provisions = provide(self._stream, prepared.program)
                with self.compiling(prepared.name, prepared.tracing_seconds), self._stream.lock:
                    prepared.executable = self._stream.queue.compile(prepared.program)
                prepared.program.forget_stages()
            return prepared

    def source(self, prepared: PreparedLaunch) -> str:
        with self._stream.lock:
            text = self._stream.queue.source(prepared.program)
        if text is None:
            raise InputError(f"{self._stream.spec} generates no code to show. Ask another device.")
        return text

    @contextmanager
    def compiling(self, name: str, earlier_seconds: float = 0.0) -> Iterator[None]:
        self._stream.heap.require_own_process()
        start = time.perf_counter() - earlier_seconds
        with standard_floats():
            yield
        self.seconds += (seconds := time.perf_counter() - start)
        report(Record(self._stream.spec, "compile", name, start, seconds))

    def _checked(self, call: Call, target: Target, oracle: Oracle | None) -> PreparedLaunch:
        """Made once, and again when something that the kernel read from outside has changed."""
        self._stream.heap.require_own_process()
        variants = variants_of(call.kernel)
        with self._lock, standard_floats():  # the front end works out constants
            for premises in variants.premises if oracle else [call.premises]:
                key = self, replace(call, premises=premises), target
                found: PreparedLaunch | None = variants.programs.get(key)
                if found and all_hold(found.guards) and (not oracle or hold(premises, oracle)):
                    return found
            require_few_scalars(call.parameters)
            start, program = time.perf_counter(), Program(call, target, oracle, fast=self._fast)
            refusal = f"The kernel `{call.kernel.__name__}` can't run on {self._info.spec}."
            if lack := shortcoming_for(program, self._info.capabilities):
                raise UnsuitedError(f"{refusal} {lack}")
            if problem := problem_with(program):
                raise KernelError(f"{refusal} {problem}")
            prepared = PreparedLaunch(self._stream, program, time.perf_counter() - start)
            remember(variants.premises, program.call.premises, None, _MOST_PREMISES)
            return variants.keep_program((self, program.call, target), prepared)


def _count(space: Any) -> int:
    return math.prod(map(len, spaces.actors(space)))


def _cut(prepared: PreparedLaunch, space: Any, threads: int) -> Plan:
    program = prepared.program
    narrowest = program.target.lanes
    if program.target.team > 1:
        narrowest = teams.narrowest(program.facts.rows, _count(space), threads)
    elif program.bounded:
        narrowest = max(narrowest, 1 << (_LEAST_WORK // program.facts.operations).bit_length())
    elif not program.target.fixed_lanes and _count(space) <= threads:
        narrowest = 1  # each index may be long, and can have a thread
    cover = spaces.cover(space, program.target, narrowest)
    geometry: list[Any] = []
    flatten(cover.geometry, geometry, [])
    return Plan(prepared, space, range(cover.groups), geometry)
