"""Sampling that follows peaks whose shape is known, alone or as a mixture of several.

Everything here has `point`, which turns uniform numbers into (x, weight), and `density(x)`, which
is 1/weight there and 0 outside the range. The mean of f(x)·weight is ∫f.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Real

__all__ = ["BreitWigner", "Mixture", "PowerLaw", "Uniform", "mixture"]

_LOGARITHMIC = 1e-6
"""An exponent so near 1 is taken as 1, where the general formula loses its digits."""


class Uniform(NamedTuple):
    """A constant density from `low` to `high`."""

    low: Real
    high: Real

    def point(self, u: Real) -> tuple[Real, Real]:
        """(x, weight) from a number in [0, 1). The mean of f(x)·weight is ∫f."""
        assert self.low <= self.high, "Uniform needs low <= high"
        return _within(self.low + (self.high - self.low) * u, self), self.high - self.low

    def density(self, x: Real) -> Real:
        """1/weight at a point, or 0 outside the range."""
        return 1 / np.float64(self.high - self.low) if self.low <= x <= self.high else 0.0


class BreitWigner(NamedTuple):
    """The density ∝ 1/((s − M²)² + M²Γ²) of a squared mass s, from `low` to `high`."""

    mass: Real
    width: Real
    low: Real
    high: Real

    def point(self, u: Real) -> tuple[Real, Real]:
        """(x, weight) from a number in [0, 1). The mean of f(x)·weight is ∫f."""
        assert self.mass * self.width > 0, "BreitWigner needs a mass and a width above 0"
        assert self.low <= self.high, "BreitWigner needs low <= high"
        first, span = self._angles()
        scale, tangent = self.mass * self.width, np.tan(first + span * u)
        s = self.mass * self.mass + scale * tangent
        return _within(s, self), span * scale * (1 + tangent * tangent)

    def density(self, s: Real) -> Real:
        """1/weight at a point, or 0 outside the range."""
        scale, offset = self.mass * self.width, s - self.mass * self.mass
        density = scale / (self._angles()[1] * (offset * offset + scale * scale))
        return density if self.low <= s <= self.high else 0.0

    def _angles(self) -> tuple[Real, Real]:
        scale, centre = np.float64(self.mass * self.width), self.mass * self.mass
        first = np.arctan((self.low - centre) / scale)
        return first, np.arctan((self.high - centre) / scale) - first


class PowerLaw(NamedTuple):
    """The density ∝ 1/x^exponent from `low` to `high`. Where it converges they may be 0 and ∞."""

    exponent: Real
    low: Real
    high: Real

    def point(self, u: Real) -> tuple[Real, Real]:
        """(x, weight) from a number in [0, 1). The mean of f(x)·weight is ∫f."""
        rise, first, span = self._primitive()
        assert (self.low >= 0) & (self.low <= self.high) & (abs(span) < math.inf), (
            "PowerLaw needs 0 <= low <= high, and a range over which 1/x**exponent converges"
        )
        place = first + span * u
        x = _within(np.exp(place) if rise == 0 else np.power(place, 1 / rise), self)
        return x, span * x if rise == 0 else span / rise * (x / place)

    def density(self, x: Real) -> Real:
        """1/weight at a point, or 0 outside the range."""
        rise, _, span = self._primitive()
        if not self.low <= x <= self.high:
            return 0.0
        return 1 / (span * x) if rise == 0 else rise / span * np.power(x, rise - 1)

    def _primitive(self) -> tuple[Real, Real, Real]:
        """With x^rise, or log x if `rise` is 0: its value at `low`, and its growth to `high`."""
        rise, low, high = np.float64(1 - self.exponent), np.float64(self.low), np.float64(self.high)
        if abs(rise) < _LOGARITHMIC:
            return np.float64(0.0), np.log(low), np.log(high) - np.log(low)
        return rise, np.power(low, rise), np.power(high, rise) - np.power(low, rise)


class _Product(NamedTuple):
    """A density for each axis."""

    axes: tuple[Any, ...]

    @property
    def dimension(self) -> int:
        return len(self.axes)

    def point(self, uniforms: Sequence[Real]) -> tuple[tuple[Real, ...], Real]:
        points = [axis.point(u) for axis, u in zip(self.axes, uniforms, strict=True)]
        return tuple([x for x, _ in points]), math.prod([weight for _, weight in points])

    def density(self, x: Sequence[Real]) -> Real:
        return math.prod([axis.density(t) for axis, t in zip(self.axes, x, strict=True)])


class Mixture(NamedTuple):
    """Several channels, each of which draws its share of the points. Get one from `mixture`."""

    channels: tuple[Any, ...]
    shares: tuple[Real, ...]
    """Of the points, for each channel. They add up to 1."""

    @property
    def dimension(self) -> int:
        """The uniform numbers that `point` takes: one to choose a channel, and that channel's."""
        return 1 + int(self.channels[0].dimension)

    def point(self, uniforms: Sequence[Real]) -> tuple[Any, Real]:
        """(x, weight) from `dimension` numbers in [0, 1). The mean of f(x)·weight is ∫f."""
        choice, rest = uniforms[0], uniforms[1:]
        x, start = self.channels[0].point(rest)[0], self.shares[0]
        for channel, share in zip(self.channels[1:], self.shares[1:], strict=True):
            if start <= choice < start + share:
                x = channel.point(rest)[0]
            start += share
        density = np.float64(self.density(x))
        return x, 0.0 if density == 0 else 1 / density

    def density(self, x: Any) -> Real:
        """The sum of the channels' densities at x, by their shares."""
        pairs = zip(self.channels, self.shares, strict=True)
        return sum([share * channel.density(x) for channel, share in pairs])


def mixture(*channels: Any, shares: Sequence[float] | None = None) -> Mixture:
    """Channels with their shares, which are equal unless given.

    A channel is a list with a density for each axis, such as `[PowerLaw(1, 1, 9), Uniform(0, 1)]`,
    or a NamedTuple of your own with `dimension`, `point(uniforms)` and `density(x)`.
    """
    made = tuple(map(_as_channel, channels))
    if len(dimensions := {channel.dimension: None for channel in made}) != 1:
        raise ht.InputError(
            f"These channels have the dimensions {[*dimensions]}. Give one or more, all alike."
        )
    try:
        parts = [1.0] * len(made) if shares is None else [float(share) for share in shares]
    except (TypeError, ValueError):
        parts = []
    if len(parts) != len(made) or not all(0 < part < math.inf for part in parts):
        raise ht.InputError(f"`shares` is {shares!r:.60}. Give a number above 0 for each channel.")
    return Mixture(made, tuple(part / math.fsum(parts) for part in parts))


def _as_channel(given: Any) -> Any:
    def has_density(x: Any) -> bool:
        return hasattr(x, "point") and hasattr(x, "density")

    if has_density(given):
        return given if hasattr(given, "dimension") else _Product((given,))
    if isinstance(given, tuple | list) and given and all(map(has_density, given)):
        return _Product(tuple(given))
    raise ht.InputError(
        f"{given!r:.60} is not a channel. Give a list with a density for each axis, or a "
        "NamedTuple with `dimension`, `point` and `density`."
    )


def _within(x: Real, density: Any) -> Real:
    """Rounding must not put a point where its own density is 0."""
    return min(max(np.float64(x), np.float64(density.low)), np.float64(density.high))
