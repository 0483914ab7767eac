"""Each kind of outside value is noticed by the next launch, a warm start and `merge`."""

import runpy

import pytest

import hetero as ht
from hetero.compiler.identity import memo

SOURCE = """
import collections, dataclasses, enum, functools
import numpy as np

{setup}

def kernel(i):
    return np.float64({expression})

def change():
    {change}
"""
RECORD = "@dataclasses.dataclass(frozen=True)\nclass P:\n a: float\n "

# The source is one; `V` is 2 in one run and 3 in the other.
CASES = {
    "element": ("B = np.array([(V, 1)], 'f8,i4'); E = B[0]", "E['f0']", "B['f0'] = 9"),
    "limits": ("F = np.finfo(f'f{2**V}')", "F.eps", ""),
    "ufunc's method": ("f = (np.add, np.multiply)[V - 2].reduce", "f(np.ones(3))", ""),
    "unit": ("class U(float): pass\nu = U(1); u.scale = V", "u.scale", "u.scale = 9"),
    "keywords": ("f = functools.partial(lambda a: a, a=V)", "f()", "f.keywords['a'] = 9"),
    "member's attribute": (
        "E = enum.Enum('E', 'A B'); E.A.w = E.B.w = V",
        "E(i % 2 + 1).w",
        "E.B.w = 9",
    ),
    "members": ("E = enum.IntFlag('E', {'A': 1, 'B': 2, 'C': 2**V})", "int(~E(i))", ""),
    "fields": ("P = collections.namedtuple('P', 'a b' if V > 2 else 'b a')", "P(i, 7).a", ""),
    "defaults": (
        "P = collections.namedtuple('P', 'a b'); P.__new__.__defaults__ = (V,)",
        "P(i).b",
        "",
    ),
    "new operator": (
        "P = collections.namedtuple('P', 'a')\nif V > 2: P.__mul__ = lambda p, n: (7,)",
        "(P(i) * 2)[0]",
        "P.__mul__ = lambda p, n: (9,)",
    ),
    "compared": (RECORD + "b: int = dataclasses.field(compare=V > 2)", "P(1, i) == P(1, 2)", ""),
    "hasattr": ("class A: pass\nclass B(A): pass\nif V > 2: A.a = 1", "hasattr(B, 'a')", "A.a = 1"),
}


def loaded(path, version):
    names = runpy.run_path(str(path), {"V": version})
    return names["kernel"], names["change"]


@pytest.mark.parametrize("case", CASES)
def test_a_change_is_noticed(case, tmp_path, monkeypatch):
    monkeypatch.setattr(memo, "_package_hash", lambda name: name)
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path / "cache"))
    setup, expression, change = CASES[case]
    path, device = tmp_path / "program.py", ht.device("numba")
    path.write_text(SOURCE.format(setup=setup, expression=expression, change=change or "pass"))

    def checked(kernel):
        found = device.partial(kernel, 3)
        assert found.value == sum(map(kernel, range(3)))
        return found

    (first, change), (second, _) = loaded(path, 2), loaded(path, 3)
    before, other = checked(first), checked(second)
    assert before.value != other.value
    with pytest.raises(ht.InputError, match="different jobs"):
        before.merge(device.partial(second, 0))
    assert before.merge(device.partial(loaded(path, 2)[0], 0)).value == before.value
    change()
    checked(first)


def test_objects_that_compare_their_state_are_refused():
    one, other = {"a": 1}, {"a": 1}
    with pytest.raises(ht.KernelError, match="can't compare a dict and a dict"):
        ht.device("serial").reduce(lambda i: one == other, 1)
