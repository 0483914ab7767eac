"""The long mode: `python -m tests.races numba opencl`, from the repository's root."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from .oracle import RACY, SAFE
from .trials import problem_with


def main():
    parser = argparse.ArgumentParser(description="Try random racy and race-free kernels.")
    parser.add_argument("specs", nargs="+", metavar="SPEC", help="SPEC@10 takes every tenth")
    parser.add_argument("--kernels", type=int, default=500, help="of each sort")
    parser.add_argument("--seed", type=int, default=0, help="that of the first kernel")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds, failures = range(options.seed, options.seed + options.kernels), 0
    with tempfile.TemporaryDirectory() as scratch:
        # These kernels never come back, so they must not push the user's out of any cache.
        os.environ.update(HETERO_CACHE_DIR=scratch, HETERO_CACHE_MB="5", XDG_CACHE_HOME=scratch)
        with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
            for wanted in (RACY, SAFE):
                problems = pool.map(partial(problem_with, options.specs, wanted), seeds)
                for done, (seed, problem) in enumerate(zip(seeds, problems, strict=True), 1):
                    failures += bool(problem)
                    if problem:
                        print(f"{wanted} seed {seed}: {problem}\n", flush=True)
                    if done % 50 == 0 or done == len(seeds):
                        print(f"{done} {wanted} kernels, {failures} failures so far", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
