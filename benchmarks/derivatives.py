"""What derivatives cost: against the value alone, a force written by hand, and JAX.

Each table's first row is the baseline. JAX comes with the `bench` extra; for --gpu, add its CUDA
plugin.
"""

import argparse
import importlib
import math
import os
import resource
import statistics
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from harness import Contender, race, ratios, report, timed

import hetero as ht
from hetero.cli.console import print_table
from hetero.language.trees import leaves
from hetero.language.types import Array, Function, Integer, Real

COUNTS = (1, 2, 4, 8, 16)
FIT = (3.0, 0.4, 5.5, 0.7, 0.2, 0.1, 0.3, 1.2)
PARTICLES = 4096


def mixture(rates: Sequence[Real], x: Real) -> Real:
    """The negative log-likelihood of a sum of exponentials."""
    return -np.log(sum(rate * np.exp(-rate * x) for rate in rates))


def product(roots: Sequence[Real], x: Real) -> Real:
    return math.prod(x * root + 1 for root in roots)


def two_peaks(p: Sequence[Real], x: Real, library: ModuleType = np) -> Real:
    """The same for two normal peaks on two exponentials, with eight parameters."""
    mean1, width1, mean2, width2, share1, share2, rate1, rate2 = p

    def peak(share: Real, mean: Real, width: Real) -> Real:
        pull = (x - mean) * (1 / width)
        return share / (width * math.sqrt(2 * math.pi)) * library.exp(-0.5 * pull * pull)

    background = rate1 * library.exp(-rate1 * x) + rate2 * library.exp(-rate2 * x)
    signal = peak(share1, mean1, width1) + peak(share2, mean2, width2)
    return -library.log(signal + 0.5 * (1 - share1 - share2) * background)


@ht.kernel
def of_event(i: Integer, function: Function, p: Any, x: Array) -> Any:
    return function(p, x[i])


def keeping(work: Callable[[], Any], count: int) -> Contender:
    """A contender whose answer is the first `count` numbers that `work` returns."""
    results: list[Any] = []
    return timed(lambda: results.append(work()), lambda: leaves(results.pop())[:count])


def summing(device: Any, function: Function, p: Any, x: Array, count: int = 1) -> Contender:
    return keeping(lambda: device.reduce(of_event, len(x), function, p, x), count)


def scaling(device: Any, x: Array, rounds: int) -> None:
    rows = []
    for function, allowance in ((mixture, 0.7), (product, 2.0)):
        for n in COUNTS:
            p = tuple(np.linspace(0.1, 1, n).tolist())
            both = {"value": function, "gradient": ht.value_and_grad(function)}
            seconds = race({name: summing(device, f, p, x) for name, f in both.items()}, rounds)
            ratio = statistics.median(ratios(seconds["gradient"], seconds["value"]))
            rows.append((function.__name__, str(n), f"{ratio:.2f}", f"{1 + allowance * n:.1f}"))
    print_table(("function", "partials", "time over the value's", "target"), rows)
    print()


def potential(squared_distance: Real) -> Real:
    sixth = (1 / squared_distance) ** 3
    return 4 * sixth * (sixth - 1)


def by_hand(d: Sequence[Real]) -> Any:
    inverse = 1 / (d[0] * d[0] + d[1] * d[1] + d[2] * d[2])
    sixth = inverse**3
    slope = -24 * inverse * sixth * (2 * sixth - 1)
    return slope * d[0], slope * d[1], slope * d[2]


def by_distance(d: Sequence[Real]) -> Any:
    slope = 2 * ht.grad(potential)(d[0] * d[0] + d[1] * d[1] + d[2] * d[2])
    return slope * d[0], slope * d[1], slope * d[2]


by_vector = ht.grad(lambda d: potential(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]))


@ht.kernel
def forces(i: Integer, gradient: Function, x: Array, out: Array) -> None:
    own, fx, fy, fz = (x[0, i], x[1, i], x[2, i]), 0.0, 0.0, 0.0
    for j in range(x.shape[1]):
        if j != i:
            gx, gy, gz = gradient((own[0] - x[0, j], own[1] - x[1, j], own[2] - x[2, j]))
            fx, fy, fz = fx - gx, fy - gy, fz - gz
    out[0, i], out[1, i], out[2, i] = fx, fy, fz


def lennard_jones(device: Any, count: int, rounds: int) -> None:
    side = math.ceil(count ** (1 / 3))
    lattice = 1.1 * np.indices((side,) * 3).reshape(3, -1)[:, :count]
    x = device.array(lattice + np.random.default_rng(0).normal(0, 0.05, lattice.shape))
    out = device.zeros(x.shape)

    def contender(gradient: Function) -> Contender:
        return timed(
            lambda: device.launch(forces, count, gradient, x, out).wait(),
            lambda: [abs(out.numpy()).sum()],
        )

    ways = {"by hand": by_hand, "grad in the distance": by_distance, "grad in a vector": by_vector}
    seconds = race({name: contender(way) for name, way in ways.items()}, rounds)
    report("Lennard-Jones forces", seconds, "ns a pair", lambda time: time * 1e9 / count**2)


def against_jax(device: Any, events: Any, x: Array, rounds: int, gpu: bool) -> None:
    ours = summing(device, ht.value_and_grad(two_peaks), FIT, x, count=9)
    summing(device, ht.value_and_grad(two_peaks), FIT, x[: len(x) // 100])()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours()
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"From a hundredth of the events to all, the host's peak memory grew by {growth} kB.\n")

    os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"
    jax = importlib.import_module("jax")
    jax.config.update("jax_platforms", "cuda" if gpu else "cpu")
    jax.config.update("jax_enable_x64", True)
    cores = 1 if gpu else len(os.sched_getaffinity(0))
    jax.config.update("jax_num_cpu_devices", cores)
    step = jax.jit(jax.value_and_grad(lambda p, x: two_peaks(p, x, jax.numpy).sum()))

    def contender(p: Any, data: Any) -> Contender:
        def work() -> Any:
            value, gradient = jax.device_get(step(p, data))
            return value, *gradient

        return keeping(work, 9)

    contenders = {"jax": contender(np.array(FIT), jax.device_put(events))}
    if cores > 1 and len(events) % cores == 0:
        mesh = jax.sharding.Mesh(jax.devices(), "core")
        shards = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("core"))
        contenders["jax, sharded"] = contender(np.array(FIT), jax.device_put(events, shards))
    seconds = race(contenders | {device.spec: ours}, rounds, tolerance=1e-8)
    report("value and gradient, 8 parameters", seconds, "ms", lambda time: time * 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="some of: scaling forces jax; default: all")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--device", help="default: numba, or cuda with --gpu")
    parser.add_argument("--events", type=float, default=1e7)
    parser.add_argument("--particles", type=int, help=f"default: {PARTICLES}; 16× with --gpu")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    parts = options.parts or ["scaling", "forces", "jax"]

    device = ht.device(options.device or ("cuda" if options.gpu else "numba"))
    events = np.random.default_rng(0).exponential(2.0, int(options.events))
    x = device.array(events)
    if "scaling" in parts:
        scaling(device, x, options.rounds)
    if "forces" in parts:
        count = options.particles or PARTICLES * (16 if options.gpu else 1)
        lennard_jones(device, count, options.rounds)
    if "jax" in parts:
        against_jax(device, events, x, options.rounds, options.gpu)


if __name__ == "__main__":
    main()
