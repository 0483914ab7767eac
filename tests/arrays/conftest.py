"""Makes kernels of text, and compares their launches with the same function in plain NumPy."""

import copy
import itertools
import runpy
import textwrap

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

PRELUDE = """\
import math
import numpy as np
import hetero as ht

TABLE = np.arange(12.0).reshape(3, 4) ** 2
PRIMES = np.array([2, 3, 5, 7, 11], np.int16)
"""


@pytest.fixture
def written(tmp_path):
    """`written(parameters, body, helpers)` gives a kernel."""
    numbers = itertools.count()

    def write(parameters, body, helpers=""):
        lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        path = tmp_path / f"kernel{next(numbers)}.py"
        text = (
            f"{PRELUDE}{textwrap.dedent(helpers)}\n@ht.kernel\ndef kernel({parameters}):\n{lines}\n"
        )
        path.write_text(text)
        return runpy.run_path(str(path))["kernel"]

    return write


@pytest.fixture
def like_numpy():
    """Launches on each device. All must give the same bits, and NumPy's but for the last digits."""

    def check(kernel, count, *arguments, devices=("serial", "numba")):
        expected, runs = copy.deepcopy(arguments), []
        with np.errstate(all="ignore"):
            for i in range(count):
                kernel.function(i, *expected)
        for device in devices:
            given = copy.deepcopy(arguments)
            ht.device(device).launch(kernel, count, *given)
            runs.append([x for x in given if isinstance(x, np.ndarray)])
        for wanted, first, *others in zip(
            [x for x in expected if isinstance(x, np.ndarray)], *runs, strict=True
        ):
            tolerance = 1000 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
            np.testing.assert_allclose(first, wanted, rtol=tolerance, atol=tolerance)
            for other in others:
                assert_same_bits(other, first)

    return check
