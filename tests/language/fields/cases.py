"""The register of kernels, each with a function that makes its index space and its arguments."""

import numpy as np

CASES = {}


def case(kernel):
    def register(inputs):
        CASES[kernel.__name__] = kernel, inputs

    return register


def complex_normal(rng, shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def launched(device, name):
    """The arrays that a kernel was given, after its launch."""
    kernel, inputs = CASES[name]
    space, *arguments = inputs(np.random.default_rng(7))
    placed = [device.array(a) if isinstance(a, np.ndarray) else a for a in arguments]
    device.launch(kernel, space, *placed)
    return [p.numpy() for p, a in zip(placed, arguments, strict=True) if isinstance(a, np.ndarray)]


def in_plain_numpy(name):
    """The same arrays after the kernel's own function has run over them, with no compiler."""
    kernel, inputs = CASES[name]
    space, *arguments = inputs(np.random.default_rng(7))
    for index in np.ndindex(space) if isinstance(space, tuple) else range(space):
        kernel.function(index, *arguments)
    return [a for a in arguments if isinstance(a, np.ndarray)]


def assert_close(got, expected):
    """Equal but for the last digits, which the order of a fold may change."""
    assert got.dtype == expected.dtype
    if got.dtype.names:
        for field in got.dtype.names:
            assert_close(got[field], expected[field])
    elif got.dtype.kind in "fc":
        tolerance = 500 * np.finfo(got.dtype).eps * np.abs(expected).max()
        np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance)
    else:
        np.testing.assert_array_equal(got, expected)
