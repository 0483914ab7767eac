"""Kinds of large kernel, as source text of any size, each with a function `run(device)`."""

from collections.abc import Callable
from typing import NamedTuple

_HEADER = "import numpy as np\nimport hetero as ht\n"


def weights(count: int) -> str:
    """An event with one weight for each member of a set of parton densities, all summed."""
    return f"""{_HEADER}
@ht.kernel
def kernel(i, x, table):
    cell = int(x[i] * 8)
    rest = x[i] * 8 - cell
    weight = np.exp(-x[i])
    return tuple(
        weight * ((1 - rest) * table[k, cell] + rest * table[k, cell + 1]) for k in range({count})
    )

def run(device):
    device.reduce(kernel, 10, np.linspace(0, 0.9, 10), np.ones(({count}, 9)))
"""


def filled_weights(count: int) -> str:
    """As many weights, which also fill a histogram."""
    return f"""{_HEADER}
@ht.kernel
def kernel(i, x, slopes, spectrum):
    weight = np.exp(-x[i])
    weights = tuple(weight * (1 + slopes[k] * x[i]) for k in range({count}))
    spectrum.fill(x[i], weight=weights)
    return weights

def run(device):
    spectrum = ht.Histograms(ht.Bins(10, 0, 1), max_weight=(4.0,) * {count})
    device.partial(kernel, 10, np.linspace(0.1, 0.9, 10), np.ones({count}), spectrum)
"""


def amplitude(diagrams: int) -> str:
    """Helicity amplitudes as generators write them: a long list of calls on complex 4-tuples."""
    lines = "".join(
        f"    w{k + 4} = leg(w{k + 3 - k % 3}, w{k // 2}, p, {0.1 * k + 1:.1f})\n"
        f"    total += vertex(w{k + 4}, w{k % 4}, w{k // 3})\n"
        for k in range(diagrams)
    )
    return f"""{_HEADER}
def slashed(v, f):
    plus, minus, up, down = v[0] + v[3], v[0] - v[3], v[1] + 1j * v[2], v[1] - 1j * v[2]
    return (
        minus * f[2] - down * f[3], plus * f[3] - up * f[2],
        plus * f[0] + down * f[1], minus * f[1] + up * f[0],
    )

def leg(f, v, p, mass):
    g, scale = slashed(v, f), 1 / complex(p[0] * p[0] - mass * mass, mass)
    return tuple((a + mass * b) * scale for a, b in zip(slashed(p, g), g))

def vertex(out, f, v):
    return sum(a * b for a, b in zip(out, slashed(v, f)))

@ht.kernel
def kernel(i, waves, momenta, out):
    p = tuple(momenta[k, i] for k in range(4))
    w0, w1, w2, w3 = [tuple(waves[j, k, i] for k in range(4)) for j in range(4)]
    total = 0j
{lines}    out[i] = total.real**2 + total.imag**2

def run(device):
    device.launch(kernel, 9, np.ones((4, 4, 9), complex), np.ones((4, 9)), np.zeros(9))
"""


def stencils(count: int) -> str:
    """Separate kernels, as a model of the ocean or the air has: each a 19-point stencil."""
    return f"""{_HEADER}
def stencil(factor):
    @ht.kernel
    def kernel(index, u, c, out):
        i, j, k = index
        faces = edges = 0.0
        for s in (-1, 1):
            faces += c[i + s, j, k] * u[i + s, j, k] + u[i, j + s, k] + u[i, j, k + s]
            for t in (-1, 1):
                edges += u[i + s, j + t, k] + u[i + s, j, k + t] + u[i, j + s, k + t]
        out[i, j, k] = factor * (2 * faces + edges - 24 * u[i, j, k])

    return kernel

def run(device):
    arrays = [device.zeros((9, 9, 9)) for _ in range(3)]
    for k in range({count}):
        device.launch(stencil(k + 0.5), (range(1, 8),) * 3, *arrays)
    device.wait()
"""


def branches(count: int) -> str:
    """Cuts and corrections, one after another: each reads a cell, and every other one stores."""
    effects = "out[{k}, i] = total", "total = total * 0.5 + a[{k}, i]"
    lines = "".join(
        f"    if x > {k / count}:\n        {effects[k % 2].format(k=k)}\n" for k in range(count)
    )
    return f"""{_HEADER}
@ht.kernel
def kernel(i, a, out):
    x, total = a[0, i], 0.0
{lines}    out[0, i] = total

def run(device):
    device.launch(kernel, 9, np.ones(({count}, 9)), np.zeros(({count}, 9)))
"""


class Kind(NamedTuple):
    source: Callable[[int], str]
    sizes: tuple[int, ...]


KINDS = {
    "weights": Kind(weights, (25, 50, 101)),
    "filled weights": Kind(filled_weights, (25, 50, 101)),
    "amplitude": Kind(amplitude, (25, 50, 100)),
    "stencils": Kind(stencils, (2, 4, 8)),
    "branches": Kind(branches, (100, 300, 1000)),
}
