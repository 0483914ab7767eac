"""These tests write kernels as text, so that many are short and their lines are known."""

import runpy
from itertools import count
from textwrap import dedent, indent

import pytest

import hetero as ht

HEADER = """\
import cmath, functools, itertools, math, operator
from typing import NamedTuple
import numpy as np
import hetero as ht
"""


@pytest.fixture(scope="session", params=["serial", "numba"])
def device(request):
    """The interpreter, and one backend for all that compile."""
    return ht.device(request.param)


@pytest.fixture
def module(tmp_path):
    """Runs text as a file of its own, and gives its names."""
    numbers = count()

    def run(text):
        path = tmp_path / f"module{next(numbers)}.py"
        path.write_text(HEADER + dedent(text), encoding="utf-8")
        return runpy.run_path(str(path))

    return run


@pytest.fixture
def kernel_of(module):
    """Makes `kernel(i, a, out)` from its body, after any module-level text."""

    def make(body, before=""):
        body = indent(dedent(body).strip("\n"), "    ")
        return module(f"{dedent(before)}\n@ht.kernel\ndef kernel(i, a, out):\n{body}\n")["kernel"]

    return make
