"""Times a launch without touching the user's data: whatever it writes is a copy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hetero.runtime.launching.launcher import Launcher
from hetero.runtime.launching.prepared import Plan
from hetero.runtime.measuring.profile import profile
from hetero.runtime.memory.buffer import Buffer, copy_cells
from hetero.runtime.memory.heap import Allocation

_ENOUGH_SECONDS = 0.02
_FIRST_GROUPS = 16
_REPEATS = 3


class Bench:
    """Runs other plans for one launch, each on the same share of its space."""

    def __init__(
        self, device: Launcher, plan: Plan, buffers: Sequence[Buffer], scalars: Sequence[Any]
    ) -> None:
        self._device, self._scalars = device, scalars
        written = {buffers[slot].allocation for slot in plan.writes}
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
        part = plan.over(plan.groups[: math.ceil(self._share * len(plan.groups))])
        stream = self._device.stream
        with profile() as timers:
            stream.submit(part, self._buffers, self._scalars).wait()
        mine = stream.spec, plan.name
        spent = sum(work.seconds for work in timers.records if (work.device, work.name) == mine)
        return max(spent, 1e-9) * len(plan.groups) / len(part.groups)

    def _bytes(self, allocation: Allocation, nbytes: int) -> Buffer:
        return Buffer(self._device, allocation, np.dtype(np.uint8), (nbytes,))
