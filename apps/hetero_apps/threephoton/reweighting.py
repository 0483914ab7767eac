"""An event's weight as a function of the anomalous couplings, for users' own kernels."""

import hetero as ht
from hetero.language.types import Function, Integer, Real
from hetero_apps.threephoton.couplings import term_factors, with_couplings
from hetero_apps.threephoton.event import generate_event, setup_for
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.streams import stream_for


def event_weight(parameters: Parameters) -> Function:
    """Kernel code for `weight(index, beta_plus, beta_minus)`, whose mean is σ in pb."""
    if parameters.legacy:
        raise ht.InputError("The legacy stream can't be drawn from in a kernel. Unset `legacy`.")
    setup, factors = setup_for(parameters), term_factors(parameters)
    stream = stream_for(parameters)

    def weight(index: Integer, beta_plus: Real, beta_minus: Real) -> Real:
        coupled = setup._replace(factors=with_couplings(factors, beta_plus, beta_minus))
        return generate_event(index, stream, coupled).weight

    return weight
