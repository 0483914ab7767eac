"""What the examples share: their form, and how they are timed."""

import hashlib
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import hetero as ht

Devices: TypeAlias = "ht.Device | ht.Pool"


class Problem(NamedTuple):
    """An example whose inputs have been made."""

    solve: Callable[[], object]
    """Launches all the work."""
    result: Callable[[], NDArray[Any]]
    reference: Callable[[], NDArray[Any]]
    """The same result, by NumPy or SciPy."""
    picture: Callable[[NDArray[Any]], NDArray[np.uint8]] | None = None
    """Turns the result into rows of RGB pixels."""


def seconds_to_solve(problem: Problem, device: Devices) -> float:
    """The wall time, less that of compiling."""
    device.wait()
    compiled, start = device.compile_seconds, time.perf_counter()
    problem.solve()
    device.wait()
    return time.perf_counter() - start - (device.compile_seconds - compiled)


def relative_error(result: NDArray[Any], reference: NDArray[Any]) -> float:
    """The largest difference, over the reference's largest magnitude."""
    difference = np.abs(np.subtract(result, reference, dtype=np.float64)).max()
    return float(difference / (np.abs(reference).max() or 1))


def digest(result: NDArray[Any]) -> str:
    little_endian = np.ascontiguousarray(result, result.dtype.newbyteorder("<"))
    return hashlib.sha256(little_endian.data).hexdigest()[:16]


def shade(levels: NDArray[Any], *colours: tuple[int, int, int]) -> NDArray[np.uint8]:
    """Pixels for levels from 0 to 1, on a gradient through some colours."""
    stops = np.linspace(0, 1, len(colours))
    channels = [np.interp(levels, stops, channel) for channel in zip(*colours, strict=True)]
    return np.stack(channels, axis=-1).round().astype(np.uint8)
