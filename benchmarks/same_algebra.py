"""The generator's kernel with the yardsticks' algebra, which leaves only the compilers to differ.

Their compilers fuse products and sums unasked. In the default mode a kernel must say where.
"""

import numpy as np

import hetero as ht
from hetero_apps.threephoton import Parameters
from hetero_apps.threephoton.amplitudes import OTHERS, Terms
from hetero_apps.threephoton.event import Sums, passes_cuts, setup_for
from hetero_apps.threephoton.fused import real_dot, times
from hetero_apps.threephoton.streams import stream_for

_ARGUMENTS = stream_for(Parameters()), setup_for(Parameters())


def _scaled(z, x):
    return complex(z.real * x, z.imag * x)


def _squared(z):
    return times(z, z)


def _norm2(z):
    return ht.fma(z.real, z.real, z.imag * z.imag)


def _total(terms):
    return sum(terms[1:], terms[0])


def helicity_sums(photons, energy):
    """From complex amplitudes, with spinors (λ, f) about the z axis."""
    beam = np.sqrt(energy / 2)
    roots = [np.sqrt(p.e + p.z) for p in photons]
    fs = [_scaled(complex(p.x, p.y), 1.0 / root) for p, root in zip(photons, roots, strict=True)]
    electron, positron = (
        [_scaled(complex(sign * x - f.real, -f.imag), beam) for x, f in zip(roots, fs, strict=True)]
        for sign in (-1.0, 1.0)
    )
    qed, plus, positive, negative = (), (), (), ()
    for k, (a, b) in enumerate(OTHERS):
        pair = _scaled(fs[a], roots[b]) - _scaled(fs[b], roots[a])
        poles = times(times(electron[a], positron[a]), times(electron[b], positron[b]))
        over_poles2 = 1.0 / _norm2(poles)
        qed += (
            _scaled(times(_squared(electron[k]), poles.conjugate()), over_poles2),
            _scaled(times(_squared(positron[k]).conjugate(), poles), over_poles2),
        )
        plus += (
            _squared(times(pair.conjugate(), electron[k])),
            _squared(times(positron[k].conjugate(), pair)),
        )
        positive += (_squared(times(pair, positron[k])),)
        negative += (_squared(times(pair, electron[k])),)
    mixed = _total([times(x, y.conjugate()) for x, y in zip(qed, plus, strict=True)])
    minus = _norm2(_total(positive)) + _norm2(_total(negative))
    sums = *(_total([_norm2(z) for z in zs]) for zs in (qed, plus)), minus
    return Terms(*[8 * energy**2 * x for x in (*sums, -2.0 * mixed.real, -2.0 * mixed.imag)])


@ht.kernel
def integrand(index, stream, setup):
    photons, _ = stream.photons(index, setup.energy)
    selected = passes_cuts(photons, setup)
    terms = helicity_sums(photons, setup.energy) if selected else Terms(0.0, 0.0, 0.0, 0.0, 0.0)
    weight = real_dot(setup.factors, terms)
    return Sums(selected, terms, Terms(*[m * m for m in terms]), weight, weight * weight)


def generate(device, events):
    """The events selected, and the cross-section."""
    sums = device.reduce(integrand, events, *_ARGUMENTS)
    return sums.selected, sums.weight / events
