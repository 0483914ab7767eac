"""Comparing results bit for bit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.promotion import KINDS

Result = TypeVar("Result")


@dataclass(frozen=True)
class Difference:
    """The first place where two results differ."""

    where: str
    """The way to it, such as `.weights[3, 0]`; empty for a result that is one number."""
    actual: Any
    expected: Any
    ulps: int | None = None
    """How many steps of its type lie between two numbers; None for a NaN or a non-number."""
    count: int = 1
    """How many elements of that array differ."""

    def __str__(self) -> str:
        distance = "" if self.ulps is None else f" ({self.ulps} ulp apart)"
        others = f"; {self.count} elements differ" if self.count > 1 else ""
        return f"{self.where} is {self.actual!r}, not {self.expected!r}{distance}{others}".lstrip()


def first_difference(actual: Any, expected: Any) -> Difference | None:
    """Compare numbers, arrays, buffers, and tuples, lists, dicts and dataclasses of them.

    Types and shapes must match, −0 differs from +0, and any NaN equals any other.
    """
    return _compare(_on_host(actual), _on_host(expected), "")


def assert_same_bits(actual: Any, expected: Any, name: str = "result") -> None:
    """Raise an `AssertionError` that describes the `first_difference`, if there is one."""
    __tracebackhide__ = True
    if difference := first_difference(actual, expected):
        raise AssertionError(f"{name}{'' if difference.where else ' '}{difference}")


def assert_same_on_devices(
    function: Callable[[Any], Result], devices: Iterable[str | ht.Device | ht.Pool] | None = None
) -> Result:
    """Call `function` with each device, by default every usable one, and return the one result."""
    __tracebackhide__ = True
    wanted = [found.spec for found in ht.devices()] if devices is None else list(devices)
    if isinstance(devices, str) or len(wanted) < 2:
        raise ht.InputError(f"Give a list of two or more devices to compare, not {devices!r}.")
    first, *others = (ht.device(each) if isinstance(each, str) else each for each in wanted)
    expected = function(first)
    for device in others:
        name = f"{device.spec} differs from {first.spec}: result"
        assert_same_bits(function(device), expected, name)
    return expected


def _on_host(value: Any) -> Any:
    return value.numpy() if isinstance(value, ht.Buffer) else value


def _parts(value: Any) -> dict[str, Any] | None:
    if is_dataclass(value):
        return {f".{field.name}": getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {f"[{key!r}]": part for key, part in value.items()}
    if isinstance(value, tuple | list):
        return {f"[{position}]": part for position, part in enumerate(value)}
    return None


def _compare(actual: Any, expected: Any, where: str) -> Difference | None:
    actual_parts, expected_parts = _parts(actual), _parts(expected)
    if actual_parts is None and expected_parts is None:
        return _compare_arrays(np.asarray(actual), np.asarray(expected), where)
    if actual_parts is None or expected_parts is None:
        return Difference(f"{where}'s layout", type(actual).__name__, type(expected).__name__)
    if actual_parts.keys() != expected_parts.keys():
        return Difference(f"{where}'s layout", list(actual_parts), list(expected_parts))
    names = getattr(expected, "_fields", None)
    for position, (key, part) in enumerate(expected_parts.items()):
        step = f".{names[position]}" if names else key
        if difference := _compare(_on_host(actual_parts[key]), _on_host(part), where + step):
            return difference
    return None


def _compare_arrays(actual: NDArray[Any], expected: NDArray[Any], where: str) -> Difference | None:
    if actual.shape != expected.shape:
        return Difference(f"{where}.shape", actual.shape, expected.shape)
    if expected.dtype.names and actual.dtype.names:
        actual_columns, expected_columns = (
            {name: array[name] for name in array.dtype.names or ()} for array in (actual, expected)
        )
        return _compare(actual_columns, expected_columns, where)
    if _kind(actual) is not _kind(expected):
        return Difference(f"{where}.dtype", actual.dtype.name, expected.dtype.name)
    wrong = np.argwhere(differs(actual, expected))
    if not len(wrong):
        return None
    index = tuple(wrong[0])
    subscript = f"[{', '.join(map(str, index))}]" if index else ""
    one, other = actual[index], expected[index]
    return Difference(where + subscript, one, other, _ulps(one, other), len(wrong))


def _kind(array: NDArray[Any]) -> Any:
    """NumPy has two classes for some integer types, such as `longlong` and `int64`."""
    return KINDS.get(array.dtype.type, array.dtype.type)


def differs(actual: NDArray[Any], expected: NDArray[Any]) -> Any:
    """Which elements have other bits, NaN payloads aside."""
    if expected.dtype.kind == "c":
        return differs(actual.real, expected.real) | differs(actual.imag, expected.imag)
    if expected.dtype.kind != "f":
        return actual != expected
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return ~(same | (np.isnan(actual) & np.isnan(expected)))


def _ulps(one: Any, other: Any) -> int | None:
    if isinstance(one, np.integer):
        return abs(int(one) - int(other))
    if not isinstance(one, np.inexact) or np.isnan(one) or np.isnan(other):
        return None
    pairs = (one.real, other.real), (one.imag, other.imag)
    return max(abs(_rank(a) - _rank(b)) for a, b in pairs)


def _rank(x: Any) -> int:
    """A float's place among all floats of its type; −0 comes just before +0."""
    magnitude = int(abs(x).view(f"u{x.itemsize}"))
    return -magnitude - 1 if np.signbit(x) else magnitude
