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


@pytest.mark.parametrize("seed", [0.1, 0.7, -1.5, np.float32(2)])
def test_a_float_is_no_seed(seed):
    for function in (random.uniform4, lambda s, i, _: (random.stream(s, i).random(),)):
        with pytest.raises(ht.KernelError, match="integer is needed"):
            drawn(ht.device("serial"), function, 1, 4, seed=seed)
        with pytest.raises(TypeError):
            function(seed, 0, 0)


def sharing(seed, i, draw):
    return (random.uniform4(seed, i, draw)[0] * random.normal2(seed, i, draw)[0] ** 2,)


def sharing_with_a_loop(seed, i, draw):
    total = 0.0
    for k in range(draw):
        total += random.uniform2(seed, i + 1, k)[0]
    return (total + random.normal2(seed, i + 1, 0)[0],)


def one_or_the_other(seed, i, draw):
    if i % 2:
        return random.uniform2(seed, i, draw)
    return random.normal2(seed, i, draw)


def test_two_functions_may_not_share_a_draw():
    serial = ht.device("serial")
    for function in (sharing, sharing_with_a_loop):
        with pytest.raises(ht.KernelError, match=r"(?s)share one draw.*random.normal2\(seed"):
            drawn(serial, function, 1, 1)
    assert drawn(serial, one_or_the_other, 2, 2)[1, 0] == random.uniform2(1, 1, 0)[0]


def of_a_stream(seed, i, steps):
    rng = random.stream(seed, i)
    walk = 0.0
    for _ in range(steps):
        walk += rng.normal()
    first = rng.random(), rng.uniform(-1, 3), rng.exponential(2), *(2 * rng.normal(0.5, size=2))
    return *first, walk, rng.integers(-2, 4, endpoint=True), rng.integers(3 * 2**61) / 2**61


def test_devices_stream_what_python_streams(hetero_device):
    expected = np.array([of_a_stream(2**64 - 1, i, 3) for i in range(19)])
    got = drawn(hetero_device, of_a_stream, *expected.shape, seed=2**64 - 1, draw=3)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-14)


def test_a_stream_has_numpys_distributions():
    sample = drawn(ht.device("numba"), of_a_stream, 50_000, 8, seed=2**64 - 1, draw=100)
    normal = stats.norm(1, 2)
    laws = [stats.uniform(), stats.uniform(-1, 4), stats.expon(0, 2), normal, normal]
    laws += [stats.norm(0, 10), None, stats.uniform(0, 3)]
    for column, law in zip(sample.T, laws, strict=True):
        assert law is None or stats.kstest(column, law.cdf).pvalue > 1e-3
    values, counts = np.unique(sample[:, 6], return_counts=True)
    assert values.tolist() == list(range(-2, 5))
    assert stats.chisquare(counts).pvalue > 1e-3
    correlations = np.corrcoef(np.hstack([sample[:-1], sample[1:]]).T) - np.eye(16)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(len(sample))


def test_a_stream_is_philox_with_a_counter_of_its_own():
    a, b, c, d = map(int, random.philox((5, 0, 0, 1), (7, 0)))
    rng = random.stream(7, 5)
    assert [rng.random(), rng.random()] == [
        (a << 21 | b >> 11) / 2**53,
        (c << 21 | d >> 11) / 2**53,
    ]


def test_two_numbers_of_a_stream_cost_one_philox():
    def streamed(i, seed):
        return random.stream(seed, i).random(2).sum()

    def numbered(i, seed):
        return sum(random.uniform2(seed, i, 0))

    texts = [ht.device("numba").source(f, 9, 1, op="sum") for f in (streamed, numbered)]
    assert texts[0].count(" mul ") < 1.2 * texts[1].count(" mul ")


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_parameters_broadcast_and_each_element_has_its_own_number(spec):
    def kernel(i, means, out):
        rng = random.stream(5, i)
        out[0] = rng.normal(means, 2.0, size=(2, 3))
        out[1, 0], out[1, 1] = rng.uniform(-means, [1, 2, 3]), rng.exponential(means)

    means, out, rng = np.array([1.0, 2.0, 4.0]), np.zeros((2, 2, 3)), random.stream(5, 0)
    ht.device(spec).launch(kernel, 1, means, out)
    assert np.allclose(out[0], [[rng.normal(mean, 2.0) for mean in means] for _ in range(2)])
    assert np.allclose(out[1, 0], [rng.uniform(-mean, k + 1) for k, mean in enumerate(means)])
    assert np.allclose(out[1, 1], [rng.exponential(mean) for mean in means])
