"""Whether errors are honest: (estimate − truth)/error over many seeds. `make pulls` runs it.

Over n seeds, the mean of honest pulls scatters by 1/√n and their width by 1/√2n. So among dozens of
cases one may miss a bound by chance: it is then judged again, on five times as many new seeds.
"""

import argparse
import math
import multiprocessing
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np

import hetero as ht
from hetero.cli import print_table
from hetero_apps.threephoton import Parameters, generate
from hetero_kernels import integrate

from . import integrands

MEAN, WIDTHS = 0.2, (0.8, 1.2)
CUTS = [(0.9, 4.559), (0.99, 1), (0.999, 0.1), (0.9999, 0.01)]
CUTS += [(0.9, 1.61), (0.9, 1.59), (0.966, 4.559), (0.967, 4.559)]  # where the sampling changes


@cache
def device():
    warnings.simplefilter("ignore")
    return ht.device("numba:threads=1")


def integral(dimension, family, evaluations, seeds):
    """For each seed: the pull, the relative error, and whether there was a warning."""
    given, limits = integrands.arguments(family, dimension), [(0, 1)] * dimension
    exact, rows = integrands.exact(*given), []
    for seed in seeds:
        r = integrate(
            device(), integrands.integrand, limits, *given, evaluations=evaluations, seed=seed
        )
        rows.append(((r.value - exact) / r.error, r.error / abs(exact), not r.converged))
    return rows


def qed(beam_cut, min_energy, seeds):
    """The generator with no flag but the cuts, against a long run with adapted sampling."""
    parameters = Parameters(
        10**5, beam_cut=beam_cut, min_energy=min_energy, beta_plus=0, beta_minus=0
    )
    long_run = replace(parameters, events=2 * 10**7, seed=0, sampling="adapted")
    truth, rows = generate(long_run, device()).cross_section, []
    for seed in seeds:
        value, error = generate(replace(parameters, seed=seed), device()).cross_section
        rows.append(((value - truth.value) / math.hypot(error, truth.error), error / value, False))
    return rows


def cases(options):
    """By name: a function, all its arguments but the seeds, and the number of those."""
    integrals = {
        f"{dimension}-D {family}": (integral, (dimension, family, options.evaluations), 200)
        for dimension, family in reversed(integrands.CASES)
    }
    return integrals | {f"QED with the cuts {cuts}": (qed, cuts, 100) for cuts in CUTS}


def is_honest(rows):
    pulls = rows[:, 0]
    return abs(pulls.mean()) <= MEAN and WIDTHS[0] <= pulls.std(ddof=1) <= WIDTHS[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="", help="only those whose names hold this text")
    parser.add_argument("--seeds", type=int, help="in place of each case's own number")
    parser.add_argument("--evaluations", type=float, default=1e5)
    parser.add_argument("--processes", type=int)
    options = parser.parse_args()
    chosen = {name: case for name, case in cases(options).items() if options.case in name}

    def run(names, again):
        tasks = {}
        for name in names:
            function, arguments, count = chosen[name]
            count, first = options.seeds or count, 10_000 * list(cases(options)).index(name)
            seeds = (
                range(first, first + 6 * count)[count:] if again else range(first, first + count)
            )
            parts = (seeds[k : k + 100] for k in range(0, len(seeds), 100))
            tasks[name] = [pool.submit(function, *arguments, part) for part in parts]
        return {name: np.concatenate([x.result() for x in own]) for name, own in tasks.items()}

    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        found = run(chosen, again=False)
        retried = run([name for name, rows in found.items() if not is_honest(rows)], again=True)

    table = [
        (
            name,
            str(len(rows)),
            f"{rows[:, 0].mean():+.2f}",
            f"{rows[:, 0].std(ddof=1):.2f}",
            f"{np.median(rows[:, 1]):.1e}",
            f"{rows[:, 2].sum():.0f}",
            "" if is_honest(rows) else "missed",
        )
        for name, rows in [*found.items(), *retried.items()]
    ]
    print_table(("case", "seeds", "mean", "width", "relative error", "warned", ""), table)
    sys.exit(not all(map(is_honest, retried.values())))


if __name__ == "__main__":
    main()
