"""A Monte Carlo generator for e⁺e⁻ → γγγ near the Z peak."""

from hetero_apps.threephoton.inputs import read_parameters
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.result import Estimate, Result
from hetero_apps.threephoton.reweighting import event_weight
from hetero_apps.threephoton.run import generate
from hetero_apps.threephoton.unweighting import Unweighted, unweight

__all__ = [
    "Estimate",
    "Parameters",
    "Result",
    "Unweighted",
    "event_weight",
    "generate",
    "read_parameters",
    "unweight",
]
