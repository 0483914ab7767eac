"""`serial` as a debugger."""

import sys
import traceback

import numpy as np
import pytest

import hetero as ht

GROUPS = ht.groups(2, 4)
TILE = "tile = i.local(4, float)\nfor k in i.items():\n    tile[k] = k\n"

MISTAKES = [
    (4, "out[0] = i", "index 1, this writes cell [0] of `out`, which index 0 writes"),
    (4, "out[0] += 1", "index 1, this reads cell [0] of `out`, which index 0 writes"),
    (4, "out[i] = out[i + 1]", "index 1, this writes cell [1] of `out`, which index 0 reads"),
    (4, "if i == 3: out[0] = 5\nelse: ht.atomic.add(out, 0, 1)", "index 0 atomically updates"),
    (4, "if i == 0: out[0] = 5\nelse: ht.atomic.add(out, 0, 1)", "this atomically updates"),
    (range(5, 9), "out[i // 2] = i", "index 7, this writes cell [3] of `out`, which index 6"),
    ((2, 3), "out[i[1]] = i[0]", "index (1, 0), this writes cell [0] of `out`, which index (0, 0)"),
    (GROUPS, "out[0] = i.index", "group 1, this writes cell [0] of `out`, which group 0 writes"),
    (GROUPS, "for k in i.items(): out[k] = i.index", "which group 0, item 0 writes"),
    (GROUPS, TILE + "    out[k] = tile[0]", "item 1, this reads cell [0] of the array, which"),
    (GROUPS, TILE + "for k in i.items(): tile[k] = tile[3 - k]", "group 0, item 2, this reads"),
    (
        GROUPS,
        "t = i.local(4, int)\nt[0] = t[2]",
        "cell [2] of a `group.local` array is read before",
    ),
    (GROUPS, "t = i.local(4, int)\nht.atomic.add(t, 1, 1)", "is read before"),
    (GROUPS, "t = i.local(1, int)\nif i.index == 0: t[0] = 1\nt[0] += 1", "at group 1, cell [0]"),
]

SOUND = [
    (4, "out[i] += a[0] + a[i]"),
    (4, "out[0] = 7"),
    (4, "if out[0] < 3: ht.atomic.max(out, 0, i)"),
    (4, "out[int(ht.atomic.add(out, 9, 1))] = i"),
    (GROUPS, TILE + "for k in i.items(): out[4 * i.index + k] = tile[3 - k]"),
    (GROUPS, TILE + "tile[0] = tile[3]\nfor k in i.items(): ht.atomic.add(tile, 0, k)"),
]


@pytest.mark.parametrize(("space", "body", "words"), MISTAKES)
def test_mistake_is_reported(kernel_of, space, body, words):
    kernel = kernel_of(body)
    with pytest.raises(ht.LaunchError) as caught:
        ht.device("serial").launch(kernel, space, np.ones(10), np.zeros(10))
    assert words in str(caught.value)
    assert "module0.py" in str(caught.value)
    ht.device("serial", fast=True).launch(kernel, space, np.ones(10), np.zeros(10))


@pytest.mark.parametrize(("space", "body"), SOUND)
def test_sound_kernel_is_left_alone(kernel_of, space, body):
    a = np.ones(10)
    ht.device("serial").launch(kernel_of(body), space, a, np.zeros(10))
    assert a.all()


def test_race_between_two_views_of_one_array(kernel_of):
    kernel, cells = kernel_of("out[i] = a[i]"), np.arange(6.0)
    ht.device("serial").launch(kernel, 3, cells[::2], cells[1::2])
    with pytest.raises(ht.LaunchError, match=r"index 1, this reads cell \[1\] of `a`"):
        ht.device("serial").launch(kernel, 5, cells[:-1], cells[1:])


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
