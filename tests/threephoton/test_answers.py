"""The generator against the original program, independent implementations and closed forms."""

import math
from dataclasses import replace

import pytest

import hetero as ht
from hetero_apps.threephoton import Parameters, generate
from hetero_apps.threephoton.event import generate_event, integrand, setup_for
from hetero_apps.threephoton.streams import Philox

from ..outside import required_device

OFF_PEAK = Parameters(energy=89, beta_plus=0.7, beta_minus=-0.3, plane_cut=0.218)
SEED_2 = replace(OFF_PEAK, events=10**5, seed=2)
ANSWERS = [
    (Parameters(events=10**7, legacy=True), 7082165, 11.303932414677, 0.002801406046884),
    (Parameters(events=200_000, legacy=True), 141527, 11.320573392936, 0.019852209118382),
    (replace(OFF_PEAK, events=200_000, legacy=True), 127480, 1.0421606029993, 0.003547322216518),
    (Parameters(events=10**4, legacy=True), 7100, 11.431139678804, 0.08889981262912),
    (Parameters(events=10**4), 7077, 11.175804951632, 0.08830589087159),
    (Parameters(events=10**6), 708602, 11.311673950875, 0.008857374297205),
    (SEED_2, 63485, 1.055378463575, 0.004983352645055),
]


@pytest.fixture(params=["numba", "opencl"])
def compiled(request):
    return required_device(request.param)


@pytest.fixture
def numba():
    return ht.device("numba")


@pytest.mark.parametrize(("parameters", "selected", "sigma", "error"), ANSWERS)
def test_right_answers(compiled, parameters, selected, sigma, error):
    result = generate(parameters, compiled)
    assert result.selected == selected
    assert result.cross_section == pytest.approx((sigma, error), rel=1e-11, abs=0)


def test_terms_and_what_follows_from_them(numba):
    result = generate(SEED_2, numba)
    terms = 0.6216258983822, 0.7308148346642, 1.0859977367264, -0.0315521429969, 9.076304961067e-6
    assert [term.value for term in result.terms.values()] == pytest.approx(terms, rel=1e-11, abs=0)
    for name, term in result.terms.items():
        left, right = (result.helicities[side][name] for side in ("left", "right"))
        assert term.value == pytest.approx((left.value + right.value) / 4)
        if not name.startswith("interference"):  # the helicities' errors are fully correlated
            assert term.error == pytest.approx((left.error + right.error) / 4)
    qed, plus, minus = (4 * term for term in terms[:3])
    assert result.beta_min == pytest.approx(math.sqrt(qed / plus))
    assert result.significances["beta_minus"].value == pytest.approx(minus / (2 * math.sqrt(qed)))
    assert sum(result.parts.values()) == pytest.approx(1.055378463575, rel=1e-11)


@pytest.mark.parametrize("energy", [91.187, 87.0])
def test_closed_forms_without_cuts(numba, energy):
    p = Parameters(events=2 * 10**6, energy=energy, beam_cut=1, pair_cut=1, min_energy=0)
    with pytest.raises(ht.InputError, match="QED term diverges"):
        generate(p, numba)
    result = generate(replace(p, alpha=0), numba)
    mass, w = p.z_mass, p.sin2_weinberg
    to_electrons = p.alpha_z * mass * (1 + (1 - 4 * w) ** 2) / (48 * w * (1 - w))
    propagator = 1 / ((energy**2 - mass**2) ** 2 + (mass * p.z_width) ** 2)
    unit = p.gev2_to_pb * to_electrons * energy**2 * (energy / mass) ** 8 * propagator
    unit /= 2880 * math.pi**2 * mass
    assert result.selected == p.events
    for name, multiple in ("beta_plus", 3), ("beta_minus", 5):
        value, error = result.terms[name]
        assert abs(value - multiple * unit) < 4 * error < 3e-3 * value


def test_the_parity_odd_term_is_compatible_with_zero(numba):
    value, error = generate(replace(OFF_PEAK, events=2 * 10**6), numba).terms["interference_imag"]
    assert abs(value) < 4 * error


@pytest.mark.parametrize("legacy", [False, True])
def test_every_device_has_the_same_digest(hetero_device, numba, legacy):
    parameters = replace(OFF_PEAK, events=331, legacy=legacy)
    assert generate(parameters, hetero_device).digest == generate(parameters, numba).digest


@pytest.mark.parametrize(
    "spec",
    ["numba:threads=1", "numba:threads=2", "opencl", *(f"numba:lanes={2**n}" for n in range(6))],
)
def test_threads_and_lanes_do_not_change_the_digest(numba, spec):
    parameters = replace(OFF_PEAK, events=1_000_003)
    assert generate(parameters, required_device(spec)).digest == generate(parameters, numba).digest


def test_fast_mode_agrees(compiled):
    result = generate(SEED_2, ht.device(compiled.spec, fast=True))
    assert result.cross_section.value == pytest.approx(1.055378463575, rel=1e-10)


def test_events_past_2_to_32_have_numbers_of_their_own(compiled):
    events, stream, setup = range(2**32 - 20, 2**32 + 20), Philox(1), setup_for(Parameters())
    expected = math.fsum(generate_event(n, stream, setup).weight for n in events)
    assert compiled.reduce(integrand, events, stream, setup).weight == pytest.approx(
        expected, rel=1e-12
    )
