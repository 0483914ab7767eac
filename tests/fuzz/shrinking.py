"""Makes a sample on which devices disagree as small as it can."""

import ast
import copy
import math
import re
import time
from dataclasses import replace

from .differential import verdicts
from .sample import Replay


def shrunk(sample, number, devices, seconds=math.inf):
    """A smaller sample whose kernel `number` has the same kind of complaint, and the complaint."""
    complaint = verdicts(sample, devices, [number])[number].complaint
    kind, deadline = complaint.partition("\n")[0], time.monotonic() + seconds
    accused = {spec: x for spec, x in devices.items() if spec in kind.split()} or devices

    def adopt(candidate):
        nonlocal sample, complaint
        if time.monotonic() < deadline:
            found = verdicts(candidate, accused, [number])[number].complaint
            if found.partition("\n")[0] == kind:
                sample, complaint = candidate, found
        return sample is candidate

    if not complaint:
        return sample, "It does not fail again."
    if sample.replays:
        adopt(replace(sample, replays=sample.replays | {number: Replay((number,), 1)}))
    if not adopt(sample.only([number])):
        for other in [k for k in sample.kernels if k != number]:
            adopt(sample.only([k for k in sample.kernels if k != other]))
    for edits in (_without_statement, _without_statement, _with_operand, _without_statement):
        for k in sample.kernels:
            tree, position = ast.parse(sample.kernels[k]), 0
            while position < len(list(ast.walk(tree))) and time.monotonic() < deadline:
                for smaller in filter(_compiles, edits(tree, list(ast.walk(tree))[position])):
                    if adopt(replace(sample, kernels=sample.kernels | {k: ast.unparse(smaller)})):
                        tree = smaller
                        break
                else:
                    position += 1
    adopt(replace(sample, preamble=_needed(sample)))
    return sample, complaint


def _needed(sample):
    """The preamble without the definitions that nothing names."""
    left, kept = ast.parse(sample.preamble).body, []
    text = " ".join(
        [*sample.kernels.values(), *(x for x in sample.arguments.values() if type(x) is str)]
    )
    for node in reversed(left):
        if _defined(node) in re.findall(r"\w+", text):
            kept.insert(0, ast.unparse(node))
            text += " " + kept[0]
    return "\n".join(kept)


def _defined(node):
    match node:
        case ast.Import([alias]) | ast.ImportFrom(names=[alias]):
            return alias.asname or alias.name
        case ast.Assign([ast.Name(name)]):
            return name
    return node.name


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


def _without_statement(tree, node):
    match node:
        case ast.FunctionDef(name=name) if not name.startswith("helper"):
            pass
        case ast.AugAssign(target=ast.Name(id=name)) if re.fullmatch(r"w\d+", name):
            pass  # it is what ends a while loop
        case ast.stmt():
            yield _replaced(tree, node, None)
            if isinstance(node, ast.If | ast.For | ast.While):
                yield _replaced(tree, node, node.body)


def _with_operand(tree, node):
    fuel_tests = [loop.test for loop in ast.walk(tree) if isinstance(loop, ast.While)]
    match node:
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
