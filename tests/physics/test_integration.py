"""Adaptive integration. Few integrands serve many cases, since each takes seconds to compile."""

import json
import math
import re
from contextlib import nullcontext

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits
from hetero_kernels import integrate, integrate_many, load_map, random
from hetero_kernels.channels import BreitWigner, PowerLaw, Uniform, mixture
from hetero_kernels.integration.results import Measurement, combined

from .integrands import FAMILIES, arguments, exact, integrand

pytestmark = pytest.mark.filterwarnings("error")

ZERO, CONSTANT, SINE, BELL, HOLE, POLE, FAINT, SHIFTED = range(8)
UNIT = [(0, 1)]


@pytest.fixture(scope="module")
def dev():
    return ht.device("numba")


def line(x, kind, size=1.0):
    (t,) = x
    if kind == SINE:
        return size * math.sin(5 * t)
    if kind == HOLE:
        return math.nan if 0.25 < t < 0.5 else 1.0
    if kind in (BELL, FAINT, SHIFTED):
        offset = t - (0.0 if kind == BELL else 5000.0)
        return math.exp(-offset * offset * (1e12 if kind == FAINT else 1.0))
    return 1 / t if kind == POLE else size * kind


def over_line(dev, limits, kind, size=1.0, **options):
    return integrate(dev, line, limits, kind, size, **{"evaluations": 20_000} | options)


def assert_agrees(result, expected, within):
    assert np.all(abs(result.value - expected) <= 4 * result.error + 1e-10 * np.abs(expected))
    assert np.all(result.error <= within * np.abs(expected))


@pytest.mark.parametrize(
    ("limits", "kind", "size", "expected", "within"),
    [
        ((0, 1), SINE, 1.0, 0.1432675629, 2e-3),
        ((1, 0), SINE, 1.0, -0.1432675629, 2e-3),
        ((0, 1), SINE, 1e-250, 0.1432675629e-250, 2e-3),
        ((0, 1), SINE, 1e250, 0.1432675629e250, 2e-3),
        ((0, 1e4), BELL, 1.0, 0.8862269255, 1e-3),
        ((-1, 2), CONSTANT, 2.5, 7.5, 1e-13),
    ],
)
def test_closed_forms(dev, limits, kind, size, expected, within):
    result = over_line(dev, [limits], kind, size)
    assert_agrees(result, expected, within)
    assert result.converged and 19_000 < result.evaluations <= 20_000


@pytest.mark.parametrize("limit", [0.3, math.inf])
def test_equal_limits_give_zero(dev, limit):
    result = over_line(dev, [(limit, limit)], HOLE)
    assert (result.value, result.error, result.converged) == (0, 0, True)


@pytest.mark.parametrize("kind", [ZERO, FAINT])
def test_finding_nothing_is_not_convergence(dev, kind):
    with pytest.warns(UserWarning, match="0 at every point"):
        result = over_line(dev, [(0, 1e4)], kind)
    assert (result.value, result.error, result.converged) == (0, 0, False)


def test_a_divergence_is_not_convergence(dev):
    with pytest.warns(UserWarning) as caught:
        result = over_line(dev, UNIT, POLE)
    assert "may diverge" in "".join(result.warnings) and not result.converged
    assert [str(x.message) for x in caught] == list(result.warnings)


def test_passes_that_disagree_are_a_doubt():
    def doubts(values):
        one = np.ones((1, 1))
        estimate = combined(
            [Measurement(x * one, one, 0 * one, 0.01 * one[0]) for x in values], np.False_
        )
        return estimate.chi2_per_dof[0], [text for text, x in estimate.doubts.items() if x[0]]

    assert doubts([1, 2, 3]) == (pytest.approx(1), [])
    chi2_per_dof, (text,) = doubts([10, 20, 30])
    assert chi2_per_dof == pytest.approx(100) and "χ²" in text


def test_nan_is_an_error_that_gives_the_point(dev):
    with pytest.raises(ht.InputError, match="integrand is nan at") as error:
        over_line(dev, UNIT, HOLE)
    assert 0.25 < float(re.search(r"x = \((.*),\)", str(error.value))[1]) < 0.5


