"""A kernel, checked for one signature, and the stages that make it ready for a device."""

import math
import re
import struct
from functools import cached_property

import numpy as np

from hetero.compiler import ir
from hetero.compiler.dead_code import remove_dead_code
from hetero.compiler.frontend import Call, trace
from hetero.compiler.intervals import settle_branches
from hetero.compiler.lowering import lower
from hetero.compiler.signature import FORMATS
from hetero.compiler.target import Target
from hetero.language.groups import axes


class Program:
    """What a backend compiles.

    `name`, `fast`, `target`, `items` and `bounded` are stable, as is `render_c`. The rest, and the
    IR in `function`, may change from release to release.
    """

    def __init__(self, call: Call, target: Target, *, fast: bool) -> None:
        self.call, self.target, self.fast = call, target, fast
        self.name = "hetero_" + re.sub(r"\W+", "_", call.kernel.__name__, flags=re.ASCII)[:40]
        """An ASCII identifier for the entry point."""
        self.items = math.prod(axes(call.group_size)) if target.work_items else 1
        """How many threads run each group."""
        native_math = target.native_math if fast else frozenset()
        self.traced = trace(call, checked=not fast, native_math=native_math)

    @property
    def bounded(self) -> bool:
        """Whether a group takes much the same time whatever the data: the kernel has no loops."""
        return self.traced.bounded

    @cached_property
    def function(self) -> ir.Function:
        """The lowered IR."""
        function = self.checked_function
        function = lower(function, self.call.group_size, self.target, checked=not self.fast)
        return remove_dead_code(function)

    @cached_property
    def checked_function(self) -> ir.Function:
        """The IR before lowering, which is the same for every device."""
        return remove_dead_code(settle_branches(self.traced.function))

    @cached_property
    def layout(self) -> struct.Struct:
        """How a launch packs its scalars. Unless `fast`, the last is the launch's number."""
        formats = "".join(FORMATS[scalar] for scalar in self.traced.function.scalars)
        return struct.Struct("=" + formats + ("" if self.fast else "Q"))

    @cached_property
    def statements(self) -> tuple[ir.Statement, ...]:
        return tuple(ir.walk(self.checked_function.body))

    @cached_property
    def written(self) -> tuple[int, ...]:
        """Which of the array arguments the kernel may change."""
        return self._slots({ir.accessed(s) for s in self.statements if ir.writes(s)})

    @cached_property
    def read(self) -> tuple[int, ...]:
        """Which of the array arguments the kernel may read."""
        return self._slots({ir.accessed(s) for s in self.statements if isinstance(s, ir.Value)})

    @cached_property
    def dtypes(self) -> frozenset[np.dtype[np.generic]]:
        """The types in which the kernel computes."""
        types = {s.type for s in self.statements if isinstance(s, ir.Value)}
        types |= {x.type for s in self.statements for x in ir.operands(s)}
        return frozenset(x.dtype for x in types)

    def bytes_in(self, space: str) -> int:
        """How much memory of one of the IR's spaces the kernel declares."""
        memories = {ir.accessed(statement) for statement in self.statements}
        return sum(m.size * m.type.bits // 8 for m in memories if m and m.space == space)

    def _slots(self, memories: set[ir.Memory | None]) -> tuple[int, ...]:
        return tuple(k for k, x in enumerate(self.traced.function.memories) if x in memories)
