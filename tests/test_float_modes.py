"""A thread that flushes denormals, as it does after loading -Ofast code, changes no result."""

import ctypes
import platform
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import hetero as ht

NORMAL = np.full(300, 3e-308)
EXPECTED = NORMAL * 0.25
FLUSHING = {"x86_64": (7, 0x8040), "aarch64": (0, 1 << 24)}
"""The word of glibc's `fenv_t` that holds the control register, and its bits that flush."""


@contextmanager
def flushing():
    library, saved = ctypes.CDLL(None), (ctypes.c_uint32 * 16)()
    library.fegetenv(saved)
    changed, (word, bits) = type(saved)(*saved), FLUSHING[platform.machine()]
    changed[word] |= bits
    library.fesetenv(changed)
    try:
        yield
        assert sys.float_info.min / 4 == 0, "the caller's mode was not put back"
    finally:
        library.fesetenv(saved)


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_denormals_are_kept(spec):
    def quarter(i, x, out):
        out[0, i], out[1, i] = x[i] * 0.25, 3e-308 * 0.25
        return x[i] * 2.0**-20

    device, out = ht.device(spec), np.zeros((2, len(NORMAL)))
    space = range(start := ht.BLOCK - 100, ht.BLOCK + 200)  # two blocks, which the host adds
    with flushing():
        total = device.reduce(lambda i, *others: quarter(i - start, *others), space, NORMAL, out)
    assert (out == EXPECTED).all()
    assert total == sum(NORMAL * 2.0**-20) > 0
