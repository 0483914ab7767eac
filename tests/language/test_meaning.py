"""Each feature of the language gives plain Python's answer, or that of the table of differences."""

import math

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

A = np.array([1.5, -2.0, 0.25, 3.0, 7.0])

DEFINITIONS = """
SCALE, NAME, TABLE, NESTED = 2.5, "fast", [3, 1, 4, 1, 5], ((1, 2.0), (3, 4.0))

class Settings:
    gain = np.float32(0.1)

class Pair(NamedTuple):
    x: float
    y: float = 2.0

    @property
    def total(self):
        return self.x + self.y

    def swapped(self):
        return Pair(self.y, self.x)

def affine(x, slope=2, *offsets, bias=0.5):
    '''A docstring.'''
    return slope * x + sum(offsets) + bias

def weighted(x, weights=None):
    return x if weights is None else x * weights[0]

def by_type(x):
    if isinstance(x, np.float32):
        return x + 1
    return x + 2 if isinstance(x, (int, float)) else x.no_such_attribute

def twice(f):
    return lambda x: f(f(x))

halve, negate = lambda x: x / 2, lambda x: -x
"""

AS_IN_PYTHON = {
    "attributes": "x.real, x.imag, x.conjugate(), x.dtype.type(3), x.view(np.int64) >> 40",
    "casts": "a.dtype.type(i), type(x)(i), int(x), float(i), complex(x, i), bool(i), np.int8(x)",
    "weak ints": "i // -2, i % -3, -i >> 1, i**2, 2**i, +i, i / 4, (i > 2) + 0, True + True",
    "weak meets concrete": "np.float32(x) * 0.1, np.uint8(i) - 1, np.int16(i) * 0.5, 2j * x",
    "comparisons": "0 < i <= 3, i == x, x != x, np.uint64(i) > -1, np.int8(i) < 1000",
    "bools": "(i > 0) + (i < 3), ~(i > 0), (x > 0) + (x < 3), ~(x > 0), ~math.isnan(x)",
    "math": "math.sqrt(np.float32(i)), math.floor(x) >> 1, math.fmod(x, 0.7) * np.float32(0.1)",
    "logic": "i and 5, i or -1, not i, x if i % 2 else -x, (y := x * 2) + y",
    "constants": "SCALE * x, TABLE[i], NESTED[i % 2][1], Settings.gain, math.pi, NAME == 'fast'",
    "helpers": "affine(x), affine(x, 3, 1, i, bias=x), affine(slope=i, x=1), weighted(x, a)",
    "static conditions": "weighted(x), by_type(np.float32(x)), by_type(i), by_type(x)",
    "functions as values": "twice(halve)(x), twice(negate)(x), (lambda u, v=2: u * v)(x)",
    "named tuples": "Pair(x).total, Pair(x, y=i).swapped().x, Pair(x)._replace(y=x)[1]",
    "tuples": "(x, i)[-1], ((x,) * 2 + (i,))[1:][1], len((x, (i, i))), i in (1, 3), [x, 2][0]",
    "tuple equality": "(i, x) == (1, -2.0), (i, 1) != (2, 1), (i,) == (i, i), x not in (7.0,)",
    "comprehensions": "sum([u * v for u in (1, 2) for v in (x, i)]), tuple(k for k in TABLE)[2]",
    "filters": "sum(k * x for k in range(6) if k % 2), list(zip((1, 2), (x, x)))[1][0]",
    "arrays": "a[-1], a.shape[0], a.ndim, a.size, len(a), sum(a), ht.private(3, np.int8)[1]",
    "built-ins": "abs(x), *divmod(x, 2), max(x, 1), min((x, 1, 2)), pow(x, 2), round(x)",
    "truth of many": "all((x, i)), any(k > i for k in (1, 2)), all(()), max(x, -3, key=abs)",
    "iterators": "sum(k * v for k, v in enumerate(reversed((x, 2, 3)), 1)), len(range(2, 9, 3))",
    "exact math": "math.sqrt(abs(x)), math.floor(x), np.ceil(x), math.copysign(2, x), np.sign(x)",
    "NumPy": "np.maximum(x, 1), np.clip(x, 0, 2), np.where(i > 1, x, 0), np.square(x), np.abs(x)",
}

