"""The long mode: `python -m tests.fuzz --kernels 5000 numba opencl`, from the repository's root."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from functools import partial

from .differential import report_on_seed
from .kernels import SIZE

PATIENCE = 300
"""Seconds to wait for one kernel."""


def main():
    parser = argparse.ArgumentParser(description="Compare random kernels with serial, bit for bit.")
    parser.add_argument("specs", nargs="+", metavar="SPEC")
    parser.add_argument("--kernels", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first kernel")
    parser.add_argument("--size", type=int, default=SIZE, help="operators and statements in each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--shrink", action="store_true", help="print each failure, made small")
    options = parser.parse_args()
    seeds, failures = range(options.seed, options.seed + options.kernels), 0
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        # These kernels never come back, so they must not push the user's out of any cache.
        os.environ.update(HETERO_CACHE_DIR=scratch, HETERO_CACHE_MB="5", XDG_CACHE_HOME=scratch)
        with spawn.Pool(options.jobs) as pool:
            report = partial(report_on_seed, options.specs, options.size, options.shrink)
            problems = pool.imap(report, seeds)
            for done, seed in enumerate(seeds, 1):
                try:
                    problem = problems.next(None if options.shrink else PATIENCE)
                except multiprocessing.TimeoutError:
                    sys.exit(f"seed {seed}: hangs or crashes. Go on with --seed {seed + 1}.")
                failures += bool(problem)
                if problem:
                    print(f"seed {seed}: {problem}\n", flush=True)
                if done % 100 == 0 or done == len(seeds):
                    print(f"{done} kernels, {failures} failures", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
