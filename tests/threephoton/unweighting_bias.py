"""Many small unweighted samples against weighted events, in a tail that a low maximum starves.

`pytest -s tests/threephoton/unweighting_bias.py`, which takes about two CPU minutes.
"""

import math
from dataclasses import replace

import numpy as np

import hetero as ht
from hetero_apps.threephoton import Parameters, generate, unweight
from hetero_apps.threephoton.event import generate_event, setup_for
from hetero_apps.threephoton.streams import Philox

SOFT = Parameters(beta_plus=0, beta_minus=0, beam_cut=0.99, min_energy=1)
SEEDS, SAMPLE, WEIGHTED = 900, 100, 5 * 10**8


def weights(index, setup):
    """The weight and its square, for all events and for those of the tail."""
    photons, _, _, w = generate_event(index, Philox(SEEDS + 1), setup)
    soft = any([p.e < 2 for p in photons])  # noqa: C419
    forward = any([abs(p.x) > 0.98 * p.e for p in photons])  # noqa: C419
    tail = w if soft and forward else 0.0
    return w, w * w, tail, tail * tail


def test_small_samples_have_the_whole_tail():
    device = ht.device()
    total, squares, tail, tail_squares = device.reduce(weights, WEIGHTED, setup_for(SOFT))
    expected = tail / total
    spread = math.sqrt(tail_squares * (1 - 2 * expected) + squares * expected**2) / total

    shares = []
    for seed in range(SEEDS):
        result = generate(replace(SOFT, events=10**4, seed=seed), device)
        photons = np.concatenate([*unweight(result, SAMPLE, device).batches()])
        z, energy = photons[..., 2], photons[..., 3]
        shares.append(np.mean((energy < 2).any(axis=1) & (abs(z) > 0.98 * energy).any(axis=1)))
    found, error = np.mean(shares), np.std(shares, ddof=1) / math.sqrt(SEEDS)
    print(f"\nunweighted {found:.3%} ± {error:.3%}, weighted {expected:.3%} ± {spread:.3%}")
    assert abs(found - expected) < 3 * math.hypot(error, spread)