def test_precision_is_reached_or_missed_openly(dev):
    reports = []
    result = over_line(
        dev, UNIT, SINE, evaluations=None, precision=3e-5, progress=lambda *x: reports.append(x)
    )
    assert_agrees(result, 0.14326756290735476, 3e-5)
    assert sorted(reports, key=lambda x: x[0]) == reports
    assert reports[-1] == (result.evaluations,) * 2
    with pytest.warns(UserWarning, match="short of the precision 1e-09"):
        short = over_line(dev, UNIT, SINE, precision=1e-9)
    assert not short.converged and short.evaluations <= 20_000


@pytest.mark.parametrize(
    ("limits", "options", "words"),
    [
        ([(0, math.nan)], {}, "A limit is NaN"),
        ((0, 1), {}, "a pair of numbers for each axis"),
        ([], {}, "a pair of numbers for each axis"),
        ([("0", "1")], {}, "a pair of numbers for each axis"),
        ([(-1e308, 1e308)], {}, "too far apart"),
        (UNIT * 65, {}, "at most 64"),
        (UNIT, {"evaluations": 100}, "too few to adapt"),
        (UNIT, {"evaluations": math.inf}, "whole number"),
        (UNIT, {"precision": 0}, "relative error"),
        (UNIT, {"seed": 0.5}, "whole number"),
        (UNIT, {"map": "map.json"}, "load_map"),
    ],
)
def test_bad_input_is_refused(dev, limits, options, words):
    with pytest.raises(ht.InputError, match=words):
        over_line(dev, limits, SINE, **options)


def test_complex_values_are_refused(dev):
    with pytest.raises(ht.InputError, match=r"z\.real, z\.imag"):
        integrate(dev, lambda x: 1j * x[0], UNIT)


@pytest.mark.filterwarnings("ignore:A few points")
def test_errors_are_honest(dev):
    """The short form of `pulls.py`. For 144 pulls, these bounds are 3.5 standard deviations."""
    pulls = []
    for number, family in enumerate(FAMILIES):
        given = arguments(family, 2)
        for seed in range(12 * number, 12 * number + 12):
            result = integrate(dev, integrand, UNIT * 2, *given, evaluations=30_000, seed=seed)
            pulls.append((result.value - exact(*given)) / result.error)
    assert abs(np.mean(pulls)) < 0.3 and 0.8 < np.std(pulls) < 1.2


def moments(x, count):
    bell = math.exp(-(x[0] ** 2) - abs(x[1]))
    values = 0.0, bell, -bell, *[bell * (k + abs(x[1])) for k in range(len(count))]
    return np.array(values) if len(count) == 1 else values


@pytest.mark.parametrize("count", [1, 10])
def test_components_have_their_covariance(dev, count):
    limits = [(-math.inf, math.inf), (0, math.inf) if count == 1 else (-math.inf, 0)]
    result = integrate(dev, moments, limits, (None,) * count, evaluations=50_000)
    assert_agrees(result, math.sqrt(math.pi) * np.array([0, 1, -1, *range(1, count + 1)]), 5e-3)
    assert np.allclose(result.covariance.diagonal(), result.error**2, rtol=1e-12, atol=0)
    assert not result.covariance[0].any()
    assert result.covariance[1, 2] == pytest.approx(-(result.error[1] ** 2), rel=1e-6)


def drawn(i, trained, kind):
    x, weight = trained.point(random.uniform4(5, i, 0)[:1])
    return line(x, kind) * weight


def test_a_saved_map_draws_points_and_starts_a_run(dev, tmp_path):
    limits, path = [(0, 1e4)], tmp_path / "map.json"
    trained = over_line(dev, limits, SHIFTED, evaluations=10**5).map
    trained.save(path)
    loaded = load_map(path)
    assert_same_bits(loaded.pieces, trained.pieces)
    mean = dev.reduce(drawn, 10**4, loaded, SHIFTED) / 10**4  # even points would be 60% off
    assert mean == pytest.approx(math.sqrt(math.pi), rel=0.03)
    again = over_line(dev, limits, SHIFTED, map=loaded, adapt=False, evaluations=2000)
    assert_agrees(again, math.sqrt(math.pi), 0.03)
    assert_same_bits(again.map.pieces, trained.pieces)

    with pytest.raises(ht.InputError, match="dimension 1, and the limits 2"):
        integrate(dev, line, UNIT * 2, map=loaded)
    document = json.loads(path.read_text())
    for change, words in [({"version": 2}, "format 2"), ({"edges": [[0, 1]]}, "is damaged")]:
        path.write_text(json.dumps(document | change))
        with pytest.raises(ht.InputError, match=words):
            load_map(path)


