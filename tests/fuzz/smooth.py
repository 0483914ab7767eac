"""Gradients of random functions of three floats, made of the statements of the random kernels."""

from dataclasses import replace

import numpy as np

from .expressions import BOOL, COMPLEXES, Scope, dtype
from .kernels import PREAMBLE
from .sample import Sample
from .statements import ROW, Statements, indented

FUNCTIONS = ["sin", "cos", "tanh", "arctan", "arcsinh", "exp"]
OF_POSITIVES = ["sqrt", "log", "log1p", "cbrt"]
POINTS = 19
EDGES = [[0.0, 1.0, 1.0], [-0.0, np.inf, 0.0], [1e30, 0.0, np.nan]]
KERNEL = """
def kernel{0}(i, points, out):
    f, (a, b, c) = function{0}, points[:, i]
    {1}
    out[0, i], out[1, i], out[2, i], out[3, i] = value, *slopes
"""
WAYS = [
    *["value, slopes = ht.value_and_grad(f, (0, 1, 2))(a, b, c)"] * 4,
    "value, slopes = ht.value_and_grad(lambda p: f(*p))(np.array([a, b, c]))",
    "value, pair = ht.value_and_grad(lambda p: f(*p[0], p.last))(Pair((a, b), c))\n"
    "    slopes = *pair.first, pair.second",
    "slopes, value = ht.jacobian(lambda *p: (f(*p),) * 2, (0, 1, 2), has_aux=True)(a, b, c)",
    "value, last = ht.jvp(f, (a, b, c), (0.0, 0.0, 1.0))\n"
    "    slopes = *ht.grad(f, (0, 1))(a, b, c), last",
    "scaled = lambda t: ht.value_and_grad(lambda p: t * f(*p))((a, b, c))\n"
    "    value, slopes = ht.jvp(scaled, (1.0,), (1.0,))[1]",
]
"""Each finds the same value and slopes."""


class Derivatives(Statements):
    """Where a kernel mixes the bits of its variables into its row, these add up their values."""

    def __init__(self, random):
        super().__init__(random)
        self.stored = [
            "np.int64",
            "np.float64",
            *self.pick([[], [], [], ["np.float32"], COMPLEXES]),
        ]
        self.kinds = [*self.stored, "np.float64", "np.float64", "int", "float", BOOL]

    def sample(self, count, size):
        data = np.random.default_rng(self.random.getrandbits(32))
        points = np.vstack([data.normal(0, 1.5, (POINTS, 3)), *[EDGES] * self.chance(50)]).T
        arguments = {"points": points, "out": np.zeros((4, points.shape[1]))}
        kernels = {k: self.kernel(k, size) for k in range(count)}
        space, layout = range(points.shape[1]), self.random.getrandbits(32)
        return Sample("derivatives", PREAMBLE, kernels, space, arguments, layout=layout)

    def kernel(self, number, size):
        self.begin(size)
        self.may_fault = False
        head = [*self.some_helpers(), f"def function{number}(a, b, c):"]
        scope = Scope(dict.fromkeys("abc", "np.float64"), row="row")
        body = [f"row = ht.private({ROW}, np.float64)", *self.block(scope, 2, size)]
        body += ["return a + b * c + row[0] - row[1] * 0.5 + row[2] * 3 - row[3] * 0.25"]
        return "\n".join([*head, *indented(body), "", KERNEL.format(number, self.pick(WAYS))])

    def observe(self, scope, names):
        floats = [name for name in names if dtype(scope.variables[name]).kind in "fc"]
        return [f"row[0] += {name}.real - {name}.imag / 2" for name in floats]

    def store(self, scope, depth):
        cell = f"row[{self.subscript(scope, ROW)}]"
        return [f"{cell} {self.operator('np.float64')} {self.value(scope, 'np.float64')}"]

    def rare(self, scope, depth):
        """Only the private arrays: the others have effects outside the function."""
        row, scope.row = scope.row, ""
        lines = super().rare(scope, depth)
        scope.row = row
        return lines

    def leaf(self, scope, kind):
        return super().leaf(replace(scope, writable=()), kind)

    def literal(self, kind):
        if dtype(kind).kind in "fc":
            return self.pick(["1.0", "0.1", "2.5", "-0.75", "3.0"])
        return super().literal(kind)

    def integer(self, scope, kind, depth):
        return self.binary(scope, kind, depth, [*"++--*&|^"])

    def real(self, scope, kind, depth):
        if self.chance(60):
            return self.binary(scope, kind, depth, [*"++--***/"])
        forms = ["(-{})", "abs({})", "min({}, {})", "max({}, {})", "({} ** 2)", "({} ** -3)"]
        forms += ["ht.fma({}, {}, {})", "np.floor({})", "np.hypot({}, {})", "(abs({}) ** {})"]
        forms += [
            f"np.{self.pick(FUNCTIONS)}({{}})",
            f"np.{self.pick(OF_POSITIVES)}(abs({{}}))",
        ] * 3
        text = self.applied(scope, kind, depth, forms)
        return f"float({text})" if kind == "float" else text

    def complex(self, scope, kind, depth):
        if self.chance(25):
            return f"{kind}({self.applied(scope, 'np.float64', depth, ['complex({}, {})'])})"
        if self.chance(70):
            return self.binary(scope, kind, depth, [*"++--***/"])
        forms = ["(-{})", "{}.conjugate()", "np.exp({})", f"{kind}(abs({{}}))"]
        return self.applied(scope, kind, depth, forms)
