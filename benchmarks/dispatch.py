"""What pools and ranks cost, on the generator's kernel.

    python benchmarks/dispatch.py [--seconds 1] [--rounds 3] [--mpiexec "mpiexec --bind-to none"]

Each efficiency is a ratio of times taken in turn within one round, and the median is shown.
"""

import argparse
import json
import shlex
import statistics
import sys
import time
from collections.abc import Callable, Iterator

from harness import MPIEXEC, Sample, digest_as_answer, output_of, race, ratios

import hetero as ht
from hetero.cli.console import note, print_table
from hetero.host.cores import own_cores
from hetero.runtime.reductions.reducing import Reducing
from hetero_apps.threephoton import Parameters
from hetero_apps.threephoton.event import integrand, setup_for
from hetero_apps.threephoton.streams import Philox

SLOW = "numba:threads=1:lanes=1:cpu=x86-64"
"""With no vectors and no fused multiply-add, a core is about ten times slower."""

Row = tuple[str, str, list[float]]
"""What is compared, the target, and the ratio in each round."""


def generate(device: Reducing, events: int) -> Sample:
    setup, start = setup_for(Parameters()), time.perf_counter()
    sums = device.partial(integrand, events, Philox(1), setup)
    seconds = time.perf_counter() - start
    return Sample(seconds, digest_as_answer(sums.digest))


def events_for(device: Reducing, seconds: float) -> int:
    """About how many events take so long. It warms the device up too."""
    events = ht.BLOCK
    # Each size runs twice, since a GPU compiles more for the first that is large.
    while (took := min(generate(device, events).seconds for _ in range(2))) < seconds / 10:
        events *= 4
    return int(events * seconds / took)


def on(device: Reducing, events: int) -> Callable[[], Sample]:
    return lambda: generate(device, events)


def as_a_rank(count: int, seconds: float, rounds: int) -> None:
    """All ranks with a thread each, in turn with rank 0 alone on as many threads."""
    cluster = ht.cluster("numba:threads=1")
    alone = ht.device(f"numba:threads={count}")
    events = cluster.allgather(0 if cluster.rank else events_for(alone, seconds))[0]

    def threads() -> Sample:
        return cluster.allgather(None if cluster.rank else generate(alone, events))[0]

    times = race({"threads": threads, "ranks": on(cluster, events)}, rounds, tolerance=0)
    if not cluster.rank:
        print(json.dumps(ratios(times["threads"], times["ranks"])))


def ranks(options: argparse.Namespace) -> Iterator[Row]:
    cores = min(16, len(own_cores()))
    for count in sorted({2, max(2, cores)}):
        own = [f"--seconds={options.seconds}", f"--rounds={options.rounds}", f"--ranks={count}"]
        launcher = [*shlex.split(options.mpiexec), "-n", str(count)]
        found = json.loads(output_of(*launcher, sys.executable, __file__, *own).splitlines()[-1])
        yield (
            f"speed of {count} ranks / {count} threads",
            "≥ 0.95" if count == 2 else "≥ 0.90",
            found,
        )


def unequal_pair(options: argparse.Namespace) -> Iterator[Row]:
    pool = ht.device(f"numba:threads=1,{options.slow}")
    fast, slow = pool.devices
    events, few = events_for(fast, options.seconds), events_for(slow, options.seconds / 2)
    times: dict[str, list[float]] = {"fast": [], "slow": [], "pool": []}
    generate(pool, events // 10)
    for _ in range(options.rounds):
        alone, together = generate(fast, events), generate(pool, events)
        if alone.answer != together.answer:
            raise SystemExit("The pool's digest differs from its first device's.")
        times["fast"].append(alone.seconds)
        times["pool"].append(together.seconds)
        times["slow"].append(generate(slow, few).seconds * events / few)
    ideal = [1 / (1 / a + 1 / b) for a, b in zip(times["fast"], times["slow"], strict=True)]
    slower = statistics.median(ratios(times["slow"], times["fast"]))
    what = f"speed of a pool / summed rates, one device {slower:.1f}× slower"
    yield what, "≥ 0.90", ratios(ideal, times["pool"])


def gpu_with_cpu(options: argparse.Namespace) -> Iterator[Row]:
    if not (gpus := [info for info in ht.devices() if info.kind == "gpu"]):
        note("There is no GPU, so GPU plus CPU is left out.")
        return
    spec = max(gpus, key=lambda info: info.priority).spec
    gpu, pool = ht.device(spec), ht.device(f"{spec},numba")
    events = events_for(gpu, options.seconds)
    times = race({"gpu": on(gpu, events), "pool": on(pool, events)}, options.rounds, tolerance=0)
    yield f"time of {pool.spec} / {spec}", "≤ 1.03", ratios(times["pool"], times["gpu"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=1.0, help="for each timing")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mpiexec", default=MPIEXEC, help="it must not bind ranks to cores")
    parser.add_argument("--slow", default=SLOW, help="the slower device")
    parser.add_argument("--ranks", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.ranks:
        as_a_rank(options.ranks, options.seconds, options.rounds)
        return
    rows = [
        (what, target, f"{statistics.median(found):.3f}", f"{min(found):.3f} to {max(found):.3f}")
        for benchmark in (ranks, unequal_pair, gpu_with_cpu)
        for what, target, found in benchmark(options)
    ]
    print_table(("", "target", "median", "range"), rows)


if __name__ == "__main__":
    main()
