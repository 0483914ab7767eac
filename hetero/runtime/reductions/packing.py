"""Arrays as bytes: a line of JSON, then their elements in little-endian order."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.errors import InputError

_FORMAT = 1


def pack(header: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> bytes:
    """A header and some arrays, of which only the lengths and the elements are kept."""
    line = json.dumps({"format": _FORMAT, "lengths": [len(x) for x in arrays], **header})
    elements = [np.asarray(x, x.dtype.newbyteorder("<")).tobytes() for x in arrays]
    return b"".join([line.encode(), b"\n", *elements])


@contextmanager
def unpacking(
    data: bytes,
) -> Iterator[tuple[dict[str, Any], Callable[[NDArray[Any]], NDArray[Any]]]]:
    """Yields the header, and a function that reads the next array.

    That takes a model with the array's type and shape. A model of length 0 stands for any length.
    """
    position = data.find(b"\n") + 1

    def take(model: NDArray[Any]) -> NDArray[Any]:
        nonlocal position
        length = next(lengths)
        shape = (len(model) or length, *model.shape[1:])
        array = np.frombuffer(data, model.dtype.newbyteorder("<"), math.prod(shape), position)
        position += array.nbytes
        return array.astype(model.dtype).reshape(length, *shape[1:])

    try:
        header = json.loads(data[:position])
        if header["format"] != _FORMAT:
            raise InputError("This stored result has another format. Use the release that made it.")
        lengths = iter(header["lengths"])
        yield header, take
        if position != len(data):
            raise ValueError
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, StopIteration):
        raise InputError("This stored result is damaged. Compute it again.") from None
