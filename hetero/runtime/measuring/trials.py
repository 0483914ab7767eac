"""Times a launch without touching the user's data: whatever it writes is a copy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from hetero.runtime.commands.stream import Allocation
from hetero.runtime.launching.launch import Launch, Plan
from hetero.runtime.measuring.profile import profile
from hetero.runtime.memory.buffer import Buffer, copy_cells

if TYPE_CHECKING:
    from hetero.runtime.device import Device

Trial: TypeAlias = tuple[Plan, list[Any], list[Buffer]]
"""A plan, and the scalars and buffers to launch it with."""

_ENOUGH_SECONDS = 0.02
_FIRST_GROUPS = 16
_REPEATS = 3


class Bench:
    """Runs other plans for one launch, each on the same share of its space."""

    def __init__(self, device: Device, trial: Trial) -> None:
        plan, self._scalars, buffers = trial
        self._device = device
        written = {buffers[slot].allocation for slot in plan.executable.program.written}
        self._copies = {original: device.stream.allocate(original.nbytes) for original in written}
        self._buffers = [
            buffer.moved_to(self._copies.get(buffer.allocation, buffer.allocation))
            for buffer in buffers
        ]
        self._share = min(1.0, _FIRST_GROUPS / len(plan.groups))
        while self._share < 1 and (spent := self._run(plan) * self._share) < _ENOUGH_SECONDS:
            self._share = min(1.0, self._share * min(16, 1.5 * _ENOUGH_SECONDS / spent))

    def seconds(self, plan: Plan) -> float:
        """What the whole launch would take."""
        return min(self._run(plan) for _ in range(_REPEATS))

    def _run(self, plan: Plan) -> float:
        for original, copy in self._copies.items():
            copy_cells(self._bytes(copy, original.nbytes), self._bytes(original, original.nbytes))
        part = plan._replace(groups=plan.groups[: math.ceil(self._share * len(plan.groups))])
        stream = self._device.stream
        with profile() as timers:
            stream.submit(Launch(stream, part, self._scalars, self._buffers)).wait()
        mine = stream.spec, plan.executable.name
        spent = sum(work.seconds for work in timers.records if (work.device, work.name) == mine)
        return max(spent, 1e-9) * len(plan.groups) / len(part.groups)

    def _bytes(self, allocation: Allocation, nbytes: int) -> Buffer:
        return Buffer(self._device, allocation, np.dtype(np.uint8), (nbytes,))
