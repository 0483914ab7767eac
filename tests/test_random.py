"""Philox against its published answers, and its distributions against SciPy's."""

import numpy as np
import pytest
from scipy import stats

import hetero as ht
from hetero_kernels import random

# Salmon et al.'s known answers: counter, key, output.
KNOWN = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@ht.kernel
def fill(i, out, function, seed, first, draw):
    for k, value in enumerate(function(seed, first + i, draw)):
        out[i, k] = value


def drawn(device, function, count, width, seed=1, first=0, draw=0):
    out = np.empty((count, width))
    device.launch(fill, count, out, function, seed, first, draw)
    return out


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN)
def test_known_answers(counter, key, expected):
    words = random.philox(counter, key)
    assert words == expected
    assert {type(word) for word in words} == {np.uint32}


def test_seed_index_and_draw_fill_the_key_and_counter():
    words = random.words(0xFFFFFFFE_00000003, 0x00000005_00000007, 9)
    assert words == random.philox((7, 5, 9, 0), (3, 0xFFFFFFFE))


@pytest.mark.parametrize("index", range(20))
def test_uniforms_are_exact_fractions_of_the_words(index):
    a, b, c, d = words = [int(word) for word in random.words(7, index, 2)]
    assert random.uniform4(7, index, 2) == tuple((word + 0.5) / 2**32 for word in words)
    assert random.uniform2(7, index, 2) == (
        (a << 21 | b >> 11) / 2**53,
        (c << 21 | d >> 11) / 2**53,
    )


@pytest.mark.parametrize("name", ["words", "uniform4", "uniform2", "normal2"])
def test_devices_draw_what_python_draws(hetero_device, name):
    function, seed, first = getattr(random, name), 2**64 - 1, 2**32 - 9
    expected = np.array([function(seed, first + i, 3) for i in range(19)])
    got = drawn(hetero_device, function, *expected.shape, seed, first, 3)
    # Plain Python takes its logarithm from the C library.
    np.testing.assert_allclose(got, expected, rtol=1e-15 if name == "normal2" else 0)


@pytest.mark.parametrize(
    ("name", "width", "law"),
    [("uniform4", 4, "uniform"), ("uniform2", 2, "uniform"), ("normal2", 2, "norm")],
)
def test_distribution_and_independence(name, width, law):
    sample = drawn(ht.device("numba"), getattr(random, name), 100_000, width)
    assert all(stats.kstest(column, law).pvalue > 1e-3 for column in sample.T)
    with_next_index = np.hstack([sample[:-1], sample[1:]])
    correlations = np.corrcoef(with_next_index.T) - np.eye(2 * width)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(len(sample))


@pytest.mark.parametrize(("seed", "draw"), [(-1, 0), (1, -1), (1, 2**32)])
def test_arguments_out_of_range_are_errors(hetero_device, seed, draw):
    with pytest.raises(OverflowError):
        drawn(hetero_device, random.uniform4, 1, 4, seed=seed, draw=draw)
