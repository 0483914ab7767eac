"""Random expressions of a given type. A type is the text of its cast: `np.int8`, or weak `int`.

Each is exact, so that CPython must give the same bits.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

BOOL = "np.bool_"
INTEGERS = [f"np.{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["np.float32", "np.float64"]
COMPLEXES = ["np.complex64", "np.complex128"]
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
BOUNDED = ["i", "i % 7", "i & 6", "i // 16 - 2", "(i ^ 5) % 4", "i % 4 | 2", "i % 3 * (i % 4 - 1)"]
"""The compiler knows their ranges, and learns more from each test."""


def dtype(kind):
    return np.dtype(kind.removeprefix("np."))


class Place(NamedTuple):
    """An array's cell, with `{}` for each subscript that may be anything below `bound`."""

    template: str
    kind: str
    bound: int = 1


class Helper(NamedTuple):
    name: str
    parameters: list
    results: list


@dataclass
class Scope:
    """What the code at one point may use."""

    variables: dict = field(default_factory=dict)
    fixed: frozenset = frozenset()
    """The variables that must not be assigned."""
    readable: tuple = ()
    writable: tuple = ()
    """Cells that no other index touches."""
    exits: tuple = ()
    results: list | None = None
    """The types that `return` gives, or None where it is not allowed."""
    row: str = ""
    """A writable row of int64, for helpers to have side effects on."""
    objects: dict = field(default_factory=dict)
    """The variables that hold users' own types, and their classes."""

    def inner(self, **changes):
        return replace(self, variables=dict(self.variables), **changes)


