"""Tasks that add into a shared result without waiting for each other."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hetero.errors import InputError
from hetero.language.kernel import built_in
from hetero.language.types import Array, Index
from hetero.runtime.commands.command import Event
from hetero.runtime.launching.wrapper import Wrapper, described, position_of
from hetero.runtime.memory.buffer import Buffer

built_in(globals())


class Accumulating(Wrapper):
    def __init__(self, work: Any, totals: Sequence[str]) -> None:
        self.name, self.parameters = described(work)
        if not totals:
            raise InputError(f"Name the parameters of `{self.name}` that it adds into.")
        self._work = work
        self._positions = sorted({position_of(x, self.name, self.parameters) for x in totals})

    def launch_on(
        self,
        device: Any,
        space: Any,
        arguments: tuple[Any, ...],
        after: Iterable[Event] = (),
        priority: int = 0,
    ) -> Event:
        """The same launches on a device and on a pool, and hence the same bits."""
        private = list(arguments)
        for position in self._positions:
            total = arguments[position] if position < len(arguments) else None
            if not isinstance(total, Buffer | np.ndarray):
                raise InputError(f"`{self.name}` needs an array for `{self.parameters[position]}`.")
            private[position] = device.zeros(total.shape, total.dtype)
        event: Event = device.launch(self._work, space, *private, after=after, priority=priority)
        for position in self._positions:
            total, part = arguments[position], private[position]
            event = device.launch(add_partial, total.shape or 1, total, part, priority=priority)
        return event


def add_partial(index: Index, total: Array, part: Array) -> None:
    cell = index if total.ndim else ()
    total[cell] += part[cell]


def accumulating(work: Any, /, *totals: str) -> Accumulating:
    """A task that gets zeros of its own in place of each parameter named in `totals`.

    What it leaves there is added to the argument, in the order of the launches.
    """
    return Accumulating(work, totals)
