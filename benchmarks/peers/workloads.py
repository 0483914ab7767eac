"""What is measured, and how much of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from peers import problems
from peers.task import Task


@dataclass(frozen=True)
class Workload:
    title: str
    what: str
    """What one time is for. It may have a place for the task's `size`."""
    cpu: Task
    gpu: Task
    quick_size: int
    rounds: int
    answer: Callable[[int], Sequence[float]] | None = None
    """The right answer for a size. Without it, the yardstick's is."""
    tolerance: float = 1e-10
    cold: bool = False
    """Whether it is the entrants' very first call that counts. There is then only one round."""


WORKLOADS = {
    "compile": Workload(
        "Compile",
        "The first {size:,} γγγ events of a process with empty caches, after its imports. "
        "The yardstick's time is that of its build. There is only one sample of each.",
        cpu=Task(10**4),
        gpu=Task(10**4),
        quick_size=10**4,
        rounds=1,
        cold=True,
    ),
    "threephoton": Workload(
        "γγγ",
        "{size:,} events in float64. hetero, the yardstick and the peers share one algebra, with "
        "complex amplitudes. hetero takes the parameters at run time, and the others as constants. "
        "The closed form is what `hetero threephoton` runs, and takes far fewer operations.",
        cpu=Task(10**7),
        gpu=Task(10**10),
        quick_size=10**6,
        rounds=7,
    ),
    "triad": Workload(
        "Triad",
        "a = b + 3c on {size:,} float64 elements.",
        cpu=Task(2**24),
        gpu=Task(2**26, repeats=50),
        quick_size=2**20,
        rounds=9,
        answer=problems.triad_answer,
    ),
    "sum": Workload(
        "Sum",
        "{size:,} float64 elements, with the result on the host.",
        cpu=Task(2**25),
        gpu=Task(2**27, repeats=50),
        quick_size=2**20,
        rounds=15,
        answer=problems.sum_answer,
    ),
    "himeno": Workload(
        "Himeno",
        "One iteration on 2 × {size}³ float32 points, with its residual on the host. Each entrant "
        "has the layout that suits it. On a GPU, CuPy runs a kernel written in CUDA C.",
        cpu=Task(128, repeats=3),
        gpu=Task(256, repeats=50),
        quick_size=32,
        rounds=9,
        answer=problems.himeno_answer,
        tolerance=1e-5,
    ),
    "blackscholes": Workload(
        "Black-Scholes",
        "{size:,} calls and puts in float32, each entrant with its own erf. Taichi has none, and "
        "gets a polynomial.",
        cpu=Task(2**22),
        gpu=Task(2**24, repeats=100),
        quick_size=2**18,
        rounds=9,
        answer=problems.blackscholes_answer,
        tolerance=1e-5,
    ),
    "julia": Workload(
        "Julia",
        "{size} × {size} pixels in float32, each with a loop of its own length.",
        cpu=Task(1536),
        gpu=Task(4096, repeats=100),
        quick_size=512,
        rounds=9,
        answer=problems.julia_answer,
        tolerance=2e-3,  # orbits near the set's edge are chaotic, so rounding changes their counts
    ),
    "launch": Workload(
        "Launch",
        "One of many triads in a row on {size} elements, each through the ordinary parallel call.",
        cpu=Task(256, repeats=2000),
        gpu=Task(256, repeats=2000),
        quick_size=256,
        rounds=9,
        answer=problems.triad_answer,
    ),
}
"""In the order in which they run, so the cold one is first."""
