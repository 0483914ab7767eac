"""A reduction refuses an op that would give another result than its user expects."""

import functools
import math
import runpy

import numpy as np
import pytest

import hetero as ht

X = np.array([3.0, 1.0, 2.0, 5.0])


def reduced(kernel, op, identity=None):
    return ht.device("serial").reduce(kernel, len(X), X, op=op, identity=identity)


def element(i, x):
    return x[i]


@pytest.mark.parametrize(
    ("op", "identity", "words"),
    [
        (lambda a, b: a + b * b, 0, "not commutative"),
        (lambda a, b: a - b, 0, "not commutative"),
        (lambda a, b: b, 0, "not commutative"),
        (lambda a, b: (a + b) / 2, 0, "not associative"),
        (lambda a, b: a + b, 10, "10.0 is no identity"),
        (lambda a, b: a * b, 2, "no identity"),
    ],
)
def test_unlawful_ops_are_refused(op, identity, words):
    with pytest.raises(ht.InputError, match=words):
        reduced(element, op, identity)


def two_largest(a, b):
    return (a[0], max(a[1], b[0])) if a[0] > b[0] else (b[0], max(b[1], a[0]))


def pooled(a, b):
    count = a[0] + b[0]
    share, gap = b[0] / max(count, 1.0), b[1] - a[1]
    return count, a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share


@pytest.mark.parametrize(
    ("kernel", "op", "identity"),
    [
        (element, math.hypot, 0),
        (element, lambda a, b: a + b - a * b, 0),
        (element, max, 4),
        (lambda i, x: (x[i], -math.inf), two_largest, (-math.inf, -math.inf)),
        (lambda i, x: (1.0, x[i], 0.0), pooled, (0, 0, 0)),
    ],
)
def test_lawful_ops_give_what_functools_gives(kernel, op, identity):
    expected = functools.reduce(op, (kernel(i, X) for i in range(len(X))), identity)
    assert reduced(kernel, op, identity) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(("op", "expected"), [("min", (1.0, 1)), ("max", (5.0, 3))])
def test_a_value_is_not_parted_from_its_index(op, expected, tmp_path):
    with pytest.raises(ht.InputError, match="value and its index") as refusal:
        reduced(lambda i, x: (x[i], i), op)
    advice = ", ".join(str(refusal.value).split("`")[-4::2])
    (path := tmp_path / "advice.py").write_text(f"import math\noptions = dict({advice})\n")
    assert reduced(lambda i, x: (x[i], i), **runpy.run_path(str(path))["options"]) == expected


def test_a_bounding_box_goes_field_by_field():
    assert reduced(lambda i, x: (x[i], -x[i], np.float32(i)), "min") == (1, -5, 0)
    assert reduced(lambda i, x: (i % 3, 2 - i), "max") == (2, 2)


def test_a_groups_ops_are_tried_too():
    def together(group, x, method):
        if method == "reduce":
            x[0] = group.reduce(x, lambda a, b: a + b * b)
        elif method == "scan":
            group.scan(x, op=lambda a, b: a - b)
        else:
            latest = group.scan(x, lambda a, b: b if b != 0 else a)
            for item in group.items():
                x[item] = latest[item]

    x, serial = np.array([1.0, 0, 3, 0]), ht.device("serial")
    for method, law in ("reduce", "commutative"), ("scan", "associative"):
        with pytest.raises(ht.KernelError, match=f"(?s)not {law}.*group.{method}"):
            serial.launch(together, ht.groups(1, 4), x, method)
    serial.launch(together, ht.groups(1, 4), x, "fill")
    assert x.tolist() == [1, 1, 3, 3]
