"""Random arithmetic on Python's ints, near the ends of their range, where the checks are decided.

Each function gives Python's value on every device. Or else it gives one error on all of them, and
then Python raises too, or has met a number outside int64.
"""

import ast
import os
import random
import runpy

import numpy as np
import pytest

import hetero as ht

FUNCTIONS, TRIALS, INDICES = 24, 8, 19
SEEDS = range(int(os.environ.get("HETERO_FUZZ_SEEDS", "1")))
LARGE = [2**31, 2**32 - 1, 3037000500, 2**53, 2**61, 2**62, 2**63 - 20, 2**63 - 1]
FORMS = [
    *[f"({{}} {symbol} {{}})" for symbol in "++--**&|^%"],
    *["({} // {})", "({} << ({} & 63))", "({} >> 3)", "({} << 5)", "({} ** 2)", "(3 ** ({} & 63))"],
    *["(-{})", "(~{})", "abs({})", "min({}, {})", "max({}, {})", "({} if {} < {} else {})"],
    *["({} & 1023)", "({} % 64)", "({} & m)", "({} % m)", "({} % 2**64 >> 1)", "({} > {} * 1.0)"],
]
BODIES = [
    "return {e}",
    "if {v} < {e}:\n        return {e}\n    return {e}",
    "if not ({v} <= {v} and {v} > {e}):\n        n = {e}\n    return {e}",
    "for k in range(i % 3, {v} % 5):\n        n = {e} + k\n    return {e}",
    "for m in range(n, n + 2):\n        i = {e}\n    return {e}",
    "k = 0\n    while k < 3 and n < {v}:\n        n, k = {e}, k + 1\n    return {e} - k",
]
KERNEL = """
def kernel(i, which, start, n, m, data, out):
    for k, function in enumerate(FUNCTIONS):
        if which == k:
            out[i - start] = function(i, n, m, int(data[i - start]))
"""


def number(draw):
    return draw.choice([draw.randrange(-9, 10), 64, draw.choice(LARGE) * draw.choice([1, -1])])


def expression(draw, depth):
    if not depth or draw.random() < 0.2:
        return draw.choice([*"inmx", "i", f"({number(draw)})"])
    form = draw.choice(FORMS)
    return form.format(*(expression(draw, depth - 1) for _ in range(form.count("{}"))))


def source(draw):
    text = ""
    for k in range(FUNCTIONS):
        body = draw.choice(BODIES)
        while "{" in body:
            body = body.replace("{e}", expression(draw, 2), 1).replace(
                "{v}", draw.choice("inmx"), 1
            )
        text += f"def f{k}(i, n, m, x):\n    {body}\n"
    return f"{text}FUNCTIONS = {', '.join(f'f{k}' for k in range(FUNCTIONS))}\n{KERNEL}"


class Watched(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("seen", ast.Load()), [node], [])
        return node


def in_python(text):
    """A function that runs the kernel, and tells whether it has cause for an error."""
    doubts = []

    def seen(value):
        if isinstance(value, int | float) and not -(2**63) <= value < 2**63:
            doubts.append(value)
        if isinstance(value, float) and abs(value) >= 2**53:  # an int may round to it
            doubts.append(value)
        return value

    names = {"seen": seen}
    exec(compile(ast.unparse(Watched().visit(ast.parse(text))), "watched", "exec"), names)

    def run(space, *arguments):
        doubts.clear()
        out = np.zeros(INDICES, np.int64)
        try:
            for i in space:
                names["kernel"](i, *arguments, out)
        except ArithmeticError:
            return None, True
        return out.tolist(), bool(doubts)

    return run


def on_device(spec, kernel, space, *arguments):
    out = np.zeros(INDICES, np.int64)
    try:
        ht.device(spec).launch(kernel, space, *arguments, out)
    except ht.LaunchError as error:
        return str(error)
    return out.tolist()


@pytest.mark.parametrize("seed", SEEDS)
def test_pythons_value_or_an_error_with_cause(seed, tmp_path):
    draw = random.Random(seed)
    (path := tmp_path / "ints.py").write_text(text := source(draw))
    kernel, plain, values = runpy.run_path(str(path))["kernel"], in_python(text), 0
    for which in list(range(FUNCTIONS)) * TRIALS:
        start = draw.choice([0, 0, -9, 2**31 - 9, 2**62 - INDICES, -(2**62)])
        data = number(draw) // 2 + np.arange(INDICES)
        arguments = range(start, start + INDICES), which, start, number(draw), number(draw), data
        (expected, has_cause), case = plain(*arguments), f"f{which} of {arguments} in {path}"
        found = on_device("serial", kernel, *arguments)
        assert found == expected or (isinstance(found, str) and has_cause), case
        assert on_device("numba:lanes=4", kernel, *arguments) == found, case
        values += found == expected
    assert values > FUNCTIONS * TRIALS / 3
