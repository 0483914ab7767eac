"""One case of the kit, and the checks that cases share."""

import inspect
import itertools
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import hetero as ht
from hetero.language.types import Function
from hetero.testing.bits import assert_same_bits


class Unsupported(Exception):
    """The device lacks what a case needs."""


@dataclass(frozen=True)
class Outcome:
    """How a case ended on a device. `detail` says why it failed or was skipped."""

    case: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True)
class Case:
    """A check that raises if a device gets something wrong."""

    check: Callable[[ht.Device], None]
    needs: tuple[str, ...]
    """Fields of `Capabilities`."""

    @property
    def rung(self) -> str:
        return self.check.__module__.rpartition(".")[2]

    @property
    def name(self) -> str:
        return f"{self.rung}/{self.check.__name__}"

    def run(self, device: ht.Device) -> Outcome:
        """Never raises, and leaves no fault pending for the next case."""
        if lacking := [need for need in self.needs if not getattr(device.info.capabilities, need)]:
            return Outcome(self.name, "skipped", f"The device lacks {' and '.join(lacking)}.")
        try:
            self.check(device)
            device.wait()
        except Unsupported as reason:
            return Outcome(self.name, "skipped", str(reason))
        except Exception as error:
            with suppress(Exception):
                device.wait()
            explained = isinstance(error, AssertionError | ht.HeteroError)
            detail = str(error) if explained else traceback.format_exc()
            return Outcome(self.name, "failed", detail.rstrip())
        return Outcome(self.name, "passed")


def case(*needs: str) -> Callable[[Callable[[ht.Device], None]], Case]:
    """Make a function a case of its module's rung, for devices with these capabilities."""
    return lambda check: Case(check, needs)


def require(condition: Any, complaint: str) -> None:
    """An `assert` that `python -O` keeps."""
    if not condition:
        raise AssertionError(complaint)


@contextmanager
def raises(kind: type[Exception], *words: str) -> Iterator[None]:
    """Require that the block raises a `HeteroError` of `kind` whose message has all `words`."""
    try:
        yield
    except kind as error:
        require(isinstance(error, ht.HeteroError), f"{error!r} is not a HeteroError")
        for word in words:
            require(word in str(error), f"{word!r} is missing from this message:\n{error}")
    else:
        raise AssertionError(f"no {kind.__name__} was raised")


def like_python(device: ht.Device, kernel: Function, space: Any, *arguments: Any) -> None:
    """Require that a launch leaves in its arrays what a plain Python loop over the kernel does."""
    function, expected = inspect.unwrap(kernel), deepcopy(arguments)
    with np.errstate(all="ignore"):
        for index in _indices(space):
            function(index, *expected)
    placed = [device.array(each) if isinstance(each, np.ndarray) else each for each in arguments]
    device.launch(kernel, space, *placed)
    names = list(inspect.signature(function).parameters)[1:]
    for name, actual, wanted in zip(names, placed, expected, strict=True):
        if isinstance(wanted, np.ndarray):
            assert_same_bits(actual, wanted, f"after {function.__name__} over {space}, {name}")


def _indices(space: Any) -> Any:
    if isinstance(space, tuple):
        return itertools.product(*map(_indices, space))
    return space if isinstance(space, range) else range(space)
