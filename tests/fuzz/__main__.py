"""Compares random kernels between devices and with plain Python. See docs/testing.md."""

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from hetero.backend import core_count

from .campaign import Campaign
from .families import FAMILIES, SIZE
from .progress import Progress
from .reach import unreached_branches
from .workers import outcomes

LANES = [f"numba:lanes={lanes}@7" for lanes in (1, 2, 4, 8, 16, 32)] + ["numba@7"]
SAVING_SECONDS, TELLING_SECONDS = 2, 60


def _options():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    add = parser.add_argument
    about = "N: only every Nth seed. `lanes` is numba at each width, and its own choice, in turn"
    add("specs", nargs="+", metavar="SPEC[@N]", help=about)
    add("--kernels", type=int, default=math.inf, help="stop at so many, counting earlier runs")
    add("--seconds", type=float, default=math.inf, help="stop after so long")
    add("--seeds", type=int, help="stop after so many seeds, each a batch of kernels")
    add("--seed", type=int, default=0, help="the first")
    add("--family", action="append", choices=FAMILIES, help="only this one; may be repeated")
    add("--size", type=int, default=SIZE, help="operators and statements to draw for each kernel")
    add("--batch", type=int, help="kernels to a compilation; by default it varies")
    about = (
        "for this share of the seeds, numba leaves out LLVM's optimiser, and takes half the time"
    )
    add("--unoptimised", type=int, default=0, metavar="PERCENT", help=about)
    add("--reach", action="store_true", help="list the front end's branches that were not taken")
    add("--state", type=Path, help="a file to keep the counts in, and to go on from")
    add("--jobs", type=int, default=core_count())
    add("--patience", type=float, default=300, help="seconds after which a seed counts as hung")
    add("--shrink", action="store_true", help="print each failure, made small")
    add("--first-failure", action="store_true", help="stop there")
    options = parser.parse_args()
    options.specs = [y for x in options.specs for y in (LANES if x == "lanes" else [x])]
    periods = [spec.partition("@")[2] or "1" for spec in options.specs]
    if not all(x.isdecimal() and int(x) for x in periods):
        parser.error("N in SPEC@N is a whole number from 1 up, as in opencl@10.")
    if min(options.jobs, options.size, options.batch or 1) < 1:
        parser.error("--jobs, --size and --batch are whole numbers from 1 up.")
    return options


def main():
    options, start = _options(), time.monotonic()
    families = [name for name in FAMILIES if name in (options.family or FAMILIES)]
    settings = {"families": families} | {x: getattr(options, x) for x in ("seed", "size", "batch")}
    progress = Progress.resumed(options.state, settings)
    progress.save(options.state)
    seeds, saved, told = itertools.islice(progress.seeds(), options.seeds), start, start
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # These kernels never come back, so they must not push the user's out of any cache.
        os.environ.update(dict.fromkeys(["HETERO_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"], scratch))
        os.environ.update(CUDA_CACHE_PATH=scratch, PYOPENCL_NO_CACHE="1", OPENBLAS_NUM_THREADS="1")
        # The jobs fill the cores, so two threads each will do, and they must not spin.
        os.environ.update(
            NUMBA_NUM_THREADS="2", POCL_MAX_PTHREAD_COUNT="2", OMP_WAIT_POLICY="passive"
        )
        chosen = {x: getattr(options, x) for x in ("size", "batch", "shrink", "unoptimised")}
        folder = scratch if options.reach else None
        campaign = Campaign(options.specs, families, coverage=folder, **chosen)
        running = outcomes(campaign, seeds, options.jobs, options.patience)
        with closing(running), suppress(KeyboardInterrupt):
            for outcome in running:
                if outcome:
                    progress.add(*outcome)
                    if outcome[2]:
                        print(f"seed {outcome[0]}: {outcome[2]}\n", flush=True)
                if (now := time.monotonic()) > saved + SAVING_SECONDS:
                    progress.save(options.state)
                    saved = now
                if now > told + TELLING_SECONDS:
                    print(progress.summary(), flush=True)
                    told = now
                is_over = now > start + options.seconds or progress.kernels >= options.kernels
                if is_over or (options.first_failure and progress.failures):
                    break
        progress.save(options.state)
        if options.reach:
            print(unreached_branches(scratch))
    print(progress.table())
    return bool(progress.failures)


if __name__ == "__main__":
    sys.exit(main())
