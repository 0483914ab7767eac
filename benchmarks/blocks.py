"""The building blocks against NumPy on the CPU, or with --gpu against CuPy.

Arrays start and end on the device. Each table's first row is the peer, so a ratio below 1 is a win.
"""

import argparse
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from harness import Contender, race, report, timed

import hetero_kernels as blocks
from hetero.pool.choosing import one_device

BINS, RANGE = 200, (-4.0, 4.0)

Work = Callable[[], Any]


def cases(library: ModuleType, prefix: tuple[Any, ...], x: Any, weights: Any) -> dict[str, Work]:
    """The calls that hetero_kernels, after its device, shares with NumPy and CuPy."""
    stable = {} if library is blocks else {"kind": "stable"}

    def counts(**options: Any) -> Any:
        return library.histogram(*prefix, x, BINS, RANGE, **options)[0]

    return {
        "cumsum": lambda: library.cumsum(*prefix, x),
        "histogram": counts,
        "weighted histogram": lambda: counts(weights=weights),
        "stable sort": lambda: library.sort(*prefix, x[: len(x) // 10], **stable),
        "stable argsort": lambda: library.argsort(*prefix, x[: len(x) // 10], **stable),
    }


def contender(work: Work, wait: Work, to_host: Callable[[Any], Any]) -> Contender:
    """Its answer is some elements from all over the result."""
    results: list[Any] = []

    def run() -> None:
        results.append(work())
        wait()

    def answer() -> list[float]:
        result = results.pop()
        return [float(value) for value in to_host(result[:: len(result) // 50])]

    return timed(run, answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--device", help="default: numba, or cuda with --gpu")
    parser.add_argument("--size", type=float, help="default: 2e7, or 1e8; a tenth is sorted")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    size = int(options.size or (1e8 if options.gpu else 2e7))
    device = one_device(options.device or ("cuda" if options.gpu else "numba"))
    peer = importlib.import_module("cupy" if options.gpu else "numpy")
    peer_wait = peer.cuda.runtime.deviceSynchronize if options.gpu else lambda: None
    peer_to_host = peer.asnumpy if options.gpu else np.asarray
    random = np.random.default_rng(0)
    arrays = random.normal(1.0, size=size), random.random(size)

    theirs = cases(peer, (), *map(peer.asarray, arrays))
    ours = cases(blocks, (device,), *map(device.array, arrays))
    for name in ours:
        contenders = {
            peer.__name__: contender(theirs[name], peer_wait, peer_to_host),
            device.spec: contender(ours[name], device.wait, np.asarray),
        }
        report(name, race(contenders, options.rounds), "ms", lambda seconds: seconds * 1e3)


if __name__ == "__main__":
    main()
