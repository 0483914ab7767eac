"""Special functions, under SciPy's names.

Those that are fitted here exist in float64 alone, and a float32 result is that one rounded.
"""

import numpy as np

from hetero.language.kernel import built_in
from hetero.language.mathlib.special import bessel, dilogarithm, gamma, probability
from hetero.language.types import Function, Real

built_in(globals(), plain=True)

__all__ = ["SPECIAL"]


def _in_float64(function: Function) -> Function:
    def rounded(x: Real) -> Real:
        return type(x)(function(np.float64(x)))

    return rounded


SPECIAL: dict[str, Function] = {
    "ndtr": probability.ndtr,
    "expit": probability.expit,
    "logit": probability.logit,
    "xlogy": probability.xlogy,
    "xlog1py": probability.xlog1py,
    "erfinv": _in_float64(probability.erfinv),
    "erfcinv": _in_float64(probability.erfcinv),
    "ndtri": _in_float64(probability.ndtri),
    "gamma": _in_float64(gamma.gamma),
    "gammaln": _in_float64(gamma.gammaln),
    "digamma": _in_float64(gamma.digamma),
    "spence": _in_float64(dilogarithm.spence),
    **{
        name: _in_float64(getattr(bessel, name))
        for name in ("i0", "i1", "i0e", "i1e", "j0", "j1", "k0", "k1", "k0e", "k1e")
    },
}
