"""How results are stored: a line of JSON, some arrays in NumPy's .npy format, and a SHA-256."""

import hashlib
import io
import json
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

_CHECKSUM_BYTES = 32
_LONGEST_ARRAY_HEADER = 4096


def pack(
    write: Callable[[Any], object], header: dict[str, Any], arrays: Sequence[NDArray[Any]]
) -> None:
    checksum = hashlib.sha256()

    def summed(data: bytes) -> None:
        checksum.update(data)
        write(data)

    summed(json.dumps(header).encode() + b"\n")
    for array in arrays:
        npy.write_array(SimpleNamespace(write=summed), np.ascontiguousarray(array), (1, 0), False)
    write(checksum.digest())


def unpack(data: Any, *, verify: bool = True) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """The header, and views of the arrays in some bytes or a map of a file; or a `ValueError`."""
    position, end = data.find(b"\n") + 1, len(data) - _CHECKSUM_BYTES
    if verify and hashlib.sha256(memoryview(data)[:end]).digest() != data[end:]:
        raise ValueError
    header, arrays = json.loads(data[:position]), []
    while position < end:
        start = io.BytesIO(data[position : position + _LONGEST_ARRAY_HEADER])
        npy.read_magic(start)
        shape, _, dtype = npy.read_array_header_1_0(start)
        array = np.frombuffer(data, dtype, math.prod(shape), position + start.tell())
        arrays.append(array.reshape(shape))
        position += start.tell() + array.nbytes
    return header, arrays
