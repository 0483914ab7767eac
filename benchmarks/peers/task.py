"""What a contender is asked to do, and how it is timed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from harness import Contender, Sample, timed

from hetero.host.cores import own_cores

SPECS = {"cpu": "numba", "gpu": "cuda"}
"""hetero's device for each kind of machine."""
THREADS = len(own_cores())


@dataclass(frozen=True)
class Task:
    size: int
    """Events, elements, or points along the first axis."""
    repeats: int = 1
    """The calls in one sample."""
    kind: str = "cpu"
    fast: bool = False
    """For hetero alone. The peers always use their fast math."""

    def timed(
        self,
        call: Callable[[], Any],
        answer: Callable[[Any], Sequence[float]],
        wait: Callable[[], object] = lambda: None,
    ) -> Contender:
        """Time the calls and one `wait`. `answer` gets the last call's value, off the clock."""
        last = None

        def work() -> None:
            nonlocal last
            for _ in range(self.repeats):
                last = call()
            wait()

        all_calls = timed(work, lambda: [float(number) for number in answer(last)])

        def one_call() -> Sample:
            seconds, numbers = all_calls()
            return Sample(seconds / self.repeats, numbers)

        return one_call


def totals(*arrays: Any) -> list[float]:
    """The answer that stands for some arrays: the sum of each."""
    return [float(np.asarray(array).sum(dtype=np.float64)) for array in arrays]
