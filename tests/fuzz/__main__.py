"""The long mode: `python -m tests.fuzz numba opencl@20`, from the repository's root."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections import Counter
from functools import partial

from .array_kernels import random_array_sample
from .differential import report_on_seed
from .kernels import SIZE, random_sample

PATIENCE = 300
"""Seconds to wait for one kernel."""


def main():
    parser = argparse.ArgumentParser(description="Compare random kernels with plain Python.")
    parser.add_argument("specs", nargs="+", metavar="SPEC[@N]", help="N: only every Nth kernel")
    parser.add_argument("--kernels", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first kernel")
    parser.add_argument("--size", type=int, default=SIZE, help="operators and statements in each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--shrink", action="store_true", help="print each failure, made small")
    parser.add_argument("--arrays", action="store_true", help="kernels of array expressions")
    options = parser.parse_args()
    seeds, failures, errors = range(options.seed, options.seed + options.kernels), 0, Counter()
    specs = [(spec, int(n or 1)) for spec, _, n in (x.partition("@") for x in options.specs)]
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        # These kernels never come back, so they must not push the user's out of any cache.
        os.environ.update(HETERO_CACHE_DIR=scratch, HETERO_CACHE_MB="5", XDG_CACHE_HOME=scratch)
        os.environ.update(
            NUMBA_NUM_THREADS="2", POCL_MAX_PTHREAD_COUNT="2"
        )  # the jobs fill the cores
        with spawn.Pool(options.jobs) as pool:
            write = random_array_sample if options.arrays else random_sample
            report = partial(report_on_seed, write, specs, options.size, options.shrink)
            problems = pool.imap(report, seeds)
            for done, seed in enumerate(seeds, 1):
                try:
                    problem, error = problems.next(None if options.shrink else PATIENCE)
                except multiprocessing.TimeoutError:
                    sys.exit(f"seed {seed}: hangs or crashes. Go on with --seed {seed + 1}.")
                failures += bool(problem)
                errors.update([error] * bool(error))
                if problem:
                    print(f"seed {seed}: {problem}\n", flush=True)
                if done % 500 == 0 or done == len(seeds):
                    same = done - failures - errors.total()
                    counts = f"{same} as in Python, {errors.total()} ended in an error"
                    print(f"{done} kernels: {counts}, {failures} failures", flush=True)
    for error, count in errors.most_common():
        print(f"{count:6} {error}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
