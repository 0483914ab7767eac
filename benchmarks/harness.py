"""What the benchmarks share: contenders take turns, answers are checked, times become ratios."""

import math
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from hetero.cli.console import print_table

YARDSTICKS = Path(__file__).parent / "yardsticks"
DEVICES = {"cpu": ["numba", "opencl:cpu"], "gpu": ["cuda", "opencl:gpu"]}
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
"""The launcher that pip has put beside this Python, if there is one."""


class Sample(NamedTuple):
    """One run: its time, and the numbers that it must agree with the others on."""

    seconds: float
    answer: Sequence[float]


Contender = Callable[[], Sample]


def digest_as_answer(digest: str) -> list[int]:
    return [int(digest[:13], 16)]  # as many bits as a float holds


def timed(work: Callable[[], object], answer: Callable[[], Sequence[float]]) -> Contender:
    """A contender that times `work`, and then asks for its `answer` off the clock."""

    def run() -> Sample:
        start = time.perf_counter()
        work()
        return Sample(time.perf_counter() - start, answer())

    return run


def race(
    contenders: Mapping[str, Contender], rounds: int, tolerance: float = 1e-10
) -> dict[str, list[float]]:
    """Each contender's seconds in each round, after one to warm up. The first sets the answer.

    Taking turns spreads a busy machine's noise over all of them alike.
    """
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        samples = {name: contender() for name, contender in contenders.items()}
        expected = next(iter(samples.values())).answer
        for name, sample in samples.items():
            pairs = zip(sample.answer, expected, strict=True)
            if not all(math.isclose(got, right, rel_tol=tolerance) for got, right in pairs):
                raise SystemExit(f"{name} answered {sample.answer}, and not {expected}.")
            seconds[name].append(sample.seconds)
    return {name: times[1:] for name, times in seconds.items()}


def ratios(numerators: Sequence[float], denominators: Sequence[float]) -> list[float]:
    return [a / b for a, b in zip(numerators, denominators, strict=True)]


def report(
    title: str, seconds: Mapping[str, Sequence[float]], unit: str, figure: Callable[[float], float]
) -> None:
    """Print each contender's median `figure(seconds)`, and its time over the first's by round."""
    baseline = next(iter(seconds.values()))
    rows = []
    for name, times in seconds.items():
        by_round = ratios(times, baseline)
        spread = f"{min(by_round):.2f} to {max(by_round):.2f}"
        median = figure(statistics.median(times))
        rows.append((name, f"{median:.4g}", f"{statistics.median(by_round):.2f}", spread))
    print_table((title, unit, "time ratio", "range"), rows)
    print()


def output_of(*command: str | Path) -> str:
    """What a command prints. If it is missing or fails, the benchmark ends."""
    try:
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"The benchmark needs {command[0]} to work: {error}") from None
