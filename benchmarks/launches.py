"""What a small launch costs, issued or replayed, and conjugate gradients beside the libraries'.

python benchmarks/launches.py [cpu|gpu] [--only launch|replay|cg]
"""

import argparse
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Contender, race, report, timed

import hetero as ht

ITEMS, FACTOR, STEPS = 64, 2.0, 1000
SIDES = 32, 100, 316, 1000
"""Of the square on which the Laplacian acts."""
ITERATIONS = 50


@ht.kernel
def triad(i, a, b, c, factor):
    a[i] = b[i] + factor * c[i]


def repeated(
    out: Any, call: Callable[..., object], *arguments: Any, wait=lambda: None
) -> Contender:
    """`STEPS` calls. They leave their answer in `out`."""

    def run() -> None:
        for _ in range(STEPS):
            call(*arguments)
        wait()

    return best(timed(run, lambda: [total(out)]))


def best(contender: Contender) -> Contender:
    """Of a few calls, since the first after another's turn finds the caches cold."""
    return lambda: min((contender() for _ in range(3)), key=lambda sample: sample.seconds)


def total(array: Any) -> float:
    return float((array.numpy() if isinstance(array, ht.Buffer) else array).sum())


def launched(device: ht.Device, arrays: list[Any]) -> Contender:
    return repeated(arrays[0], device.launch, triad, ITEMS, *arrays, FACTOR, wait=device.wait)


def replayed(device: ht.Device, arrays: list[ht.Buffer]) -> Contender:
    with device.record() as step:
        device.launch(triad, ITEMS, *arrays, FACTOR)
    return best(timed(lambda: step.replay(STEPS).wait(), lambda: [total(arrays[0])]))


def on_cpu(only: str | None, host: list[Any]) -> None:
    import numba

    @numba.njit
    def loop(a, b, c, factor):
        for i in range(len(a)):
            a[i] = b[i] + factor * c[i]

    device = ht.device("numba")
    buffers = [device.array(x) for x in host]
    contenders = {"a call of numba": repeated(host[0], loop, *host, FACTOR)}
    if only != "replay":
        contenders |= {"on buffers": launched(device, buffers), "on NumPy": launched(device, host)}
    if only != "launch":
        contenders |= {"replayed": replayed(device, buffers)}
    report("a launch of 64 items", race(contenders, 30), "µs", lambda time: 1e6 * time / STEPS)


def on_gpu(only: str | None, host: list[Any]) -> None:
    import cupy

    device, wait = ht.device("cuda"), cupy.cuda.Device().synchronize
    buffers, theirs = [device.array(x) for x in host], [cupy.asarray(x) for x in host]
    fused = cupy.ElementwiseKernel("T b, T c, T factor", "T a", "a = b + factor * c", "triad")

    def show(title: str, contenders: dict[str, Contender]) -> None:
        report(title, race(contenders, 15), "µs", lambda time: 1e6 * time / STEPS)

    if only != "replay":
        peer = repeated(theirs[0], fused, *theirs[1:], FACTOR, theirs[0], wait=wait)
        ours = launched(device, buffers)
        show("a launch", {"CuPy": peer, "on buffers": ours})
        foreign = {"on buffers": ours, "on CuPy's arrays": launched(device, theirs)}
        if importlib.util.find_spec("torch"):
            import torch

            foreign["on PyTorch's"] = launched(device, [torch.tensor(x).cuda() for x in host])
        show("a launch", foreign)
    if only != "launch":
        with cupy.cuda.Stream(non_blocking=True) as stream:
            fused(*theirs[1:], FACTOR, theirs[0])
            stream.begin_capture()
            for _ in range(STEPS):
                fused(*theirs[1:], FACTOR, theirs[0])
            graph = stream.end_capture()
        run = timed(
            lambda: (graph.launch(stream), stream.synchronize()), lambda: [total(theirs[0])]
        )
        show("1,000 steps", {"a CUDA graph": best(run), "replayed": replayed(device, buffers)})


