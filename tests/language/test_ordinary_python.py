"""Python written with no thought of kernels gives Python's answer or a `KernelError`."""

import numpy as np
import pytest

import hetero as ht

DEFINITIONS = """
import collections, dataclasses, decimal, enum, fractions, statistics

TABLE, GRID, WORDS, BIG = {0: 5, 1: 6, 2: 7}, np.arange(3.0), {"a", "b"}, 10**30
SEEN = []

class Colour(enum.IntEnum):
    RED = 1

@dataclasses.dataclass
class Box:
    side: float = 2.0

    def area(self):
        return self.side**2

    def __call__(self, x):
        return x * self.side

class Vector(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __len__(self):
        return 0

    def __eq__(self, other):
        return True

    @staticmethod
    def unit():
        return Vector(1.0, 0.0)

    @classmethod
    def both(cls, x):
        return cls(x, x)

class Odd(int):
    def __mul__(self, other):
        return 1

class Clamped(collections.namedtuple("Base", "x")):
    def __new__(cls, x):
        return super().__new__(cls, min(x, 1))

BOX, ODD = Box(), Odd(3)

def plus_one(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs) + 1
    return wrapper

@plus_one
def decorated(x):
    return 2 * x

@functools.cache
def remembered(x):
    return 3 * x

def generator(x):
    yield x
    yield 2 * x

async def coroutine(x):
    return x

def positional(x, /, **rest):
    return x + len(rest)

def sometimes(x):
    if x > 1:
        return x

def bump(out, i):
    out[i] += 1
    return out[i]
"""

EXPRESSIONS = """
TABLE[i] ; TABLE.get(i, 0) ; TABLE[1] ; GRID[i] ; GRID.sum() ; len(WORDS) ; "a" in WORDS
BIG % 7 ; BIG * x ; 2**70 // 2**69 ; (1 << 64) > i ; -(2**63) - 1 < 0 ; 10**-2 ; 1e308 * 10 > x
Colour.RED + i ; BOX.side * x ; BOX.area() ; BOX(x) ; Box(x).side ; ODD * i ; Clamped(x).x
(Vector(x, 1) + Vector(2, x))[1] ; len(Vector(x, x)) ; bool(Vector(x, x)) ; Vector.unit().x
Vector(x, 1) == Vector(2, 3) ; Vector.both(x).y ; Vector(x, 2)._asdict()["y"] ; len(Vector._fields)
decorated(x) ; remembered(i) ; sum(generator(x)) ; positional(x, y=2) ; positional(1, **{"x": 1})
sometimes(x) or 0 ; sometimes(x) is None ; functools.partial(max, 1)(x) ; (lambda *v: len(v))(*a)
functools.reduce(operator.add, (x, i)) ; operator.sub(x, i) ; sum(map(abs, (x, i)))
sum(filter(None, (x, i))) ; sorted((x, i))[0] ; sum(itertools.chain((x,), (i,))) ; next(iter(a))
statistics.mean((1, 2)) ; float(fractions.Fraction(i, 4)) ; float(decimal.Decimal(i))
len(str(i)) ; len(f"{x}") ; int("12") ; float("inf") ; ord("a") ; len("ab" * i) ; "abc"[i] == "b"
int("11", 2) ; hash(i) ; i.bit_length() ; x.is_integer() ; x.item() ; x.astype(np.int8) ; x.ndim
a.sum() ; a.max() ; a[1:][0] ; a[::-1][i] ; (a * 2)[i] ; a.T[i] ; a[...][i] ; a[None][0, i]
a[[0, 1]][0] ; a[a > 0][0] ; np.dot(a, a) ; np.sum(a) ; np.zeros(3)[i] ; np.array([x, 1])[0]
max(a) ; min(a) ; x in a ; any(a) ; tuple(a)[i] ; sum(v * v for v in a)
len([v for v in a if v > 0])
a is out ; a is a ; i is None ; x is x ; len(a[True]) ; a.itemsize ; a.strides[0]
a.dtype == np.float64
(x, 1) < (x, 2) ; (i, 2) >= (1, 2) ; (1, 2).index(2) ; (i, 1).count(1) ; [i] == (i,)
[1] + [2] == [1, 2]
isinstance([i], tuple) ; isinstance([i], list) ; type((i,)) is tuple ; isinstance(a, np.ndarray)
len({i, 1}) ; {k: x for k in (1, 2)}[1] ; len((1, 2, 3)[i:]) ; len((1,) * i) ; (1, 2, 3)[True]
len(range(i)) ; range(5, 9)[i] ; i in range(1, 3) ; sum(range(i)) ; max(range(i + 1))
bool(range(i))
round(x, 1) ; round(i, -1) ; pow(i, 2, 3) ; max((), default=x) ; sum((x, i), start=1)
np.round(x, 1)
math.gcd(i, 4) ; math.factorial(i) ; math.isclose(x, 1.5) ; math.fsum((x, i)) ; math.ldexp(x, i)
math.frexp(x)[1] ; math.modf(x)[0] ; math.isqrt(i) ; math.remainder(x, 2) ; math.dist((x,), (i,))
np.add(x, i) ; np.sqrt(4.0, dtype=np.float32) ; np.finfo(x.dtype).eps ; np.isclose(x, 1.5)
np.float64()
getattr(BOX, "side") ; hasattr(x, "real") ; callable(abs) ; eval("1") ; len(locals()) > 0
id(a) > 0
bump(out, i) + out[i] ; out[i] + bump(out, i) ; max(bump(out, i), bump(out, i)) ; 0 * bump(out, i)
x and "yes" == "yes" ; (None if i else 1) is None ; (abs if i else float)(x) ; (a if i else out)[i]
("a" if i else "b") == "a" ; len((1, 2) if i else (1,)) ; bool(()) ; bool("") ; not None
... is ...
"""

