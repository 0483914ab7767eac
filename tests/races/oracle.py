"""Runs a kernel as plain Python, index after index, and tells whether any two of them raced."""

import ast
import itertools
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

from hetero.language.groups import Groups

RACY, SAFE, EITHER = "racy", "race-free", "borderline"
"""The last is for what commutes, but need not be known to, such as `+=` on 16 bits."""
_UPDATES = {ast.Add: "add", ast.Sub: "add", ast.BitOr: "or", ast.BitAnd: "and", ast.BitXor: "xor"}


class Run:
    def __init__(self, source, space, arguments):
        self.actor, self.action = (0, 0, None), None
        """The group or index, its count of barriers and its item; and what `+=` is under way."""
        self.touches = defaultdict(list)
        self.mixed = len({x.dtype for x in arguments[2:]}) > 1
        self._locals = []
        atomic = SimpleNamespace(add=self._atomic_add)
        names = {"np": np, "ht": SimpleNamespace(atomic=atomic), "update": self._update}
        exec(compile(_Updates().visit(ast.parse(source)), "<oracle>", "exec"), names)
        scalar, table, *views = arguments
        arrays = [_Array(self, view) for view in views]
        self.results = []
        with np.errstate(all="ignore"):
            for number, index in enumerate(self._indices(space)):
                self.actor = number, 0, None
                self.results.append(names["kernel"](index, scalar, table, *arrays))

    def verdict(self):
        found = {_judge(touches) for touches in self.touches.values() if len(touches) > 1}
        return RACY if RACY in found else EITHER if EITHER in found else SAFE

    def _indices(self, space):
        if isinstance(space, Groups):
            return [self._group(number, space.size) for number in range(space.count)]
        if isinstance(space, tuple):
            return itertools.product(*map(self._indices, space))
        return space if isinstance(space, range) else range(space)

    def _group(self, number, size):
        def items():
            phase = self.actor[1]
            for item in range(size) if isinstance(size, int) else np.ndindex(size):
                self.actor = number, phase + 1, item
                yield item
            self.actor = number, phase + 2, None

        def local(length, dtype):
            self._locals.append(np.zeros(length, dtype))
            return _Array(self, self._locals[-1])

        return SimpleNamespace(index=number, items=items, local=local)

    def _update(self, name, array, index, operation, operand):
        dtype = array.cells.dtype
        is_atomic = dtype.itemsize >= 4 and not self.mixed
        old, value = array.cells[array.checked(index)], operand()
        array.note(
            index, (name if is_atomic else f"perhaps {name}") if dtype.kind in "iu" else "sole"
        )
        array.cells[index] = operation(old, value)

    def _atomic_add(self, array, index, value):
        array.note(array.checked(index), "atomic")
        array.cells[index] += value


class _Array:
    def __init__(self, run, cells):
        self.run, self.cells, self._address = run, cells, cells.ctypes.data

    def checked(self, index):
        if np.min(index) < 0 if isinstance(index, tuple) else index < 0:
            raise IndexError(index)
        return index

    def note(self, index, kind, value=None):
        cells, subscripts = self.cells, index if isinstance(index, tuple) else (index,)
        first = self._address + sum(
            int(k) * x for k, x in zip(subscripts, cells.strides, strict=True)
        )
        for address in range(
            first, first + cells.itemsize, 2 if self.run.mixed else cells.itemsize
        ):
            self.run.touches[address].append((self.run.actor, kind, value))

    def __getitem__(self, index):
        self.note(self.checked(index), "read")
        return self.cells[index]

    def __setitem__(self, index, value):
        self.cells[self.checked(index)] = value
        self.note(index, "perhaps store" if self.run.mixed else "store", value.tobytes())


class _Updates(ast.NodeTransformer):
    """Turns `a[k] += x` into a call, so that it counts as one access."""

    def visit_AugAssign(self, node):
        operation = ast.unparse(ast.BinOp(ast.Name("x"), node.op, ast.Name("y")))
        array, index, operand = map(ast.unparse, (node.target.value, node.target.slice, node.value))
        name = _UPDATES[type(node.op)]
        call = f"update({name!r}, {array}, ({index}), lambda x, y: {operation}, lambda: {operand})"
        return ast.parse(call).body[0]


def _judge(touches):
    """The accesses to one address."""
    meetings = defaultdict(list)
    for touch in touches:
        meetings[touch[0][:2]].append(touch)
    found = {_among(touches, 0), *(_among(some, 2) for some in meetings.values())}
    return RACY if RACY in found else EITHER if EITHER in found else SAFE


def _among(touches, field):
    if len({actor[field] for actor, _, _ in touches}) == 1:
        return SAFE
    kinds = {kind for _, kind, _ in touches}
    plain = {kind.removeprefix("perhaps ") for kind in kinds}
    if plain == {"store"} and len({value for _, _, value in touches}) > 1:
        last = {actor[field]: value for actor, _, value in touches}
        return RACY if len(set(last.values())) > 1 and kinds == plain else EITHER
    if len(plain) == 1 and plain != {"sole"}:
        return SAFE if kinds == plain else EITHER
    return EITHER if plain in ({"atomic", "read"}, {"atomic", "add"}) else RACY
