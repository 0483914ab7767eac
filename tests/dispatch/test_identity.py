"""What makes a kernel another job, and what does not; in one process, and from the disk cache."""

import itertools
import runpy
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero as ht
from hetero.compiler.frontend import entry
from hetero.compiler.identity import memo

SOURCE = """
import math
from enum import Enum
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

SCALE, UNUSED = 2.0, 1
config = SimpleNamespace(shift=3, label="a", inner=SimpleNamespace(gain=11))
TABLE, ITEMS = {"scale": 12, "other": 0, "nested": {1: 13}}, [14, 15]
Mode = Enum("Mode", {"ON": 16})

class Pair(NamedTuple):
    x: float
    y: float = 17

    def __add__(self, other):
        return Pair(self.x + other.x, self.y)

    @property
    def size(self):
        return self.x * 4 + self.y

ORIGIN = Pair(18, 19)

def helper(x, power=5, *, bias=20):
    '''Scale.'''
    return math.sin(x) * SCALE**power + bias  # radians

def weighed(weight, x, extra):
    return weight * x + extra

bound = partial(weighed, 21, extra=22)

def make(offset):
    def kernel(i):
        total = sum(helper(k) for k in (i, config.shift)) + (Pair(i) + Pair(offset, 0)).size
        total += config.inner.gain + TABLE["scale"] + TABLE["nested"][1] + ITEMS[0] + ITEMS[1]
        return total + Mode.ON.value + ORIGIN.size + bound(i) + (lambda: 23)()
    return kernel

kernel = make(6)
"""
READ = ["2.0,", "=3,", "* 4", "=5,", "(6)", *(f"{number}" for number in range(11, 24))]


@pytest.fixture(scope="module")
def kernel_of(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("sources"), itertools.count()

    def kernel_of(source, path=None):
        if not (path := path or folder / f"module_{next(numbers)}.py").exists():
            path.write_text(source)
        return runpy.run_path(str(path), run_name=path.stem)["kernel"]

    return kernel_of


def is_one_job(first, second, *arguments):
    """By `merge`, which compares what checkpoints and ranks do."""
    device = ht.device("serial")
    try:
        device.partial(first, 0, *arguments[:1]).merge(device.partial(second, 0, *arguments[1:]))
    except ht.InputError as error:
        assert "different jobs" in str(error)
        return False
    return True


@pytest.mark.parametrize("old", READ)
def test_each_thing_that_was_read_counts(kernel_of, old):
    assert SOURCE.count(old) == 1
    digit = next(x for x in reversed(old) if x.isdigit())
    other = SOURCE.replace(old, old.replace(digit, f"{digit}7", 1))
    assert not is_one_job(kernel_of(SOURCE), kernel_of(other))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2.0, 1", "2, 1"),
        ("self.x + other.x", "self.x - other.x"),
        ("math.sin", "math.cos"),
        ("import math", "import numpy as math"),
    ],
)
def test_other_code_counts(kernel_of, old, new):
    assert not is_one_job(kernel_of(SOURCE), kernel_of(SOURCE.replace(old, new)))


HARMLESS = [
    ("# radians", "\n\n"),
    ("Scale.", "Other words."),
    ("helper(x, ", "helper(x: float, "),
    ("2.0, 1", "2.0, 9"),
    ('label="a"', 'label="b"'),
    ('"other": 0', '"other": 1'),
    ("import math", "# A remark.\nimport math"),
]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sets(st.sampled_from(HARMLESS)))
def test_nothing_else_counts_nor_does_the_file(kernel_of, edits):
    edited = SOURCE
    for old, new in edits:
        edited = edited.replace(old, new)
    assert is_one_job(kernel_of(SOURCE), kernel_of(edited))


def ignores(i, anything):
    return i


def test_arguments_differ():
    values = [0, 0.0, -0.0, False, "0", None, (0,), ((0,),), np.int32(0), np.int64(0), np.sin]
    values += [np.zeros(2), np.zeros((1, 2)), np.zeros(0), np.ones(2), np.float32, np.float64]
    values += [partial(ignores, 1), partial(ignores, 2)]
    for (j, one), (k, other) in itertools.combinations_with_replacement(enumerate(values), 2):
        assert is_one_job(ignores, ignores, one, other) == (j == k)


def test_an_array_is_its_contents():
    array = np.arange(6.0).reshape(2, 3)
    for form in np.asfortranarray(array), ht.device("serial").array(array), array.astype(">f8"):
        assert is_one_job(ignores, ignores, array, form)


def scaled(i, seed):
    return seed * i


def test_merge_names_what_differs_and_can_be_told_to_allow_it():
    device = ht.device("numba")
    head, tail = device.partial(scaled, ht.BLOCK, 1), range(ht.BLOCK, ht.BLOCK + 1)
    with pytest.raises(ht.InputError, match="the argument seed is 1, and 2 in the other"):
        head.merge(device.partial(scaled, tail, 2))
    merged = head.merge(device.partial(scaled, tail, 2), differing=["seed"])
    assert merged.value == sum(range(ht.BLOCK)) + 2 * ht.BLOCK


def test_a_class_that_is_defined_again_is_noticed(tmp_path):
    text = "from typing import NamedTuple\nclass P(NamedTuple):\n x: int\n def f(self): return {}\n"
    made = []
    for number in 1, 2:
        (path := tmp_path / f"cell_{number}.py").write_text(text.format(number))
        made.append(runpy.run_path(str(path))["P"](0))
    point = made[0]

    def kernel(i):
        return point.f()

    assert ht.device("numba").reduce(kernel, 1) == 1
    point = made[1]
    assert ht.device("numba").reduce(kernel, 1) == 2


@pytest.mark.parametrize("spec", ["numba", "opencl"])
def test_a_warm_start_needs_no_front_end_and_is_never_stale(kernel_of, tmp_path, monkeypatch, spec):
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(memo, "_package_hash", lambda name: name)  # as if nothing were being edited
    device, path, traces = ht.device(spec), tmp_path / "program.py", []
    tracer = entry.Tracer
    monkeypatch.setattr(entry, "Tracer", lambda *given: traces.append(1) or tracer(*given))

    def run(change=lambda names: None):
        """A new function, as a new process would have."""
        kernel, _ = kernel_of(SOURCE, path), traces.clear()
        change(kernel.__globals__)
        assert device.reduce(kernel, 3) == pytest.approx(sum(map(kernel, range(3))), rel=1e-14)
        return len(traces)

    assert run() and not run()
    changes = [
        lambda names: names["TABLE"]["nested"].update({1: 0}),
        lambda names: names.update(bound=partial(names["weighed"], 1, extra=2)),
    ]
    assert all(map(run, changes))
    assert not any(map(run, changes)) and not run()
