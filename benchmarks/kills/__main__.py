"""Kill runs at random moments, resume them elsewhere, and compare all that they wrote.

unshare --mount --map-root-user python -m benchmarks.kills [--kills N] [--others N] [--only N…]

It needs Linux. `unshare` is for the full disk, which is a small tmpfs that nothing else sees.
"""

import argparse
import itertools
import random
import sys
from collections import Counter
from collections.abc import Iterator

from hetero.cli import print_table

from . import folders
from .mishaps import FILE_OPERATION, MISHAPS, Case, survive
from .runs import Place

JOBS = "flat", "adapted", "integrate", "hydro"
PLACES = Place("numba"), Place("opencl"), Place("numba", 2), Place("numba", 3)
_MOMENTS = {
    "kills": ("start-up", "work", "outputs", FILE_OPERATION, "work"),
    "full-disk": ("work", "outputs", "start-up"),
    "read-only": ("work", "outputs", "start-up"),
    "truncated": ("work",),
    "stopped": ("work", "outputs", "work", "start-up", "work"),
}


def cases(kills: int, others: int, seed: int) -> Iterator[Case]:
    """Jobs and phases take turns, so that each job meets each phase. The rest is left to chance."""
    for kind, moments in _MOMENTS.items():
        dice = random.Random(f"{kind} {seed}")
        turns = zip(itertools.cycle(JOBS), itertools.cycle(moments))
        for job, moment in itertools.islice(turns, kills if kind == "kills" else others):
            first = dice.choice(PLACES[2:] if kind == "stopped" else PLACES)
            second = dice.choice([place for place in PLACES if place != first])
            mishap = dice.choices(["SIGKILL", "SIGTERM"], [3, 1])[0] if kind == "kills" else kind
            yield Case(mishap, job, first, second, moment, dice.random(), dice.random())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--others", type=int, default=8, help="of each other mishap")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", type=int, nargs="+", help="the cases with these numbers")
    options = parser.parse_args()

    columns = "cases", "right", "MPI", *folders.PHASES, "used saved work"
    counts = {mishap: Counter[str]() for mishap in MISHAPS}
    for number, case in enumerate(cases(options.kills, options.others, options.seed), 1):
        if options.only and number not in options.only:
            continue
        count = counts[case.mishap]
        count.update({"cases": 1, "MPI": int(case.first.ranks > 1)})
        title = f"{number}. {case.mishap}, {case.job}, {case.first} then {case.second}"
        try:
            struck, used = survive(case)
        except AssertionError as error:
            print(f"{title}, {case.moment}: FAILED. {error}", flush=True)
            continue
        count.update({"right": 1, struck.phase: 1, "used saved work": used})
        verdict = "right, from saved work" if used else "right"
        print(f"{title}, {struck.phase} ({struck.how}): {verdict}", flush=True)
    total = sum(counts.values(), Counter[str]())
    rows = [(name, *(str(count[x]) for x in columns)) for name, count in counts.items() if count]
    print_table(("", *columns), rows)
    sys.exit(total["right"] != total["cases"])


if __name__ == "__main__":
    main()
