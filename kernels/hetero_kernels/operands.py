"""What the algorithms share: their arguments as flat buffers, and the size of their groups."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

import hetero as ht
from hetero.language.types import Function, Integer
from hetero.runtime.memory.buffer import as_array
from hetero.runtime.memory.loans import Loan

Where: TypeAlias = ht.Device | ht.Pool
Operand: TypeAlias = ht.Buffer | ArrayLike
Engine: TypeAlias = ht.Device | ht.Pool | ht.Cluster
"""Whatever can run a reduction."""
Progress: TypeAlias = Callable[[int, int], object]


def require_engine(device: Any) -> None:
    if not isinstance(device, Engine):
        raise ht.InputError(
            f"The first argument is {device!r:.60}. Give one from `ht.device` or `ht.cluster`."
        )


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """An int from an int, or from a float such as 1e6."""
    is_number = isinstance(value, int | float | np.integer | np.floating)
    if not (is_number and low <= value <= high and value % 1 == 0):
        raise ht.InputError(f"{name} is {value!r}. Give a whole number from {low:,} to {high:,}.")
    return int(value)


@contextmanager
def flat_buffers(device: Where, *operands: Operand) -> Iterator[tuple[ht.Buffer, ...]]:
    """The operands, which have one size, as 1D buffers in NumPy's order.

    A device may read NumPy arrays in place, so with any of those the block ends with a wait.
    """
    if not isinstance(device, ht.Device | ht.Pool):
        raise ht.InputError(f"The first argument is {device!r:.60}. Give one from `ht.device`.")
    arrays = tuple(map(_flat, operands))
    if len(sizes := {len(array): None for array in arrays}) > 1:
        raise ht.InputError(f"These arrays have the sizes {[*sizes]}. Give arrays of one size.")
    if not isinstance(device, ht.Device):
        yield tuple(x if isinstance(x, ht.Buffer) else device.array(x) for x in arrays)
        return
    yield Loan(device, device.heap, arrays).arguments
    if not all(isinstance(array, ht.Buffer) for array in arrays):
        device.wait()


def _flat(operand: Operand) -> Any:
    if isinstance(operand, ht.Buffer):
        with suppress(ht.InputError):  # a view with gaps goes by way of the host
            return operand if operand.ndim == 1 else operand.reshape(-1)
    array = operand if np.ma.isMaskedArray(operand) else as_array(operand)
    return np.reshape(array, -1)


def require_real(what: str, buffer: ht.Buffer) -> None:
    if buffer.dtype.kind == "c":
        raise ht.InputError(f"{what} takes no complex numbers. Pass abs(z), z.real or z.imag.")


class Parallelism(NamedTuple):
    """For algorithms whose results don't depend on how the work is cut."""

    threads_are_items: bool
    groups: int
    """How many keep the device busy to the end."""


def parallelism(device: Where) -> Parallelism:
    if not isinstance(device, ht.Device):
        return parallelism(device.devices[0])
    queue = device.stream.queue
    return Parallelism(queue.target.work_items, 4 * queue.width)


def spread(group: ht.Group, count: Integer, work: Function) -> None:
    """In a kernel, call `work(item, place)` for `count` places, and then wait for all items.

    Neighbouring items take neighbouring places. A CPU goes through them in order, and a GPU with
    no barrier on the way, which an items loop inside or outside a loop over rows can't both give.
    """
    for row in range(0, count, group.size):
        for item in group._sweep(min(count - row, group.size)):
            work(item, np.int64(row) + item)
    for _ in group.items():
        pass
