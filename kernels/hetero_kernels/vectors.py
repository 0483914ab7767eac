"""Three-vectors and four-momenta, under the names that Scikit-HEP's `vector` gives their members.

They work in kernels, and on the host with numbers or NumPy arrays as components. The beam is the z
axis, and the metric is (+, −, −, −).
"""

import math
from typing import Any, NamedTuple

import numpy as np

import hetero as ht
from hetero.language.types import Real


class Vector(NamedTuple):
    """A three-vector `(x, y, z)`. It has `+` and `-`, and `*` and `/` with a number."""

    x: Real
    y: Real
    z: Real

    def __add__(self, other: "Vector") -> "Vector":  # type: ignore[override]
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Vector":
        return Vector(-self.x, -self.y, -self.z)

    def __mul__(self, factor: Real) -> "Vector":
        assert not isinstance(factor, tuple), "`*` takes a number; use `dot` or `cross`"
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def __rmul__(self, factor: Real) -> "Vector":
        return self.__mul__(factor)

    def __truediv__(self, divisor: Real) -> "Vector":
        return Vector(self.x / divisor, self.y / divisor, self.z / divisor)

    def dot(self, other: "Vector") -> Real:
        """The scalar product."""
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: "Vector") -> "Vector":
        """The vector product."""
        return Vector(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    @property
    def mag(self) -> Real:
        """The length."""
        return np.sqrt(self.dot(self))

    def unit(self) -> "Vector":
        """The vector of length 1 in this direction."""
        return self.__mul__(1 / self.mag)


class Momentum(NamedTuple):
    """A four-momentum `(e, x, y, z)`, with the beam along z and the metric (+, −, −, −).

    It has `+`, `-` and `sum`, `*` and `/` with a number, and `@` for `dot`. Its members are named
    as in the package `vector`. They work in kernels, and on the host, where the components may be
    arrays.
    """

    e: Real
    x: Real
    y: Real
    z: Real

    def __add__(self, other: "Momentum") -> "Momentum":  # type: ignore[override]
        return Momentum(self.e + other.e, self.x + other.x, self.y + other.y, self.z + other.z)

    def __radd__(self, zero: int) -> "Momentum":
        """For `sum`, which starts from 0."""
        assert zero == 0, "a number can't be added to a momentum"
        return self

    def __sub__(self, other: "Momentum") -> "Momentum":
        return Momentum(self.e - other.e, self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> "Momentum":
        return Momentum(-self.e, -self.x, -self.y, -self.z)

    def __mul__(self, factor: Real) -> "Momentum":
        assert not isinstance(factor, tuple), "`*` takes a number; use `dot` for two momenta"
        return Momentum(self.e * factor, self.x * factor, self.y * factor, self.z * factor)

    def __rmul__(self, factor: Real) -> "Momentum":
        return self.__mul__(factor)

    def __truediv__(self, divisor: Real) -> "Momentum":
        return Momentum(self.e / divisor, self.x / divisor, self.y / divisor, self.z / divisor)

    def dot(self, other: "Momentum") -> Real:
        """The Minkowski product."""
        return self.e * other.e - self.to_Vector3D().dot(other.to_Vector3D())

    def __matmul__(self, other: "Momentum") -> Real:
        return self.dot(other)

    @property
    def E(self) -> Real:
        """The energy."""
        return self.e

    @property
    def energy(self) -> Real:
        """The energy."""
        return self.e

    @property
    def px(self) -> Real:
        """The momentum along x."""
        return self.x

    @property
    def py(self) -> Real:
        """The momentum along y."""
        return self.y

    @property
    def pz(self) -> Real:
        """The momentum along the beam."""
        return self.z

    @property
    def pt2(self) -> Real:
        """The square of `pt`."""
        return self.x * self.x + self.y * self.y

    @property
    def pt(self) -> Real:
        """The momentum across the beam."""
        return np.sqrt(self.pt2)

    @property
    def p2(self) -> Real:
        """The square of `p`."""
        return self.pt2 + self.z * self.z

    @property
    def p(self) -> Real:
        """The length of the three-momentum."""
        return np.sqrt(self.p2)

    @property
    def mass2(self) -> Real:
        """E² − p²."""
        return self.e * self.e - self.p2

    @property
    def mass(self) -> Real:
        """√(E² − p²), or minus √(p² − E²) for a spacelike momentum."""
        return np.copysign(np.sqrt(abs(self.mass2)), self.mass2)

    @property
    def mt(self) -> Real:
        """The transverse mass, √(E² − pz²)."""
        return np.sqrt(np.maximum(self.e * self.e - self.z * self.z, 0))

    @property
    def beta(self) -> Real:
        """The speed, p/E."""
        return self.p / self.e

    @property
    def gamma(self) -> Real:
        """The Lorentz factor, E/m."""
        return self.e / self.mass

    @property
    def phi(self) -> Real:
        """The angle around the beam, from −π to π."""
        return np.arctan2(self.y, self.x)

    @property
    def theta(self) -> Real:
        """The angle to the beam, from 0 to π."""
        return np.arctan2(self.pt, self.z)

    @property
    def costheta(self) -> Real:
        """The cosine of `theta`."""
        return self.z / self.p

    @property
    def eta(self) -> Real:
        """The pseudorapidity, −ln tan(θ/2)."""
        return np.arcsinh(self.z / self.pt)

    @property
    def rapidity(self) -> Real:
        """½ ln((E + pz)/(E − pz))."""
        return np.arctanh(np.divide(self.z, self.e))

    def deltaphi(self, other: "Momentum") -> Real:
        """The difference in `phi`, from −π to π."""
        return (self.phi - other.phi + math.pi) % (2 * math.pi) - math.pi

    def deltaeta(self, other: "Momentum") -> Real:
        """The difference in `eta`."""
        return self.eta - other.eta

    def deltaR(self, other: "Momentum") -> Real:
        """The distance in η and φ."""
        return np.hypot(self.deltaeta(other), self.deltaphi(other))

    def deltaRapidityPhi(self, other: "Momentum") -> Real:
        """The distance in rapidity and φ."""
        return np.hypot(self.rapidity - other.rapidity, self.deltaphi(other))

    def deltaangle(self, other: "Momentum") -> Real:
        """The angle between the two three-momenta."""
        a, b = self.to_Vector3D(), other.to_Vector3D()
        return np.arctan2(a.cross(b).mag, a.dot(b))

    def boost_p4(self, frame: "Momentum") -> "Momentum":
        """From the rest frame of `frame` to where it has that momentum."""
        return boosted(self, frame, frame.mass)

    def boostCM_of_p4(self, frame: "Momentum") -> "Momentum":
        """Into the rest frame of `frame`."""
        return self.boost_p4(Momentum(frame.e, -frame.x, -frame.y, -frame.z))

    def boostZ(self, beta: Real) -> "Momentum":
        """Boosted along the beam, by the speed `beta`."""
        gamma = 1 / np.sqrt((1 - beta) * (1 + beta))
        e, z = gamma * (self.e + beta * self.z), gamma * (self.z + beta * self.e)
        return Momentum(e, self.x, self.y, z)

    def to_Vector3D(self) -> Vector:
        """The spatial part."""
        return Vector(self.x, self.y, self.z)

    def to_vector(self) -> Any:
        """On the host: an object of the package `vector`, or for arrays an array of it."""
        try:
            import vector
        except ImportError:
            raise ht.InputError("`to_vector` needs a package: `pip install vector`.") from None
        parts = dict(zip(("E", "px", "py", "pz"), np.broadcast_arrays(*self), strict=True))
        if parts["E"].ndim:
            return vector.array({name: x.astype(float) for name, x in parts.items()})
        return vector.obj(E=float(self.e), px=float(self.x), py=float(self.y), pz=float(self.z))


for _kind in Vector, Momentum:
    # Without this, a NumPy number times one of them would be an array.
    _kind.__array_priority__ = 1  # type: ignore[union-attr]


def boosted(p: Momentum, frame: Momentum, mass: Real) -> Momentum:
    """`p.boost_p4(frame)`, given the frame's mass, whose digits a fast frame would lose."""
    energy = (frame.e * p.e + frame.to_Vector3D().dot(p.to_Vector3D())) / mass
    shift = (p.e + energy) / (frame.e + mass)
    return Momentum(energy, p.x + shift * frame.x, p.y + shift * frame.y, p.z + shift * frame.z)
