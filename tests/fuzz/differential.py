"""Running a sample on several devices, and shrinking one on which they disagree."""

import ast
import copy
import random
import runpy
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np

import hetero as ht
from hetero.testing import first_difference

from .kernels import random_sample


def report(sample, specs, shrink=True):
    """What is wrong with a sample on these devices; empty if all give what serial gives."""
    oracle, *devices = map(ht.device, dict.fromkeys(["serial", *specs]))
    problem = complaint(sample, oracle, devices)
    if problem and shrink:
        sample = shrunk(sample, oracle, devices)
        return f"{complaint(sample, oracle, devices)}\nover {sample.space}:\n{sample.source}"
    return problem


def report_on_seed(specs, size, shrink, seed):
    return report(random_sample(random.Random(seed), size), specs, shrink)


def _outcome(device, kernel, sample):
    """All that a run leaves behind: its arrays and result, or else its fault."""
    arguments = {
        name: device.array(value) if isinstance(value, np.ndarray) else value
        for name, value in sample.arguments.items()
    }
    try:
        if sample.reduced:
            arguments["the sum"] = device.reduce(kernel, sample.space, *arguments.values())
        else:
            device.launch(kernel, sample.space, *arguments.values()).wait()
    except ht.LaunchError as fault:
        return {"fault": f"{type(fault).__name__}: {fault}"}
    return {"fault": "", **arguments}


def complaint(sample, oracle, devices):
    """What went wrong, with its kind on the first line; empty if every device matches `oracle`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.py")
        path.write_text(sample.source)
        kernel, expected = runpy.run_path(str(path))["kernel"], None
        for device in (oracle, *devices):
            try:
                actual = _outcome(device, kernel, sample)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1].name
                kind = f"{device.spec} raises {type(error).__name__} in {place}"
                explained = isinstance(error, ht.HeteroError)
                return f"{kind}\n{error if explained else traceback.format_exc(-4)}"
            expected = expected or actual
            if actual["fault"] != expected["fault"]:
                return f"{device.spec} faults otherwise\n{actual['fault']}\n{expected['fault']}"
            if difference := first_difference(actual, expected):
                return f"{device.spec} differs\n{difference}"
    return ""


def shrunk(sample, oracle, devices):
    """A smaller sample with the same kind of complaint."""
    kind = complaint(sample, oracle, devices).partition("\n")[0]
    devices = [device for device in devices if kind.startswith(f"{device.spec} ")]
    tree = ast.parse(sample.source)
    for edits in (_without_statement, _without_statement, _with_operand, _without_statement):
        position = 0
        while position < len(list(ast.walk(tree))):
            for smaller in edits(tree, position):
                candidate = replace(sample, source=ast.unparse(smaller) + "\n")
                if _compiles(smaller) and complaint(candidate, oracle, devices).startswith(kind):
                    tree, sample = smaller, candidate
                    break
            else:
                position += 1
    return sample


def _compiles(tree):
    try:
        compile(ast.unparse(tree), "sample", "exec")
    except SyntaxError:
        return False
    return True


def _replaced(tree, node, replacement):
    class Replace(ast.NodeTransformer):
        def visit(self, each):
            return copy.deepcopy(replacement) if each is target else self.generic_visit(each)

    copies = {}
    tree = copy.deepcopy(tree, copies)
    target = copies[id(node)]
    return Replace().visit(tree)


def _without_statement(tree, position):
    match node := list(ast.walk(tree))[position]:
        case ast.Import() | ast.FunctionDef(name="kernel") | ast.Pass():
            pass
        case ast.AugAssign(target=ast.Name(id=name)) if name.startswith("w"):
            pass  # it is what ends a while loop
        case ast.stmt():
            yield _replaced(tree, node, None)
            if isinstance(node, ast.If | ast.For | ast.While):
                yield _replaced(tree, node, node.body)


def _with_operand(tree, position):
    nodes = list(ast.walk(tree))
    fuel_tests = [loop.test for loop in nodes if isinstance(loop, ast.While)]
    match node := nodes[position]:
        case ast.BinOp():
            operands = [node.left, node.right]
        case ast.BoolOp():
            operands = node.values[:1] if node in fuel_tests else node.values
        case ast.IfExp():
            operands = [node.body, node.orelse]
        case ast.UnaryOp():
            operands = [node.operand]
        case ast.Call():
            operands = node.args
        case ast.Subscript(value=ast.Tuple()):
            operands = node.value.elts
        case _:
            operands = []
    return (_replaced(tree, node, operand) for operand in operands)
