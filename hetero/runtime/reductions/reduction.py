"""A reduction as a job, apart from where it runs."""

import copy
from typing import Any, Self

from hetero.errors import InputError
from hetero.language.groups import Groups
from hetero.language.kernel import Kernel
from hetero.runtime.launching import spaces
from hetero.runtime.reductions.blocking import blocking_of
from hetero.runtime.reductions.harness import BLOCK
from hetero.runtime.reductions.reducers import check_operation

_MAX_BLOCKS = 1 << 17
"""In one chunk; it bounds the memory that their records take."""


class Reduction:
    def __init__(
        self,
        kernel: Any,
        space: Any,
        arguments: tuple[Any, ...],
        op: Any = "sum",
        identity: Any = None,
        is_merged: bool = False,
    ) -> None:
        """`is_merged` says that the user may merge the result with others."""
        if isinstance(space, Groups):
            raise InputError("A reduction runs over indices, not groups. Give a count or a shape.")
        check_operation(op, identity)
        self.function = (kernel if isinstance(kernel, Kernel) else Kernel(kernel)).function
        self.is_merged, self.space = is_merged, spaces.ranges(space)
        self.arguments, self.op, self.identity = arguments, op, identity
        self.blocking = blocking = blocking_of(self.space)
        self.blocks, self.blocks_per_unit = blocking.blocks, blocking.blocks_per_unit
        self.count, self.unit, self.units = blocking.count, blocking.unit, blocking.units
        self.largest_chunk = max(1, _MAX_BLOCKS // max(1, self.blocks_per_unit))
        self.terms: dict[str, str] = {}
        """What else tells it from other jobs."""

    def given(self, arguments: tuple[Any, ...]) -> Self:
        """The same with other arguments."""
        other = copy.copy(self)
        other.arguments = arguments
        return other

    def indices_in(self, units: range) -> int:
        if self.blocks.leading:
            return len(units) * self.unit
        start, stop = self.blocks.start, self.blocks.stop
        return max(0, min(stop, units.stop * BLOCK) - max(start, units.start * BLOCK))

    def is_short(self, unit: int) -> bool:
        return self.indices_in(range(unit, unit + 1)) < self.unit

    def blocks_of(self, units: range) -> range:
        return range(units.start * self.blocks_per_unit, units.stop * self.blocks_per_unit)
