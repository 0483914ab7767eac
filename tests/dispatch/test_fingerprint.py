"""What makes a kernel another job, and what does not."""

import itertools
import runpy

import numpy as np
import pytest

import hetero as ht
from hetero.runtime.reductions.fingerprint import fingerprint

SOURCE = """
import math
from types import SimpleNamespace
from typing import NamedTuple

SCALE, UNUSED = 2.0, 1
config = SimpleNamespace(shift=3, label="a")

class Pair(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Pair(self.x + other.x, self.y)

    @property
    def size(self):
        return self.x * 4

def helper(x, power=5):
    '''Scale.'''
    return math.sin(x) * SCALE**power  # radians

def make(offset):
    def kernel(i):
        return sum(helper(k) for k in (i, config.shift)) + (Pair(i, 0) + Pair(offset, 0)).size
    return kernel

kernel = make(6)
"""


@pytest.fixture
def name_of(tmp_path):
    paths = (tmp_path / f"module_{number}.py" for number in itertools.count())

    def name_of(source):
        (path := next(paths)).write_text(source)
        return fingerprint(runpy.run_path(str(path), run_name=path.stem)["kernel"])

    return name_of


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("# radians", "\n\n", True),
        ("Scale.", "Other words.", True),
        ("helper(x, ", "helper(x: float, ", True),
        ("2.0, 1", "2.0, 9", True),
        ('label="a"', 'label="b"', True),
        ("2.0, 1", "2, 1", False),
        ("shift=3", "shift=9", False),
        ("* 4", "* 9", False),
        ("self.x + other.x", "self.x - other.x", False),
        ("power=5", "power=9", False),
        ("make(6)", "make(9)", False),
        ("math.sin", "math.cos", False),
        ("import math", "import cmath as math", False),
    ],
)
def test_edits(name_of, old, new, same):
    assert old in SOURCE
    assert (name_of(SOURCE.replace(old, new)) == name_of(SOURCE)) == same


def test_arguments_differ():
    values = [0, 0.0, -0.0, False, "0", None, (0,), ((0,),), np.int32(0), np.int64(0), np.sin]
    values += [np.zeros(2), np.zeros((1, 2)), np.zeros(0), np.ones(2), np.float32, np.float64]
    assert len({fingerprint(value) for value in values}) == len(values)


def test_an_array_is_its_contents():
    array = np.arange(6.0).reshape(2, 3)
    forms = array, np.asfortranarray(array), ht.device("numba").array(array)
    assert len({fingerprint(form) for form in forms}) == 1
