"""What an array is to the library: a shape, and a map from its indices to those of a base."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

from hetero.language.promotion import Kind

Length: TypeAlias = Any
"""An int, or an engine's stand-in for one that is known only at run time.

Stand-ins have `+`, `-`, `*`, `//`, `%`, `<` and `<=`, and the conditions that these give have `&`
and `|`. They are neither true nor false, and `==` says only that two are known to be the same.
"""
Lengths: TypeAlias = tuple[Length, ...]


class Base(Protocol):
    """Where elements are read and written. Nothing here checks an index."""

    @property
    def kind(self) -> Kind: ...

    def load(self, index: Lengths) -> Any: ...

    def store(self, index: Lengths, value: Any) -> None: ...


class Axis(NamedTuple):
    length: Length
    steps: Lengths
    """What one step along this axis adds to each component of the base's index."""


@dataclass(frozen=True, eq=False, repr=False)
class View:
    base: Base
    origin: Lengths
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, base: Base, shape: Sequence[Length]) -> Self:
        """All of a base."""
        units = range(len(shape))
        axes = [Axis(n, tuple(int(j == k) for j in units)) for k, n in enumerate(shape)]
        return cls(base, (0,) * len(shape), tuple(axes))

    @property
    def kind(self) -> Kind:
        return self.base.kind

    @property
    def shape(self) -> Lengths:
        return tuple([axis.length for axis in self.axes])

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def size(self) -> Length:
        return math.prod(self.shape)

    def at(self, index: Lengths) -> Any:
        return self.base.load(self.locate(index))

    def put(self, index: Lengths, value: Any) -> None:
        self.base.store(self.locate(index), value)

    def locate(self, index: Lengths) -> Lengths:
        return self._moved(self.origin, index)

    def with_axes(self, axes: Iterable[Axis]) -> Self:
        return replace(self, axes=tuple(axes))

    def still(self, length: Length = 1) -> Axis:
        """An axis along which the elements repeat."""
        return Axis(length, (0,) * len(self.origin))

    def part(self, axis: int, start: Length, length: Length, step: Length = 1) -> Self:
        """Some of the positions along an axis, which must exist."""
        steps = self.axes[axis].steps
        origin = tuple([x + start * by for x, by in zip(self.origin, steps, strict=True)])
        inner = Axis(length, tuple([step * by for by in steps]))
        return type(self)(self.base, origin, (*self.axes[:axis], inner, *self.axes[axis + 1 :]))

    def fixed(self, axis: int, position: Length) -> Self:
        """Without an axis, at a position that must exist."""
        return self.part(axis, position, 1).with_axes(self.axes[:axis] + self.axes[axis + 1 :])

    def onto(self, inner: View) -> View:
        """The same view of what `inner` shows, for which this one's base stands."""
        zero = (0,) * len(inner.origin)
        axes = [Axis(length, inner._moved(zero, steps)) for length, steps in self.axes]
        return View(inner.base, inner.locate(self.origin), tuple(axes))

    def _moved(self, start: Lengths, index: Lengths) -> Lengths:
        place = list(start)
        for position, (_, steps) in zip(index, self.axes, strict=True):
            for k, step in enumerate(steps):
                if step != 0:
                    place[k] = place[k] + position * step
        return tuple(place)


@dataclass(frozen=True, eq=False)
class Derived:
    """A base that shows another array in a way that no `View` can."""

    parent: View

    @property
    def kind(self) -> Kind:
        return self.parent.kind


def flat_position(index: Lengths, shape: Lengths) -> Length:
    """How many elements come before an index, in C's order."""
    position = 0
    for k, length in zip(index, shape, strict=True):
        position = position * length + k
    return position


def index_at(position: Length, shape: Lengths) -> Lengths:
    """The inverse of `flat_position`."""
    index = []
    for length in reversed(shape[1:]):
        length = length if length != 0 else 1  # an empty array is still asked for a sample
        index.append(position % length)
        position = position // length
    return (position, *reversed(index)) if shape else ()
