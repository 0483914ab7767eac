"""`serial` as a debugger."""

import sys
import traceback

import numpy as np
import pytest

import hetero as ht


def test_breakpoint_stops_in_the_users_frame(kernel_of, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: seen.append(sys._getframe(1).f_locals["x"]))
    ht.device("serial").launch(kernel_of("x = 2 * i\nbreakpoint()"), 3, np.ones(3), np.ones(3))
    assert seen == [0, 2, 4]


def test_traceback_has_the_users_lines(kernel_of):
    kernel = kernel_of("out[i] = fetch(a, i)", "def fetch(a, i):\n    return a[i + 1]")
    with pytest.raises(ht.OutOfRangeError) as caught:
        ht.device("serial").launch(kernel, 3, np.ones(3), np.ones(3))
    lines = [frame.line for frame in traceback.extract_tb(caught.value.__cause__.__traceback__)]
    assert lines.index("out[i] = fetch(a, i)") < lines.index("return a[i + 1]")


@pytest.mark.parametrize("name", ["numpy_helpers", "collections_of_mine", "hetero_serials"])
def test_a_users_module_may_be_named_like_a_library(module, name):
    names = module(f"""
        __name__ = {name!r}

        def kernel(i, a, out):
            out[i] = 7 // i if i else min(0, 1 / i)
            out[i] += a[i]
    """)
    out = np.ones(2)
    ht.device("serial").launch(names["kernel"], 2, np.zeros(2), out)
    assert out.tolist() == [0, 7]
    with pytest.raises(ht.OutOfRangeError, match=r"out\[i\] \+= a\[i\]"):
        ht.device("serial").launch(names["kernel"], 2, np.zeros(1), out)
