"""Reads the checkpoints of format 1.

Such a file is one JSON object, which names each job by a hash. That hash missed the items of dicts,
partials, and under a key all that a kernel captured. So where a kernel has read any such thing, the
smallest piece of the saved work is computed again, and must agree.
"""

import ast
import base64
import hashlib
import inspect
import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import reduce
from itertools import product
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from hetero.compiler.identity.jobs import identity_of, without_sources
from hetero.compiler.source import Definition, NoSourceError, definition, stripped
from hetero.language.kernel import Kernel
from hetero.language.trees import leaves, shaped_like
from hetero.runtime.collecting.collectors import Collector
from hetero.runtime.collecting.records import Records
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.partial import Partial

_LIBRARIES = sys.stdlib_module_names | {"hetero", "hetero_apps", "hetero_kernels", "numpy"}
_NAMED_BY_REPR = (int, float, complex, str, bytes, range, type(None), np.dtype, Enum, Collector)
_DEEPEST = 8
"""How far attributes are followed. Properties can make new objects without end."""


def is_one(data: Any) -> bool:
    return bool(data[1:2].isspace())


def header_of(data: bytes) -> dict[str, Any]:
    """What a file of today's format would say of it; or a `ValueError`."""
    contents = json.loads(data)
    checksum = contents.pop("checksum")
    if checksum != hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest():
        raise ValueError
    old = {"job": contents["job"], "parts": contents["parts"]}
    return {**contents, "notes": {"parts": [], "format 1": old}}


def find(
    old: dict[str, Any], key: str | None, job: RunningReduction, nothing: Partial, start: int
) -> tuple[list[Partial], int] | None:
    """The runs in `old` of a reduction from `start`, and its length; None if it is of another job.

    Without a key they are removed. With one they stay, for reductions of other lengths.
    """
    reduction, fast, (first, *others) = job.reduction, job.device.fast, job.reduction.space
    found: tuple[list[Partial], int] | None = None
    for arguments in _with_saved_capacities(reduction.arguments, old):
        work = reduction.function, arguments, reduction.op, reduction.identity, others
        if key is None:
            whole, name = _hash(work, first.step, fast), str(start)
        else:
            whole, name = _hash(key, fast), _hash(work, start, first.step, sources=False)
        if whole == old["job"] and (part := old["parts"].get(name)):
            runs = [_partial(base64.b64decode(text), nothing) for text in part["runs"]]
            if not _may_differ_unseen(job, key) or _agrees(job, runs, part["length"]):
                return runs, (old["parts"].pop(name) if key is None else part)["length"]
        if whole == old["job"] and (key is not None or not part):
            found = [], 0
    return found


def _with_saved_capacities(arguments: tuple[Any, ...], old: Any) -> Iterator[tuple[Any, ...]]:
    """The hash took in the capacities of records, which may have been raised since."""
    yield arguments
    items = leaves(arguments)
    if count := sum(isinstance(x, Records) for x in items):
        starts = (base64.b64decode(y) for x in old["parts"].values() for y in x["runs"][:1])
        for saved in {(*re.findall(rb"capacity=(\d+)", x[: x.find(b"\n")]),) for x in starts}:
            if len(saved) == count:
                left = map(int, saved)
                yield shaped_like(
                    arguments,
                    [replace(x, capacity=next(left)) if type(x) is Records else x for x in items],
                )


def _partial(data: bytes, nothing: Partial) -> Partial:
    """From a line of JSON, and then the little-endian elements of each array."""
    header = json.loads(data[: (position := data.find(b"\n") + 1)])
    sets = header["tallies"] + sum(has_own for *_, has_own in header["subtrees"])
    models = [np.empty((0, nothing.reducer.words), np.uint64)]
    models += sets * [array for collector in nothing.collectors for array in collector.empty()]
    arrays = []
    for model, length in zip(models, header["lengths"], strict=True):
        shape = length, *model.shape[1:]
        array = np.frombuffer(data, model.dtype.newbyteorder("<"), math.prod(shape), position)
        arrays.append(array.reshape(shape))
        position += array.nbytes
    return nothing.from_stored((header | {"reduction": nothing.stored()[0]["reduction"]}, arrays))


def _may_differ_unseen(job: RunningReduction, key: str | None) -> bool:
    account = job.plan.prepared.program.account
    if key is not None and without_sources(identity_of(account)):
        return True
    texts = *account.roots, *(read.text for read in account.reads)
    return any(x.how == "item" for x in account.reads) or any("partial(" in x for x in texts)


