"""Kernels with loops of their own, against the same loops in numba, or against tuned CUDA."""

from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

import hetero as ht
import hetero_kernels
from jobs.stage import Case, Stage, called, launched

_SOFTENING = 0.01
_TILED_FORCES = """
extern "C" __global__ void forces(int n, const float *x, const float *mass, float *out) {
    __shared__ float4 tile[256];
    int i = min(blockIdx.x * 256 + threadIdx.x, n - 1);
    float px = x[3 * i], py = x[3 * i + 1], pz = x[3 * i + 2], ax = 0, ay = 0, az = 0;
    for (int base = 0; base < n; base += 256) {
        int j = base + threadIdx.x;
        tile[threadIdx.x] = j < n ? make_float4(x[3 * j], x[3 * j + 1], x[3 * j + 2], mass[j])
                                  : make_float4(0, 0, 0, 0);
        __syncthreads();
        #pragma unroll 8
        for (int k = 0; k < 256; k++) {
            float dx = tile[k].x - px, dy = tile[k].y - py, dz = tile[k].z - pz;
            float square = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = tile[k].w / (square * sqrtf(square));
            ax += pull * dx, ay += pull * dy, az += pull * dz;
        }
        __syncthreads();
    }
    out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
}
"""


def force(i, x, mass, out):
    ax = ay = az = x.dtype.type(0)
    for j in range(len(x)):
        dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
        square = dx * dx + dy * dy + dz * dz + _SOFTENING
        pull = mass[j] / (square * np.sqrt(square))
        ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
    out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


def checksum(_, data, table, out):
    crc = 0xFFFFFFFF
    for k in range(len(data)):
        crc = int(table[(crc ^ int(data[k])) & 0xFF]) ^ (crc >> 8)
    out[0] = crc ^ 0xFFFFFFFF


def solve_column(j, depth, off, diagonal, right, ratio, out):
    """The Thomas algorithm, for a symmetric system down a column."""
    ratio[0, j], out[0, j] = off[0, j] / diagonal[0, j], right[0, j] / diagonal[0, j]
    for k in range(1, depth[j]):
        pivot = diagonal[k, j] - off[k - 1, j] * ratio[k - 1, j]
        ratio[k, j] = off[k, j] / pivot
        out[k, j] = (right[k, j] - off[k - 1, j] * out[k - 1, j]) / pivot
    for k in range(depth[j] - 2, -1, -1):
        out[k, j] -= ratio[k, j] * out[k + 1, j]


def periodic(index, a, out):
    (i, j), (n, m) = index, a.shape
    sides = a[(i - 1) % n, j] + a[(i + 1) % n, j] + a[i, (j - 1) % m] + a[i, (j + 1) % m]
    out[i, j] = sides - 4 * a[i, j]


def interior(index, a, out):
    i, j = index
    out[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1] - 4 * a[i, j]


@numba.njit
def _weighted_histogram(x, weights, low, high, out):
    out[:] = 0
    scale = len(out) / (high - low)
    for i in range(len(x)):
        if low <= x[i] < high:
            out[int((x[i] - low) * scale)] += weights[i]


def _in_serial_numba(kernel, count, *arguments):
    body = numba.njit(kernel)

    @numba.njit
    def loop(*arguments):
        for i in range(count):
            body(i, *arguments)

    return {"serial numba": called(loop, *arguments)}


def forces(stage: Stage) -> Iterator[Case]:
    count, dtype = (8 * int(stage.size**0.5), "float32") if stage.on_gpu else (50, "float64")
    random = np.random.default_rng(0)
    hosts = (
        random.random((count, 3), dtype),
        random.random(count, dtype),
        np.zeros((count, 3), dtype),
    )
    ours, theirs = zip(*map(stage.both, hosts), strict=True)
    if stage.on_gpu:
        tiled = partial(stage.xp.RawKernel(_TILED_FORCES, "forces"), (-(-count // 256),), (256,))
        peers = {"tiled CUDA": called(lambda *arrays: tiled((np.int32(count), *arrays)), *theirs)}
    else:
        peers = _in_serial_numba(force, count, *theirs)
    yield Case(
        f"{count:,} bodies, {dtype}", launched(stage.device, force, count, *ours), peers, 1e-3
    )


def checksums(stage: Stage) -> Iterator[Case]:
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, 0xEDB88320 ^ (table >> 1), table >> 1)
    data = np.random.default_rng(0).integers(0, 256, stage.size // 16, np.uint8)
    ours, theirs = zip(*map(stage.both, (data, table, np.zeros(1, np.int64))), strict=True)
    peers = _in_serial_numba(checksum, 1, *theirs)
    yield Case(f"{len(data):,} bytes", launched(stage.device, checksum, 1, *ours), peers, 0)


def histograms(stage: Stage) -> Iterator[Case]:
    def counts(library, *arguments):
        *first, x, weights = arguments
        return library.histogram(*first, x, 64, (-4.0, 4.0), weights=weights)[0]

    for count in (stage.size // 400, stage.size // 4):
        (values, x), (weights, w) = (stage.numbers((count,), "float64", pool) for pool in (0, 1))
        peers = {stage.library: partial(counts, stage.xp, x, w)}
        if not stage.on_gpu:
            peers["serial numba"] = called(_weighted_histogram, x, w, -4.0, 4.0, np.zeros(64))
        work = partial(counts, hetero_kernels, stage.device, values, weights)
        yield Case(f"{count:,} into 64 bins", work, peers)


def tridiagonal_solves(stage: Stage) -> Iterator[Case]:
    device = ht.device(stage.device.backend, threads=1) if stage.device.backend == "numba" else None
    random, shape = np.random.default_rng(0), (60, max(1, stage.size // 2000))
    depth, off, right = random.integers(2, 61, shape[1]), random.random(shape), random.random(shape)
    arrays = depth, off, 3 + random.random(shape), right, np.zeros(shape), np.zeros(shape)
    if device:
        launch = launched(device, solve_column, shape[1], *map(device.array, arrays))

        def work():
            result = launch()
            device.wait()  # the stage waits only for its own
            return result

        peers = _in_serial_numba(solve_column, shape[1], *arrays)
        yield Case(f"{shape[1]:,} columns of 2 to 60, one thread", work, peers)


def periodic_stencils(stage: Stage) -> Iterator[Case]:
    side = int((stage.size // 2) ** 0.5) | 1
    for dtype in stage.dtypes:
        a, out = (stage.numbers((side, side), dtype, pool)[0] for pool in (0, 2))
        inner = out[1:-1, 1:-1]

        def on(kernel, space, a=a, out=out, inner=inner):
            stage.device.launch(kernel, space, a, out)
            return inner

        peers = {"without `%`": partial(on, interior, (range(1, side - 1),) * 2)}
        yield Case(f"{side:,} × {side:,}, {dtype}", partial(on, periodic, a.shape), peers, 0)
