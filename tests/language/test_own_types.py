"""Dataclasses, NamedTuples, enums and sequences of fixed length mean what they mean to Python."""

import dataclasses
import enum
import functools
import itertools
import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_same_bits

X = np.array([1.5, -2.25, 4.0, 0.0, 1.5, 0.375])


@dataclass(frozen=True, slots=True)
class Vector:
    x: float
    y: float = 1.0

    def __add__(self, other):
        if not isinstance(other, Vector):
            return NotImplemented
        return Vector(self.x + other.x, self.y + other.y)

    def __radd__(self, zero):
        return self

    def __isub__(self, other):
        return Vector(self.x - other.x, -7.0)

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor)

    __rmul__ = __mul__

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y

    def __neg__(self):
        return self * -1

    def __abs__(self):
        return math.sqrt(self @ self)

    def __bool__(self):
        return bool(self.x > 1)

    def __len__(self):
        return 2

    def __iter__(self):
        yield self.x
        yield self.y

    def __getitem__(self, k):
        return (self.x, 2 * self.y)[k]

    def __contains__(self, value):
        return value == self.x

    def __call__(self, t, *, shift=0):
        return self.x + t * self.y + shift

    def __float__(self):
        return float(self.x)

    @property
    def slope(self):
        return self.x / self.y

    @classmethod
    def diagonal(cls, x):
        return cls(x, x)


@dataclass(frozen=True, order=True)
class Ranked:
    score: float
    vector: Vector = field(compare=False)
    double: float = field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "double", 2 * self.score)

    @functools.cached_property
    def half(self):
        return self.score / 2


class Angle(NamedTuple):
    turns: float

    def __neg__(self):
        return Angle(1 - self.turns)

    def __abs__(self):
        return self.turns % 1

    def __eq__(self, other):
        return abs(self) == abs(other)

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __radd__(self, other):
        return 100 + self.turns


class Cell(enum.IntEnum):
    FLUID = 0
    WALL = 1
    INLET = 200


class Side(enum.IntFlag):
    WEST = 1
    EAST = 2
    NORTH = 4


class Phase(enum.Enum):
    SOLID = "solid", 900.0
    LIQUID = "liquid", 1000
    GAS = "gas", 0.5

    def __init__(self, word, density):
        self.density = density

    def warmed(self):
        return Phase.LIQUID if self is Phase.SOLID else Phase.GAS


UNIT, RANKS = Vector(0.5, 0.25), (Ranked(2.0, Vector(1.0)), Ranked(1.0, Vector(3.0)))


