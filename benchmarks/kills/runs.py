"""`program.py` as a child process, alone or under mpiexec."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from . import folders

_PROGRAM = str(Path(__file__).with_name("program.py"))
_RANK_VARIABLES = "OMPI_COMM_WORLD_RANK", "PMI_RANK"
_PATIENCE_SECONDS, _NAP_SECONDS = 600, 0.005


class Place(NamedTuple):
    device: str
    ranks: int = 1

    def __str__(self) -> str:
        return f"{self.device} × {self.ranks}"


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def digest(self) -> str:
        return json.loads(self.out)["digest"]

    @property
    def used_saved_work(self) -> bool:
        return '"spec": "checkpoint"' in self.out or bool(re.search("at step [1-9]", self.err))


class Run:
    def __init__(self, folder: Path, place: Place, child: psutil.Popen, logs: Sequence[IO]) -> None:
        self.folder, self.place, self.child, self._logs = folder, place, child, logs
        self.ranks = {0: child} if place.ranks == 1 else {}
        """Those that have begun."""
        self._deadline = time.monotonic() + _PATIENCE_SECONDS

    def watch(self) -> Iterator[tuple[str, float]]:
        """The phase and rank 0's processor seconds, which a busy machine does not stretch."""
        while self.child.poll() is None:
            assert time.monotonic() < self._deadline, "The run hangs."
            with suppress(psutil.Error):
                self._find_ranks()
                if len(self.ranks) == self.place.ranks:
                    yield folders.phase(self.folder), sum(self.ranks[0].cpu_times()[:2])
            time.sleep(_NAP_SECONDS)

    def ended(self) -> Ended:
        """Wait for the launcher, and for any ranks that outlive it."""
        while self.child.poll() is None or any(map(_is_alive, self.ranks.values())):
            assert time.monotonic() < self._deadline, "The run hangs."
            with suppress(psutil.Error):
                self._find_ranks()
            time.sleep(10 * _NAP_SECONDS)
        return Ended(self.child.returncode, *(Path(log.name).read_text() for log in self._logs))

    def kill(self) -> None:
        for process in [*self.ranks.values(), self.child]:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _find_ranks(self) -> None:
        if len(self.ranks) < self.place.ranks:
            for process in self.child.children(recursive=True):
                if process.cmdline()[1:2] == [_PROGRAM]:
                    variables = process.environ()
                    for name in variables.keys() & _RANK_VARIABLES:
                        self.ranks[int(variables[name])] = process


@contextmanager
def started(job: str, place: Place, folder: Path, *fate: int) -> Iterator[Run]:
    # Root could write in a read-only folder, so the run gives up that right.
    command = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if place.ranks > 1:
        command += [*_mpiexec(), "-n", str(place.ranks)]
    command += [sys.executable, _PROGRAM, job, place.device, *map(str, fate)]
    with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        child = psutil.Popen(
            command, cwd=folder, env=os.environ | {"HETERO_GRACE_SECONDS": "2"}, **streams
        )
        run = Run(folder, place, child, (out, err))
        try:
            yield run
        except AssertionError as error:
            raise AssertionError(f"{error}\n{Path(err.name).read_text()[-2000:]}") from None
        finally:
            run.kill()
            child.wait()


def _mpiexec() -> list[str]:
    own = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    return os.environ.get("HETERO_TEST_MPIEXEC", own).split()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
