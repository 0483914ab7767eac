"""Commands under mpiexec or srun. The runtime is imported late, since --help needs none of it."""

from collections.abc import Callable
from typing import Any, TypeVar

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


def fail_together(status: int, message: str) -> None:
    """End all ranks, or the others would wait for this one."""
    from hetero.clusters.ranks import fail

    fail(status, message)
