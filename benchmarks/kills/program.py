"""One run of a job, in the working directory: `program.py JOB DEVICE [SIGNAL OPERATION]`.

The jobs take about a second, so they save far more often than by default. With a signal, the
process sends it to itself just before its file operation of that number.
"""

import atexit
import itertools
import json
import math
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

INTERVAL = 0.05
COMMANDS = {
    "flat": "threephoton --events 4e6 --output result.json --output result.csv "
    "--histograms spectra.root --unweighted 1e4 --output events.lhe",
    "adapted": "threephoton --beam-cut 0.999 --min-energy 0.1 --beta-plus 0 --beta-minus 0 "
    "--precision 8e-4 --output result.json --histograms spectra.json "
    "--unweighted 1e4 --output events.lhe.gz",
    "hydro": "hydro blast.nml --output end.npz",
}
_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = "os.rename", "os.remove", "os.mkdir", "os.chmod", "os.utime"


def before_each_file_operation(action: Callable[[], object]) -> None:
    """Of those that change the working directory, or anything in it."""
    folder = Path.cwd()

    def hear(event: str, arguments: tuple) -> None:
        is_change = event in _CHANGES or (event == "open" and arguments[2] & _WRITING)
        is_by_name = is_change and isinstance(arguments[0], str | Path)
        if is_by_name and Path(arguments[0]).resolve().is_relative_to(folder):
            action()

    sys.addaudithook(hear)


def count_file_operations(number: int = 0, fatal: int = -1) -> None:
    counts = itertools.count(1)
    before_each_file_operation(lambda: next(counts) == fatal and signal.raise_signal(number))
    atexit.register(lambda: os.write(2, f"File operations: {next(counts) - 1}\n".encode()))


def command(job: str, device: str) -> None:
    from hetero.cli.application import main

    if job == "hydro":
        from hetero_apps.hydro import checkpoint as saving
    else:
        from hetero_apps.threephoton import run as saving
    saving.INTERVAL = INTERVAL
    main([*COMMANDS[job].split(), "--checkpoint", "saved", "--json", "--device", device])


def peaks(x, width):
    return math.prod([width / ((y - 0.3) ** 2 + width**2) for y in x]) * math.exp(-x[0] * x[1])


def integral(device: str) -> None:
    import hetero as ht
    from hetero_kernels import integrate

    cluster, shares = ht.cluster(device), []
    partial = cluster.partial

    def noting_shares(*arguments, **options):
        found = partial(*arguments, **options)
        shares.extend(found.shares)
        return found

    cluster.partial = noting_shares
    saved = ht.Checkpoint("saved", interval=INTERVAL)
    found = integrate(cluster, peaks, [(0, 1)] * 3, 1e-2, evaluations=10**7, checkpoint=saved)
    if not cluster.rank:
        devices = [{"spec": spec} for spec in {x.spec for x in shares if x.indices}]
        print(json.dumps({"digest": found.digest, "devices": devices}), flush=True)
        found.map.save("map.json")


if __name__ == "__main__":
    job, device, *fate = sys.argv[1:]
    count_file_operations(*map(int, fate))
    integral(device) if job == "integrate" else command(job, device)
