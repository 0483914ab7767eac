"""The cores that this process may use, and for how much of the time."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class Quota(NamedTuple):
    """A control group's limit on the processor time of all its processes together."""

    cores: int
    group: str


def own_cores() -> frozenset[int]:
    """Those that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


def core_count() -> int:
    """How many threads can be busy at once, given this process's affinity and any quota."""
    limit, cores = quota(), len(own_cores())
    return min(cores, limit.cores) if limit else cores


def quota(root: Path = Path("/")) -> Quota | None:
    """The tightest limit that a container or a batch system has set, rounded up."""
    found = []
    for folder in _control_groups(root):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:  # versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is "max", or else -1
                text = b" ".join((folder / name).read_bytes() for name in names)
                allowed, period = map(int, text.split())
                if allowed > 0:
                    found.append(Quota(math.ceil(allowed / period), str(folder)))
    return min(found, default=None)


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's, and all above them. A container sees its own group as the top one."""
    try:
        lines = (root / "proc/self/cgroup").read_bytes().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = os.fsdecode(line).split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            for each in (group, *group.parents):
                yield root / "sys/fs/cgroup" / ("cpu" if controllers else "") / each
