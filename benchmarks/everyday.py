"""Everyday jobs, written the natural way, against the fastest peer at each shape.

The peers are NumPy, SciPy and numba's loops on the CPU, and CuPy and PyTorch on a GPU. Arrays start
and end on the device, and a time is the host's, from the call until the result is there.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import Sample, race, ratios
from jobs import arrays, loops
from jobs.stage import Case, Stage, Work

from hetero.cli.console import note, print_table
from hetero.host.files import replacing
from hetero.host.tables import format_table
from hetero.pool.choosing import one_device

_HOPELESS = 3
"""A peer that takes so many times as long as the best one is not timed again."""
_HEADINGS = "job", "shape", "hetero, ms", "best peer", "its ms", "time ratio"


class Job(NamedTuple):
    title: str
    cases: Callable[[Stage], Iterator[Case]]
    family: str = ""
    """The jobs that have one make up the geometric mean, in which each family weighs the same."""
    kinds: tuple[str, ...] = ("cpu", "gpu")


def _both_ways(name: str, title: str, cases: Callable[..., Iterator[Case]], axis: int, family: str):
    by_axis, in_kernel = (partial(cases, axis=axis, in_kernel=x) for x in (False, True))
    return {
        name: Job(f"{title}, by `axis={axis}`", by_axis, family),
        f"{name}-kernel": Job(f"{title}, in a kernel", in_kernel, family),
    }


JOBS = {
    **_both_ways("rows", "row sums", arrays.sums, 1, "rows"),
    "norms": Job("row norms", arrays.norms, "rows"),
    "softmax": Job("softmax by rows", arrays.softmax, "softmax"),
    **_both_ways("columns", "column sums", arrays.sums, 0, "columns"),
    **_both_ways("product", "A @ x", arrays.products, 1, "products"),
    **_both_ways("transposed", "A.T @ x", arrays.products, 0, "products"),
    "csr": Job("CSR product", arrays.sparse_products, "csr"),
    "map": Job("`map` of a formula", arrays.maps, "map"),
    "sort": Job("sort", partial(arrays.sorts, name="sort"), "sort"),
    "argsort": Job("stable argsort", partial(arrays.sorts, name="argsort"), "sort"),
    "forces": Job("all-pairs forces", loops.forces),
    "crc": Job("a serial CRC", loops.checksums, kinds=("cpu",)),
    "histogram": Job("weighted histogram", loops.histograms),
    "tridiagonal": Job("tridiagonal solves", loops.tridiagonal_solves, kinds=("cpu",)),
    "periodic": Job("periodic stencil", loops.periodic_stencils),
}


def turn(stage: Stage, work: Work, seconds: float) -> Sample:
    """The median of the calls that fit, during which the last contender's threads stop spinning."""
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        work()
        stage.wait()
        times.append(time.perf_counter() - start)
    return Sample(statistics.median(times), ())


def check(stage: Stage, case: Case, title: str) -> None:
    """It also has everything compiled."""

    def some_cells(work: Work) -> np.ndarray:
        result = work()
        stage.wait()
        steps = tuple(slice(None, None, length // 100 + 1) for length in result.shape)
        return np.array(stage.on_host(result[steps]), float)

    ours = some_cells(case.ours)
    for name, peer in case.peers.items():
        theirs = some_cells(peer)
        if not abs(ours - theirs).max() <= case.tolerance * abs(theirs).max():
            raise SystemExit(f"{title} ({case.shape}): hetero and {name} disagree.")


def measure(stage: Stage, case: Case, rounds: int) -> tuple[float, str, float, float]:
    """Our seconds, the best peer and its seconds, and the median ratio."""
    first = {name: turn(stage, work, 0).seconds for name, work in case.peers.items()}
    close = {x: case.peers[x] for x in first if first[x] <= _HOPELESS * min(first.values())}
    length = 0.003 if stage.on_gpu else 0.02
    works = {"hetero": case.ours} | close
    seconds = race({x: partial(turn, stage, work, length) for x, work in works.items()}, rounds)
    ours, medians = seconds["hetero"], {x: statistics.median(seconds[x]) for x in close}
    best = min(medians, key=medians.__getitem__)
    ratio = statistics.median(ratios(ours, seconds[best]))
    return statistics.median(ours), best, medians[best], ratio


def publish(stage: Stage, folder: Path, found: dict[str, list[float]], page: str) -> None:
    from jobs import chart  # only a run that draws needs matplotlib

    folder.mkdir(parents=True, exist_ok=True)
    stem, hardware = f"everyday-{stage.device.kind}", stage.device.name
    with replacing(folder / f"{stem}.svg") as scratch:
        chart.draw(hardware, {title.replace("`", ""): x for title, x in found.items()}, scratch)
    heading = f"# Everyday jobs on {hardware}\n\n![The ratios]({stem}.svg)\n\n"
    with replacing(folder / f"{stem}.md") as scratch:
        scratch.write_text(f"{heading}```text\n{page}\n```\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="short for --device cuda")
    parser.add_argument("--device", help="default: numba")
    parser.add_argument("--only", nargs="+", action="extend", choices=JOBS, metavar="JOB")
    parser.add_argument("--skip", nargs="+", action="extend", choices=JOBS, default=[])
    parser.add_argument("--dtype", choices=["float32", "float64"], help="default: both")
    parser.add_argument("--size", type=float, help="cells of a matrix; default: 4e7, or 8e7")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="for a chart and a table")
    options = parser.parse_args()
    device = one_device(options.device or ("cuda" if options.gpu else "numba"))
    size = max(1 << 16, int(options.size or (8e7 if device.kind == "gpu" else 4e7)))
    stage = Stage(device, size, [options.dtype] if options.dtype else ["float32", "float64"])

    rows, found, families = [], defaultdict(list), defaultdict(list)
    for name in options.only or JOBS:
        job = JOBS[name]
        if name in options.skip or device.kind not in job.kinds:
            continue
        for case in job.cases(stage):
            check(stage, case, job.title)
            ours, peer, theirs, ratio = measure(stage, case, options.rounds)
            figures = f"{ours * 1e3:.4g}", peer, f"{theirs * 1e3:.4g}", f"{ratio:.2f}"
            rows.append((job.title, case.shape, *figures))
            found[job.title].append(ratio)
            families[job.family].append(ratio)
        note(f"{job.title}: {' '.join(f'{x:.2f}' for x in found[job.title])}")
    print_table(_HEADINGS, rows)
    means = {name: statistics.geometric_mean(x) for name, x in families.items() if name}
    summary = ""
    if means:
        parts = ", ".join(f"{name} {mean:.2f}" for name, mean in means.items())
        summary = f"Geometric mean: {statistics.geometric_mean(means.values()):.2f} ({parts})"
        print(summary)
    if options.output:
        publish(stage, options.output, found, f"{format_table(_HEADINGS, rows)}\n\n{summary}")


if __name__ == "__main__":
    main()
