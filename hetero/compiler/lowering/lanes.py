"""A vector of items: which of its lanes are active, and what each of them holds."""

from abc import abstractmethod
from typing import Literal, TypeAlias

from hetero.compiler import ir
from hetero.compiler.ir import BOOL, I64, Value
from hetero.compiler.lowering.divergence import Divergence
from hetero.compiler.lowering.scalar import Lowering

Short: TypeAlias = Literal["none", "last", "all"]
"""Which of a loop's vectors may lack some items."""

_MANY_ACCESSES = 100


class LaneLowering(Lowering):
    """A lowering that keeps the items' own copies of a memory side by side."""

    @abstractmethod
    def locate(self, memory: ir.Memory, offset: Value) -> Value:
        """Where the first lane finds an element that each item has its own copy of."""


class Lanes:
    def __init__(self, outer: LaneLowering, loop: ir.Items, short: Short) -> None:
        self._whole, self._can_fault = short == "none", has_checks(loop.body)
        self.outer, self.ir, self.lanes, self._loop = outer, outer.ir, outer.lanes, loop
        accesses = sum(1 for statement in ir.walk(loop.body) if ir.accessed(statement))
        self.always_masks = short == "all" or accesses > _MANY_ACCESSES
        """Whether two forms of each access would cost more in compile time than they save."""
        self._divergence = Divergence(loop)
        self.stride = self._divergence.stride
        self.active = ir.Variable(BOOL.with_lanes(self.lanes))
        self.intact = ir.Variable(BOOL)
        """True unless lanes were lost to the end of the loop or to a fault."""
        self._converged = True
        """Whether, here, all the lanes that were not so lost are active."""
        self._skip = ir.Label()
        """Where to go when no lane is active: the next place where others may be waiting."""

    def iota(self) -> Value:
        return self.ir.op("iota", to=I64.with_lanes(self.lanes))

    def vector(self, old: Value) -> Value:
        """A value with every lane spelled out."""
        value, stride = self.ir.broadcast(self.outer.value(old), self.lanes), self.stride(old)
        if not stride:
            return value
        steps = self.ir.cast(self.ir.op("mul", self.iota(), stride), old.type)
        return self.ir.op("add", value, steps)

    def mask(self) -> Value:
        if self._converged and self._whole and not self._can_fault:
            return self.ir.constant(True, self.active.type)
        return self.ir.read(self.active)

    def is_full(self) -> Value:
        """Whether every lane is active."""
        if not self._converged:
            return self.ir.op("all", self.mask(), to=BOOL)
        if self._whole and not self._can_fault:
            return self.ir.constant(True, BOOL)
        return self.ir.read(self.intact)

    def has_any(self, mask: Value) -> Value:
        return self.ir.op("any", mask, to=BOOL)

    def narrow_to(self, mask: Value) -> None:
        """Make `mask` the active lanes, and skip ahead if there are none."""
        self.ir.assign(self.active, mask)
        self.ir.exit_if(self.ir.op("not", self.has_any(mask)), self._skip)


def has_checks(body: ir.Body) -> bool:
    return any(isinstance(statement, ir.Check) for statement in ir.walk(body))
