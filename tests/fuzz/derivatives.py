"""Gradients of random functions: `python -m tests.fuzz.derivatives --functions 2000 numba opencl`.

Each must have the same bits on every device, and be the slope that precise differences give.
"""

import argparse
import multiprocessing
import os
import random
import runpy
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import hetero as ht
from hetero.testing import first_difference

from .precise import NotSmoothError, slopes_of
from .smooth import random_function

SIZE = 20
POINTS = 11
EDGES = [[0.0, 1.0, 1.0], [-0.0, np.inf, 0.0], [1e30, 0.0, np.nan]]


@ht.kernel
def _differentiate(i, function, points, out):
    a, b, c = points[i]
    value, slopes = ht.value_and_grad(function, (0, 1, 2))(a, b, c)
    out[i, 0] = value
    for k, slope in enumerate(slopes):
        out[i, k + 1] = slope


def _outcome(spec, function, points):
    out = np.zeros((len(points), 4))
    try:
        ht.device(spec).launch(_differentiate, len(points), function, points, out)
    except ht.LaunchError as fault:
        return str(fault).partition("\nLaunched")[0]
    return out


def check(specs, size, seed):
    """What is wrong, if anything, and a count of what was compared."""
    source, counts = random_function(random.Random(seed), size), Counter()
    ordinary = np.random.default_rng(seed).normal(0, 1.5, (POINTS, 3))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "sample.py")).write_text(source)
        function = runpy.run_path(str(path))["function"]
        for points in (np.vstack([ordinary, EDGES]), ordinary):
            try:
                expected, *others = (_outcome(x, function, points) for x in ("serial", *specs))
            except ht.KernelError as refusal:
                return f"{refusal}\n{source}", counts
            for spec, other in zip(specs, others, strict=True):
                if difference := first_difference(other, expected):
                    return f"{spec} differs: {difference}\n{source}", counts
            if not isinstance(expected, str):
                break
        else:
            return "", Counter(["functions that raise the same error everywhere"])
    for point, (value, *slopes) in zip(ordinary[:3], expected, strict=False):
        try:
            precise = slopes_of(source, point.tolist())
        except NotSmoothError:
            counts["points that are not smooth"] += 1
            continue
        if not np.isclose(value, precise.value, rtol=1e-4):
            counts["points where a last digit changes the path"] += 1
            continue
        counts["points compared"] += 1
        allowed = 100 * precise.rounding + 1e-14 * abs(precise.slopes) + 1e-25
        if not (abs(slopes - precise.slopes) <= allowed).all():
            return f"At {point.tolist()} the slopes are {slopes}, not {precise}\n{source}", counts
    return "", counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", metavar="SPEC")
    parser.add_argument("--functions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first function")
    parser.add_argument("--size", type=int, default=SIZE, help="operators and statements in each")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds, totals = range(options.seed, options.seed + options.functions), Counter(failures=0)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HETERO_CACHE_DIR=scratch, HETERO_CACHE_MB="5", XDG_CACHE_HOME=scratch)
        with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
            results = pool.imap(partial(check, options.specs, options.size), seeds)
            for seed, (problem, counts) in zip(seeds, results, strict=True):
                totals.update(counts, failures=bool(problem))
                if problem:
                    print(f"seed {seed}: {problem}", flush=True)
    print(f"{len(seeds)} functions; " + "; ".join(f"{what}: {n}" for what, n in totals.items()))
    return totals["failures"] > 0


if __name__ == "__main__":
    sys.exit(main())