def diagonals(side: int) -> tuple[list[Any], tuple[int, ...]]:
    """The Laplacian's five bands, each by its rows, and their offsets."""
    rows, offsets = np.arange(side**2), (-side, -1, 0, 1, side)
    has = rows >= side, rows % side > 0, rows >= 0, rows % side < side - 1, rows < side**2 - side
    return [(-1.0 if k else 4.0) * x for k, x in zip(offsets, has, strict=True)], offsets


@ht.kernel
def product(k, bands, offsets, padded, q):
    """`padded` is the vector, between as many zeros as the outer bands are away."""
    value = sum(
        [band[k] * padded[k + far + offsets[-1]] for band, far in zip(bands, offsets, strict=True)]
    )
    q[k] = value
    return padded[k + offsets[-1]] * value


@ht.kernel
def advance(k, x, r, p, q, rr, pq):
    length = rr[0] / pq[0]
    x[k] += length * p[k]
    r[k] = residual = r[k] - length * q[k]
    return residual * residual


@ht.kernel
def turn(k, p, r, before, after):
    p[k] = r[k] + after[0] / before[0] * p[k]


def recorded_solver(device: ht.Device, source: Any) -> Contender:
    """Like the peers' calls, each solve starts from `source` and gets its result whole."""
    side, cells, (bands, offsets) = len(source), source.size, diagonals(len(source))
    b, matrix = device.array(source.ravel()), (tuple(map(device.array, bands)), offsets)
    x, r, q, padded = *(device.zeros(cells) for _ in range(3)), device.zeros(cells + 2 * side)
    p, (rr, other, pq) = padded[side:-side], (device.zeros(1) for _ in range(3))

    def begin(k, b, x, r, p):
        x[k], r[k], p[k] = 0.0, b[k], b[k]
        return b[k] * b[k]

    with device.record() as start:
        device.reduce(begin, cells, b, x, r, p, out=rr)
    with device.record() as two_iterations:
        for before, after in (rr, other), (other, rr):
            device.reduce(product, cells, *matrix, padded, q, out=pq)
            device.reduce(advance, cells, x, r, p, q, before, pq, out=after)
            device.launch(turn, cells, p, r, before, after)

    def solve() -> None:
        start.replay()
        for _ in range(ITERATIONS // 10):
            two_iterations.replay(5)
            if rr.numpy()[0] == 0:  # the test of convergence, which the peers make each time
                break

    return best(timed(solve, lambda: [total(x)]))


def library_solver(kind: str, source: Any) -> Contender:
    if kind == "cpu":
        from scipy import sparse
        from scipy.sparse.linalg import cg

        xp, wait = np, lambda: None
    else:
        import cupy as xp
        from cupyx.scipy import sparse
        from cupyx.scipy.sparse.linalg import cg

        wait = xp.cuda.Device().synchronize
    b, found, (bands, offsets) = xp.asarray(source).ravel(), [], diagonals(len(source))
    bands = [xp.asarray(x[-k:] if k <= 0 else x[:-k]) for x, k in zip(bands, offsets, strict=True)]
    matrix = sparse.diags(bands, list(offsets), format="dia" if kind == "cpu" else "csr")

    def solve() -> None:
        found[:] = cg(matrix, b, rtol=0.0, atol=0.0, maxiter=ITERATIONS)[:1]
        wait()

    return best(timed(solve, lambda: [total(found[0])]))


def conjugate_gradients(kind: str) -> None:
    device = ht.device("numba" if kind == "cpu" else "cuda")
    for side in SIDES:
        source = np.random.default_rng(1).random((side, side))
        peer = "SciPy" if kind == "cpu" else "CuPy"
        contenders = {
            peer: library_solver(kind, source),
            "replayed": recorded_solver(device, source),
        }
        seconds = race(contenders, 3, tolerance=1e-6)
        report(
            f"CG, {side**2:,} unknowns", seconds, "µs an iteration", lambda x: 1e6 * x / ITERATIONS
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", nargs="?", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", choices=["launch", "replay", "cg"])
    options = parser.parse_args()
    if options.only != "cg":
        host = list(np.random.default_rng(1).random((3, ITEMS)))
        (on_cpu if options.kind == "cpu" else on_gpu)(options.only, host)
    if options.only in (None, "cg"):
        conjugate_gradients(options.kind)


if __name__ == "__main__":
    main()
