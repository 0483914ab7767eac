"""Whole random kernels, with their spaces and arguments."""

import re

import numpy as np

import hetero as ht
from hetero.testing.kit.samples import edges, scattered

from .expressions import Place, Scope, dtype
from .sample import Sample
from .statements import ATOMICS, ROW, Statements, indented

INDICES = 100
"""No space has more."""

PREAMBLE = """\
import math
from typing import NamedTuple

import numpy as np

import hetero as ht


class Pair(NamedTuple):
    first: object
    second: object

    @property
    def last(self):
        return self[-1]

    def swapped(self):
        return Pair(self.second, self.first)

    def __add__(self, other):
        return Pair(self.first + other.second, self.second)


def twice(f, x):
    return f(f(x))


def flip(cells, index, bits):
    old = np.int64(0)
    while (found := ht.atomic.compare_and_swap(cells, index, old, old ^ bits)) != old:
        old = found


def tame(x):
    return abs(x) if 0.01 < abs(x) < 30 else type(x)(1.5)


def not_nan(x):
    return x if x == x else type(x)(1)


def bits(x):
    if isinstance(x, np.complexfloating):
        return bits(x.real) - 3 * bits(x.imag)
    kind = x.dtype.itemsize if isinstance(x, np.generic) else 0
    if isinstance(x, (float, np.floating)):
        return not_nan(np.float64(x)).view(np.int64) ^ kind
    return np.int64(x) ^ kind << 56
"""


class Scalars(Statements):
    """Kernels over a line or a plane, launched or reduced."""

    family, preamble = "scalars", PREAMBLE

    def sample(self, count, size):
        arguments = self.arguments()
        self.scatters = self.chance(8)  # a check for races doubles the time to compile
        self.results, space = self.space()
        kernels = {}
        for k in range(count):
            self.begin(size)
            head = [*self.some_helpers(), f"def kernel{k}(index, {', '.join(arguments)}):"]
            kernels[k] = "\n".join([*head, *indented(self.kernel())])
        layout = self.random.randrange(2**16)
        return Sample(self.family, self.preamble, kernels, space, arguments, self.results, layout)

    def arguments(self):
        data = np.random.default_rng(self.random.randrange(2**16))
        arguments = {"n": int(data.integers(0, 9)), "x": float(data.normal())}
        arguments["order"] = data.permutation(INDICES)
        arguments["trace"] = np.zeros((2, ROW, INDICES), np.int64)
        arguments["tally"] = np.zeros((len(ATOMICS), ROW), np.int64)
        arguments["near"] = np.zeros((2, ROW, INDICES))
        for k, kind in enumerate(self.stored):
            scalar = dtype(kind).type
            values = scattered(scalar, 3 * INDICES, data.integers(2**16))
            arguments[f"u{k}"] = values[0]
            values[data.integers(0, len(values), 16)] = edges(scalar)
            arguments[f"a{k}"] = values
            arguments[f"out{k}"] = scattered(scalar, (2 + ROW, INDICES))
        return arguments

    def uniform_scope(self):
        """What is the same for every index."""
        variables = {"n": "int", "x": "float"} | {f"u{k}": t for k, t in enumerate(self.stored)}
        readable = tuple(Place(f"a{k}[{{}}]", kind, INDICES) for k, kind in enumerate(self.stored))
        return Scope(variables, frozenset({"tally"}), readable)

    def index_scope(self, outer, **changes):
        """Adds the index `i`, and cells that are reached from it by runs, strides and gathers."""
        scope = outer.inner(writable=(), row="trace[0, :, i]", **changes)
        scope.variables["i"] = "int"
        scope.fixed |= {"i"}
        for k, kind in enumerate(self.stored):
            reads = ["i", "i + {}", "2 * i + {}", "order[i]", f"{INDICES} - i"]
            reads += [self.pick(["(i + {}) % (n + 20)", "(i - 1) % 50", "i // 3", "max(i - 2, 0)"])]
            writes = ["0, i", "1, order[i]" if self.scatters else "1, i", "2 + {}, i", "2 + {}, i"]
            scope.readable += tuple(Place(f"a{k}[{each}]", kind, 9) for each in reads)
            scope.writable += tuple(Place(f"out{k}[{each}]", kind, ROW) for each in writes)
        scope.writable += (Place("trace[0, {}, i]", "np.int64", ROW),)
        return scope

    def space(self):
        """The types that a reduction sums, and the indices."""
        results = (self.pick(self.kinds), self.pick(self.stored)) if self.chance(8) else ()
        space = range(self.pick([0, 0, 3]), self.pick([67, 67, 96, 39, 21]))
        self.first = ["i = index"]
        if self.chance(20):
            space = self.pick([(5, 19), (2, 48), (13, 3)])
            self.first = [f"i = index[0] * {space[1]} + index[1]"]
        elif self.chance(60 if results else 10):
            start = self.pick([ht.BLOCK - 40, 5 * ht.BLOCK - 3, -50, 2**40])
            step = self.pick([1, 1, 3])
            space = range(start, start + 90 * step, step)
            self.first = [f"i = (index - {start}) // {step}"]
        elif self.chance(20 if results else 1):
            space = range(2 * ht.BLOCK + 99)
            idle = " ".join(["return", *(f"{kind}(0)," for kind in results)])
            self.first = ["if index % 499:", f"    {idle}", "i = index // 499"]
        return results, space

    def kernel(self):
        scope = self.index_scope(self.uniform_scope(), results=list(self.results))
        names = [self.name("v") for _ in self.stored]
        loads = [f"{name} = a{k}[i]" for k, name in enumerate(names)]
        scope.variables |= zip(names, self.stored, strict=True)
        lines = self.block(scope, 3, self.budget)
        lines += self.observe(scope, [name for name in names if is_assigned(name, lines)])
        return [*self.first, *loads, *lines, *[self.returning(scope)] * bool(self.results)]


