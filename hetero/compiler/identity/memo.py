"""Keeps what was derived from a call on disk, so that a later process needs no front end.

A first entry, named by the call, lists the reads that the front end made. Repeating them gives a
key that holds every value, and under that key lies what was derived. So no entry can be stale.
"""

import ast
import functools
import json
import linecache
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from hetero.compiler.identity.account import Account
from hetero.compiler.identity.texts import hashed
from hetero.host import cache

_STARTED = time.time()


class Memo:
    def __init__(self, roots: Sequence[Any], context: Sequence[str]) -> None:
        """`context` is all else that the front end and the passes are given."""
        self._key: tuple[str, ...] | None = None
        self._index: tuple[str, ...] | None = None
        self.account = Account(roots)
        """What the call reads now, if `load` has found anything."""
        if ours := _package_hash("hetero"):
            versions = ours, sys.version, np.__version__
            self._index = "reads", *versions, *context, _digest(self.account)
            if (steps := cache.load(self._index)) and self._repeat(json.loads(steps)):
                self._key = *self._index, _digest(self.account)

    def keep(self, account: Account) -> None:
        """Take the account of a run of the front end."""
        self.account, self._key = account, None
        if self._index and account.is_connected:
            steps = [(account.catalogue.number(x.owner), x.how, repr(x.key)) for x in account.reads]
            if all(_is_literal(read.key) for read in account.reads):
                cache.store(self._index, json.dumps(steps).encode())
                self._key = *self._index, _digest(account)

    def load(self, *name: str) -> bytes | None:
        return cache.load((*self._key, *name)) if self._key else None

    def store(self, contents: bytes, *name: str) -> None:
        if self._key:
            cache.store((*self._key, *name), contents)

    def derived(self, make: Callable[..., str], subject: Any, *settings: Any) -> str:
        """`make(subject, *settings)`, from the disk if it is there."""
        if not (maker := _package_hash(make.__module__.partition(".")[0])):
            return make(subject, *settings)
        name = make.__qualname__, maker, repr(settings)
        if found := self.load(*name):
            return found.decode()
        text = make(subject, *settings)
        self.store(text.encode(), *name)
        return text

    def _repeat(self, steps: list[Any]) -> bool:
        try:
            for number, how, key in steps:
                self.account.read(
                    self.account.catalogue.objects[number], how, ast.literal_eval(key)
                )
        except Exception:  # the user's objects are others now, and the front end will say how
            return False
        return True


def _is_literal(key: Any) -> bool:
    if type(key) is tuple:
        return all(map(_is_literal, key))
    return type(key) in (str, int, bool, type(None))


def _digest(account: Account) -> str:
    reads = [(read.place, read.text) for read in account.reads]
    details = [(*_details(x),) for x in account.catalogue.objects]
    return hashed(repr((account.roots, reads, details, [*account.catalogue.builds.values()])))


def _details(value: Any) -> Iterator[Any]:
    """What shapes a program and is no part of a job: where code stands, and methods' names."""
    if isinstance(value, FunctionType):
        yield value.__module__, _code_hash(value.__code__.co_filename, value.__code__)
    elif isinstance(value, type):
        for base in value.__mro__:
            members = sorted(name for name, x in vars(base).items() if isinstance(x, FunctionType))
            yield base.__name__, members


@functools.lru_cache(256)
def _code_hash(file: str, code: CodeType) -> str:
    """The lines count too, since the front end reads them, and messages quote them."""
    last = max((line or 0 for _, line, _, _ in code.co_positions()), default=0)
    constants = [_code_hash(file, x) if type(x) is CodeType else _sorted(x) for x in code.co_consts]
    names = code.co_names, code.co_varnames, code.co_freevars
    shape = code.co_firstlineno, code.co_argcount, code.co_kwonlyargcount, code.co_flags
    lines = linecache.getlines(file)[code.co_firstlineno - 1 : last]
    return hashed(repr((file, lines, code.co_code, code.co_linetable, constants, names, shape)))


def _sorted(constant: Any) -> Any:
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


@functools.cache
def _package_hash(name: str) -> str | None:
    """Of a package's code; None if that may have been edited since it was imported."""
    if not (file := getattr(sys.modules[name], "__file__", None)):
        return None
    is_package = Path(file).stem == "__init__"
    paths = sorted(Path(file).parent.rglob("*.py")) if is_package else [Path(file)]
    if not paths or any(path.stat().st_mtime > _STARTED for path in paths):
        return None
    return hashed(b"".join(path.read_bytes() for path in paths))
