"""`integrate` beside the `vegas` package, or with --gpu its rate on a cheap integrand.

Both get the same function, which for `vegas` numba compiles into a loop over its batches. `vegas`
trains for ten iterations, on a quarter or on half of the budget, whichever gives it the smaller
error, and measures for ten more. hetero is then timed to that error. Compiling is not timed.
"""

import argparse
import math
import resource
import statistics
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import hetero as ht
from hetero.cli import print_table
from hetero_kernels import integrate


def gaussian(x: Any) -> float:
    square = 0.0
    for t in x:
        square += (t - 0.5) * (t - 0.5)
    return math.exp(-100 * square)


def diagonal_peaks(x: Any) -> float:
    """Two peaks, for which a product of maps has 14 false ones: the case for adapted strata."""
    first = second = 0.0
    for t in x:
        first, second = first + (t - 1 / 3) * (t - 1 / 3), second + (t - 2 / 3) * (t - 2 / 3)
    return math.exp(-100 * first) + math.exp(-100 * second)


def resonances(x: Any) -> float:
    product = 1.0
    for t in x:
        product *= (t - 0.3) * (t - 0.3) + 1e-4
    return 1 / product


def corner_peak(x: Any) -> float:
    linear = 1.0
    for t in x:
        linear += 0.5 * t
    return 1 / linear**5


def _bell(centre: float) -> float:
    return math.sqrt(math.pi) / 20 * (math.erf(10 * centre) + math.erf(10 - 10 * centre))


_RESONANCE = 100 * (math.atan(30) + math.atan(70))
CASES = {
    "Gaussian, 4-D": (gaussian, 4, _bell(0.5) ** 4),
    "Gaussian, 8-D": (gaussian, 8, _bell(0.5) ** 8),
    "two peaks on the diagonal, 4-D": (diagonal_peaks, 4, 2 * _bell(1 / 3) ** 4),
    "Breit-Wigner peaks, 2-D": (resonances, 2, _RESONANCE**2),
    "Breit-Wigner peaks, 6-D": (resonances, 6, _RESONANCE**6),
    "corner peak, 4-D": (corner_peak, 4, 1 / (1.5 * 2 * 2.5 * 3)),
}


def in_batches(f: Callable[[Any], float]) -> Callable[[Any], Any]:
    compiled = numba.njit(f, inline="always", error_model="numpy")

    @numba.njit(error_model="numpy")
    def batch(x: Any) -> Any:
        values = np.empty(len(x))
        for i in range(len(x)):
            values[i] = compiled(x[i])
        return values

    batch(np.zeros((1, 1)))
    return lambda x: batch(x)


def by_vegas(f: Any, dimension: int, budget: int, training: float) -> tuple[float, float, float]:
    """Its error, value and time."""
    import vegas

    batch, start = vegas.lbatchintegrand(f), time.perf_counter()
    integrator = vegas.Integrator([(0, 1)] * dimension)
    integrator(batch, nitn=10, neval=training * budget / 10)
    result = integrator(batch, nitn=10, neval=(1 - training) * budget / 10)
    return result.sdev, result.mean, time.perf_counter() - start


def by_hetero(device: Any, f: Any, dimension: int, exact: float, **goal: Any) -> tuple[Any, float]:
    start, compiled = time.perf_counter(), device.compile_seconds
    result = integrate(device, f, [(0, 1)] * dimension, **goal)
    if abs(result.value - exact) > 5 * result.error:
        raise SystemExit(f"{f.__name__} gave {result}, and not {exact}.")
    return result, time.perf_counter() - start - (device.compile_seconds - compiled)


def beside_vegas(device: Any, budget: int, rounds: int, chosen: str) -> None:
    rows = []
    for name, (f, dimension, exact) in CASES.items():
        if chosen not in name:
            continue
        batch, figures = in_batches(f), []
        for seed in range(rounds):
            error, value, seconds = min(by_vegas(batch, dimension, budget, x) for x in (0.25, 0.5))
            ours, own = by_hetero(device, f, dimension, exact, evaluations=budget, seed=seed)
            _, to_goal = by_hetero(device, f, dimension, exact, precision=error / exact, seed=seed)
            paces = 1e9 * seconds / budget, 1e9 * own / ours.evaluations
            pull = abs(value - exact) / error
            figures.append((error / exact, pull, *paces, ours.error / error, to_goal / seconds))
        rows.append((name, *(f"{statistics.median(x):.3g}" for x in zip(*figures, strict=True))))
    headings = "vegas's error", "its |pull|", "its ns", "our ns", "error ratio", "time ratio"
    print_table((f"{budget:.0e} evaluations on {device.spec}", *headings), rows)


def rates(device: Any, budgets: list[int]) -> None:
    rows = []
    f, dimension, exact = CASES["Gaussian, 4-D"]
    for budget in [budgets[0], *budgets]:
        result, seconds = by_hetero(device, f, dimension, exact, evaluations=budget)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows.append((f"{budget:.0e}", f"{result.evaluations / seconds:.3g}", f"{peak:.0f}"))
    print_table((f"Gaussian, 4-D, on {device.spec}", "evaluations/s", "peak MB"), rows[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--device", help="default: numba, or cuda with --gpu")
    parser.add_argument("--evaluations", type=float, help="default: 3e7, or 1e9 with --gpu")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--case", default="", help="only those whose names hold this text")
    options = parser.parse_args()

    device = ht.device(options.device or ("cuda" if options.gpu else "numba"))
    budget = int(options.evaluations or (1e9 if options.gpu else 3e7))
    rates(device, [budget, 10 * budget, 100 * budget] if options.gpu else [budget, 10 * budget])
    if not options.gpu:
        beside_vegas(device, budget, options.rounds, options.case)


if __name__ == "__main__":
    main()
