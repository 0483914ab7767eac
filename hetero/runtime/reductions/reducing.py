"""The methods that a device, a pool and a cluster have in common."""

from abc import ABC, abstractmethod
from typing import Any

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.language.types import Function
from hetero.runtime.collecting.collectors import Collector
from hetero.runtime.launching.spaces import Space
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction


class Reducing(ABC):
    """Whatever can run a reduction."""

    def reduce(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
        checkpoint: Where = None,
    ) -> Any:
        """Combine what a kernel returns for each index, in an order that no device changes.

        `op` is "sum", "min", "max", or a commutative and associative function. Tuples are combined
        field by field, unless a function comes with a tuple for its `identity`. Finished work is
        saved in the file `checkpoint`, and the same call resumes from it.
        """
        is_plain = identity is None and progress is None and checkpoint is None
        if is_plain and (value := self._quickly(kernel, space, arguments, op)) is not None:
            return value
        if any(isinstance(x, Collector) for x in leaves(arguments)):
            raise InputError(
                "`reduce` gives only the value. "
                "Call `partial`, whose result has `.histograms` and `.records` too."
            )
        reduction = Reduction(kernel, space, arguments, op, identity)
        return self._run(reduction, progress, checkpoint).value

    def partial(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
        checkpoint: Where = None,
    ) -> Partial:
        """Like `reduce`, but the result can be merged with those for other ranges."""
        return self._run(Reduction(kernel, space, arguments, op, identity), progress, checkpoint)

    def _quickly(self, kernel: Function, space: Space, arguments: tuple[Any, ...], op: Any) -> Any:
        """The value, if there is a shorter way to it than `_run`."""
        return None

    @abstractmethod
    def _run(
        self, reduction: Reduction, progress: Progress | None, checkpoint: Where
    ) -> Partial: ...