def _agrees(job: RunningReduction, runs: list[Partial], length: int) -> bool:
    reduction, again = job.reduction, RunningReduction(job.reduction, job.device)
    whole = runs if length == len(reduction.space[0]) else [run.trimmed() for run in runs]
    pieces = [x for run in whole for x in run.subtrees if x.stop <= reduction.units.stop]
    if not pieces:
        return True  # and none of the work will be used
    piece = min(pieces, key=lambda x: (x.indices < reduction.unit, x.indices))
    units, most = range(piece.start, piece.stop), reduction.largest_chunk
    chunks = (again.submit(units[k : k + most]).result() for k in range(0, len(units), most))
    values = reduce(Partial.merge, chunks).value, again.reducer.value(piece.record)
    pairs = zip(*map(leaves, values), strict=True)
    return all(np.isclose(x, y, 1e-9 * job.device.fast, 0, equal_nan=True) for x, y in pairs)


def _hash(*values: Any, sources: bool = True) -> str:
    """A hash of some values. Without `sources`, a function counts by its name alone."""
    reader = _Reader(sources)
    reader.read(values)
    reader.read_attributes()
    return reader.hash.hexdigest()[:32]


class _Reader:
    def __init__(self, sources: bool) -> None:
        self.hash, self._sources = hashlib.sha256(), sources
        self._seen: dict[int, tuple[int, Any]] = {}
        self._owners: list[Any] = []
        """The user's modules, classes and objects."""
        self._attributes: set[str] = set()
        """The words that follow a dot in any function."""

    def read(self, value: Any) -> None:
        if isinstance(value, Kernel):
            self.read(value.function)
        elif hasattr(type(value), "__array__"):
            array = np.asarray(value, order="C")
            self._write(array.dtype.str, array.shape)
            self.hash.update(array.data)
        elif isinstance(value, _NAMED_BY_REPR):
            self._write(value)
        elif isinstance(value, tuple | list):
            self._write(len(value))
            for item in (type(value), *value):
                self.read(item)
        elif isinstance(value, MethodType):
            self.read((value.__func__, value.__self__))
        elif isinstance(value, staticmethod | classmethod | property):
            self.read(value.fget if isinstance(value, property) else value.__func__)
        elif id(value) in self._seen:
            self._write("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value
            self._read_object(value)

    def read_attributes(self) -> None:
        """Read all that a function might take from an owner, which may bring up more of both."""
        done: set[tuple[int, str]] = set()
        for _ in range(_DEEPEST):
            if len(done) == len(self._owners) * len(self._attributes):
                return
            for owner, name in product(self._owners, sorted(self._attributes)):
                if (id(owner), name) not in done:
                    done.add((id(owner), name))
                    if hasattr(owner, name):
                        self.read((name, getattr(owner, name)))

    def _write(self, *words: Any) -> None:
        self.hash.update(ascii(words).encode())

    def _read_object(self, value: Any) -> None:
        is_module = isinstance(value, ModuleType)
        home = value.__name__ if is_module else getattr(value, "__module__", None) or "builtins"
        name = getattr(value, "__name__", None)
        if name is None:
            self._owners.append(value)
        elif home.partition(".")[0] in _LIBRARIES or not self._sources:
            self._write(name)
        elif isinstance(value, FunctionType):
            self._read_function(value)
        else:
            self._owners.append(value)
            if isinstance(value, type):
                self._write(getattr(value, "_fields", ()))
                self.read([x for x in vars(value).items() if _is_operator(*x)])

    def _read_function(self, function: FunctionType) -> None:
        try:
            text, names, attributes = _syntax(definition(function))
        except NoSourceError:
            return  # so no kernel calls it
        self._write(text)
        self._attributes |= attributes
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self.read((function.__defaults__, sorted((function.__kwdefaults__ or {}).items())))
        for name in names:
            if name in cells:
                with suppress(ValueError):
                    self.read(cells[name].cell_contents)
            elif name in function.__globals__ and name in _globals_named(code):
                self.read(function.__globals__[name])


def _is_operator(name: str, member: Any) -> bool:
    generated = ("__new__", "__init__", "__repr__", "__annotate_func__")
    return name.startswith("__") and name not in generated and inspect.isfunction(member)


def _globals_named(code: Any) -> set[str]:
    inner = (_globals_named(x) for x in code.co_consts if inspect.iscode(x))
    return set(code.co_names).union(*inner)


def _syntax(tree: Definition) -> tuple[str, tuple[str, ...], frozenset[str]]:
    """A function's text in a standard form, the names that it uses, and the words after dots."""
    tree = stripped(tree)
    nodes = list(ast.walk(tree))
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
    attributes = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
    return ast.unparse(tree), tuple(names), attributes
