"""Integration over a mixture of channels, whose shares adapt.

The method is that of Kleiss and Pittau (Comput. Phys. Commun. 83 (1994) 141).
"""

import math
from typing import Any

import numpy as np

import hetero as ht
from hetero.language.types import Function, Integer, Real
from hetero_kernels import random
from hetero_kernels.channels import Mixture
from hetero_kernels.integration.sampler import Meter
from hetero_kernels.integration.sampling import has_parts, parts
from hetero_kernels.operands import Engine

_STEPS = 8
_STEP_SHARE, _LARGEST_STEP = 1 / 100, 2**20
_LEAST_SHARE = 0.01
"""Of an equal one. A channel that the training finds no use for may yet cover a rare peak."""
_FIRST_DRAW = 2**31
"""Apart from those of the passes."""


def mixed(u: Any, _: Integer, f: Function, channels: Mixture, arguments: tuple[Any, ...]) -> Any:
    """The integrand over the unit cube whose integral is that of f over the channels."""
    x, weight = channels.point(u)
    value = f(x, *arguments)
    if has_parts(value):
        return tuple([0.0 if weight == 0 else v * weight for v in parts(value)])
    return 0.0 if weight == 0 else value * weight


@ht.kernel
def variance_slopes(
    index: Integer, seed: Integer, step: Integer, f: Function, channels: Mixture, arguments: Any
) -> tuple[Real, ...]:
    """How fast the variance falls as each channel's share grows."""
    first, fours = _FIRST_DRAW + 32 * step, range((channels.dimension + 3) // 4)
    uniforms = [u for k in fours for u in random.uniform4(seed, index, first + k)]
    x, weight = channels.point(uniforms[: channels.dimension])
    square = sum([(v * weight) ** 2 for v in parts(f(x, *arguments))])
    slopes = [square * (weight * channel.density(x)) for channel in channels.channels]
    return tuple([0.0 if weight == 0 else slope for slope in slopes])


def adapted(
    device: Engine,
    f: Function,
    channels: Mixture,
    arguments: tuple[Any, ...],
    budget: int,
    seed: int,
    meter: Meter,
    checkpoint: ht.Checkpoint | None,
) -> Mixture:
    """The channels with better shares, for a small part of the budget."""
    points = min(int(budget * _STEP_SHARE), _LARGEST_STEP)
    for step in range(_STEPS if len(channels.shares) > 1 else 0):
        job = variance_slopes, points, np.uint64(seed), step, f, channels, arguments
        slopes = device.reduce(*job, progress=meter.following(points), checkpoint=checkpoint)
        meter.done += points
        shares = [a * math.sqrt(b) for a, b in zip(channels.shares, slopes, strict=True)]
        if 0 < (whole := math.fsum(shares)) < math.inf:  # the passes report what is not finite
            shares = [max(share / whole, _LEAST_SHARE / len(shares)) for share in shares]
            channels = channels._replace(shares=tuple(x / math.fsum(shares) for x in shares))
    return channels