STATEMENTS = [
    "x = [1]\nx.append(2)\nout[i] = len(x)",
    "x = [1]\ny = x\nx += [2]\nout[i] = len(y)",
    "x = [1]\ny = x\nx *= 2\nout[i] = len(y)",
    "p = ht.private(2, float)\nq = p\np += 1\nout[i] = q[0]",
    "p = ht.private(2, float)\np[:] = 3\nout[i] = p[1]",
    "p = ht.private((2, 2), float)\np[0] = 3\nout[i] = p[0, 1]",
    "p = ht.private(1, float)\nfor k in range(i + 1):\n q = p\n p = ht.private(1, float)\n"
    " q[0] += 1\n out[i] += q[0] + p[0]",
    "g = (v for v in (1, 2))\nout[i] = sum(g) + sum(g)",
    "z = zip((1, 2), (3, 4))\nout[i] = len(list(z)) + len(list(z))",
    "r = reversed((1, 2))\nfor u in r:\n for v in r:\n  out[i] += u * v",
    "k = 1\ng = (v * k for v in (1, 2))\nk = 5\nout[i] = sum(g)",
    "g = (bump(out, i) for _ in (1, 2))\nout[i] = 10\nout[i] = sum(g)",
    "fs = [lambda: k for k in (1, 2)]\nout[i] = fs[0]()",
    "fs = [lambda k=k: k for k in (1, 2)]\nout[i] = fs[0]()",
    "t = 0\n[t := t + v for v in (1, i)]\nout[i] = t",
    "t = 0\ndef add():\n nonlocal t\n t += i\nadd()\nout[i] = t",
    "def make(v):\n w = v\n f = lambda: w\n if v:\n  w = 7\n return f\nout[i] = make(i)()",
    "@plus_one\ndef f(v):\n return v\nout[i] = f(i)",
    "global BIG\nBIG = 3\nout[i] = BIG",
    "SEEN.append(i)\nout[i] = 1",
    "BOX.side = 2.0\nout[i] = BOX.side",
    "import math as m\nout[i] = m.pi",
    "class Local:\n v = 3\nout[i] = Local.v",
    "x = 1\ndel x\nx = 2\nout[i] = x",
    "match i:\n case 1:\n  out[i] = 5\n case _:\n  out[i] = 6",
    "with np.errstate(all='ignore'):\n out[i] = a[i]",
    "try:\n out[i] = 1\nfinally:\n out[i] += 1",
    "while i > 5:\n pass\nelse:\n out[i] = 1",
    "for out[i] in range(3):\n pass",
    "for c in 'ab':\n out[i] += c == 'a'",
    "for k in TABLE:\n out[i] += k",
    "for k in itertools.count():\n if k > i:\n  break\nout[i] = k",
    "for p, q in itertools.product(range(2), range(i)):\n out[i] += p + q",
    "k = 0\nk, out[k] = i, a[k]\nout[i] += k",
    "abs = lambda v: 7\nout[i] = abs(a[i])",
    "coroutine(i).close()\nout[i] = 1",
    "print(bump(out, i), end='')",
    "assert bump(out, i)",
    "x = ()\nfor k in range(i):\n x += (k,)\nout[i] = len(x)",
    "r = range(i)\nr = r[::-1]\nfor k in r:\n out[i] = k",
]

BODIES = STATEMENTS + [
    f"x = a[i]\nout[i] = {expression}"
    for line in EXPRESSIONS.strip().splitlines()
    for expression in line.split(" ; ")
]


@pytest.mark.parametrize("body", BODIES)
def test_right_or_refused(device, kernel_of, body):
    a, out, expected = np.array([1.5, -2.25, 4.0]), np.zeros(3), np.zeros(3)
    plain = kernel_of(body, DEFINITIONS)
    for i in range(3):
        plain(i, a, expected)
    try:
        device.launch(kernel_of(body, DEFINITIONS), 3, a, out)
    except ht.KernelError as refusal:
        assert "module1.py" in str(refusal)
    else:
        np.testing.assert_array_equal(out, expected)