DIFFERENCES = [
    ("np.uint64(i) + (2**64 - 1) == 2**64 - 1", True),
    ("np.int64(i + 7) // i + np.int8(i + 7) % i", 0),
    ("(i + 1) / i", math.inf),
    ("math.sqrt(i - 1)", math.nan),
    ("math.log(i)", -math.inf),
    ("math.exp(i + 1000)", math.inf),
    ("(i - 8.0) ** 0.5", math.nan),
    ("math.copysign(1, -(x * i / i)) + math.copysign(1, x * i / i)", 2),
    ("(x * 1.1) ** 3", (1.5 * 1.1) * (1.5 * 1.1) * (1.5 * 1.1)),
    ("(x * 1.1) ** -2", 1 / ((1.5 * 1.1) * (1.5 * 1.1))),
    ("(y := x * math.nan) in (y, 1) or (y,) == (y,)", False),
    ("(complex(math.inf, x) * 2.0).imag", 3.0),
    ("0.1 if i == 0 else np.float32(x)", np.float32(0.1)),
    ("min(0.1, np.float32(x))", np.float32(0.1)),
]

STATEMENTS = {
    "unpacking": "(p, q), *r, s = (i, 2), 3, a[i], 5\np = q = p + q\nout[i] = p * q + r[1] + s",
    "annotations": "x: float = a[i]\ny: int\nout[i] = x",
    "retyping": "x = i\nx = np.float32(x) / 3\nx = x > 0.5\nout[i] = x",
    "a dead clash": "if i:\n t = np.int8(1)\n out[i] = t\nelse:\n t = a[i]\n out[i] = t",
    "a weak start": "t = 0\nfor v in a:\n    t += v * i\nout[i] = t",
    "a long unrolled loop": "t = (i, a[i]) * 40\nfor k in range(80):\n    out[i] += t[k]",
    "a nested def": "def add(v):\n    out[i] += v * k\nfor k in range(i):\n    add(a[k])",
    "zip of arrays": "for k, (u, v) in enumerate(zip(a, a)):\n    out[i] += u * v * k",
    "a store casts": "p = ht.private(1, np.int8)\np[0] = a[i]\nout[i] = p[0]",
    "assert and pass": "assert a[i] < 10, 'small'\npass\nout[i] = 1",
    "a comprehension's scope": "k = i\nt = [k for k in (7, 8)]\nout[i] = k + t[0]",
}


def results(device, kernel_of, formulas, size):
    """The formulas' values on a device, and under plain Python."""
    body = f"x = a[i]\nfor k, value in enumerate(({formulas},)):\n    out[k, i] = value"
    kernel, out = kernel_of(body, DEFINITIONS), np.zeros((len(DIFFERENCES), size), complex)
    device.launch(kernel, size, A, out)
    return kernel, out


@pytest.mark.parametrize("feature", AS_IN_PYTHON)
def test_expressions(device, kernel_of, feature):
    kernel, out = results(device, kernel_of, AS_IN_PYTHON[feature], len(A))
    expected = np.zeros_like(out)
    with np.errstate(over="ignore"):
        for i in range(len(A)):
            kernel(i, A, expected)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("feature", STATEMENTS)
def test_statements(device, kernel_of, feature):
    kernel, out, expected = kernel_of(STATEMENTS[feature]), np.zeros(5), np.zeros(5)
    device.launch(kernel, 5, A, out)
    for i in range(5):
        kernel(i, A, expected)
    assert_same_bits(out, expected)


def test_differences_from_python(device, kernel_of):
    formulas = ", ".join(f"({formula})" for formula, _ in DIFFERENCES)
    _, out = results(device, kernel_of, formulas, 1)
    for (formula, expected), actual in zip(DIFFERENCES, out[:, 0], strict=True):
        assert_same_bits(actual, complex(expected), formula)


def test_print_works_on_serial_alone(device, kernel_of, capsys):
    device.launch(kernel_of("print('cell', i, a[i], sep='|')"), 2, A, A.copy())
    expected = "cell|0|1.5\ncell|1|-2.0\n" if device.spec == "serial" else ""
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("x, y = a", "number of variables"),
        ("for x, y in zip(a, out, strict=True):\n    pass", "lengths differ"),
        ("for k in range(0, 5, i):\n    pass", "step of a range is zero"),
        ("for k in range(i):\n    pass\nout[i] = k", "never ran"),
    ],
)
def test_what_python_would_raise_is_a_fault(device, kernel_of, body, words):
    with pytest.raises(ht.LaunchError, match=f"index 0, .*{words}"):
        device.launch(kernel_of(body), 2, A, np.zeros(2))
