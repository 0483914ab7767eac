"""Running a sample in plain Python and on devices, and shrinking one on which they disagree."""

import ast
import copy
import random
import runpy
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import hetero as ht
from hetero.testing import first_difference

from .plain import disagreement
from .views import laid_out


class Verdict(NamedTuple):
    complaint: str
    """What went wrong, with its kind on the first line; empty if all is well."""
    error: str = ""
    """The class of the error that every device ended in, if they did."""


def report(sample, specs, shrink=True):
    """The verdict on a sample, on serial and these devices."""
    devices = list(map(ht.device, dict.fromkeys(["serial", *specs])))
    verdict = judged(sample, devices)
    if verdict.complaint and shrink:
        sample = shrunk(sample, devices)
        return Verdict(
            f"{judged(sample, devices).complaint}\nover {sample.space}:\n{sample.source}"
        )
    return verdict


def report_on_seed(write, specs, size, shrink, seed):
    """Each of `specs` is a device and its period: it gets the seeds that are multiples of that."""
    chosen = [spec for spec, period in specs if seed % period == 0]
    return report(write(random.Random(seed), size), chosen, shrink)


def _outcome(device, kernel, sample):
    """All that a run leaves behind: its arrays and result, or else its error."""
    arguments, gaps_are_intact = laid_out(sample.arguments, sample.layout)
    try:
        if sample.reduced:
            arguments["the sum"] = device.reduce(kernel, sample.space, *arguments.values())
        else:
            device.launch(kernel, sample.space, *arguments.values()).wait()
    except (ht.LaunchError, ht.KernelError) as error:
        return {"error": f"{type(error).__name__}: {error}"}
    assert gaps_are_intact(), "memory between the views was written"
    return {"error": "", **arguments}


def judged(sample, devices):
    """All devices must do the same, to the bit and to the word: what Python does, or an error."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.py")
        path.write_text(sample.source)
        kernel, first = runpy.run_path(str(path))["kernel"], None
        for device in devices:
            try:
                outcome = _outcome(device, kernel, sample)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1].name
                kind = f"{device.spec} raises {type(error).__name__} in {place}"
                explained = isinstance(error, ht.HeteroError)
                return Verdict(f"{kind}\n{error if explained else traceback.format_exc(-4)}")
            is_new = first is None and not outcome["error"]
            if is_new and (difference := disagreement(kernel.function, sample, outcome)):
                return Verdict(f"{device.spec} differs from Python\n{difference}")
            first = first or outcome
            if outcome["error"] != first["error"]:
                return Verdict(
                    f"{device.spec} ends otherwise\n{outcome['error']}\n{first['error']}"
                )
            if difference := first_difference(outcome, first):
                return Verdict(f"{device.spec} differs\n{difference}")
    return Verdict("", first["error"].partition(":")[0])


def shrunk(sample, devices):
    """A smaller sample with the same kind of complaint."""
    kind = judged(sample, devices).complaint.partition("\n")[0]
    devices = [devices[0], *(x for x in devices[1:] if kind.startswith(f"{x.spec} "))]
    tree = ast.parse(sample.source)
    for edits in (_without_statement, _without_statement, _with_operand, _without_statement):
        position = 0
        while position < len(list(ast.walk(tree))):
            for smaller in edits(tree, position):
                candidate = replace(sample, source=ast.unparse(smaller) + "\n")
                if _compiles(smaller) and judged(candidate, devices).complaint.startswith(kind):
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
        case ast.Import() | ast.ImportFrom() | ast.FunctionDef(name="kernel") | ast.Pass():
            pass
        case ast.AugAssign(target=ast.Name(id=name)) if name.startswith("w"):
            pass  # it is what ends a while loop
        case ast.stmt() if node not in _within_flip(tree):
            yield _replaced(tree, node, None)
            if isinstance(node, ast.If | ast.For | ast.While):
                yield _replaced(tree, node, node.body)


def _within_flip(tree):
    """Without these its loop would not end."""
    flips = (x for x in tree.body if getattr(x, "name", "") == "flip")
    return [node for flip in flips for statement in flip.body for node in ast.walk(statement)]


def _with_operand(tree, position):
    nodes = list(ast.walk(tree))
    fuel_tests = [loop.test for loop in nodes if isinstance(loop, ast.While)]
    match node := nodes[position]:
        case _ if node in _within_flip(tree):
            operands = []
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
