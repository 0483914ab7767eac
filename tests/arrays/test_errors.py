"""Bad shapes are NumPy's errors, with the kernel's line. What is unsupported says what to write."""

import numpy as np
import pytest

import hetero as ht
from hetero.runtime.launching.arguments import flatten

# `a` has rows of 4, `b` rows of 20, and `n` holds 0, 7 and -1.
WHEN_COMPILING = [
    ("out[i] = a[i] + b[i, :3]", ValueError, "broadcast"),
    ("out[i, :3] = a[i]", ValueError, "broadcast"),
    ("out[i] = a[i, ::0]", ValueError, "step"),
    ("out[i] = a[i, :0].min()", ValueError, "zero-size"),
    ("out[i] = a[i] @ a[i, 1:]", ValueError, "aligned"),
    ("out[i] = a[i].reshape(3, -1)", ValueError, "reshaped"),
    ("out[i] = 1 if a[i] > 0 else 0", ValueError, "any"),
    ("out[i] = np.zeros(n[i]).sum()", ht.KernelError, "`zeros`.*slice"),
    ("out[i] = np.arange(i).sum()", ht.KernelError, "`arange`"),
    ("out[i] = a[i][a[i] > 0].sum()", ht.KernelError, "np.where"),
    ("out[i] = np.nonzero(a[i])", ht.KernelError, "`np.nonzero`.*np.where"),
    ("out[i] = a[i].sum(axis=1)", ht.KernelError, "out of bounds"),
    ("out[i] = a.sum(axis=i)", ht.KernelError, "constant"),
    ("out[i] = np.sum(a[i], where=True)", ht.KernelError, "`sum`.*where"),
    ("out[i] = np.fft.fft(a[i])", ht.KernelError, "`np.fft.fft`"),
    ("out[i] = math.exp(a[i])", ht.KernelError, "number"),
    ("out[i] = a[i, (0, 1)].sum()", ht.KernelError, "list"),
    ("n[i : i + 1] += 0.5", ht.KernelError, "float64.*int64"),
    ("TABLE[0, 0] = 1", ht.KernelError, "read-only"),
    ("out[i].reshape(2, 2).T.reshape(-1)[0] = 1", ht.KernelError, "copy"),
    ("out[i] = np.array([[1, 2], [3]]).sum()", ht.KernelError, "one length"),
    ("out[i] = np.cumsum(np.ones(2**22))[i]", ht.KernelError, "33,554,432.*16,777,216"),
]

WHEN_RUNNING = [
    ("out[i] = a[i] + b[i, : n[1]]", ValueError, "broadcast.*7.*4"),
    ("out[i, : n[1]] = b[i]", ValueError, "broadcast.*20.*4"),
    ("out[i] = a[i, :: n[0]].sum()", ValueError, "step"),
    ("out[i] = b[i, : n[0]].argmax()", ValueError, "`argmax`.*zero-size"),
    ("out[i] = (b[i] * 2)[n[1] * 3]", IndexError, "21.*20"),
    ("out[i] = b[:, n[:2] * 3 + np.zeros((40, 1), int)][0, 0, 0]", IndexError, "21.*`b`"),
    ("out[i] = PRIMES[n[2]]", IndexError, "-1.*5"),
    ("out[i, n] = 1", IndexError, "7.*`out`"),
    ("out[i] = (np.full(99, a[i, 0]) / 0).astype(int)[0]", ValueError, "NaN"),
]


def launch(written, spec, line):
    memory = np.zeros((3, 4))
    arguments = np.ones((1, 4)), np.ones((1, 20)), np.array([0, 7, -1]), memory[1:2]
    try:
        ht.device(spec).launch(written("i, a, b, n, out", line), 1, *arguments)
    finally:
        assert not memory[::2].any()


@pytest.mark.parametrize("line, error, words", WHEN_COMPILING)
def test_refused_when_compiling(written, line, error, words):
    with pytest.raises(error, match=words) as raised:
        launch(written, "serial", line)
    assert isinstance(raised.value, ht.KernelError)
    assert line in str(raised.value) or "scratch" in str(raised.value)


@pytest.mark.parametrize("line, error, words", WHEN_RUNNING)
def test_an_error_at_the_next_wait(written, line, error, words):
    messages = set()
    for spec in "serial", "numba":
        with pytest.raises(error, match=words) as raised:
            launch(written, spec, line)
        assert isinstance(raised.value, ht.LaunchError)
        assert line in str(raised.value)
        messages.add(str(raised.value).splitlines()[0])
    assert len(messages) == 1


def test_stores_to_an_own_row_need_no_check_and_others_are_races(written):
    own = written("i, a, out", "out[i, 1:] = a[i, :-1] - a[i].max()\nout[i] /= out[i].sum()")
    shared = written("i, a, out", "out[0] = a[i] + i")
    a, device = np.arange(60.0).reshape(3, 20), ht.device("numba")
    buffers, scalars = [], []
    types = flatten((device.array(a), device.zeros(a.shape)), scalars, buffers)
    assert device.planner.plan(own, 3, types, buffers, scalars).prepared.is_proven
    with pytest.raises(ht.RaceError):
        device.launch(shared, 3, a, np.zeros_like(a))
