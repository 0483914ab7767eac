"""Runs `program.py`, alone or as MPI ranks."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..outside import missing

PROGRAM = Path(__file__).with_name("program.py")
COUNT = 30_000_001


class Ended(NamedTuple):
    status: int
    results: list
    err: str


def mpiexec(ranks):
    """The launcher beside this Python, unless HETERO_TEST_MPIEXEC gives another's command."""
    own = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    if not (command := os.environ.get("HETERO_TEST_MPIEXEC", "").split() or [own])[0]:
        missing("There is no mpiexec. Run `pip install mpich`.")
    return [*command, "-n", str(ranks)]


@contextmanager
def started(scenario, specs="numba", *path, ranks=None, count=COUNT, **environment):
    """`program.py` as a running process, under mpiexec if `ranks` is given."""
    launcher = mpiexec(ranks) if ranks else []
    process = subprocess.Popen(
        [*launcher, sys.executable, PROGRAM, scenario, str(count), specs, *path],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
    with process:
        try:
            yield process
        finally:
            process.terminate()


def ended(process):
    out, err = process.communicate(timeout=180)
    results = [json.loads(line) for line in out.splitlines() if line.startswith("{")]
    return Ended(process.returncode, sorted(results, key=lambda x: x["rank"]), err)


def run(*arguments, **options):
    with started(*arguments, **options) as process:
        return ended(process)
