"""What `hetero.testing` gives to users' own tests."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

import hetero as ht
from hetero import testing

from ..outside import python


class Result(NamedTuple):
    count: int
    weights: object


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_first_difference_and_its_ulps(kind):
    expected = np.ones((2, 3), kind)
    actual = expected.copy()
    actual[1, 1:] = 1 + 3 * np.finfo(kind).eps, 9
    found = testing.first_difference({"run": Result(1, actual)}, {"run": Result(1, expected)})
    assert (found.where, found.ulps, found.count) == ("['run'].weights[1, 1]", 3, 2)
    assert "3 ulp" in str(found)


@pytest.mark.parametrize(
    ("actual", "expected", "where", "ulps"),
    [
        (-0.0, 0.0, "", 1),
        (-5e-324, 5e-324, "", 3),
        (np.inf, np.finfo(float).max, "", 1),
        (np.nan, 1.0, "", None),
        (complex(np.nan, 1), complex(np.nan, 2), "", None),
        (1 + 1j, complex(1, 1 + 2**-51), "", 2),
        (np.uint64(2**64 - 1), np.uint64(0), "", 2**64 - 1),
        (np.float32(1), 1.0, ".dtype", None),
        (np.zeros(2), np.zeros((2, 1)), ".shape", None),
        ((1, 2), (1, 2, 3), "'s layout", None),
        ((1, (2, 3)), 1, "'s layout", None),
        (["a", None], ["b", None], "[0]", None),
        (np.array([(1, -0.0)], "i4, f8"), np.array([(1, 0.0)], "i4, f8"), "['f1'][0]", 1),
    ],
)
def test_differences(actual, expected, where, ulps):
    found = testing.first_difference(actual, expected)
    assert (found.where, found.ulps) == (where, ulps)
    assert testing.first_difference(actual, actual) is None


def test_nan_payloads_do_not_count():
    testing.assert_same_bits(-np.nan, np.nan)


def test_two_names_for_one_type_are_no_difference():
    assert testing.first_difference(np.ones(2, np.longlong), np.ones(2, np.int64)) is None


def test_same_on_devices():
    def on(device):
        return device.array(np.array([1.0, 2.0 + (device.spec != "serial") * 2**-50]))

    assert testing.assert_same_on_devices(on, ["serial", "serial"]).numpy().tolist() == [1, 2]
    with pytest.raises(AssertionError, match=r"numba differs from serial: result\[1\].*2 ulp"):
        testing.assert_same_on_devices(on, ["serial", ht.device("numba")])
    for too_few in ("serial", ["serial"]):
        with pytest.raises(ht.InputError, match="two or more"):
            testing.assert_same_on_devices(on, too_few)


class Plain:
    pass


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"x": [x]}, np.ma.asarray, None])
def test_a_reused_array_does_not_hide_a_difference(wrap):
    out, holder = np.zeros(3), Plain()
    holder.out = out

    def on(device):
        out[:] = len(device.spec)
        return wrap(out) if wrap else holder

    with pytest.raises(AssertionError, match="numba differs from serial"):
        testing.assert_same_on_devices(on, ["serial", "numba"])


def test_a_function_that_returns_nothing_proves_nothing():
    with pytest.raises(ht.InputError, match="Return the arrays"):
        testing.assert_same_on_devices(lambda device: None, ["serial", "numba"])


def fill(i, seed, histogram):
    histogram.fill((i * seed) % 101 / 101)
    return i * seed


def filled(device, seed=7, top=1):
    return device.partial(fill, 500, seed, ht.Histograms(ht.Bins(5, 0, top)))


def test_partial_results_are_compared_by_what_they_hold():
    testing.assert_same_on_devices(filled, ["serial", "numba"])
    device = ht.device("numba")
    assert testing.first_difference(filled(device), filled(device, 7 + 101)).where == ".value"
    assert ".histograms[0]" in testing.first_difference(filled(device), filled(device, 0)).where


def test_two_histograms_are_compatible_in_one_call():
    device = ht.device("numba")
    (one,), (other,), (peaked,) = (filled(device, seed).histograms for seed in (7, 9, 0))
    assert testing.assert_compatible(one, other).degrees == 5
    with pytest.raises(AssertionError, match="largest pull"):
        testing.assert_compatible(one, peaked)
    with pytest.raises(ht.InputError, match="different bins"):
        testing.assert_compatible(one, filled(device, top=2).histograms[0])


@pytest.mark.parametrize("kind", [np.float32, np.float64, np.complex64])
def test_tolerances(kind):
    eps, expected = float(np.finfo(kind).eps), np.array([1, 0, np.inf, np.nan], kind)
    actual = np.array([1 + 3 * eps, -0.0, np.inf, np.nan], kind)
    for enough in ({"ulps": 3}, {"rtol": 3 * eps}, {"atol": 3 * eps}):
        testing.assert_close(actual, expected, **enough)
        with pytest.raises(AssertionError, match=r"result\[0\].*3 ulp"):
            testing.assert_close(actual, expected, **{k: x * 2 / 3 for k, x in enough.items()})
    assert testing.first_difference(kind(np.finfo(kind).max), kind(np.inf), ulps=9, rtol=1)
    assert testing.first_difference(1, 2, ulps=9, atol=9)


def test_a_fast_device_is_compared_within_ulps():
    def on(device):
        return 1 + device.fast * 2.0**-51

    testing.assert_same_on_devices(on, ["numba", "numba:fast"], ulps=2)
    with pytest.raises(AssertionError, match="numba:fast differs from numba"):
        testing.assert_same_on_devices(on, ["numba", "numba:fast"], ulps=1)


@pytest.mark.parametrize("bins", [1, 2, 7, 200, 5001])
@pytest.mark.parametrize("spread", [0.5, 1.0, 1.3])
def test_p_value(bins, spread):
    pulls = np.random.default_rng(bins).normal(0, spread, bins)
    found = testing.agreement(10 + 5 * pulls, 3, 10, 4)
    np.testing.assert_allclose(found.pulls, pulls, atol=1e-14)
    assert found.p_value == pytest.approx(stats.chi2.sf(np.sum(pulls**2), bins), rel=1e-8)


def test_compatibility():
    assert testing.assert_compatible([1.3, 0], [0.1, 0], [1, 0]).degrees == 1
    one_bad_bin = np.append(np.zeros(999), 7)
    for a, error in [(4.1, 1), (one_bad_bin, 1), (np.full(100, 1.5), 1), (1e-9, 0)]:
        with pytest.raises(AssertionError, match="largest pull"):
            testing.assert_compatible(a, error, 0)


@pytest.mark.parametrize(
    "arguments", [(np.nan, 1, 0), (0, np.inf, 0), (0, -1, 0), ([1, 2], 1, [1, 2, 3]), ([], [], [])]
)
def test_estimates_that_would_pass_for_the_wrong_reason(arguments):
    with pytest.raises(ht.InputError):
        testing.assert_compatible(*arguments)


def test_fixture_repeats_a_test_over_devices(tmp_path):
    def run(*options, **variables):
        options = "-v", "-p", "no:hypothesispytest", *options
        return python("-m", "pytest", *options, cwd=tmp_path, **variables)

    test = "def test_it(hetero_device):\n    assert hetero_device.info.backend != 'serial'\n"
    (tmp_path / "test_mine.py").write_text(test)
    everywhere, narrowed = run().stdout, run("--hetero-device", "numba:threads=1").stdout
    assert all(f"test_it[{found.spec}]" in everywhere for found in ht.devices())
    assert "test_it[serial] FAILED" in everywhere
    assert "test_it[numba:threads=1] PASSED" in narrowed
    assert "serial" not in narrowed
    by_variable = run(HETERO_DEVICE="serial:fast").stdout
    assert "test_it[serial:fast] FAILED" in by_variable
    assert "test_it[numba" not in by_variable
    assert "Did you mean 'numba'?" in run("--hetero-device", "nmba").stderr
