"""Host arrays over sections, and blocking copies of runs of cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.runtime.device import Device
from hetero.runtime.memory.buffer import Buffer, as_bytes
from hetero.runtime.memory.sections import Section


def view_of(
    memory: NDArray[Any], dtype: np.dtype[Any], section: Section, first: int = 0, *, writeable: bool
) -> NDArray[Any]:
    """A section of an array, of which `memory` holds the cells from number `first` on."""
    size = dtype.itemsize
    if section.size:
        strides = [stride * size for stride in section.strides]
        view = np.ndarray(
            section.shape, dtype, memory, (section.extents[0] - first) * size, strides
        )
    else:
        view = np.empty(section.shape, dtype)
    if not writeable:
        view.flags.writeable = False
    return view


def send(device: Device, buffer: Buffer, cell: int, host: NDArray[Any]) -> None:
    """Copy a packed array to a buffer's allocation, from its cell number `cell` on."""
    if host.size:
        device.copies.send(buffer.allocation, cell * host.itemsize, as_bytes(host))


def fetch(device: Device, buffer: Buffer, cell: int, host: NDArray[Any]) -> None:
    """The reverse of `send`."""
    if host.size:
        device.copies.fetch(buffer.allocation, cell * host.itemsize, as_bytes(host))
