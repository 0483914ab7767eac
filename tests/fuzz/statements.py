"""Random statements, as lists of lines. They end, and no two indices race."""

from itertools import count

from .expressions import BOOL, COMPLEXES, FLOATS, Expressions, Helper, Place, Scope, dtype

ROW = 4
"""The number of cells in each index's row of an output."""
ATOMICS = "ht.atomic.add", "ht.atomic.min", "ht.atomic.max", "flip"
"""What updates each row of `tally`."""


def indented(lines):
    return ["    " + line for line in lines]


class Statements(Expressions):
    def __init__(self, random):
        super().__init__(random)
        self._numbers = count()

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def block(self, scope, depth, length):
        """Statements, then a store of the variables that they made, so that none is dead."""
        known, lines = set(scope.variables), []
        for _ in range(length):
            simple = [self.define, self.assign, self.assign, self.store, self.store, self.rare]
            nested = [self.branch, self.branch, self.leave, self.for_loop, self.while_loop]
            self.budget -= 1
            lines += self.pick(simple + nested * 2 * (depth > 0 < self.budget))(scope, depth - 1)
            if self.budget <= 0:
                break
        return lines + self.observe(scope, [name for name in scope.variables if name not in known])

    def body(self, scope, depth):
        return indented(self.block(scope, depth, self.random.randrange(1, 4)))

    def observe(self, scope, names):
        """Mix every bit of some variables into one cell."""
        terms = " + ".join(f"{2 * k + 1} * bits({name})" for k, name in enumerate(names))
        cell = scope.row.replace(":", "0") if ":" in scope.row else f"{scope.row}[0]"
        return [f"{cell} += {terms}"] if names else []

    def define(self, scope, depth):
        name, kind = self.name("v"), self.pick(self.kinds)
        lines = [f"{name} = {self.value(scope, kind)}"]
        if self.chance(15):
            old, kind = kind, self.pick(self.kinds)
            lines += [f"{name} = {self.converted(name, old, kind)}"]
        elif kind != BOOL and self.chance(20):
            # A weak value takes the other's type where the paths meet.
            head = self.pick(
                [f"if {self.condition(scope)}:", f"for {name}_turn in {self.range(scope)}:"]
            )
            lines = [
                f"{name} = {self.literal(kind)}",
                head,
                "    " + lines[0].replace("=", "+=", 1),
            ]
            if dtype(kind).kind in "iu" and self.dares():
                lines += [f"{name} = {name} {self.pick([*'+-*', '<<', '//'])} {self.literal(kind)}"]
            elif dtype(kind).kind != "i" or dtype(kind).itemsize < 8:
                # Python would keep a literal's digits, and a narrow integer may overflow.
                lines[0] = f"{name} = {0.5 if kind in FLOATS else f'{kind}(1)'}"
            lines += [f"{name} = {kind}({name})"]
        scope.variables[name] = kind
        return lines

    def assign(self, scope, depth):
        names = [name for name in scope.variables if name not in scope.fixed]
        if not names:
            return self.define(scope, depth)
        one, other = self.pick(names), self.pick(names)
        kinds = scope.variables[one], scope.variables[other]
        if one != other and self.chance(25):
            swapped = one if kinds[0] == kinds[1] else self.value(scope, kinds[1], 1)
            return [f"{one}, {other} = {self.value(scope, kinds[0], 1)}, {swapped}"]
        return [f"{one} {self.operator(kinds[0])} {self.value(scope, kinds[0])}"]

    def operator(self, kind):
        updates = {"b": ["^=", "|="], "i": ["+=", "^=", "*="], "u": ["-=", "^="]}
        return self.pick(["=", *updates.get(dtype(kind).kind, ["+=", "-=", "*="])])

    def store(self, scope, depth):
        place = self.pick(scope.writable)
        cell, source = self.cell(scope, place), self.pick(self.stored)
        if source not in COMPLEXES and self.chance(15):
            value = self.value(scope, source)
            return [
                f"{cell} = {value if self.dares() else self.converted(value, source, place.kind)}"
            ]
        return [f"{cell} {self.operator(place.kind)} {self.value(scope, place.kind)}"]

    def rare(self, scope, depth):
        if self.may_fault and self.chance(40):
            test = f"{self.condition(scope)} or {self.condition(scope)}"
            raising = [f"if not ({test}):", '    raise ValueError("drawn")']
            return raising if self.chance(30) else [f"assert {test}"]
        if "i" in scope.variables and self.chance(35):
            return self.inexact(scope)
        if scope.row and self.chance(20):
            expected, value = (self.value(scope, "np.int64", depth) for depth in (0, 1))
            cell = f"{scope.row}, {self.subscript(scope, ROW)}"
            name = self.name("v")
            scope.variables[name] = "np.int64"
            call = self.pick([f"compare_and_swap({cell}, {expected} & 1", f"exchange({cell}"])
            return [f"{name} = ht.atomic.{call}, {value})"]
        if "tally" in scope.fixed and self.chance(50):
            row = self.random.randrange(4)
            cell = f"tally, ({row}, {self.subscript(scope, ROW)})"
            value = self.value(scope, "np.int64", 1)
            return [f"{ATOMICS[row]}({cell}, {value})"]
        name, kind, size = self.name("p"), self.pick(self.stored), self.random.randrange(1, 6)
        place = Place(name + "[{}]", kind, size)
        first = f"{self.cell(scope, place)} = {self.value(scope, kind, 1)}"
        copy = self.name("v")
        lines = [f"{name} = ht.private({size}, {kind})", first]
        lines += [f"{copy} = {self.cell(scope, place)}"]
        scope.readable += (place,) * 2
        scope.variables[copy] = kind
        return lines

    def inexact(self, scope):
        """A function whose last bits may be our own, stored where nothing reads it."""
        kind, module = self.pick(["float", self.stored[1]]), self.pick(["math", "np"])
        x, y = (f"tame({self.value(scope, kind, 1)})" for _ in "xy")
        unary = [f"{module}.{name}({x})" for name in ("exp", "log", "sin", "tanh", "log1p", "cbrt")]
        call = self.pick([*unary, f"{module}.hypot({x}, {y})", f"{x} ** -3", f"{x} ** ({y} / 9)"])
        row = int(kind == "np.float32" and not call.startswith("math"))
        return [f"near[{row}, {self.random.randrange(ROW)}, i] = {call}"]

    def branch(self, scope, depth):
        lines = [f"if {self.condition(scope)}:", *self.body(scope.inner(), depth)]
        if self.chance(60 if self.fence else 20):
            lines += [f"elif {self.condition(scope)}:", *self.body(scope.inner(), depth)]
        if self.chance(50):
            lines += ["else:", *self.body(scope.inner(), depth)]
        return lines

    def leave(self, scope, depth):
        exits = [*scope.exits * 2, *[self.returning(scope)] * (scope.results is not None)]
        if not exits:
            return self.branch(scope, depth)
        before = self.body(scope.inner(), 0) if self.chance(50) else []
        seldom = f" and {self.condition(scope, 0)}" * self.chance(50)
        return [f"if {self.condition(scope)}{seldom}:", *before, "    " + self.pick(exits)]

    def returning(self, scope):
        values = [self.value(scope, kind, 1) + "," for kind in scope.results or ()]
        return " ".join(["return", *values])

    def range(self, scope):
        stop, start = (f"{self.value(scope, 'int', 1)} % {bound}" for bound in (5, 3))
        forms = ["3", stop, stop, f"{start}, {stop}", f"{stop}, -1, -2", f"0, 6, 1 + {start}"]
        return f"range({self.pick(forms)})"

    def loop_body(self, scope, depth, counter, kind):
        inner = scope.inner(exits=("break", "continue"), fixed=scope.fixed | {counter})
        inner.variables[counter] = kind
        extra = indented(self.leave(inner, 0)) if self.chance(40) else []
        return extra + self.body(inner, depth)

    def for_loop(self, scope, depth):
        counter, kind, items = self.name("k"), "int", self.range(scope)
        if self.chance(15):
            kind = self.pick(self.kinds)
            items = f"({self.value(scope, kind, 1)}, {self.value(scope, kind, 1)})"
        head = f"for {counter} in {items}:"
        if self.chance(12):
            pairs = [f"enumerate({items}, 1)", f"zip(range(3), {items})"]
            head = self.pick([f"for _, {counter} in {x}:" for x in pairs])
        elif self.chance(6):
            head = f"for {counter} in reversed({items}):"
        return [head, *self.loop_body(scope, depth, counter, kind), *self.otherwise(scope)]

    def otherwise(self, scope):
        return ["else:", *self.body(scope.inner(), 0)] if self.chance(10) else []

    def while_loop(self, scope, depth):
        fuel = self.name("w")
        test = f"{fuel} < 4 and ({self.condition(scope)} or {fuel} < {self.subscript(scope, 4)})"
        lines = [f"{fuel} = 0", f"while {test}:", f"    {fuel} += 1"]
        lines += self.loop_body(scope, depth, fuel, "int")
        scope.variables[fuel] = "int"
        return lines + self.otherwise(scope)

    def some_helpers(self):
        """Their lines. A longer kernel is likelier to have some."""
        size, lines = self.budget, []
        for _ in range(sum(self.chance(2 * size) for _ in range(2))):
            self.budget = size // 6
            lines += [*self.helper(), "", ""]
        self.budget = size
        return lines

    def helper(self):
        kinds = [[self.pick(self.kinds) for _ in range(self.random.randrange(1, 3))] for _ in "io"]
        helper = Helper(self.name("helper"), [*kinds[0], "int"], kinds[1])
        variables = {self.name("x"): kind for kind in helper.parameters}
        head = f"def {helper.name}(row, {', '.join(variables)}):"
        cells = (Place("row[{}]", "np.int64", ROW),)
        scope = Scope(variables, writable=cells, results=helper.results, row="row")
        lines = [
            head,
            *self.body(scope, 1),
            *indented([*self.leave(scope, 0), self.returning(scope)]),
        ]
        self.helpers.append(helper)
        return lines
