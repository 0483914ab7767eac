"""e⁺e⁻ → μ⁺μ⁻ by a photon, with massless muons: a generator for a new process.

Run it with `python new_process.py`, or under `mpiexec`; `HETERO_DEVICE` chooses the devices.
"""

import math

import numpy as np

import hetero as ht
from hetero_kernels import random
from hetero_kernels.phase_space import rambo, volume

ALPHA, GEV2_TO_PB = 1 / 137.036, 0.38937966e9
ENERGY, EVENTS, SEED = 10.0, 10**6, 1


@ht.kernel
def event(index, seed, energy, factor, angles):
    muon, _ = rambo(energy, [random.uniform4(seed, index, k) for k in range(2)])
    cosine = muon.z / muon.e  # the electron moves along +z
    # Over e², the helicity amplitudes are 1 ± cos θ, each twice; the beams have four states.
    weight = factor * 2 * ((1 + cosine) ** 2 + (1 - cosine) ** 2) / 4
    angles.fill(cosine, weight=weight)
    return weight, weight * weight


factor = GEV2_TO_PB * (4 * math.pi * ALPHA) ** 2 * volume(ENERGY, 2) / (2 * ENERGY**2)
angles = ht.Histograms(ht.Bins(10, -1.0, 1.0), max_weight=3 * factor)
cluster = ht.cluster()
run = cluster.partial(event, EVENTS, SEED, ENERGY, factor, angles)
sigma, mean_square = np.divide(run.value, EVENTS)
error = math.sqrt((mean_square - sigma**2) / (EVENTS - 1))

# σ = 4πα²/3s, and dσ/dcos θ = ⅜σ (1 + cos²θ).
exact = GEV2_TO_PB * 4 * math.pi * ALPHA**2 / (3 * ENERGY**2)
(histogram,) = run.histograms
(edges,) = histogram.edges
exact_bins = 3 / 8 * exact * np.diff(edges + edges**3 / 3)
pulls = (histogram.sums[1:-1] - EVENTS * exact_bins) / np.sqrt(histogram.squares[1:-1])
if cluster.rank == 0:
    print(f"σ = {sigma:.2f} ± {error:.2f} pb; the closed form gives {exact:.2f} pb")
    print(f"cos θ: χ² = {pulls @ pulls:.1f} for {len(pulls)} bins")
assert abs(sigma - exact) < 4 * error and pulls @ pulls < 35
