"""Comparing results bit for bit, or within a tolerance."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import hetero as ht
from hetero.language.promotion import KINDS
from hetero.testing.snapshots import Parts, snapshot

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


def first_difference(
    actual: Any, expected: Any, *, ulps: int = 0, rtol: float = 0, atol: float = 0
) -> Difference | None:
    """Compare numbers, arrays, buffers, and tuples, lists, dicts and dataclasses of them.

    Types and shapes must match, −0 differs from +0, and any NaN equals any other. Finite floats
    may be `ulps` apart, or `atol + rtol * abs(expected)`.
    """
    return _compare(snapshot(actual), snapshot(expected), "", _Tolerance(ulps, rtol, atol))


def assert_same_bits(actual: Any, expected: Any, name: str = "result") -> None:
    """Raise an `AssertionError` that describes the `first_difference`, if there is one."""
    __tracebackhide__ = True
    _require_none(first_difference(actual, expected), name)


def assert_close(
    actual: Any,
    expected: Any,
    name: str = "result",
    *,
    ulps: int = 0,
    rtol: float = 0,
    atol: float = 0,
) -> None:
    """Like `assert_same_bits`, but within a tolerance, as a `fast` device needs."""
    __tracebackhide__ = True
    _require_none(first_difference(actual, expected, ulps=ulps, rtol=rtol, atol=atol), name)


def assert_same_on_devices(
    function: Callable[[Any], Result],
    devices: Iterable[str | ht.DeviceInfo | ht.Device | ht.Pool] | None = None,
    *,
    ulps: int = 0,
    rtol: float = 0,
    atol: float = 0,
) -> Result:
    """Call `function` with each device, by default every usable one, and return the first result.

    Each result is copied as it comes, so the function may reuse its arrays.
    """
    __tracebackhide__ = True
    tolerance = _Tolerance(ulps, rtol, atol)
    wanted = [ht.device(x, fast=False) for x in ht.devices()] if devices is None else list(devices)
    if isinstance(devices, str) or len(wanted) < 2:
        raise ht.InputError(f"Give a list of two or more devices to compare, not {devices!r}.")
    first, *others = (x if isinstance(x, ht.Cluster) else ht.device(x) for x in wanted)
    result, expected = _result_on(first, function)
    for device in others:
        difference = _compare(_result_on(device, function)[1], expected, "", tolerance)
        _require_none(difference, f"{_label(device)} differs from {_label(first)}: result")
    return result


def _result_on(device: Any, function: Callable[[Any], Result]) -> tuple[Result, Any]:
    result = function(device)
    if not isinstance(device, ht.Cluster):
        device.wait()
    if result is None or isinstance(result, ht.Event):
        raise ht.InputError(f"The function gave {result!r}. Return the arrays that it computed.")
    return result, snapshot(result)


def _label(device: Any) -> str:
    return f"{device.spec}{':fast' * device.fast}"


def _require_none(difference: Difference | None, name: str) -> None:
    __tracebackhide__ = True
    if difference:
        raise AssertionError(f"{name}{'' if difference.where else ' '}{difference}")


@dataclass(frozen=True)
class _Tolerance:
    ulps: int
    rtol: float
    atol: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, numbers.Real) and 0 <= float(value) < math.inf):
                raise ht.InputError(f"{name} is {value!r}. Give a finite number from 0 up.")

    def allows(self, actual: NDArray[Any], expected: NDArray[Any]) -> Any:
        """Which elements are near enough, though their bits may differ."""
        if expected.dtype.kind not in "fc" or not (self.ulps or self.rtol or self.atol):
            return np.False_
        with np.errstate(all="ignore"):
            wide = expected.astype(np.result_type(expected, np.float64))
            near = abs(actual - wide) <= self.atol + self.rtol * abs(wide)
        near |= _distance(actual, expected) <= self.ulps
        return near & np.isfinite(actual) & np.isfinite(expected)


def _compare(actual: Any, expected: Any, where: str, tolerance: _Tolerance) -> Difference | None:
    """Of two snapshots."""
    if not (isinstance(actual, Parts) or isinstance(expected, Parts)):
        return _compare_arrays(actual, expected, where, tolerance)
    if not (isinstance(actual, Parts) and isinstance(expected, Parts)):
        one, other = (getattr(x, "kind", "an array or a number") for x in (actual, expected))
        return Difference(f"{where}'s layout", one, other)
    if actual.items.keys() != expected.items.keys():
        return Difference(f"{where}'s layout", list(actual.items), list(expected.items))
    for key, part in expected.items.items():
        step = expected.names.get(key, key)
        if difference := _compare(actual.items[key], part, where + step, tolerance):
            return difference
    return None


def _compare_arrays(
    actual: NDArray[Any], expected: NDArray[Any], where: str, tolerance: _Tolerance
) -> Difference | None:
    if actual.shape != expected.shape:
        return Difference(f"{where}.shape", actual.shape, expected.shape)
    if _kind(actual) is not _kind(expected):
        return Difference(f"{where}.dtype", actual.dtype.name, expected.dtype.name)
    wrong = np.argwhere(differs(actual, expected) & ~tolerance.allows(actual, expected))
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
    return int(_distance(one, other))


def _distance(one: Any, other: Any) -> Any:
    """In steps of their type; of complex numbers, that of the parts which are further apart."""
    if np.iscomplexobj(one):
        return np.maximum(_distance(one.real, other.real), _distance(one.imag, other.imag))
    a, b = _rank(one), _rank(other)
    return np.maximum(a, b) - np.minimum(a, b)


def _rank(x: Any) -> Any:
    """A float's place among all floats of its type; −0 comes just before +0."""
    bits = np.array(x, x.dtype.type).view(f"u{x.itemsize}")
    return np.where(np.signbit(x), ~bits, bits | 1 << 8 * x.itemsize - 1)
