"""The γγγ job as the peers take it: the yardsticks' algebra, with the parameters as constants.

Every peer makes the same 13 sums: the events selected, five helicity sums, their squares, the
weight and its square.
"""

import math
from collections.abc import Sequence

from hetero_apps.threephoton import Parameters
from hetero_apps.threephoton.couplings import weight_factors

_DEFAULTS = Parameters()
SEED, ENERGY, MIN_ENERGY = _DEFAULTS.seed, _DEFAULTS.energy, _DEFAULTS.min_energy
BEAM_CUT, PAIR_CUT, PLANE_CUT2 = _DEFAULTS.beam_cut, _DEFAULTS.pair_cut, _DEFAULTS.plane_cut**2
BEAM = math.sqrt(ENERGY / 2)
"""The size of each component of the beams' spinors."""
FACTORS = tuple(8 * ENERGY**2 * factor for factor in weight_factors(_DEFAULTS))
"""Picobarns per unit of each helicity sum, from which the peers leave out 8 E²."""

OTHERS = (1, 2), (2, 0), (0, 1)
"""For each photon, the other two."""

MULTIPLIERS, KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
"""Of Philox4x32-10."""
WORD_TO_UNIT = 2.0**-32

SUMS = 13
CHUNK = 8192
"""The events that a thread takes at a time."""


def outcome(sums: Sequence[float], events: int) -> tuple[float, float]:
    """The events selected, and the cross-section in pb."""
    return sums[0], sums[11] / events
