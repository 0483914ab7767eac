"""CuPy: its own sum, elementwise kernels, and CUDA C for the stencil."""

import cupy as cp
import numpy as np
from bandwidth import FACTOR
from harness import Contender

from hetero_apps.gallery import julia
from hetero_apps.gallery.blackscholes import RATE, VOLATILITY, market
from hetero_apps.himeno.stencil import OMEGA
from peers import problems
from peers.task import Task, totals

FAST_MATH = ("--use_fast_math",)
wait = cp.cuda.get_current_stream().synchronize

triad_kernel = cp.ElementwiseKernel("T b, T c, T factor", "T a", "a = b + factor * c", "triad")


def triad(task: Task) -> Contender:
    a, (b, c) = cp.zeros(task.size), map(cp.asarray, problems.triad_inputs(task.size))
    return task.timed(lambda: triad_kernel(b, c, FACTOR, a), lambda _: totals(a.get()), wait)


def summation(task: Task) -> Contender:
    x = cp.asarray(problems.vector(task.size))
    return task.timed(lambda: x.sum().item(), totals)


RELAX = r"""
#define P(di, dj, dk) old[at + ((di) * J + (dj)) * K + (dk)]
#define F(number) fields[(number) * I * J * K + at]

// A block takes a row at a time, and marches through PLANES planes.
extern "C" __global__ void relax(const float* __restrict__ fields, const float* __restrict__ old,
                                 float* __restrict__ next, double* gosa) {
    const int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y + 1;
    const int first = blockIdx.z * PLANES + 1;
    float squares = 0;
    if (k > 0 && k < K - 1)
        for (int i = first; i < min(first + PLANES, I - 1); ++i) {
            const int at = (i * J + j) * K + k;
            float total = F(0) * P(1, 0, 0) + F(1) * P(0, 1, 0) + F(2) * P(0, 0, 1)
                + F(4) * (P(1, 1, 0) - P(1, -1, 0) - P(-1, 1, 0) + P(-1, -1, 0))
                + F(5) * (P(0, 1, 1) - P(0, -1, 1) - P(0, 1, -1) + P(0, -1, -1))
                + F(6) * (P(1, 0, 1) - P(-1, 0, 1) - P(1, 0, -1) + P(-1, 0, -1))
                + F(7) * P(-1, 0, 0) + F(8) * P(0, -1, 0) + F(9) * P(0, 0, -1) + F(11);
            float residual = (total * F(3) - old[at]) * F(10);
            next[at] = old[at] + float(OMEGA) * residual;
            squares += residual * residual;
        }
    for (int distance = 16; distance > 0; distance /= 2)
        squares += __shfl_down_sync(0xFFFFFFFF, squares, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(&gosa[j], double(squares));
}
"""
BLOCK, PLANES = 128, 8


def himeno(task: Task) -> Contender:
    pressure, coefficients = problems.himeno_inputs(task.size)
    old, new, fields = (
        cp.asarray(pressure),
        cp.asarray(pressure),
        cp.asarray(np.stack(coefficients)),
    )
    planes, rows, columns = pressure.shape
    constants = {"I": planes, "J": rows, "K": columns, "PLANES": PLANES, "OMEGA": OMEGA}
    defines = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    relax = cp.RawKernel(defines + RELAX, "relax", FAST_MATH)
    blocks = -(-columns // BLOCK), rows - 2, -(-(planes - 2) // PLANES)

    def iterate() -> float:
        gosa = cp.zeros(rows)
        relax(blocks, (BLOCK,), (fields, old, new, gosa))
        return gosa.get().sum()

    return task.timed(iterate, lambda gosa: totals(gosa, new.get()))


price = cp.ElementwiseKernel(
    "float32 spot, float32 strike, float32 years, float32 rate, float32 volatility",
    "float32 call, float32 put",
    """
    float spread = volatility * sqrtf(years), discounted = strike * expf(-rate * years);
    float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    auto normal_cdf = [](float x) { return 0.5f + 0.5f * erff(x * 0.70710678f); };
    float value = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call = value;
    put = value + discounted - spot;
    """,
    "price",
    options=FAST_MATH,
)


def options(task: Task) -> Contender:
    inputs, prices = list(cp.asarray(market(task.size))), list(cp.zeros((2, task.size), "float32"))
    return task.timed(
        lambda: price(*inputs, RATE, VOLATILITY, *prices),
        lambda _: totals(*map(cp.asnumpy, prices)),
        wait,
    )


escape = cp.ElementwiseKernel(
    "int32 size, float32 reach, float32 real, float32 imag, int32 limit",
    "int32 counts",
    """
    float step = 2 * reach / size;
    float x = (int(i) % size) * step - reach, y = (int(i) / size) * step - reach;
    int count = 0;
    for (; count < limit && x * x + y * y <= 4; ++count) {
        float next_x = x * x - y * y + real;
        y = 2 * x * y + imag;
        x = next_x;
    }
    counts = count;
    """,
    "escape",
    options=FAST_MATH,
)


def fractal(task: Task) -> Contender:
    counts = cp.zeros((task.size, task.size), "int32")
    return task.timed(
        lambda: escape(task.size, julia.REACH, *julia.C, julia.LIMIT, counts),
        lambda _: totals(counts.get()),
        wait,
    )


JOBS = {
    "triad": triad,
    "sum": summation,
    "himeno": himeno,
    "blackscholes": options,
    "julia": fractal,
    "launch": triad,
}