def test_same_bits_on_serial_and_on_a_pool(dev):
    given = arguments("x^-1/2", 2)
    for spec, evaluations in ("serial", 1000), ("numba:threads=1,numba:threads=1", 10**6):
        found, expected = (
            integrate(x, integrand, UNIT * 2, *given, evaluations=evaluations).digest
            for x in (ht.device(spec), dev)
        )
        assert found == expected


def test_a_run_resumes_from_its_checkpoint(dev, tmp_path):
    def stop_midway(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    path = tmp_path / "run.checkpoint"
    for progress, ending in (stop_midway, pytest.raises(KeyboardInterrupt)), (None, nullcontext()):
        with ending:
            result = over_line(dev, UNIT, SINE, checkpoint=path, progress=progress)
    assert result.digest == over_line(dev, UNIT, SINE).digest
    with pytest.raises(ht.InputError, match="checkpoint"):
        over_line(dev, UNIT, SINE, 2.0, checkpoint=path)


def peak(x, index, centres, widths):
    row, column = index
    return widths[column] / ((x[0] - centres[row]) ** 2 + widths[column] ** 2) * x[1] * 10.0**-row


def test_many_integrals_each_adapt(dev):
    centres, widths, tops = np.linspace(0.1, 0.9, 200), np.array([1e-4, 0.1, 1]), [1, 0, -2]
    limits = [(0, 1), (0, tops)]
    result = integrate_many(dev, peak, (200, 3), limits, centres, widths, evaluations=5000)
    sides = np.arctan(centres[:, None] / widths) + np.arctan((1 - centres[:, None]) / widths)
    expected = sides * np.square(tops) / 2 * 10.0 ** -np.arange(200)[:, None]
    pulls = (result.value - expected)[:, ::2] / result.error[:, ::2]
    assert abs(pulls.mean()) < 0.2 and 0.85 < pulls.std() < 1.15
    assert np.median(result.error[:, 0] / expected[:, 0]) < 0.02  # even points give 0.5
    assert not result.value[:, 1].any() and result.converged.all()

    widths[2] = math.nan
    with pytest.raises(ht.InputError, match=r"of the integral \(0, 2\)"):
        integrate_many(dev, peak, (200, 3), limits, centres, widths, evaluations=5000)


def resonances(x):
    (s,) = x
    return 1 / ((s - 81) ** 2 + 0.009**2) + 0.5


def test_the_shares_of_channels_adapt(dev):
    channels = mixture(BreitWigner(9, 0.001, 1, 400), Uniform(1, 400), Uniform(1, 2))
    result = integrate(dev, resonances, channels, evaluations=10**5)
    parts = (math.atan(319 / 0.009) + math.atan(80 / 0.009)) / 0.009, 0.5 * 399
    assert_agrees(result, sum(parts), 1e-3)
    assert result.channels.shares == pytest.approx([*np.divide(parts, sum(parts)), 0], abs=0.03)


@pytest.mark.parametrize(
    "density",
    [
        Uniform(-1, 3),
        BreitWigner(3.0, 0.5, 1, 20),
        PowerLaw(1, 0.1, 7),
        PowerLaw(0.7, 0, 2),
        PowerLaw(2.5, 1, math.inf),
    ],
)
def test_a_density_is_that_of_its_points(density):
    for u in (0.01, 0.4, 0.99):
        x, weight = density.point(u)
        slope = (density.point(u + 1e-7)[0] - density.point(u - 1e-7)[0]) / 2e-7
        assert weight == pytest.approx(slope, rel=1e-6) == 1 / density.density(x)
    assert density.point(1e-30)[0] == pytest.approx(density.low)
    assert density.density(density.low - 1 or -1) == 0
