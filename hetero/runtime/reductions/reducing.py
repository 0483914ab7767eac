"""The methods that a device, a pool and a cluster have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.language.types import Function
from hetero.runtime.collecting.collectors import Collector
from hetero.runtime.launching.spaces import Space
from hetero.runtime.launching.wrapper import in_order
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.reductions.axes.lines import Along, split
from hetero.runtime.reductions.checkpoint import Where
from hetero.runtime.reductions.chunks import Progress
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction
from hetero.runtime.reductions.storing import cells_for


class Reducing(ABC):
    """Whatever can run a reduction."""

    def reduce(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        axis: int | Sequence[int] | None = None,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
        checkpoint: Where = None,
        out: Any = None,
        **keywords: Any,
    ) -> Any:
        """Combine what a kernel returns for each index, in an order that no device changes.

        The result is a NumPy scalar, or a tuple like the kernel's. Tuples are combined field by
        field, unless a function comes with a tuple for its `identity`.

        Args:
            kernel: It returns a number, a small array, or a tuple of those.
            space: A count, a `range`, or a tuple of up to six of those.
            *arguments: As for `launch`.
            axis: The only axes of the space to combine. Each field is then an array over the rest.
            op: "sum", "min", "max", or a commutative and associative function of two results.
            identity: With a function: the result that leaves any other unchanged.
            progress: Called now and then with the indices done, and their number in all.
            checkpoint: A path or an `ht.Checkpoint`. The same call resumes from its saved work.
            out: A buffer, or a tuple of them, to take the result, which is then not waited for.
            **keywords: More of the kernel's arguments, by name.
        """
        if keywords:
            arguments = in_order(kernel, arguments, keywords)
        if axis is not None and (axes := split(space, axis)):
            along = Along(kernel, *axes, arguments, op, identity)
            return self._along(along, progress, checkpoint, out)
        if out is None and identity is None and progress is None and checkpoint is None:
            return self._value(kernel, space, arguments, op)
        reduction = Reduction(kernel, space, _without_collectors(arguments), op, identity)
        if out is None:
            return self._run(reduction, progress, checkpoint).value
        self._store(reduction, progress, checkpoint, out)
        return out

    def partial(
        self,
        kernel: Function,
        space: Space,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        progress: Progress | None = None,
        checkpoint: Where = None,
        **keywords: Any,
    ) -> Partial:
        """Like `reduce`, but the result can be merged with those for other ranges.

        It also has what the kernel added to any `ht.Histograms` and `ht.Records` arguments.
        """
        if keywords:
            arguments = in_order(kernel, arguments, keywords)
        reduction = Reduction(kernel, space, arguments, op, identity, is_merged=True)
        return self._run(reduction, progress, checkpoint)

    def _value(self, kernel: Function, space: Space, arguments: tuple[Any, ...], op: Any) -> Any:
        reduction = Reduction(kernel, space, _without_collectors(arguments), op)
        return self._run(reduction, None, None).value

    def _along(self, along: Along, progress: Progress | None, checkpoint: Where, out: Any) -> Any:
        _without_collectors(along.arguments)
        lines = along.lines(out)
        value = self._run(lines, progress, checkpoint).value
        if out is None:
            return value
        for array, field in zip(leaves(out), leaves(value), strict=True):
            array[...] = field
        return out

    def _store(
        self, reduction: Reduction, progress: Progress | None, checkpoint: Where, out: Any
    ) -> None:
        fields = leaves(self._run(reduction, progress, checkpoint).value)
        for cell, field in zip(cells_for(out, fields), fields, strict=True):
            cell.write(field) if isinstance(cell, Buffer) else cell.fill(field)

    @abstractmethod
    def _run(
        self, reduction: Reduction, progress: Progress | None, checkpoint: Where
    ) -> Partial: ...


def _without_collectors(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(isinstance(x, Collector) for x in leaves(arguments)):
        raise InputError(
            "`reduce` gives only the value. "
            "Call `partial`, whose result has `.histograms` and `.records` too."
        )
    return arguments
