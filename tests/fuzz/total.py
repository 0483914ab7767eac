"""Adds up the state files of runs, on one machine or several."""

import argparse
import itertools
import sys
from collections import Counter
from pathlib import Path

from .progress import Progress


def total(paths):
    runs = sorted(((Progress.read(path), path) for path in paths), key=lambda x: x[0].first_seed)
    for (one, path), (other, other_path) in itertools.pairwise(runs):
        if other.first_seed < one.next_seed:
            sys.exit(f"{path} and {other_path} share seeds. Start each run at a --seed of its own.")
    counts = sum((run.counts for run, _ in runs), Counter())
    failures = {seed: text for run, _ in runs for seed, text in run.failures.items()}
    return Progress({}, 0, counts=counts, failures=failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.fuzz.total", description=__doc__)
    parser.add_argument("states", nargs="+", type=Path, metavar="STATE")
    progress = total(parser.parse_args().states)
    print(progress.table())
    sys.exit(bool(progress.failures))
