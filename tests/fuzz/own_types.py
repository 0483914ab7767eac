"""Random kernels that compute with dataclasses, NamedTuples, enums and structured arrays."""

import re

import numpy as np

from hetero.testing.kit.samples import scattered

from .expressions import Place, dtype
from .kernels import INDICES, PREAMBLE, Scalars

TYPES = """
import dataclasses
import enum
import functools
import itertools


@dataclasses.dataclass(frozen=True, order=True)
class Point:
    count: object
    weight: object

    @classmethod
    def level(cls, count, like):
        return cls(count, weight=type(like.weight)(2))

    @staticmethod
    def larger(a, b):
        return a if a.count > b.count else b

    @property
    def size(self):
        return abs(self.weight)

    @functools.cached_property
    def mirror(self):
        return Point(~self.count, self.weight)

    def __add__(self, other):
        if not isinstance(other, Point):
            return NotImplemented
        return Point(self.count + other.count, self.weight + other.weight)

    def __isub__(self, other):
        return Point(self.count - other.count, self.weight)

    def __rmul__(self, factor):
        return Point(self.count * factor, self.weight * factor)

    def __neg__(self):
        return Point(-self.count, -self.weight)

    def __abs__(self):
        return self.size

    def __bool__(self):
        return bool(self.count & 1)

    def __contains__(self, count):
        return count % 3 == self.count % 3

    def __call__(self, t, by=2):
        return self.weight * t + by

    def __getitem__(self, k):
        return self.count >> k

    def __iter__(self):
        yield self.count
        yield self.weight


@dataclasses.dataclass(frozen=True)
class Span:
    low: object
    high: object
    width: object = dataclasses.field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "width", self.high - self.low)

    def __radd__(self, point):
        return Point(point.count + self.width, point.weight)


class Colour(enum.Enum):
    RED = 1
    GREEN = 2
    BLUE = 3

    @property
    def is_warm(self):
        return self is Colour.RED

    def following(self):
        return Colour(self.value % 3 + 1)


class Level(enum.IntEnum):
    LOW = -2
    HIGH = 5


class Side(enum.IntFlag):
    WEST = 1
    EAST = 2
    NORTH = 4


class Mode(enum.Flag):
    READ = 1
    WRITE = 2


class Ray(NamedTuple):
    start: Point
    colour: Colour = Colour.GREEN

    def moved(self, by):
        return self._replace(start=self.start + by)


def mixed(x):
    if isinstance(x, Ray):
        return mixed(x.start) + 5 * mixed(x.colour)
    if isinstance(x, Point):
        return bits(x.count) - 3 * bits(x.weight)
    return np.int64(x.value)
"""

# A hole is a sort of object, or: {I} and {F}, numbers of the kernel's first two types; {N}, one of
# Python's ints; {B}, a condition; {E}, an element of a structured array that may be read.
FORMS = {
    "Point": """
        {Point} + {Point}; -{Point}; 3 * {Point}; {Point}.mirror; Point.level({I}, {Point})
        Point.larger({Point}, {Point}); dataclasses.replace({Point}, weight={F}); {Ray}.start
        Point(*{Point}); min({Point}, {Point}); max({Point}, {Point}, key=abs); {Ray}[0]
        sum(({Point}, {Point}), {Point}); {Point} + Span({I}, {I}); Point(weight={F}, count={I})
        sorted(({Point}, {Point}, {Point}), key=lambda p: p.count, reverse=True)[{N} % 3]
        functools.reduce(Point.larger, map(Point, ({I}, {I}), ({F}, {F})))
        Point(*dataclasses.astuple({Point})); Point({E}["count"], {E}["inner"]["weight"])
    """,
    "Ray": "{Ray}.moved({Point}); {Ray}._replace(colour={Colour}); Ray({Point}); Ray(*{Ray})",
    "Colour": "{Colour}.following(); {Ray}.colour; Colour({N} % 3 + 1)",
    "Level": "max({Level}, {Level}); Level(({N} & 1) * 7 - 2)",
    "Side": "{Side} | {Side}; {Side} & ~{Side}; {Side} ^ {Side}; Side({N} & 7)",
    "Mode": "{Mode} | {Mode}; {Mode} & {Mode}; ~{Mode}; Mode({N} & 3)",
    "I": """
        {Point}.count; {Point}[2]; Span({I}, {I}).width; {E}["count"]; {E}["row"][{N} % 3]
        sorted(({I}, {I}, {I}))[1]; sum(a * b for a, b in itertools.pairwise(({I}, {I}, {I})))
        tuple(itertools.accumulate(itertools.chain(({I},), ({I}, {I}))))[{N} % 3]
        max(a - b for a, b in itertools.permutations(({I}, {I})))
    """,
    "F": """
        {Point}.weight; abs({Point}); {Point}({F}); {Point}({F}, by={F}); {Ray}.start.size
        {E}["inner"]["weight"]; getattr({Point}, "weight")
    """,
    "int": """
        {Colour}.value; int({Side}); {Level} + {N} % 9; {Mode}.value; {Level} * {Level}
        sum(a ^ b for a, b in itertools.product(range({N} % 3), range(2)))
        sum(j for j in range({N} % 6) if j != {Level})
    """,
    "B": """
        {Point} < {Point}; {Point} >= {Point}; {Point} == {Point}; {Point}; {I} in {Point}
        {Colour} is {Colour}; {Colour} != {Colour}; {Colour}.is_warm; {Side} in {Side}; {Mode}
        {Colour} in (Colour.RED, {Colour}); {Level} < {N}; not {Side}; {Mode} in {Mode}
        ({I}, {N}) <= ({I}, {N}); any(p.count > {I} for p in ({Point}, {Point}))
    """,
}
LEAVES = {
    "Point": ["Point({I}, not_nan({F}))", "Point({I}, not_nan({F}))", "origin"],
    "Ray": ["Ray({Point}, {Colour})", "ray"],
    "Colour": ["Colour.RED", "Colour.BLUE", "Colour({N} % 3 + 1)"],
    "Level": ["Level.LOW", "(Level.HIGH if {N} & 1 else Level.LOW)"],
    "Side": ["Side.WEST", "Side.NORTH", "Side({N} & 7)"],
    "Mode": ["Mode.READ", "Mode({N} & 3)"],
}
STATEMENTS = """
    cells[i] = {E}; cells[i] = ({I}, ({I}, {I}, {I}), ({F},)); cells["inner"][i] = {E}["inner"]
    cells[i]["row"][1:] = {E}["row"][:2]; cells["row"][i] += {I}
"""


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(";")]


