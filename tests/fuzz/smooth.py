"""Random functions of three floats, made of the statements of the random kernels."""

from dataclasses import replace

from .expressions import BOOL, COMPLEXES, Scope, dtype
from .kernels import PREAMBLE
from .statements import ROW, Statements, indented

FUNCTIONS = ["sin", "cos", "tanh", "arctan", "arcsinh", "exp"]
OF_POSITIVES = ["sqrt", "log", "log1p", "cbrt"]


def random_function(random, size):
    """The text of a module that defines `function(a, b, c)`."""
    return _Functions(random, size).module()


class _Functions(Statements):
    """Where a kernel mixes the bits of its variables into its row, these add up their values."""

    def __init__(self, random, size):
        super().__init__(random, size)
        self.stored = [
            "np.int64",
            "np.float64",
            *self.pick([[], [], [], ["np.float32"], COMPLEXES]),
        ]
        self.kinds = [*self.stored, "np.float64", "np.float64", "int", "float", BOOL]
        self.may_fault = False

    def module(self):
        size, definitions = self.budget, []
        for _ in range(self.random.randrange(3)):
            self.budget = size // 6
            definitions.append(self.helper())
        self.budget = size
        scope = Scope(dict.fromkeys("abc", "np.float64"), row="row")
        body = [f"row = ht.private({ROW}, np.float64)", *self.block(scope, 2, size)]
        body += ["return a + b * c + sum(row[k] / (k + 1) for k in range(4))"]
        definitions.append(["def function(a, b, c):", *indented(body)])
        return "\n\n".join([PREAMBLE, *("\n".join(lines) + "\n" for lines in definitions)])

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
