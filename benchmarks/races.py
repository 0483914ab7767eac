"""What it costs to let no race go unnoticed, beside the same kernels when vouched for."""

import argparse
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from harness import Contender, race, report, timed

import hetero as ht
from hetero.language.types import Array, Index, Integer
from hetero.runtime.races import shadows

SWEEPS = 20


def relax(y: Integer, x: Integer, u: Array) -> None:
    u[y, x] = (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]) / 4


def red_black(index: Index, colour: Integer, u: Array) -> None:
    """The compiler proves this one."""
    y, x = index
    if (y + x) % 2 == colour:
        relax(y, x, u)


def red_black_by_xor(index: Index, colour: Integer, u: Array) -> None:
    """It can't prove this one, so the first launch of each colour is checked."""
    y, x = index
    if (y ^ x) & 1 == colour:
        relax(y, x, u)


def scatter(i: Integer, order: Array, x: Array, out: Array) -> None:
    out[order[i]] = x[i]


def vouched(kernel: Callable[..., None]) -> Callable[..., None]:
    def run(index: Index, *arguments: Any) -> None:
        ht.vouch(arguments[-1])
        kernel(index, *arguments)

    return run


def sweeps(device: ht.Device, kernel: Any, side: int) -> Contender:
    u = device.array(np.random.default_rng(1).random((side, side)))
    inner = range(1, side - 1), range(1, side - 1)

    def work() -> None:
        for sweep in range(SWEEPS):
            device.launch(kernel, inner, sweep % 2, u)
        device.wait()

    return timed(work, lambda: u[side // 2, :16].numpy().tolist())


def scatters(device: ht.Device, kernel: Any, order: ht.Buffer, x: ht.Buffer) -> Contender:
    out = device.zeros(len(x))

    def work() -> None:
        for _ in range(4):
            device.launch(kernel, len(x), order, x, out)
        device.wait()

    return timed(work, lambda: out[:16].numpy().tolist())


def bytes_allocated(device: ht.Device, *launch: Any) -> int:
    """The shadow memory that a launch allocates."""
    with mock.patch.object(shadows, "Shadow", wraps=shadows.Shadow) as made:
        device.launch(*launch).wait()
    return sum(call.args[-1] * shadows.WORD.itemsize for call in made.call_args_list)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="numba")
    parser.add_argument("--size", type=float, nargs="+", default=[1e6, 1.6e7], help="cells")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    device, rounds = ht.device(options.device), options.rounds

    for size in sorted(map(int, options.size)):
        side = round(size**0.5)
        for name, kernel in ("proven", red_black), ("remembered", red_black_by_xor):
            both = {"vouched": vouched(kernel), name: kernel}
            seconds = race({k: sweeps(device, x, side) for k, x in both.items()}, rounds, 0)
            report(f"red-black, {side}²", seconds, "ms a sweep", lambda s: 1e3 * s / SWEEPS)

        random = np.random.default_rng(1)
        order, x = device.array(random.permutation(size)), device.array(random.random(size))

        launches = {
            "proven": (red_black, (range(1, side - 1),) * 2, 0, device.zeros((side, side))),
            "checked": (scatter, size, order, x, device.zeros(size)),
        }
        for name, launch in launches.items():
            shadow = bytes_allocated(device, *launch) / launch[-1].size
            print(f"shadow memory, {name}: {shadow:.2f} bytes a cell\n")
        both = {"vouched": vouched(scatter), "checked": scatter}
        seconds = race({k: scatters(device, f, order, x) for k, f in both.items()}, rounds, 0)
        report(f"scatter of {size:,}", seconds, "ms", lambda s: 1e3 * s / 4)


if __name__ == "__main__":
    main()