def scaled(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return 2 * function(*arguments, **keywords)

    return wrapper


@scaled
def affine(x, *, offset):
    return x + offset


def dataclass_operators(i, x, a):
    v = Vector(x, y=i + 1.0)
    w = 2.0 * v + UNIT * x + -v
    w -= v
    first, second = w
    return (
        *(first, second, abs(v), v @ UNIT, len(v), v[i % 2], v[-1], 1.5 in v, 4 not in v),
        *(v(2, shift=x), UNIT(x), float(v), v.slope, UNIT.slope, Vector.diagonal(x).y),
        *(1 if v else 2, not v, bool(v), v == Vector(1.5), v != Vector(1.5), sum([v, v]).x),
        *(dataclasses.replace(v, y=x).y, *dataclasses.astuple(v), (v + Angle(x))),
    )


def dataclasses_where_paths_meet(i, x, a):
    v = UNIT if x > 1 else Vector(0, x)
    for k in range(i):
        v = v * 0.5 + Vector(a[k])
    chosen = RANKS[i % 2]
    best = max(Ranked(x, v), chosen)
    return v.x, v.y, best.vector.slope, best.double, best.half, chosen <= Ranked(1.0, v)


def tuple_operators(i, x, a):
    angle = Angle(x)
    return (
        *(abs(-angle), angle == Angle(0.5), angle != Angle(0.5), Angle(0.4) < angle),
        *((angle, 1) == (Angle(0.5), 1), Angle(0.0) in (angle,), (x, i) < (1.5, 2), [x] >= [x, 1]),
        min((x, 0), (1.5, i))[1],
    )


def int_enums(i, x, a):
    byte = np.uint8(100 * (i % 3))
    cell = Cell.INLET if x > 2 else Cell(i % 2)
    kept = byte
    if i == 4:
        kept = Cell.WALL
    count = 0
    count += cell
    return (
        *(cell, cell.value, cell is Cell.WALL, cell == byte, ~(byte == Cell.FLUID), kept, count),
        *(byte + Cell.INLET, cell * x, -cell, a[Cell.WALL], (4, 5)[Cell.WALL], 1 if cell else 0),
        *(np.where(x > 0, cell, Cell.WALL), np.sqrt(cell), max(cell, Cell.WALL), int(cell)),
        *(cell in (Cell.WALL, Cell.INLET), Cell.FLUID < cell < Cell.INLET, sum(Cell), len(Cell)),
    )


def flags(i, x, a):
    sides = Side(i)
    if x > 1:
        sides |= Side.NORTH
    sides &= ~Side.WEST
    return (
        *(sides, ~sides, Side.EAST in sides, 1 if sides & Side.EAST else 0, sides.value),
        *(np.uint8(i) & (Side.WEST | Side.NORTH), i & Side.EAST, sides == Side.NORTH),
    )


def plain_enums(i, x, a):
    phase = Phase.SOLID if x < 0 else Phase.LIQUID
    for _ in range(i // 2):
        phase = phase.warmed()
    return (
        *(phase.density, phase is Phase.GAS, phase != Phase.SOLID, phase in (Phase.GAS,)),
        *(tuple(Phase)[i % 3].density, sum(p.density for p in Phase), Phase.GAS.name == "GAS"),
    )


def sorting(i, x, a):
    values = [x, a[0], a[1], 0.375, a[2]]
    by_size = sorted(enumerate(values), key=lambda pair: abs(pair[1]), reverse=True)
    vectors = sorted([Vector(x, 2), UNIT], key=operator.attrgetter("slope"))
    pairs = sorted([(x, 3), (1.5, 2), (x, i)])
    return (
        *sorted(values),
        sorted(a)[1],
        *(k for k, _ in by_size),
        vectors[0].y,
        *(k for _, k in pairs),
    )


def combinatorics(i, x, a):
    values, total = (x, 2.0, a[2]), 0
    for p, q in itertools.product(range(i), range(1, 2 * i, 3)):
        total = total * 3 + p - q
    return (
        total,
        sum(p * q for p, q in itertools.combinations(values, 2)),
        sum(k * (p - q) for k, (p, q) in enumerate(itertools.permutations(values, 2))),
        sum(map(math.prod, itertools.combinations_with_replacement(values, 2))),
        sum(itertools.starmap(operator.sub, itertools.pairwise(values))),
        sum(p * q for p, q in itertools.product(values, (1, i))),
        *itertools.accumulate(itertools.chain(values, [1])),
        functools.reduce(lambda p, q: p * x + q, values),
        affine(x, offset=i),
    )


def generators_of_any_length(i, x, a):
    return (
        sum(a[k] * x for k in range(i)),
        sum(v * k for k, v in enumerate(a) if k != i if v > 0),
        any(v == x for v in a if v < 1),
        max(abs(v - x) for v in a),
        min((a[k] for k in range(i)), default=9.0),
        max(a),
        sum(a[k] for k in range(4) if a[k] > x),
        min((v for v in (x, a[0], a[1]) if v > 1), default=0),
        min((a[k], k) for k in range(3) if k != 1)[1],
        max(np.int64(i), 2.5) + max(np.float32(x), a[0] / 7),
    )


@ht.kernel
def tabulate(i, function, a, out):
    for k, value in enumerate(function(i, a[i], a)):
        out[i, k] = value


@pytest.mark.parametrize(
    "function",
    [
        *(dataclass_operators, dataclasses_where_paths_meet, tuple_operators),
        *(int_enums, flags, plain_enums, sorting, combinatorics, generators_of_any_length),
    ],
)
def test_same_as_python(device, function):
    expected = np.array([function(i, x, X) for i, x in enumerate(X)], float)
    out = np.zeros_like(expected)
    device.launch(tabulate, len(X), function, X, out)
    np.testing.assert_array_equal(out, expected)


@dataclass(frozen=True)
class Table:
    values: np.ndarray
    line: Vector
    phase: Phase = Phase.GAS

    def __setitem__(self, k, value):
        self.values[k] = value

    def __getitem__(self, k):
        return self.line(self.values[k]) * self.phase.density


@ht.kernel
def update(i, table):
    table[i] += 1


def test_a_dataclass_is_an_argument_whose_numbers_compile_nothing(device):
    for slope in (2.0, 3.0):
        table, before = Table(X.copy(), Vector(1.0, slope)), device.compile_seconds
        device.launch(update, len(X), table)
        assert_same_bits(table.values, (1 + slope * X) * 0.5 + 1)
    assert device.compile_seconds == before


def test_a_dataclass_is_reduced_field_by_field(device):
    total = device.reduce(lambda i, a: Vector(a[i], i * 1.0), len(X), X)
    assert total == Vector(X.sum(), 15.0)


def test_a_value_that_no_member_has_is_an_error(device):
    with pytest.raises(ht.LaunchError, match="no member has this value"):
        device.launch(tabulate, 3, lambda i, x, a: (Cell(i),), X, np.zeros((3, 1)))


def test_a_changed_method_is_noticed(device, monkeypatch):
    def formulas(i, x, a):
        return (-Angle(x)).turns, -Vector(x).slope

    out = np.zeros((1, 2))
    device.launch(tabulate, 1, formulas, X, out)
    monkeypatch.setattr(Angle, "__neg__", lambda self: Angle(7.0))
    monkeypatch.setattr(Vector, "slope", property(lambda self: 8.0))
    device.launch(tabulate, 1, formulas, X, out)
    assert out.tolist() == [[7, -8]]
