"""How a budget of evaluations is spent: on training, on a survey of the boxes, and on measuring.

Only the measuring passes count toward the value. They share one map and one set of cells, which are
fixed before the first of them, so their plain mean is unbiased.
"""

import math
from itertools import islice

import numpy as np

from hetero_kernels.integration.refining import with_bins
from hetero_kernels.integration.results import Estimate, Measurement, combined
from hetero_kernels.integration.sampler import Sampler

PASSES = 6
_STEP_SHARE = 1 / 48
_FEWEST_STEPS, _MOST_STEPS = 8, 26
_AMPLE_STEP = 2**15
"""Beyond this, a training step grows only as the square root of the budget."""
_FLAT = 1e-6
"""A relative variance that more training is not spent on."""
_FIRST_ROUND = 2**18
_MOST_GROWTH = 64
_HOPELESS = 2**24


def least_budget(dimension: int) -> int:
    return max(1000, 100 * dimension)


def bins_for(budget: int) -> int:
    """A power of two, with which the even map is exact."""
    cells = _step(budget)
    bins = max(16, min(cells // 12, 256), min(cells // 64, 1024))
    return 1 << (bins.bit_length() - 1)


def spend(sampler: Sampler, budget: int, *, adapt: bool, is_lone: bool = True) -> Estimate:
    """An estimate from up to so many evaluations of each integral."""
    size = _prepare(sampler, budget, _FEWEST_STEPS, adapt, is_lone)
    return _combined(sampler, list(islice(sampler.measurements(size), PASSES)))


def reach(sampler: Sampler, precision: float, limit: int, *, adapt: bool) -> Estimate:
    """An estimate with this relative error, if `limit` evaluations in all are enough.

    Each round that falls far short is only training for the next, which is larger.
    """
    meter = sampler.meter
    budget, steps = min(_FIRST_ROUND, limit - meter.done), _FEWEST_STEPS
    if limit < 3 * budget:
        budget = limit - meter.done
    while True:
        meter.expected = meter.done + budget
        if adapt:
            sampler.map = with_bins(sampler.map, bins_for(budget))
        size = _prepare(sampler, budget, steps, adapt, is_lone=True)
        measurements = sampler.measurements(size)
        passes = list(islice(measurements, PASSES))
        while True:
            estimate, left = _combined(sampler, passes), limit - meter.done
            ratio = float(estimate.relative_error[0]) / precision
            is_doubtful = any(np.any(doubt) for doubt in estimate.doubts.values())
            is_settled = ratio <= 1 or ratio * precision > 0.2  # the latter is compatible with 0
            is_hopeless = budget >= (_HOPELESS if is_settled else 16 * _HOPELESS)
            is_hopeless &= is_settled or is_doubtful
            if (ratio <= 1 and not is_doubtful) or is_hopeless or left < size:
                return estimate
            needed = _growth_for(ratio, sampler.map.dimension)
            growth = 8 if is_doubtful else min(max(needed, 2), _MOST_GROWTH)
            is_near = ratio * ratio * len(passes) <= 3 * PASSES and not is_doubtful
            if not is_near and left > 3 * budget:
                break
            meter.expected = meter.done + size
            passes.append(next(measurements))
        budget, steps = min(int(growth * budget), left), 3


def _growth_for(ratio: float, dimension: int) -> float:
    """By what the budget must grow for the error to fall by `ratio`, if the integrand is smooth."""
    root = math.sqrt(math.sqrt(ratio))
    return (
        1.2 * root * root * root * (root if dimension > 2 else 1) * (root if dimension > 4 else 1)
    )


def _step(budget: int) -> int:
    cells = int(budget * _STEP_SHARE)
    return min(cells, math.isqrt(cells * _AMPLE_STEP))


def _prepare(sampler: Sampler, budget: int, steps: int, adapt: bool, is_lone: bool) -> int:
    """Adapt the map and the cells. Return the evaluations that are left for each pass."""
    before, cells = sampler.meter.done, _step(budget)
    if not is_lone:
        sampler.gauge(max(cells, 32))
    efficiencies = [sampler.train(cells, adapt=adapt)]
    while adapt and len(efficiencies) < _MOST_STEPS:
        if len(efficiencies) >= steps:
            recent = np.max(efficiencies[-2:], axis=0)
            earlier = np.max(efficiencies[-4:-2], axis=0)
            is_sharper = 1 - recent + _FLAT < 0.6 * (1 - earlier)
            is_learning = (recent > 1.15 * earlier) | is_sharper | (recent == 0)
            if np.mean(is_learning) <= 0.1:
                break
        efficiencies.append(sampler.train(cells))
    if is_lone and sampler.map.dimension > 1 and cells >= 256:
        sampler.survey(2 * cells, (budget - (sampler.meter.done - before) - 2 * cells) // PASSES)
    return (budget - (sampler.meter.done - before) // len(sampler.scales)) // PASSES


def _combined(sampler: Sampler, passes: list[Measurement]) -> Estimate:
    return combined(passes, sampler.map.limits.signs == 0)
