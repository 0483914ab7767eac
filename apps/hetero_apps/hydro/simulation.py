"""The time loop."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero_apps.checks import require_memory
from hetero_apps.hydro.gas import Floors
from hetero_apps.hydro.initial import set_up
from hetero_apps.hydro.settings import Settings
from hetero_apps.hydro.survey import NOWHERE, alarm_of, number_if_as_fast, speed_or_alarm
from hetero_apps.hydro.sweep import REACH, Alarm, Axis, Boundary, Line, Method, Window, sweep, tiles
from hetero_apps.hydro.trace import SCHEMES, Tracing

FIELDS = "density", "momentum_x", "momentum_y", "energy"

_SWEEPS = (Axis.X, Axis.Y), (Axis.Y, Axis.X)
"""In even steps and in odd ones. Such a pair of steps shares one Δt."""


class BlowUpError(ht.HeteroError):
    """The state turned non-finite, or so fast that time stands still."""

    def __init__(self, problem: str, step: int, cell: tuple[int, int]) -> None:
        super().__init__(
            f"In step {step}, {problem} at the cell (i, j) = {cell}. "
            "Lower courant_factor, or check dx, smallr and smallc."
        )
        self.step, self.cell = step, cell


class Clock(NamedTuple):
    steps: int = 0
    time: float = 0.0
    dt: float = 0.0
    """That of the last step."""
    before: float = -math.inf
    """The time at which the last step began."""


class Simulation:
    """The gas of one run, on a device or a cluster. All ranks must make the same calls."""

    def __init__(self, settings: Settings, where: ht.Cluster | ht.Device | None = None) -> None:
        self.settings = s = settings
        self._ends = {
            Axis.X: _boundaries(s.boundary_left, s.boundary_right),
            Axis.Y: _boundaries(s.boundary_down, s.boundary_up),
        }
        periodic = [Boundary.PERIODIC in self._ends[axis] for axis in Axis]
        self.grid = grid = ht.Grid(
            where or ht.cluster(), (s.ny, s.nx), halo=REACH, periodic=periodic
        )
        both_states = 2 * len(FIELDS) * 8 * math.prod(grid.local_shape)
        require_memory(grid.device, both_states, "Lower nx or ny")

        self.state = grid.zeros(components=len(FIELDS))
        """A field of the grid, whose components are `FIELDS`."""
        grid.launch(set_up, grid.origin, grid.shape, max(s.testcase, -1), s.dx, self.state)
        self.clock = Clock()
        """It has the `steps` and the `time` so far."""
        self._floors = Floors(s.smallr, s.smallc)
        self._alarm = grid.device.array([NOWHERE], np.int64)
        self._first_number = grid.origin[0] * s.nx + grid.origin[1]
        self._timed_steps, self._seconds = 0, 0.0

    @property
    def finished(self) -> bool:
        """Whether `tend` or `nstepmax` has been reached."""
        clock, settings = self.clock, self.settings
        return clock.time >= settings.end_time or clock.steps >= settings.nstepmax

    @property
    def ns_per_cell_update(self) -> float | None:
        """Wall time for both sweeps of a cell, without compilation; None before the first step."""
        updates = self._timed_steps * math.prod(self.grid.shape)
        return 1e9 * self._seconds / updates if updates else None

    def run(self, pause: Callable[[], bool] = lambda: False) -> None:
        """Take steps until the end, or until `pause`, asked after each, is true."""
        device = self.grid.device
        # The second state lives only while steps are taken, which leaves room for a gathered one.
        spare = device.empty(self.state.shape)
        began = time.perf_counter() - device.compile_seconds
        while not self.finished:
            steps, now, dt, _ = self.clock
            if steps % 2 == 0:
                dt = self._time_step()
            for number, axis in enumerate(_SWEEPS[steps % 2], 2 * (steps % 2)):
                self._sweep(axis, dt, number, spare)
                self.state, spare = spare, self.state
            self.clock = Clock(steps + 1, now + dt, dt, now)
            self._timed_steps += 1
            if pause():
                break
        self._fastest_signal()
        self._seconds += time.perf_counter() - device.compile_seconds - began

    def fields(self) -> dict[str, NDArray[Any]] | None:
        """Each of `FIELDS` as an array of shape (ny, nx), on rank 0; None on the others."""
        whole = self.grid.gather(self.state)
        return None if whole is None else dict(zip(FIELDS, whole, strict=True))

    def digest(self) -> str:
        """A hash of the state's bits."""
        return self.grid.digest(self.state)

    def _time_step(self) -> float:
        s, fastest = self.settings, self._fastest_signal()
        dt = s.courant_factor * s.dx / max(fastest, s.smallc)
        if self.clock.time + dt > self.clock.time:
            return dt if self.clock.steps else dt / 2
        arguments = self.state, self._floors, fastest, self._first_number, s.nx
        number = self.grid.reduce(number_if_as_fast, *arguments, op="min")
        problem = "the time step vanished" if math.isfinite(fastest) else "a speed was non-finite"
        raise BlowUpError(problem, self.clock.steps + 1, self._cell(number))

    def _fastest_signal(self) -> float:
        """The greatest wave speed, unless a sweep of the latest pair of steps raised the alarm."""
        grid = self.grid
        fastest = grid.reduce(speed_or_alarm, self.state, self._floors, self._alarm, op="max")
        alarm = NOWHERE if math.isfinite(fastest) else grid.reduce(alarm_of, self._alarm, op="min")
        if alarm < NOWHERE:
            sweeps, number = divmod(int(alarm), math.prod(grid.shape))
            step = (self.clock.steps - 1) // 2 * 2 + sweeps // 2 + 1
            raise BlowUpError("the state turned non-finite", step, self._cell(number))
        return float(fastest)

    def _cell(self, number: int) -> tuple[int, int]:
        j, i = divmod(int(number), self.settings.nx)
        return i, j

    def _sweep(self, axis: Axis, dt: float, number: int, new: ht.Buffer) -> None:
        """Write to `new` what the sweep of this number in a pair of steps makes of the state."""
        s, grid = self.settings, self.grid
        steepness = s.slope_type if s.iorder == 2 else 0.0
        method = Method(
            Tracing(dt / s.dx, steepness, *SCHEMES[s.scheme]), self._floors, s.niter_riemann
        )
        alarm = Alarm(self._alarm, number * s.nx * s.ny + self._first_number, s.nx)
        own_rows, columns = grid.cells
        if axis is Axis.X:
            grid.exchange(self.state, axis=axis.value)
        bands: Iterable[range] = [own_rows] if axis is Axis.X else grid.bands(self.state)
        for rows in bands:
            window = Window((rows.start, columns.start), (rows.stop, columns.stop))
            arguments = axis, window, self._line(axis), method, self.state, new, alarm
            grid.device.launch(sweep, tiles(axis, window, grid.device), *arguments)

    def _line(self, axis: Axis) -> Line:
        first = -self.grid.origin[axis.value]
        return Line(first, first + self.grid.shape[axis.value] - 1, *map(int, self._ends[axis]))


def _boundaries(*codes: int) -> tuple[Boundary, ...]:
    return tuple(Boundary(min(code, Boundary.PERIODIC)) for code in codes)