class OwnTypes(Scalars):
    """Scalar kernels, in which half of the expressions and statements have objects in them."""

    family, preamble = "types", PREAMBLE + TYPES

    def arguments(self):
        whole, real = (dtype(kind) for kind in self.stored[:2])
        fields = [("count", whole), ("row", whole, 3), ("inner", [("weight", real)])]
        cells = np.zeros((2, INDICES), np.dtype(fields, align=self.chance(80)))
        for field in (cells["count"], cells["row"], cells["inner"]["weight"]):
            field[...] = scattered(field.dtype.type, field.shape, self.random.randrange(2**16))
        point = f"Point({self.stored[0]}(7), {self.stored[1]}(-1.25))"
        own = {"origin": point, "ray": f"Ray({point}.mirror, Colour.BLUE)"}
        return super().arguments() | own | {"given": cells[0], "cells": cells[1]}

    def index_scope(self, outer, **changes):
        scope, (whole, real) = super().index_scope(outer, **changes), self.stored[:2]
        scope.writable += (
            Place('cells[i]["count"]', whole),
            Place('cells["row"][i, {}]', whole, 3),
            Place('cells["inner"]["weight"][i]', real),
        )
        return scope

    def filled(self, scope, form, depth):
        def hole(match):
            sort = match[1]
            if sort in LEAVES:
                return self.instance(scope, sort, depth)
            if sort == "E":
                return self.pick(["cells[i]", "given[i]", "given[order[i]]"])
            if sort == "N":
                return f"({self.pick(['i', 'i', 'i // 3', 'i + n', self.leaf(scope, 'int')])})"
            return self.value(scope, self.stored["IF".index(sort)], depth)

        return re.sub(r"\{(\w+)\}", hole, form)

    def instance(self, scope, sort, depth):
        if depth <= 0 or self.budget <= 0 or self.chance(25):
            names = [name for name, its in scope.objects.items() if its == sort]
            return self.filled(scope, self.pick(names * 6 + LEAVES[sort]), 0)
        self.budget -= 1
        if self.chance(20):
            one, other = (self.instance(scope, sort, depth - 1) for _ in "ab")
            if self.chance(30):
                return f"({one}, {other})[{self.subscript(scope, 2)}]"
            return f"({one} if {self.condition(scope, depth - 1)} else {other})"
        return f"({self.filled(scope, self.pick(_forms(FORMS[sort])), depth - 1)})"

    def has_objects(self, scope):
        return "i" in scope.variables and self.budget > 0 and self.chance(50)

    def value(self, scope, kind, depth=2):
        sort = {self.stored[0]: "I", self.stored[1]: "F"}.get(kind, kind)
        if depth <= 0 or sort not in FORMS or not self.has_objects(scope):
            return super().value(scope, kind, depth)
        self.budget -= 1
        return f"{kind}({self.filled(scope, self.pick(_forms(FORMS[sort])), depth - 1)})"

    def condition(self, scope, depth=1):
        if depth <= 0 or not self.has_objects(scope):
            return super().condition(scope, depth)
        self.budget -= 1
        return f"({self.filled(scope, self.pick(_forms(FORMS['B'])), depth - 1)})"

    def block(self, scope, depth, length):
        if "i" not in scope.variables or (scope.objects and self.chance(70)):
            return super().block(scope, depth, length)
        name, sort = self.name("o"), self.pick(["Point", "Point", "Ray", *LEAVES])
        lines = [f"{name} = {self.instance(scope, sort, 1)}"]
        scope.objects = scope.objects | {name: sort}
        lines += super().block(scope, depth, length)
        return [*lines, f"trace[0, 2, i] += mixed({name})"]

    def assign(self, scope, depth):
        if not scope.objects or self.chance(25):
            return super().assign(scope, depth)
        name = self.pick(list(scope.objects))
        updates = {"Point": ["+=", "-="], "Side": ["|=", "^="], "Mode": ["&=", "^="]}
        operator = self.pick(["=", *updates.get(scope.objects[name], [])])
        return [f"{name} {operator} {self.instance(scope, scope.objects[name], 2)}"]

    def store(self, scope, depth):
        if not scope.objects or self.chance(40):
            return super().store(scope, depth)
        if self.chance(50):
            return self.assign(scope, depth)
        return [self.filled(scope, self.pick(_forms(STATEMENTS)), 1)]
