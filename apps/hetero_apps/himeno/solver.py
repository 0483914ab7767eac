"""Setting up the standard problem, and iterating."""

import math
import time
from dataclasses import dataclass

import numpy as np

import hetero as ht
from hetero import InputError
from hetero_apps.checks import require_memory
from hetero_apps.himeno.stencil import Coefficients, fill, parabola, relax

SIZES = {
    "XS": (32, 32, 64),
    "S": (64, 64, 128),
    "M": (128, 128, 256),
    "L": (256, 256, 512),
    "XL": (512, 512, 1024),
}
"""Points along each axis, the boundary included."""

FLOPS_PER_POINT = 34
"""By the benchmark's convention."""
BYTES_PER_POINT = 56
"""Twelve coefficients and the pressure are read, and the new pressure is written."""


@dataclass(frozen=True)
class Result:
    """The outcome of `Himeno.iterate`."""

    gosa: float
    """The sum of the squared residuals in the last iteration."""
    updates: int
    """Interior points times iterations."""
    seconds: float
    """Without compilation."""

    @property
    def gflops(self) -> float:
        """At 34 operations for each interior point and iteration, as the benchmark counts them."""
        return 1e-9 * FLOPS_PER_POINT * self.updates / self.seconds


class Himeno:
    """The standard problem of one size. The grid is its interior, and the halo its boundary."""

    def __init__(self, size: str, where: ht.Cluster | ht.Device | None = None) -> None:
        if size.upper() not in SIZES:
            raise InputError(f"Unknown size {size!r}. Choose from: {', '.join(SIZES)}.")
        shape = SIZES[size.upper()]
        self.grid = grid = ht.Grid(where or ht.cluster(), [length - 2 for length in shape])
        """The `ht.Grid` of the interior points."""
        needed = BYTES_PER_POINT * math.prod(grid.local_shape)
        require_memory(grid.device, needed, "Choose a smaller size")

        def uniform(*values: float) -> tuple[ht.Buffer, ...]:
            return tuple(self._field(fill, value) for value in values)

        a, b, c = uniform(1.0, 1.0, 1.0, 1 / 6), uniform(0.0, 0.0, 0.0), uniform(1.0, 1.0, 1.0)
        self.coefficients = Coefficients(a, b, c, *uniform(1.0, 0.0))
        """The twelve fields of the equation, which may be overwritten."""
        self.pressure = self._field(parabola, grid.rows.start, shape[0] - 1)
        """The field with the latest iteration's result."""
        self._spare = self._field(parabola, grid.rows.start, shape[0] - 1)
        self._gosa = grid.device.empty(1)
        self._recordings: dict[ht.Buffer, ht.Recording] = {}
        """Of two iterations, by the field that they start from."""

    def iterate(self, iterations: int) -> Result:
        """Go on from the present pressure."""
        if iterations < 1:
            raise InputError(f"The number of iterations must be 1 or more, not {iterations}.")
        grid, device = self.grid, self.grid.device
        grid.exchange(self.pressure)  # so that the ranks start the clock together
        device.wait()
        began = time.perf_counter() - device.compile_seconds
        is_alone = len(grid.rows) == grid.shape[0]
        last = self._replayed(iterations) if is_alone else self._exchanging(iterations)
        seconds = time.perf_counter() - device.compile_seconds - began
        return Result(last, iterations * math.prod(grid.shape), seconds)

    def _exchanging(self, iterations: int) -> float:
        for _ in range(iterations):
            gosa = self.grid.start_reduce(relax, self.coefficients, self.pressure, self._spare)
            self.pressure, self._spare = self._spare, self.pressure
        return float(gosa())

    def _replayed(self, iterations: int) -> float:
        """With no other rank to hear from, nothing need come to the host until the end."""
        if self.pressure not in self._recordings:
            with self.grid.device.record() as there_and_back:
                self._relax(self.pressure, self._spare)
                self._relax(self._spare, self.pressure)
            self._recordings[self.pressure] = there_and_back
        self._recordings[self.pressure].replay(iterations // 2)
        if iterations % 2:
            self._relax(self.pressure, self._spare)
            self.pressure, self._spare = self._spare, self.pressure
        return float(self._gosa.numpy()[0])

    def _relax(self, old: ht.Buffer, new: ht.Buffer) -> None:
        grid = self.grid
        grid.device.reduce(relax, grid.cells, self.coefficients, old, new, out=self._gosa)

    def _field(self, kernel: ht.Kernel, *arguments: float) -> ht.Buffer:
        field = self.grid.device.empty(self.grid.local_shape, np.float32)
        self.grid.device.launch(kernel, field.shape, field, *arguments)
        return field
