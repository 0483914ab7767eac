"""Commands under mpiexec or srun. The runtime is imported late, since --help needs none of it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from hetero.errors import HeteroError

_Command = TypeVar("_Command", bound=Callable[..., None])


def collective(command: _Command) -> _Command:
    """Mark a command that MPI ranks run together: rank 0 prints and writes, and all fail as one.

    The copies that a launcher starts of any other command are independent.
    """
    vars(command)["is_collective"] = True
    return command


def is_collective(command: object) -> bool:
    return getattr(command, "is_collective", False)


def leads(command: object) -> bool:
    """Whether this process is to print and write for the command."""
    if not is_collective(command):
        return True
    from hetero.clusters.ranks import rank

    return rank() == 0


def gathered(value: object) -> list[Any]:
    """Each rank's value."""
    from hetero.clusters.ranks import world

    joined = world()
    return joined.shared.allgather(value) if joined else [value]


@contextmanager
def explaining_lost_messages() -> Iterator[None]:
    """Turn MPI's own error, as when a rank is killed in mid-transfer, into a `HeteroError`."""
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, getattr(sys.modules.get("mpi4py.MPI"), "Exception", ())):
            raise
        cause = str(error).partition("\n")[0]
        raise HeteroError(
            f"A message between ranks has failed ({cause}). If a rank was killed or its host "
            "lost, start the job again: it resumes from its checkpoint, if it has one."
        ) from None


def fail_together(status: int, message: str) -> None:
    """End all ranks, or the others would wait for this one."""
    from hetero.clusters.ranks import fail

    fail(status, message)
