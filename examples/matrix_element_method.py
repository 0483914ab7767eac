"""A mass from simulated events, by the matrix-element method: 6,300 integrals in one call.

A particle's mass has a Breit-Wigner distribution. It decays at rest into two, whose energies a
detector measures with different errors. The likelihood of an event is an integral over what was
not seen: the true mass, and the share of it that each product took.
"""

import math

import numpy as np

import hetero as ht
from hetero_kernels import integrate_many

MASS, WIDTH, LOW, HIGH = 91.0, 2.5, 60.0, 120.0
RESOLUTIONS = 1.5, 3.0
EVENTS = 300


def likelihood(x, index, seen, hypotheses):
    (mass, share), (event, hypothesis) = x, index
    centre, half = hypotheses[hypothesis], WIDTH / 2
    whole = math.atan((HIGH - centre) / half) - math.atan((LOW - centre) / half)
    theory = half / ((mass - centre) ** 2 + half**2) / whole * 6 * share * (1 - share)
    first = (seen[event, 0] - mass * share) / RESOLUTIONS[0]
    second = (seen[event, 1] - mass * (1 - share)) / RESOLUTIONS[1]
    return theory * math.exp(-(first**2 + second**2) / 2)


rng = np.random.default_rng(1)
masses = MASS + WIDTH / 2 * rng.standard_cauchy(2 * EVENTS)
masses = masses[(masses > LOW) & (masses < HIGH)][:EVENTS]
shares = rng.beta(2, 2, EVENTS)
seen = rng.normal(np.transpose([masses * shares, masses * (1 - shares)]), RESOLUTIONS)

hypotheses = np.linspace(89, 93, 21)
shape, limits = (EVENTS, len(hypotheses)), [(LOW, HIGH), (0, 1)]
found = integrate_many(ht.device(), likelihood, shape, limits, seen, hypotheses, evaluations=5000)

curvature, slope, _ = np.polyfit(hypotheses, -np.log(found.value).sum(axis=0), 2)
mass, error = -slope / (2 * curvature), 1 / math.sqrt(2 * curvature)
print(f"M = {mass:.2f} ± {error:.2f} GeV; the events were made with {MASS}")
assert abs(mass - MASS) < 3 * error < 1
