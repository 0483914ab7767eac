"""The distributions: how they are binned, and their conversion to `hist` objects in pb."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hetero as ht
from hetero_apps.threephoton.amplitudes import Terms
from hetero_apps.threephoton.couplings import weight_factors
from hetero_apps.threephoton.event import Parts, weight_parts
from hetero_apps.threephoton.observables import SHAPES, Extent, extents, histogram_name
from hetero_apps.threephoton.parameters import Parameters
from hetero_apps.threephoton.sampling import FLAT_SHARE, largest_qed_sum

if TYPE_CHECKING:
    from hist import Hist

_BINS_2D = 40
_QED_RANGE = 2.0**32  # above a typical weight; any more, and typical squares lose their digits


def empty_histograms(parameters: Parameters) -> ht.Histograms:
    """What the kernel fills: each of `SHAPES`, with the three parts of the weight."""
    extent = extents(parameters.energy)

    def bins(name: str, count: int) -> ht.Bins:
        return ht.Bins(count, extent[name].low, extent[name].high)

    shapes = [
        bins(x, parameters.bins) if not y else (bins(x, _BINS_2D), bins(y[0], _BINS_2D))
        for x, *y in SHAPES
    ]
    # Most weights are far below these bounds, and no bin is known to the digits that they lose.
    return ht.Histograms(*shapes, max_weight=tuple(largest_parts(parameters)), exact=False)


def largest_parts(parameters: Parameters) -> Parts:
    """Bounds on the parts of an event's weight, which set the histograms' fixed-point scale."""
    s = parameters.energy * parameters.energy
    # Each |s_ij|² is at most s.
    plus, minus = (factor * math.prod([s] * 5) for factor in (24, 144))
    if parameters.sampled == "adapted":
        qed, plus, minus = largest_qed_sum(parameters), plus / FLAT_SHARE, minus / FLAT_SHARE
    else:
        # QED's sum is at most 24s/(p⊥a² p⊥b²), where one of two photons has at least √s/4.
        # It is 432/s for three equal photons across the beam.
        cuts = parameters.beam_cut, parameters.plane_cut
        softest = parameters.min_energy * max(1 - cuts[0] * cuts[0], cuts[1] * cuts[1])
        qed = 384 / max(softest * softest, s / _QED_RANGE)
    interference = 2 * math.sqrt(qed * plus)
    factors = Terms(*map(abs, weight_factors(parameters)))
    return weight_parts(factors, Terms(qed, plus, minus, interference, interference))


def as_densities(filled: Sequence[ht.Histogram], parameters: Parameters) -> dict[str, "Hist[Any]"]:
    """dσ/dx with its variance, for each shape and part, from the sums over `parameters.events`."""
    import hist

    extent, events = extents(parameters.energy), parameters.events
    densities = {}
    for shape, raw in zip(SHAPES, filled, strict=True):
        axes = [
            _axis(name, extent[name], len(edges) - 1)
            for name, edges in zip(shape, raw.edges, strict=True)
        ]
        area = math.prod(float(edges[-1] - edges[0]) / (len(edges) - 1) for edges in raw.edges)
        mean = raw.sums / events
        variance = np.maximum(raw.squares / events - mean**2, 0) / max(events - 1, 1)
        label = _density_label(*(extent[name] for name in shape))
        for number, part in enumerate(Parts._fields):
            name = histogram_name(shape, part)
            density = hist.Hist(*axes, storage=hist.storage.Weight(), name=name, label=label)
            density[...] = np.stack([mean[number] / area, variance[number] / area**2], axis=-1)
            densities[name] = density
    return densities


def _axis(name: str, extent: Extent, bins: int) -> Any:
    import hist

    label = f"${extent.symbol}$" + (f" ({extent.unit})" if extent.unit else "")
    return hist.axis.Regular(bins, extent.low, extent.high, name=name, label=label)


def _density_label(*over: Extent) -> str:
    below = r"\,".join(rf"\mathrm{{d}}{extent.symbol}" for extent in over)
    unit = ("pb", "pb/GeV", "pb/GeV$^2$")[sum(bool(extent.unit) for extent in over)]
    return rf"$\mathrm{{d}}{'^2' * (len(over) - 1)}\sigma/{below}$ ({unit})"