def is_assigned(name, lines):
    return any(re.match(rf" *(\w+, )?{name}(, \w+)? \S?= ", line) for line in lines)


class Groups(Scalars):
    """Kernels over work-groups."""

    family = "groups"

    def space(self):
        self.groups = ht.groups(*self.pick([(3, 32), (4, 21), (7, 5), (1, 70)]))
        return (), self.groups

    def kernel(self):
        size = self.groups.size
        scope = self.uniform_scope()
        scope.variables["g"] = "int"
        scope.fixed |= {"g"}
        scope.results, scope.row = [], "trace[1, :, g]"
        scope.writable = (Place("trace[1, {}, g]", "np.int64", ROW),)
        self.tiles = [Place(f"tile{k}[{{}}]", self.pick(self.stored), size) for k in range(2)]
        self.kept = Place("kept[item]", self.pick(self.stored))
        self.items_head = ["for item in index.items():", f"    i = g * {size} + item"]
        lines = ["g = index.index", f"kept = index.private({self.kept.kind})"]
        lines += [f"tile{k} = index.local({size}, {t.kind})" for k, t in enumerate(self.tiles)]
        lines += self.items_head
        for tile in self.tiles:
            value = self.value(self.index_scope(scope), tile.kind, 1)
            some = f"if item % {self.pick([2, 3, 7])}: " * self.chance(30)  # the rest stay zero
            lines += [f"    {some}{tile.template.format('item')} = {value}"]
        lines += self.phases(scope, 2)
        if self.chance(60):
            lines += self.collective(scope, size)
        return lines + self.items(scope)

    def collective(self, scope, size):
        """Of integers, which add up alike in any order."""
        value, name = self.value(self.index_scope(scope), self.stored[0], 1), self.name("v")
        lines = [f"own = index.private({self.stored[0]})", *self.items_head]
        lines += [f"    own[item] = {value}"]
        op = self.pick(['"sum"', '"min"', '"max"', "lambda a, b: a ^ b"])
        if self.chance(40):
            seen = ["    trace[0, 1, i] ^= bits(running[item])"]
            return [*lines, f"running = index.scan(own, {op})", *self.items_head, *seen]
        source = self.subscript(scope, size)
        call = self.pick(
            [f"reduce(own, {op})", f"broadcast(own, {source})", "any(own)", "all(own)"]
        )
        return [*lines, f"{name} = index.{call}", *self.observe(scope, [name])]

    def phases(self, scope, depth):
        """Items loops, among code that runs once for the group and may branch or loop on them."""
        lines = []
        for _ in range(self.random.randrange(1, 3)):
            once = scope.inner(readable=scope.readable + tuple(self.tiles))
            once.writable += (self.pick(self.tiles),)
            lines += self.block(once, 1, self.random.randrange(2))
            scope.variables = once.variables
            if depth and self.budget > 0 and self.chance(40):
                heads = [f"if {self.condition(once)}:", f"for turn in {self.range(once)}:"]
                lines += [self.pick(heads), *indented(self.phases(scope.inner(), depth - 1))]
            else:
                lines += self.items(scope)
            if self.budget <= 0:
                break
        return lines

    def items(self, outer):
        """One items loop: it writes its own cell of one tile, and reads any cell of the other."""
        self.budget -= 4
        scope = self.index_scope(outer, results=None, exits=("continue",))
        scope.variables["item"] = "int"
        scope.fixed |= set(scope.variables)
        written, read = self.tiles[:: self.pick([1, -1])]
        own = written._replace(template=written.template.format("item"))
        names, places = [self.name("v"), self.name("v")], [read, self.kept]
        lines = [f"{', '.join(names)} = {', '.join(self.cell(scope, each) for each in places)}"]
        scope.variables |= zip(names, [read.kind, self.kept.kind], strict=True)
        scope.readable += (read,) * 3
        scope.writable += (own, self.kept) * 2
        lines += self.block(scope, 2, self.random.randrange(1, 3))
        lines += [
            f"{self.pick([own, self.kept]).template} = {self.value(scope, self.stored[0], 1)}"
        ]
        return self.items_head + indented(lines + self.observe(scope, names))
