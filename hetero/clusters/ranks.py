"""This process as one rank of an MPI job: finding out, joining, and failing together.

Nothing here imports mpi4py unless a launcher has started several processes.
"""

import atexit
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, NoReturn

from hetero.clusters.mailbox import Mailbox, wait_for
from hetero.errors import HeteroError, InputError

__all__ = ["fail", "rank"]

_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
"""Set by Open MPI's launcher, by that of MPICH and its kin, and by srun."""
_MPIEXECS = "OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"
"""Set by the first two alone: srun may set PMI's variables too."""
_OPEN_MPI = "libmpi.so.40"
_GRACE_SECONDS = 30.0
_TOGETHER_SECONDS = 1.0
"""Ranks that fail within so long of each other are taken to have the same error."""


class World(NamedTuple):
    """Communicators over all ranks, one for each purpose."""

    mailbox: Mailbox
    shared: Any
    """For the program's own messages."""
    node: Any
    """Over the ranks on this machine only."""
    failing: Any


def _launched() -> tuple[int, int]:
    """This process's rank and the number of ranks, as the launcher tells them."""
    is_alone = _is_in_srun_shell() and not any(name in os.environ for name in _MPIEXECS)
    for names in () if is_alone else _VARIABLES:
        with suppress(KeyError, ValueError):
            return int(os.environ[names[0]]), int(os.environ[names[1]])
    mpi = sys.modules.get("mpi4py.MPI")  # under another launcher, the program can start MPI itself
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized():
        return mpi.COMM_WORLD.rank, mpi.COMM_WORLD.size
    return 0, 1


def _is_in_srun_shell() -> bool:
    """The shell of `srun --pty` is one task of a step, but what is typed there runs alone.

    A shell at a terminal gives each command a process group of its own. The tasks of another srun
    from that shell inherit its variables, though not its terminal.
    """
    if "SLURM_PTY_PORT" not in os.environ:
        return False
    with suppress(KeyError, OSError):
        status = Path("/proc", os.environ["SLURM_TASK_PID"], "stat").read_bytes()
        group, _, terminal = map(int, status.rpartition(b")")[2].split()[2:5])
        return bool(terminal) and group != os.getpgrp()
    return True


def rank() -> int:
    """This process's rank; 0 if it is alone. Does not initialise MPI."""
    return _launched()[0]


def world() -> World | None:
    """The job that this process is a rank of, if it is. The first call is collective."""
    size = _launched()[1]
    return _join(size) if size > 1 else None


@cache
def _join(size: int) -> World:
    grace, mpi = _grace_seconds(), _initialised(size)
    everyone = mpi.COMM_WORLD
    mailbox = Mailbox(everyone.Dup(), mpi.Status(), grace)
    node = everyone.Split_type(mpi.COMM_TYPE_SHARED)
    joined = World(mailbox, everyone.Dup(), node, everyone.Dup())
    report = sys.excepthook

    def uncaught(
        kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        status = 130 if isinstance(error, KeyboardInterrupt) else 1
        _fail_together(joined, status, lambda: report(kind, error, traceback))

    def leave() -> None:
        if not mpi.Is_finalized() and (silent := mailbox.close()):
            _say(
                f"Ranks {silent} have not answered for {grace:g} s. "
                "The others did their work; the job is now aborted."
            )
            _abort(1)

    sys.excepthook = uncaught
    atexit.register(leave)
    return joined


def _initialised(size: int) -> Any:
    if "OMPI_COMM_WORLD_SIZE" in os.environ and sys.platform == "linux":
        os.environ.setdefault("MPI4PY_LIBMPI", _open_mpi_libraries())
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"This is one of {size} ranks, but mpi4py can't be loaded. Run `pip install mpi4py`, "
            f"and install your system's MPI or, but for Windows, `pip install mpich`. "
            f"The cause: {error}"
        ) from None
    if MPI.COMM_WORLD.size != size:
        raise InputError(
            f"The launcher started {size} processes, but {MPI.get_vendor()[0]} sees a job of "
            f"{MPI.COMM_WORLD.size}: the two belong to different MPIs. Use the mpiexec that came "
            "with that library, or make mpi4py load the launcher's (see MPI4PY_LIBMPI)."
        )
    return MPI


def _open_mpi_libraries() -> str:
    """Where Open MPI may be. Left to itself, mpi4py would take an MPICH that pip has installed."""
    programs = Path(f"/proc/{os.getppid()}/exe"), Path(shutil.which("ompi_info") or sys.executable)
    beside = [Path(os.path.realpath(x)).parent.parent / "lib" / _OPEN_MPI for x in programs]
    return os.pathsep.join([*(str(path) for path in beside if path.is_file()), _OPEN_MPI])


def _grace_seconds() -> float:
    text = os.environ.get("HETERO_GRACE_SECONDS") or _GRACE_SECONDS
    with suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise InputError(f"HETERO_GRACE_SECONDS is {text!r}. Set it to a number of seconds above 0.")


def fail(status: int, message: str = "") -> NoReturn:
    """End every rank with an exit status. If all of them fail, only rank 0's message is shown."""
    try:
        joined = world()
    except HeteroError:
        joined = None
    if joined is None:
        _say(message)
    else:
        _fail_together(joined, status, lambda: _say(message))
    sys.exit(status)


def _fail_together(joined: World, status: int, explain: Callable[[], None]) -> None:
    """Return if all ranks come here, so that they can exit in peace. Otherwise abort."""
    own = joined.failing.rank
    if not own:
        explain()
    with suppress(KeyboardInterrupt, RuntimeError):  # MPI's, if a rank is dead
        if wait_for(joined.failing.Ibarrier().Test, _TOGETHER_SECONDS * (2 if own else 1)):
            return
    if own:
        _say(f"On rank {own}:")
        explain()
    _abort(status)


def _say(message: str) -> None:
    if message:
        print(message, file=sys.stderr, flush=True)


def _abort(status: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    time.sleep(0.2)  # the launcher drops any output that it has not passed on
    sys.modules["mpi4py.MPI"].COMM_WORLD.Abort(status)
