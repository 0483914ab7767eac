"""Undisturbed runs: what each job must end with, and how long its phases take in each place."""

import re
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import folders
from .runs import Place, started


class Reference(NamedTuple):
    digest: str
    files: dict[str, str]
    seconds: dict[str, float]
    """Of rank 0's processor time, by phase."""
    operations: int
    """How often it changed a file."""


@cache
def reference(job: str, place: Place) -> Reference:
    """A run that had to compile is made again, since the cases will find its code in the cache."""
    found, has_compiled = _measured(job, place)
    return _measured(job, place)[0] if has_compiled else found


def _measured(job: str, place: Place) -> tuple[Reference, bool]:
    from hetero.host.cache import directory

    cached = set(directory().glob("*"))
    with tempfile.TemporaryDirectory() as name:
        folders.prepare(folder := Path(name))
        with started(job, place, folder) as run:
            seconds, before = dict.fromkeys(folders.PHASES, 0.0), 0.0
            for phase, now in run.watch():
                seconds[phase], before = seconds[phase] + now - before, now
            ended = run.ended()
            assert ended.status == 0, f"{job} fails on {place}, undisturbed."
        operations = max(map(int, re.findall(r"File operations: (\d+)", ended.err)))
        found = Reference(ended.digest, folders.contents(folder), seconds, operations)
    return found, set(directory().glob("*")) != cached
