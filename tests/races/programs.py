"""Random kernels whose indices may or may not race, with arguments that are views of one array."""

import random
import re
from dataclasses import dataclass
from textwrap import indent

import numpy as np

import hetero as ht

FAMILIES = [
    ["int64"],
    ["int64", "int32", "uint32", "int16"],
    ["int32"],
    ["uint8"],
    ["float64"],
    ["float32"],
    ["float64", "complex128"],
]
"""The types that the views of one array may have. The first is the array's own."""
NAMES = "a", "b", "c"
LONG = ht.BLOCK + 77


@dataclass
class Program:
    """`kernel(index, s, table, a, b, c)`: a small int, a read-only table of ints, and the views."""

    source: str
    space: object
    reduces: bool
    family: list[str]
    arrays: list[tuple[str, int]]
    """The type and the number of axes of each view."""
    length: int
    """How long the views are, at least."""


class Writer:
    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.family = draw.choice(FAMILIES)
        self.mode = draw.choices(["line", "plane", "groups", "reduction"], [4, 3, 5, 0.5])[0]
        flat = self.mode == "reduction"
        self.arrays = [(draw.choice(self.family), draw.choice([1, 1, 2 - flat])) for _ in NAMES]
        self.variables, self.locals = [], []
        self.daring = draw.choice([0, 0.1, 0.3, 0.6])
        """How often an access strays from its array's usual subscripts."""
        self.homes = {}

    def program(self):
        draw, space = self.random, None
        if self.mode == "groups":
            count, size = draw.choice([1, 3, 5]), draw.choice([4, 8, 24, (2, 8), (3, 4)])
            space, self.count = ht.groups(count, size), count * int(np.prod(size))
            lines = self.group(size)
        elif self.mode == "plane":
            rows, width = draw.randint(2, 6), draw.choice([3, 8, 19])
            space, self.count = (rows, range(1, width + 1)), rows * width
            self.variables, self.coordinates = ["i", "j"], ["i", "j"]
            lines = ["i, j = index", f"n = i * {draw.choice([width, width, width - 1, 's'])} + j"]
            lines += self.block(draw.randint(1, 4))
        else:
            self.count = LONG if self.mode == "reduction" else draw.choice([2, 7, 33, 150])
            space = draw.choice([self.count, range(2, self.count + 2), range(self.count, 0, -1)])
            self.variables, self.coordinates = ["n"], ["n // 8", "n % 8"]
            lines = ["n = index", *self.block(draw.randint(1, 2 if self.count == LONG else 4))]
        lines += ["return n"] * (self.mode == "reduction")
        source = "def kernel(index, s, table, a, b, c):\n" + indent("\n".join(lines), "    ")
        length = 3 * self.count + 24
        return Program(source, space, self.mode == "reduction", self.family, self.arrays, length)

    def group(self, size):
        draw, items = self.random, int(np.prod(size))
        self.arrays = [*self.arrays, (self.family[0], 1)]
        self.locals = ["tile"]
        lines = [f"tile = index.local({3 * items + 24}, np.{self.family[0]})", "g = index.index"]
        self.items = items
        for _ in range(draw.randint(1, 3)):
            repeated = draw.random() < 0.3
            self.variables = ["g", "k"] + ["turn"] * repeated
            self.coordinates, self.homes["tile"] = ["g", "k"], None
            flat = "k = item" if isinstance(size, int) else f"k = item[0] * {size[1]} + item[1]"
            body = [flat, f"n = g * {items} + k", *self.block(draw.randint(1, 3))]
            loop = ["for item in index.items():", *_indented(body)]
            if draw.random() < 0.3:
                self.variables = ["g"]
                loop += [f"m = g * {items}", *(x.replace("§", "m") for x in self.statement("§"))]
            lines += ["for turn in range(s):", *_indented(loop)] if repeated else loop
        self.arrays.pop()
        return lines

    def block(self, count, depth=0):
        draw, lines = self.random, []
        for _ in range(count):
            kind = draw.choices(
                ["plain", "if", "loop", "exit"], [6, 2 - depth, 1 - depth // 2, 0.3]
            )
            if kind == ["if"]:
                lines += [f"if {self.condition()}:", *_indented(self.block(2 - depth, depth + 1))]
                lines += ["else:", *_indented(self.block(1, 2))] * (draw.random() < 0.3)
            elif kind == ["loop"] and "t" not in self.variables:
                self.variables.append("t")
                bound = draw.choice(["2", "s", "3", "table[n] % 3"])
                lines += [f"for t in range({bound}):", *_indented(self.block(1, depth + 1))]
                self.variables.pop()
            elif kind == ["exit"] and self.mode != "reduction":
                leave = "continue" if self.locals or "t" in self.variables else "return"
                lines += [f"if {self.condition()}:", f"    {leave}"]
            else:
                lines += self.statement("n")
        return lines

    def condition(self):
        draw, v = self.random, self.random.choice(self.variables)
        return draw.choice(
            [
                f"{v} % 2 == s % 2",
                f"({' + '.join(self.coordinates)}) % 2",
                f"{v} < s",
                f"{v} == {draw.randint(0, 3)}",
                f"{v} >= 2 and n < {self.count // 2}",
                f"{v} < 1 or n > s",
                "table[n] % 3 == 0",
                f"{self.cell(draw.randrange(len(self.arrays)), 'n')}.real > 4",
            ]
        )

    def statement(self, n):
        draw, k = self.random, self.random.randrange(len(self.arrays))
        name, dtype = [*NAMES, "tile"][k], np.dtype(self.arrays[k][0])
        is_integer, cell = dtype.kind in "iu", self.cell(k, n)
        other = self.cell(draw.randrange(len(self.arrays)), n)
        loaded = f"{other} >> 1 & 63" if is_integer else f"{other}.real"
        number = draw.choice(["1", "s", f"{n} % 50", f"table[{n}] % 50", loaded, loaded])
        value = f"np.{dtype.name}({number})"
        symbols = ["=", "=", "=", "+=", "+="] + ["-=", "|=", "&=", "^=", "+="] * is_integer
        if is_integer and dtype.itemsize >= 4 and draw.random() < 0.15:
            return [f"ht.atomic.add({name}, ({cell[len(name) + 1 : -1]}), {value})"]
        return [f"{cell} {draw.choice(symbols)} {value}"]

    def cell(self, k, n):
        name, draw = [*NAMES, "tile"][k], self.random
        if n == "§":
            subscripts = [draw.choice(["§", "§ + 1", "g", "0"]), "0"][: self.arrays[k][1]]
            return f"{name}[{'1' if name == 'tile' else ', '.join(subscripts)}]"
        usable = self.homes.get(name) and (
            "t" in self.variables or not re.search(r"\bt\b", self.homes[name])
        )
        if not usable or draw.random() < self.daring:
            fresh = self.subscripts("k" if name == "tile" else "n", self.arrays[k][1], usable)
            self.homes[name] = self.homes.get(name) or fresh
            return f"{name}[{fresh}]"
        return f"{name}[{self.homes[name]}]"

    def subscripts(self, n, axes, straying):
        draw, count = self.random, self.items if n == "k" else self.count
        step = "t" if "t" in self.variables else str(draw.randint(0, 2))
        own = [
            *(n, f"{n} + {draw.randint(1, 3)}", f"{n} + s", f"2 * {n}", f"2 * {n} + 1"),
            *(f"3 * {n} + {step}", f"2 * {n} + {step}", f"{n} * s", f"{count + 4} - {n}"),
            *(f"{n} ^ 1", f"({n} + s) % {count + 3}", f"{n} * 5 % {count + 3}"),
            *([f"table[{n}]"] * 3 if n == "n" else [f"table[n] % {count}", f"(k + g) % {count}"]),
        ]
        shared = ["0", "s", f"{n} // 2", f"{n} % 4", f"{n} & -2", f"min({n}, {count - 2})"]
        first = draw.choice(own + shared * (1 + bool(straying)))
        if axes == 1:
            return first
        x, y = self.coordinates
        pairs = [f"{x}, {y}", f"{y}, {x}", f"{x} + 1, {y}", f"{x}, {y} + 1", f"{x} + {y}, {x}"]
        return draw.choice([*pairs, f"{first}, {step}", f"{step}, {first}"])


def _indented(lines):
    return [f"    {line}" for line in lines]


def arguments(program, seed):
    """The bytes of one array, and a function that makes the arguments from a copy of them."""
    draw, numbers, length = random.Random(seed), np.random.default_rng(seed), program.length
    shapes = [(length, min(length, 72))[:axes] for _, axes in program.arrays]
    shapes = [shape if draw.random() < 0.7 else shape[::-1] for shape in shapes]
    sizes = [np.dtype(dtype).itemsize for dtype, _ in program.arrays]
    room = 32 * (max(map(np.prod, shapes)) + length)
    memory = numbers.integers(0, 9, 4 * room // np.dtype(program.family[0]).itemsize)
    memory = memory.astype(program.family[0]).view(np.uint8)
    views = []
    for k, (shape, size) in enumerate(zip(shapes, sizes, strict=True)):
        step = draw.choice([1, 1, 1, 1, 1, 2, 2, -1, 0 if draw.random() < 0.3 else 1])
        strides = [step * size * shape[-1] + size * draw.randint(0, 1), step * size][-len(shape) :]
        strides = (
            [step * size, size * shape[0]] if len(shape) > 1 and draw.random() < 0.2 else strides
        )
        start = draw.choice([k * room] * 4 + [0, size * draw.randint(1, 3), 16 * length])
        start += sum(
            -stride * (n - 1) for stride, n in zip(strides, shape, strict=True) if stride < 0
        )
        views.append((shape, program.arrays[k][0], start, strides))
        if k and program.arrays[k] == program.arrays[0] and draw.random() < 0.15:
            views[k] = views[0]
    table = numbers.permutation(length // 3)
    if draw.random() < 0.3:  # one repeat, however far from its twin
        table[draw.randrange(program.length // 3 - 7)] = table[2]
    scalar = draw.choice([1, 2, 2, 3])

    def make(copy):
        return (
            scalar,
            table,
            *(np.ndarray(x, y, copy, start, strides) for x, y, start, strides in views),
        )

    return memory, make
