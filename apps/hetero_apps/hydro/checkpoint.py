"""Saving a run, and resuming it on any devices and ranks.

The file is a line of JSON and then the state, as little-endian doubles of shape (4, ny, nx). So
each rank can read just its own rows.
"""

import hashlib
import json
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import hetero as ht
from hetero.errors import InputError
from hetero.host.files import replacing
from hetero_apps.hydro.frames import Frames
from hetero_apps.hydro.simulation import FIELDS, Clock, Simulation

INTERVAL = 10.0
"""Seconds between saves, at least."""
_RESTS_PER_SAVE = 20
"""A large state stretches the interval to this many times what a save takes."""

_KIND, _FORMAT = "hetero hydro checkpoint", 1
_MAY_CHANGE = "tend", "nstepmax"
_LONGEST_HEADER = 1 << 26
_REMEDY = "Give --checkpoint another name, or delete the file to start again."


class Checkpoint:
    def __init__(
        self, path: Path, cluster: ht.Cluster, simulation: Simulation, frames: Frames
    ) -> None:
        self._path, self._cluster = path, cluster
        self._simulation, self._frames = simulation, frames
        self._job = asdict(simulation.settings) | {"--fast": cluster.fast}
        self._next_save, self._caught = time.monotonic() + INTERVAL, 0
        self.signal = 0
        """The signal that the ranks have agreed to stop for, if any."""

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
        votes = self._cluster.allgather((self._caught, time.monotonic() >= self._next_save))
        self.signal = max(caught for caught, _ in votes)
        return bool(self.signal) or any(late for _, late in votes)

    def save(self) -> None:
        began, simulation = time.monotonic(), self._simulation
        contents = {"job": self._job, "clock": simulation.clock, "frames": self._frames.times}
        seal = _seal(contents, simulation.digest())
        header = {"kind": _KIND, "format": _FORMAT, "contents": contents, "seal": seal}
        if (state := simulation.grid.gather(simulation.state)) is not None:
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                file.write(json.dumps(header).encode() + b"\n")
                file.write(state.astype("<f8", copy=False).data)
        now = time.monotonic()
        self._next_save = now + max(INTERVAL, _RESTS_PER_SAVE * (now - began))

    def resume(self) -> bool:
        """Take up the saved run, if there is one."""
        exists = set(self._cluster.allgather(self._path.exists()))
        if len(exists) > 1:
            raise InputError(f"Only some ranks see {self._path}. Put it in a folder they share.")
        if not any(exists):
            return False
        try:
            contents = self._load()
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise InputError(f"{self._path} is damaged or no checkpoint. {_REMEDY}") from None
        clock, settings = Clock(*contents["clock"]), self._simulation.settings
        if clock.steps > settings.nstepmax or clock.before >= settings.end_time:
            raise InputError(
                f"{self._path} is at step {clock.steps} and t = {clock.time:g}, past this run's "
                f"end. Raise tend or nstepmax. {_REMEDY}"
            )
        self._simulation.clock, self._frames.times = clock, contents["frames"]
        return True

    def _load(self) -> Any:
        """Put the saved state in place, and return what else was saved."""
        with self._path.open("rb") as file:
            line = file.readline(_LONGEST_HEADER)
        header, simulation = json.loads(line), self._simulation
        if header["kind"] != _KIND:
            raise ValueError
        if header["format"] != _FORMAT:
            raise InputError(f"{self._path} is from another release of hetero. {_REMEDY}")
        contents = header["contents"]
        for key, value in self._job.items():
            if key not in _MAY_CHANGE and contents["job"][key] != value:
                saved = f"{key} = {contents['job'][key]!r}, not {value!r}"
                raise InputError(f"{self._path} is of a run with {saved}. {_REMEDY}")
        shape = len(FIELDS), *simulation.grid.shape
        simulation.state = simulation.grid.array(
            np.memmap(self._path, "<f8", "r", len(line), shape)
        )
        if header["seal"] != _seal(contents, simulation.digest()):
            raise ValueError
        return contents


def _seal(contents: object, digest: str) -> str:
    return hashlib.sha256((json.dumps(contents) + digest).encode()).hexdigest()
