"""Names a kernel and its arguments by what they say, the same in any process and on any device.

A function is its syntax, and whatever it reads from outside. Comments, layout, docstrings and the
file's name play no part, and neither does the inside of hetero, NumPy or the standard library,
so that a later release still resumes a checkpoint.
"""

import ast
import copy
import hashlib
import inspect
import sys
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from itertools import product
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from hetero.compiler.source import Definition, NoSourceError, definition
from hetero.language.kernel import Kernel
from hetero.runtime.collecting.collectors import Collector

_LIBRARIES = sys.stdlib_module_names | {"hetero", "hetero_apps", "hetero_kernels", "numpy"}
_NAMED_BY_REPR = (int, float, complex, str, bytes, range, type(None), np.dtype, Enum, Collector)
_DEEPEST = 8
"""How far attributes are followed. Properties can make new objects without end."""


def fingerprint(*values: Any, sources: bool = True) -> str:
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


@lru_cache(maxsize=1024)
def _syntax(tree: Definition) -> tuple[str, tuple[str, ...], frozenset[str]]:
    """A function's text in a standard form, the names that it uses, and the words after dots."""
    tree = copy.deepcopy(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.decorator_list, node.returns = [], None
            node.body = node.body[ast.get_docstring(node) is not None :] or [ast.Pass()]
        elif isinstance(node, ast.arg):
            node.annotation = None
    nodes = list(ast.walk(tree))
    names = sorted({node.id for node in nodes if isinstance(node, ast.Name)})
    attributes = frozenset(node.attr for node in nodes if isinstance(node, ast.Attribute))
    return ast.unparse(tree), tuple(names), attributes
