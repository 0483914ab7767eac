"""From a kernel and a space to compiled code and a grid of groups."""

from typing import Any

from hetero.compiler.frontend import Call
from hetero.compiler.identity.account import all_hold
from hetero.compiler.signature import Constant, Parameter, TupleType
from hetero.compiler.target import Target
from hetero.language.kernel import Kernel
from hetero.language.types import Function
from hetero.runtime.launching import spaces
from hetero.runtime.launching.arguments import flatten, shared_layouts
from hetero.runtime.launching.executables import Executables, remember
from hetero.runtime.launching.launch import Plan
from hetero.runtime.launching.spaces import Space
from hetero.runtime.measuring import tuning
from hetero.runtime.memory.buffer import Buffer

_LEAST_WORK = 1 << 16
"""The operations that make a group worth a thread's while."""


class Planner:
    """Makes one device's plans for launches, and remembers them."""

    def __init__(self, executables: Executables, tuner: tuning.Tuner) -> None:
        self._executables, self._tuner = executables, tuner
        self._plans: dict[Any, Plan] = {}

    def plan(
        self,
        kernel: Function,
        space: Space,
        parameters: tuple[Parameter, ...],
        values: tuple[list[Any], list[Buffer]] | None = None,
    ) -> Plan:
        """The plan for some types, or better, for the scalars and buffers that have those."""
        layouts = shared_layouts(values[1]) if values else ()
        key: Any = kernel, space, parameters, layouts
        try:
            plan = self._plans.get(key)
        except TypeError:  # such as for a shape given as a list
            plan = key = None
        if plan and not tuning.requests and all_hold(plan.executable.program.account.guards):
            return plan
        plan = self._tuned(Kernel(kernel).function, space, parameters, layouts, values)
        return plan if key is None else remember(self._plans, key, plan)

    def _tuned(
        self,
        function: Function,
        space: Space,
        parameters: tuple[Parameter, ...],
        layouts: tuple[int, ...],
        values: tuple[list[Any], list[Buffer]] | None,
    ) -> Plan:
        def call_for(target: Target) -> Call:
            grid = spaces.grid(space, target, target.lanes)
            own = int, *flatten(grid.geometry, [], [])
            types = (*own, Constant(function), TupleType(tuple, parameters))
            return Call(grid.harness, types, grid.group_size, function, layouts)

        def trial(target: Target) -> tuning.Trial:
            return self._new_plan(call_for(target), space, target), *(values or ([], []))

        if tuning.requests:
            self._plans.clear()  # those for other spaces may have the settings of before
        target = self._tuner.target(call_for(self._tuner.default), values and trial)
        return self._new_plan(call_for(target), space, target)

    def _new_plan(self, call: Call, space: Space, target: Target) -> Plan:
        executable = self._executables.compiled(call, target)
        narrowest = target.lanes
        if executable.program.bounded:
            indices = _LEAST_WORK // executable.program.facts.operations
            narrowest = max(narrowest, 1 << indices.bit_length())
        grid = spaces.grid(space, target, narrowest)
        geometry: list[Any] = []
        flatten(grid.geometry, geometry, [])
        return Plan(executable, space, range(grid.groups), geometry)