class Expressions:
    def __init__(self, random):
        self.random = random
        self.stored = list(dict.fromkeys(self.pick(family) for family in self._families()))
        """The types that this kernel has arrays of."""
        self.kinds = [*self.stored, "int", "float", BOOL]

    def begin(self, size):
        """Start on another kernel."""
        self.budget = size
        """How many more operators and statements to write before wrapping up."""
        self.helpers = []
        self.may_fault = self.chance(25)
        self.fence = self.chance(30) and (self.pick(BOUNDED), self.random.randrange(7))
        """A term, and a number near which most conditions test it."""

    def _families(self):
        return INTEGERS, FLOATS, self.pick([INTEGERS, INTEGERS, FLOATS, COMPLEXES, [BOOL]])

    def pick(self, choices):
        return choices[self.random.randrange(len(choices))]

    def chance(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def dares(self):
        """Whether to leave out a precaution against an error."""
        return self.may_fault and self.chance(40)

    def value(self, scope, kind, depth=2):
        if depth <= 0 or self.budget <= 0 or self.chance(25):
            return self.leaf(scope, kind)
        self.budget -= 1
        own = {"b": self.boolean, "i": self.integer, "u": self.integer, "f": self.real}
        operation = own.get(dtype(kind).kind, self.complex)
        forms = (
            [operation] * 8 + [self.cast] * 2 + [self.choice, self.call, self.item, self.wrapped]
        )
        return self.pick(forms)(scope, kind, depth - 1)

    def leaf(self, scope, kind):
        names = [name for name, its in scope.variables.items() if its == kind]
        places = [place for place in (*scope.readable, *scope.writable) if place.kind == kind]
        if places and self.chance(15 if names else 70):
            return self.cell(scope, self.pick(places))
        if names and not self.chance(10):
            return self.pick(names + names[-2:])
        if scope.variables and not self.chance(40):
            name = self.pick(list(scope.variables))
            return self.converted(name, scope.variables[name], kind)
        return f"{kind}({self.literal(kind)})"

    def literal(self, kind):
        if dtype(kind).kind in "fc":
            return self.pick(["1.0", "0.1", "2.5", "-0.75", "3.0", "0.0", "-0.0", "1e-3", "1e30"])
        return self.pick(["1", "0", "2", "3", "5", "7", "8", "31", "64", "127"])

    def cell(self, scope, place):
        return place.template.format(self.subscript(scope, place.bound))

    def subscript(self, scope, bound):
        if self.may_fault and self.chance(5):
            return f"{self.leaf(scope, 'int')} % {bound + 1}"
        if self.chance(65):
            return str(self.random.randrange(bound))
        plain = replace(scope, readable=(), writable=())
        return f"{self.value(plain, self.pick(['int', self.stored[0]]), 1)} % {bound}"

    def converted(self, text, source, kind):
        if source in COMPLEXES and kind not in COMPLEXES:
            text = f"{text}.{self.pick(['real', 'imag'])}"
        if dtype(kind).kind in "iu" and not self.dares():
            if dtype(source).kind in "fc":
                text = f"tame({text}) * 4"
            elif source == "int" and kind != "int":
                text = f"np.int64({text})"
            elif kind == "int" and dtype(source).itemsize > 2:
                text = f"np.int16({text})"
        return f"{kind}({text})"

    def cast(self, scope, kind, depth):
        source = self.pick(self.kinds + INTEGERS[:: self.random.randrange(3, 8)])
        return self.converted(self.value(scope, source, depth), source, kind)

    def choice(self, scope, kind, depth):
        one, other = self.value(scope, kind, depth), self.value(scope, kind, depth)
        return f"({one} if {self.condition(scope, depth)} else {other})"

    def call(self, scope, kind, depth):
        if not (self.helpers and scope.row):
            return self.choice(scope, kind, depth)
        helper = self.pick(self.helpers)
        self.budget -= 6  # it is inlined
        arguments = [scope.row, *(self.value(scope, each, depth) for each in helper.parameters)]
        k = self.random.randrange(len(helper.results))
        text = f"{helper.name}({', '.join(arguments)})[{k}]"
        return text if helper.results[k] == kind else self.converted(text, helper.results[k], kind)

    def item(self, scope, kind, depth):
        items = ", ".join(self.value(scope, kind, depth - 1) for _ in range(3))
        if kind not in (BOOL, "float") and self.chance(30):  # Python 3.12 sums floats its own way
            start = "" if self.dares() else f", {kind}(0)"
            return f"{kind}(sum((t * {self.leaf(scope, kind)} for t in ({items})){start}))"
        return f"({items})[{self.subscript(scope, 3)}]"

    def wrapped(self, scope, kind, depth):
        """A value that passes through a NamedTuple or a lambda."""
        join = "|" if kind == BOOL else "-"
        forms = [
            "Pair({}, {}).swapped().second",
            "Pair({}, {})._replace(first={}).last",
            f"twice(lambda t: t {join} {{}}, {{}})",
            f"(lambda t, u={{}}: u {join} t)({{}})",
        ]
        forms += ["(Pair({}, {}) + Pair({}, {})).first"] * (kind != BOOL)
        return self.applied(scope, kind, depth - 1, forms)

    def operands(self, scope, kind, depth):
        """Two operands, in either order, that NumPy promotes to `kind`."""
        if kind in COMPLEXES:  # a real operand acts on each part, which shows in zeros and NaNs
            other = self.value(scope, kind, depth)
        elif self.chance(25):
            other = f"({self.literal(kind)})"
        elif kind.startswith("np.") and self.chance(25):
            lesser = [each for each in self.stored if np.can_cast(dtype(each), dtype(kind))]
            other = self.value(scope, self.pick([kind, BOOL, *lesser]), depth)
        else:
            other = self.value(scope, kind, depth)
        pair = [self.value(scope, kind, depth), other]
        return reversed(pair) if self.chance(30) else pair

    def binary(self, scope, kind, depth, operators):
        left, right = self.operands(scope, kind, depth)
        operator = self.pick(operators)
        # Python raises for a float divided by 0, where a kernel has NumPy's infinity.
        if operator in "//%" and (kind == "float" or (kind == "int" and not self.dares())):
            right = f"({right} or {kind}(3))"
        return f"({left} {operator} {right})"

    def applied(self, scope, kind, depth, forms):
        form = self.pick(forms)
        return form.format(*(self.value(scope, kind, depth) for _ in range(form.count("{}"))))

    def integer(self, scope, kind, depth):
        if kind == "int" and self.chance(40):
            return self.python_int(scope, depth)
        if self.chance(65):
            return self.binary(scope, kind, depth, [*"++--**&|^%", "//"])
        if kind in ("np.int32", "np.uint64") and self.chance(15):
            real = self.value(scope, f"np.float{kind[-2:]}", depth)
            return f"not_nan({real}).view({kind})"
        shifts = ["({} << ({} & 7))", "({} >> ({} & 7))", "({} >> ({} & 127))", "({} << 3)"]
        raw = ["({} << {})", "({} >> {})"] * (kind != "int")
        raw += ["({} << ({} % 80 - 4))", "({} ** ({} % 30))"] * (kind == "int" and self.dares())
        forms = ["(-{})", "(~{})", "abs({})", "min({}, {})", "max({}, {})", "({} ** 2)"]
        if kind != "int":
            forms += ["np.minimum({}, {})", "np.sign({})", "divmod({}, {})[0]", "(+{})"]
        return self.applied(scope, kind, depth, forms + shifts + raw)

    def python_int(self, scope, depth):
        """What Python's ints do and NumPy's don't: grow, and count truths."""
        if self.chance(35):
            forms = ["(({} > {}) + ({} < {}))", "(~({} <= {}))", "(-({} != {}))", "int({} < x * 9)"]
            forms += ["math.floor(tame({} * x))", "round({} / 8)", "len(range({} % 9, {} % 99, 2))"]
            forms += ["math.ceil({} / 4)", "sum(divmod({}, 7))", "int(any((({} > 3), {} & 1)))"]
            return self.applied(scope, "int", depth, forms)
        large = self.pick([2**31 + 11, 2**40 - 1, 2**62 + 1, 2**63 + 9, 2**64 - 59, 3**50])
        forms = [f"({{}} * {large} + {{}})", f"({{}} - {large} ^ {{}})", "({} << 58 | {})"]
        grown = self.applied(scope, "int", depth, [*forms, "(({} + 99) ** 11)"])
        ends = ["{} & 0xFFFF", "{} % 2**20", "{} % 2**64 >> 50", "{} & (1 << n) - 1", "{} % 2**n"]
        if self.dares():
            ends = ["{} % (n + 1)", "{} & -n", "{} >> 40", "{} & 2**63 - 1", "{} // 7", "{} > 5"]
        return f"int({self.pick(ends).format(grown)})"

    def real(self, scope, kind, depth):
        if self.chance(65):
            return self.binary(scope, kind, depth, [*"++--**/"])
        forms = [
            "(-{})",
            "abs({})",
            "min({}, {})",
            "max({}, {})",
            "np.square({})",
            "ht.fma({}, {}, {})",
        ]
        forms += ["np.sqrt(abs({}))", "np.floor({})", "np.rint({})", "np.copysign({}, not_nan({}))"]
        forms += ["np.ceil({})", "np.trunc({})", "np.sign({})", "np.maximum({}, 0.25)"]
        if self.chance(12):
            forms = ["({} % ({} or 3.0))", "({} // ({} or 3.0))", "np.fmod({}, {})"]
            forms = [f"{kind}({each})".replace("3.0", f"{kind}(3)") for each in forms]
        elif kind == "float" and self.chance(50):
            forms = ["math.sqrt(abs({}))", "math.fabs({})", "math.fmod(tame({}), tame({}))"]
            return self.applied(scope, self.stored[1], depth, forms)
        text = self.applied(scope, kind, depth, forms)
        return f"float({text})" if kind == "float" else text

    def complex(self, scope, kind, depth):
        if self.chance(75):
            return self.binary(scope, kind, depth, [*"++--***/"])
        return self.applied(scope, kind, depth, ["(-{})", "{}.conjugate()"])

    def boolean(self, scope, kind, depth):
        if self.chance(30):
            return self.applied(
                scope, kind, depth, ["({} & {})", "({} | {})", "({} ^ {})", "(~{})"]
            )
        return f"np.bool_(not {self.condition(scope, depth)})"

    def condition(self, scope, depth=1):
        """Something to branch on, which is true about half the time."""
        if depth > 0 and self.budget > 0 and self.chance(25):
            one, other = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            return f"({self.pick(['', 'not '])}{one} {self.pick(['and', 'or'])} {other})"
        if self.fence and "i" in scope.variables and self.chance(70):
            term, near = self.fence
            return f"(({term}) {self.pick(COMPARISONS)} {near + self.random.randrange(-1, 2)})"
        kind = self.pick([each for each in self.kinds if each not in (BOOL, *COMPLEXES)])
        if dtype(kind).kind != "f" and self.chance(50):
            return self.applied(scope, kind, depth, ["({} & 1)", "({} % 3 != 1)", "({} % 16 < 9)"])
        if dtype(kind).kind == "f" and self.chance(5):
            return self.applied(scope, kind, depth, ["math.isnan({})", "np.isfinite({})"])
        if self.chance(12):
            forms = [
                "({} < {} <= {})",
                "({} * 1 not in ({}, {}))",
            ]  # Python finds a NaN by identity
            return self.applied(scope, kind, depth, forms)
        return self.binary(scope, kind, depth, [*COMPARISONS, "<", ">"])
