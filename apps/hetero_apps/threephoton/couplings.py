"""The factors, the same for all events, that turn helicity sums into picobarns."""

import math

from hetero.language.types import Real
from hetero_apps.threephoton.amplitudes import Terms
from hetero_apps.threephoton.parameters import Parameters


def helicity_factors(parameters: Parameters) -> dict[str, Terms]:
    """For each of the electron's helicities, the pb per unit of each helicity sum."""
    w, mass, width = parameters.sin2_weinberg, parameters.z_mass, parameters.z_width
    # Products and square roots are rounded alike on all hosts, which powers are not.
    charge2, mass2 = 4 * math.pi * parameters.alpha, mass * mass
    qed = charge2 * math.sqrt(charge2)
    anomalous = math.sqrt(math.pi * parameters.alpha_z / (w * (1 - w))) / (mass2 * mass2)
    detuning = (parameters.energy * parameters.energy - mass2) / (mass * width)
    resonance = 1 / (1 + detuning * detuning)
    flux = parameters.gev2_to_pb / (3072 * math.pi * math.pi * math.pi)  # with phase space and 1/3!

    def factors(electron_coupling: float) -> Terms:
        z = anomalous * electron_coupling / (mass * width)
        square, mixed = flux * z * z * resonance, flux * qed * z * resonance
        return Terms(flux * qed * qed, square, square, mixed * detuning, mixed)

    return {"left": factors(1 - 2 * w), "right": factors(-2 * w)}


def term_factors(parameters: Parameters) -> Terms:
    """The same for unpolarised beams."""
    left, right = helicity_factors(parameters).values()
    return Terms(*((a + b) / 4 for a, b in zip(left, right, strict=True)))


def weight_factors(parameters: Parameters) -> Terms:
    """The same with the anomalous couplings: an event's weight is Σ factor × helicity sum."""
    plus, minus = parameters.beta_plus, parameters.beta_minus
    return with_couplings(term_factors(parameters), plus, minus, parameters.legacy)


def with_couplings(factors: Terms, plus: Real, minus: Real, legacy: bool = False) -> Terms:
    """The factors of unpolarised beams, times what the couplings bring to each term."""
    # The original program counts the interference twice, and adds its parity-odd part.
    interference = (2 * plus, -2 * plus) if legacy else (plus, 0.0)
    betas = Terms(1.0, plus * plus, minus * minus, *interference)
    return Terms(*(a * b for a, b in zip(betas, factors, strict=True)))
