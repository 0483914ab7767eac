"""Whether each stated limit is the real one, and is refused soon and in little memory.

python benchmarks/limits.py [--only NAME] [SPEC]

Each case runs in a new process, with an empty cache; one past a limit has a cap on its memory.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from limit_cases import LIMITS

import hetero as ht
from hetero.cli.console import print_table

MOST_BYTES = 2 * 10**9
MOST_SECONDS = 2
"""For a refusal."""
MOST_RATIO = 15
"""Of the times for the limit and for a tenth of it."""
NOISE_SECONDS = 0.05
"""Shorter times count as this in a ratio."""


def attempt(spec: str, name: str, size: int) -> tuple[float, str | None]:
    """The CPU seconds, and the refusal if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HETERO_CACHE_DIR=folder, XDG_CACHE_HOME=folder, CUDA_CACHE_DISABLE="1")
        device = ht.device(spec)
        device.reduce(lambda i: i, 1)  # a compiler's own start is no part of any case
        if size > LIMITS[name].within:
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        work = LIMITS[name].prepare(size, Path(folder))
        start, refusal = time.process_time(), None
        try:
            work(device)
        except ht.HeteroError as error:
            refusal = str(error)
        return time.process_time() - start, refusal


def row(spec: str, name: str) -> tuple[str, ...]:
    limit, outcomes = LIMITS[name], []
    for size in max(1, limit.within // 10), limit.within, limit.beyond, limit.absurd:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            outcomes.append(process.submit(attempt, spec, name, size).result())
    (tenth, whole, *beyond), refusals = zip(*outcomes, strict=True)
    ratio = whole / max(tenth, NOISE_SECONDS)
    faults = {
        f"REFUSED WITHIN: {refusals[0] or refusals[1]}": any(refusals[:2]),
        f"NOT REFUSED AS STATED: {refusals[2:]}": any(
            limit.words not in (refusal or "") for refusal in refusals[2:]
        ),
        "SLOW REFUSAL": max(beyond) > MOST_SECONDS,
        "STEEP": ratio > MOST_RATIO,
    }
    verdict = "; ".join(fault for fault, found in faults.items() if found) or "holds"
    seconds = (f"{x:.2f}" for x in (tenth, whole, *beyond))
    return name, f"{limit.within:,}", f"{limit.beyond:,}", *seconds, f"{ratio:.1f}", verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spec", nargs="?", default="numba", metavar="SPEC")
    parser.add_argument("--only", choices=LIMITS, action="append", help="only this limit")
    options = parser.parse_args()
    rows = [row(options.spec, name) for name in options.only or LIMITS]
    print("CPU seconds for a tenth of what runs, for that, for what is refused, and for far more:")
    print_table(("limit", "runs", "refused", "tenth", "runs", "refused", "far", "ratio", ""), rows)
    raise SystemExit(any(each[-1] != "holds" for each in rows))


if __name__ == "__main__":
    main()
