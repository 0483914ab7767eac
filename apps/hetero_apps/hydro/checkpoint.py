"""Saving a run, and resuming it on any devices and ranks. Each rank reads just its own rows."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from pathlib import Path

import hetero as ht
from hetero.cli import Files
from hetero_apps.hydro import format_1
from hetero_apps.hydro.frames import Frames
from hetero_apps.hydro.simulation import Clock, Simulation

INTERVAL = 10.0
"""Seconds between saves, at least."""

_MAY_CHANGE = "tend", "nstepmax"


class Saver:
    def __init__(
        self, path: Path, cluster: ht.Cluster, simulation: Simulation, frames: Frames, files: Files
    ) -> None:
        self._path, self._cluster = path, cluster
        self._simulation, self._frames, self._files = simulation, frames, files
        settings = asdict(simulation.settings) | {"--fast": cluster.fast}
        self._job = {key: value for key, value in settings.items() if key not in _MAY_CHANGE}
        self._file, self._caught = ht.Checkpoint(path, self._job, INTERVAL), 0
        self.signal = 0
        """The signal that the ranks have agreed to stop for, if any."""

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep other runs off the file. It is rank 0's to write."""
        with nullcontext() if self._cluster.rank else self._file:
            yield

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Let SIGINT and SIGTERM make a save `due`, rather than cut a step short."""

        def catch(number: int, _: object) -> None:
            self._caught = number

        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        previous = {number: signal.signal(number, catch) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def due(self) -> bool:
        """Whether any rank thinks it time to save."""
        self._simulation.grid.device.wait()  # or many steps could queue up behind a signal
        is_late = self._cluster.rank == 0 and self._file.is_due()
        votes = self._cluster.allgather((self._caught, is_late))
        self.signal = max(caught for caught, _ in votes)
        return bool(self.signal) or any(late for _, late in votes)

    @property
    def is_behind(self) -> bool:
        return self._file.is_behind

    def save(self) -> None:
        """If this fails the run goes on, and it is reported once."""
        simulation = self._simulation
        if (state := simulation.grid.gather(simulation.state)) is None:
            return
        clock = simulation.clock if simulation.clock.steps else ()  # JSON has no infinity
        notes = {"clock": clock, "frames": self._frames.times}
        if self.is_behind:
            with suppress(OSError):
                self._file.save(notes, [state])
        else:
            self._files.attempt(self._path, lambda: self._file.save(notes, [state]))

    def resume(self) -> bool:
        """Take up the saved run, if there is one."""
        path, simulation = self._path, self._simulation
        if len(set(self._cluster.allgather(path.exists()))) > 1:
            raise ht.InputError(f"Only some ranks see {path}. Put it in a folder they share.")
        if format_1.is_one(path):
            notes = format_1.load(path, self._job, simulation)
        elif saved := self._file.load():
            notes, simulation.state = saved.notes, simulation.grid.array(saved.arrays[0])
        else:
            return False
        clock, settings = Clock(*notes["clock"]), simulation.settings
        if clock.steps > settings.nstepmax or clock.before >= settings.end_time:
            raise ht.InputError(
                f"{path} is at step {clock.steps} and t = {clock.time:g}, past this run's end. "
                "Raise tend or nstepmax, or give --checkpoint another name."
            )
        simulation.clock, self._frames.times = clock, notes["frames"]
        return True
