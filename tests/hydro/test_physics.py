"""Hydro's answers, against NumPy, the original program and exact results."""

from dataclasses import replace

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_on_devices
from hetero_apps.hydro import BlowUpError, Settings, Simulation

from . import textbook
from .textbook import FIELDS, assert_same_gas

BLAST = Settings(tend=1e9, nstepmax=41, nx=17, ny=14, dx=0.05, courant_factor=0.8)


def bounded(settings, codes):
    sides = "boundary_left", "boundary_right", "boundary_down", "boundary_up"
    return replace(settings, **dict(zip(sides, codes, strict=True)))


def finished(settings, device=None):
    simulation = Simulation(settings, device or ht.device("numba"))
    simulation.run()
    return simulation


def assert_follows_the_textbook(settings):
    simulation, (state, time, steps) = finished(settings), textbook.solve(settings)
    assert_same_gas(simulation.fields(), state)
    assert simulation.clock[:2] == (steps, pytest.approx(time, rel=1e-12))


@pytest.mark.parametrize("codes", [(1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 3), (2, 1, 4, 3)])
@pytest.mark.parametrize("testcase", [0, 1, 2, 3])
@pytest.mark.parametrize("scheme", ["muscl", "plmde", "collela"])
def test_schemes_cases_and_boundaries(scheme, testcase, codes):
    assert_follows_the_textbook(bounded(replace(BLAST, scheme=scheme, testcase=testcase), codes))


@pytest.mark.parametrize(
    "changes",
    [
        {"iorder": 1},
        {"slope_type": 2},
        {"slope_type": 1.5, "smallr": 0.3, "smallc": 0.5},
        {"niter_riemann": 0},
        {"niter_riemann": 1},
        {"testcase": -1},
        {"tend": 0.01, "nstepmax": 1000},
        {"nx": 505, "ny": 25, "nstepmax": 12},
        {"ny": 1, "boundary_down": 3, "boundary_up": 3},
        {"nx": 2, "ny": 3, "nstepmax": 10},
    ],
    ids=str,
)
def test_other_settings(changes):
    assert_follows_the_textbook(replace(BLAST, **changes))


CORNER = Settings(tend=100, nstepmax=100, nx=48, ny=32, dx=0.05, testcase=1, courant_factor=0.8)
CENTRE = replace(CORNER, nstepmax=99, nx=32, ny=28, testcase=0, courant_factor=0.9)


@pytest.mark.parametrize(
    ("settings", "time", "peaks", "root_mean_squares"),
    [
        (
            CORNER,
            0.5337952217330777,
            (3.16229371120324, 1.9084240098472962, 1.9319870452860248, 2.415383042564226),
            (1.1226673477663758, 0.32760522283324084, 0.33033609747425335, 0.5803238173670858),
        ),
        (
            bounded(replace(CENTRE, scheme="plmde", slope_type=2.0), [2, 1, 3, 3]),
            0.6755885932584741,
            (8.106315560034643, 2.5086593635051897, 1.1469277072313506, 2.8949909583028983),
            (1.6181135567366827, 0.44482501554015463, 0.30074717677781077, 0.583102560679616),
        ),
    ],
    ids=["corner", "centre"],
)
def test_the_original_programs_results(settings, time, peaks, root_mean_squares):
    """The figures are those of HydroC99_2DMpi, built with gcc 12 and -ffp-contract=off."""
    simulation, expected = finished(settings), textbook.solve(settings)[0]
    assert simulation.clock[:2] == (settings.nstepmax, pytest.approx(time, rel=1e-12))
    assert_same_gas(simulation.fields(), expected)
    for gas in np.array([simulation.fields()[name] for name in FIELDS]), np.array(expected):
        assert gas.max(axis=(1, 2)) == pytest.approx(peaks, rel=1e-12)
        assert np.sqrt((gas**2).mean(axis=(1, 2))) == pytest.approx(root_mean_squares, rel=1e-12)


@pytest.mark.parametrize("boundary", [1, 3])
def test_a_closed_box_keeps_its_mass_and_energy(boundary):
    fields = finished(bounded(replace(BLAST, nstepmax=400), [boundary] * 4)).fields()
    assert fields["density"].min() < 0.7
    assert fields["density"].sum() == pytest.approx(17 * 14, rel=1e-13)
    assert fields["energy"].sum() == pytest.approx(400 + (17 * 14 - 1) * 1e-5, rel=1e-13)


def test_outflow_is_alike_on_opposite_sides():
    fields = finished(bounded(replace(BLAST, ny=15, nstepmax=150), [2] * 4)).fields()
    density = fields["density"]
    assert density.sum() < 0.5 * density.size
    np.testing.assert_allclose(density[::-1], density, rtol=1e-11)
    np.testing.assert_allclose(density[:, ::-1], density, rtol=1e-11)


@pytest.mark.parametrize("scheme", ["muscl", "plmde", "collela"])
def test_sods_tube_converges_to_the_exact_solution(scheme):
    errors = []
    for nx in (50, 200, 800):
        tube = finished(Settings(tend=0.2, nx=nx, ny=1, dx=1 / nx, testcase=3, scheme=scheme))
        exact = textbook.sod_density((np.arange(nx) + 0.5) / nx - 0.5, tube.clock.time)
        errors.append(abs(tube.fields()["density"][0] - exact).mean())
    # A second-order method smears a contact so that the error goes as dx to the power 2/3.
    assert errors[0] > 4 ** (2 / 3) * errors[1] > 16 ** (2 / 3) * errors[2]
    assert errors[2] < 1.5e-3


def test_every_device_gives_the_same_bits():
    settings = bounded(replace(BLAST, nx=9, ny=4, nstepmax=4, testcase=1), (1, 2, 3, 3))
    assert_same_on_devices(lambda device: finished(settings, device).state.numpy()[:, 2:-2, 2:-2])


@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_a_non_finite_cell_stops_the_run_in_its_step(steps):
    simulation = Simulation(BLAST, ht.device("numba"))
    if steps:
        simulation.run(lambda: simulation.clock.steps == steps)
    simulation.state[0, 2 + 5, 2 + 3 : 2 + 4].write(-np.inf)  # which the floor hides from others
    with pytest.raises(BlowUpError, match=rf"step {steps + 1}, .*non-finite.*\(3, 5\)"):
        simulation.run()


def test_an_infinite_start_is_reported():
    with pytest.raises(BlowUpError, match=r"step 1, .*non-finite.*\(8, 7\)"):
        finished(replace(BLAST, dx=1e-200))


def test_an_unstable_run_ends():
    with pytest.raises(BlowUpError):
        finished(replace(BLAST, courant_factor=20, nstepmax=10**6))
