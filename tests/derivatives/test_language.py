"""Derivatives go through all of the language, nest, and take rules from the user."""

import cmath
import math
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hetero as ht

X = np.array([-1.5, -0.25, 0.5, 2.0, 3.25])


class Spring(NamedTuple):
    stiffness: float
    rest: float

    def __mul__(self, factor):
        return Spring(self.stiffness * factor, self.rest)

    @property
    def slack(self):
        return self.rest / 2

    def energy(self, x):
        return 0.5 * self.stiffness * (x - self.slack) ** 2


def test_a_gradient_has_the_form_and_the_types_of_its_argument():
    def energy(spring, x, others):
        return (spring * 3).energy(x) + others[0][1] * others[1]

    arguments = Spring(2.0, np.float32(4)), np.float64(5), ([1.0, 7.0], 0.5, None)
    spring, x, others = ht.grad(energy, (0, 1, -1))(*arguments)
    assert (spring, x, others) == (Spring(13.5, -9), 18, ([0, 0.5], 7, None))
    assert [*map(type, (spring, *spring, x))] == [Spring, float, np.float32, np.float64]


def test_control_flow(everywhere):
    def newton(a):
        root = 1
        while abs(root * root - a) > 1e-15 * a:
            root = (root + a / root) / 2
        return (root + a / root) / 2  # the slope converges one step after the value

    def early(x):
        for k in range(100):
            if k % 2:
                continue
            if k > x:
                return k * x * x
        return 0

    def tabled(x):
        picked = (x, 1.0 * x * x, type(x)(4))[int(abs(x)) % 3]
        return picked + (x and 2 * x) + sum(v * v for v in (x, 1)) + (0 < x < 1) + (x in (2, 5))

    def slopes(x):
        return ht.grad(newton)(abs(x)), ht.grad(early)(x), ht.grad(tabled)(x)

    roots, squares, mixed = everywhere(slopes, X, specs=("serial", "numba"))
    assert_allclose(roots, 0.5 / np.sqrt(abs(X)), rtol=1e-14)
    assert_allclose(squares, 2 * X * [0, 0, 2, 4, 4])
    assert_allclose(mixed, np.array([-3, 1, 1, 0, 1]) + 2 + 2 * X)


def test_nesting(everywhere):
    def f(x, y):
        total = 0.0
        for _ in range(2 + int(x > 0)):
            total = total * x + (y * y if y > 0 else 1.0)
        return total

    def derivatives(x, y):
        along = ht.jvp(lambda x, y: ht.jvp(f, (x, y), (x, 0))[1], (x, y), (0, y))[1]
        in_tangent = ht.grad(lambda dx: ht.jvp(f, (x, y), (dx, 0.0))[1])(0.0)
        return (
            ht.hessian(f, (0, 1))(x, y),
            ht.grad(ht.grad(ht.grad(math.sin)))(x),
            along,
            in_tangent,
        )

    y = X[::-1]
    xx, xy, yx, yy, third, along, in_tangent = everywhere(derivatives, X, y)
    long, c, dc = X > 0, np.where(y > 0, y * y, 1), 2 * y * (y > 0)
    assert_allclose([xx, yy], [2 * c * long, 2 * (y > 0) * (1 + X + long * X**2)])
    assert_allclose([xy, yx, along / (X * y)], [dc * (1 + 2 * X * long)] * 3)
    assert_allclose([third, in_tangent], [-np.cos(X), c * (1 + 2 * X * long)])


def test_jacobian_and_aux():
    def polar(p):
        return (p[0] * math.cos(p[1]), p[0] * math.sin(p[1])), 7

    (row_x, row_y), aux = ht.jacobian(polar, has_aux=True)((2.0, 0.0))
    assert (row_x, row_y, aux) == ((1, 0), (0, 2), 7)
    assert ht.grad(lambda x: (x * x, x + 1), has_aux=True)(3.0) == (6, 4)
    assert ht.value_and_grad(lambda x: (x * x, x + 1), has_aux=True)(3.0) == ((9, 4), 6)


def test_complex_numbers(everywhere):
    def intensity(x):
        z = cmath.exp(1j * x) / (x - 2j) if x > 0 else float(x)
        return (z * z.conjugate()).real

    (slope,) = everywhere(ht.grad(intensity), X)
    assert_allclose(slope, np.where(X > 0, -2 * X / (X**2 + 4) ** 2, 2 * X), rtol=1e-14)
    assert ht.grad(lambda z: abs(z) ** 2)(3 + 4j) == pytest.approx(6 - 8j)
    assert ht.jacobian(lambda x: cmath.exp(1j * x))(0.0) == 1j


def test_a_zero_tangent_is_absent(everywhere):
    def along(x, dx):
        return ht.jvp(lambda x, y: np.sqrt(x) + y, (x, x), (dx, 1.0))[1]

    assert everywhere(along, [0.0, 0.0, 4.0], [0.0, 1.0, 2.0]).tolist() == [[1, np.inf, 1.5]]


@ht.custom_jvp
def lambert(x, turns):
    w = math.log1p(x)
    for _ in range(turns):
        w -= (w - x * math.exp(-w)) / (1 + w)
    return ht.stop_gradient(w)


@lambert.defjvp
def lambert_jvp(primals, tangents):
    w = lambert(*primals)
    return w, tangents[0] / (math.exp(w) * (1 + w))


def test_custom_jvp(everywhere):
    def derivatives(x):
        perhaps = ht.grad(lambda x: lambert(x if x > 1 else 0.5, 20) * x)(x)
        both = ht.grad(lambda a, b: lambert(a * b, 20), (0, 1))(x, 1.0)
        return lambert(x, 20), perhaps, both, ht.grad(ht.grad(lambert))(x, 20)

    x = np.array([0.5, 2.0])
    w, perhaps, in_a, in_b, second = everywhere(derivatives, x)
    slope = w / (x * (1 + w))
    assert_allclose([w * np.exp(w), in_a, in_b], [x, slope, x * slope], rtol=1e-14)
    assert_allclose(perhaps, w + (x > 1) * x * slope, rtol=1e-14)
    assert_allclose(second, -(slope**2) * (2 + w) / (1 + w), rtol=1e-14)


def test_a_new_rule_or_global_is_noticed():
    double, settings = ht.custom_jvp(lambda x: 2 * x), {"scale": 1.0}

    def scaled(x):
        return settings["scale"] * double(x)

    def slopes():
        return ht.grad(scaled)(1.0), ht.device("numba").reduce(lambda i: ht.grad(scaled)(1.0), 1)

    double.defjvp(lambda primals, tangents: (0.0, 5 * tangents[0]))
    assert slopes() == (5, 5)
    double.defjvp(lambda primals, tangents: (0.0, 7 * tangents[0]))
    assert slopes() == (7, 7)
    settings["scale"] = 2.0
    assert slopes() == (14, 14)


def test_stop_gradient():
    assert ht.hessian(lambda x: x * x * ht.stop_gradient((x, 1))[0])(3.0) == 6
    assert ht.stop_gradient(2.5) == 2.5


def cube(x):
    return x**3


def test_derivatives_are_arguments_and_are_told_apart():
    def at_index(i, f):
        return f(float(i))

    device, asked = ht.device("numba"), [ht.grad(cube), ht.hessian(cube), ht.value_and_grad(cube)]
    assert [device.reduce(at_index, 3, f) for f in asked] == [15, 18, (9, 15)]
    assert ht.hessian(cube) == asked[1] != asked[0]


def test_gradients_are_ordinary_values_on_a_pool():
    def event(i, x, scale, histogram):
        value, slope = ht.value_and_grad(lambda s: (s * x[i]) ** 2)(scale)
        histogram.fill(slope)
        return value, slope

    x, histograms = np.arange(1000.0), ht.Histograms(ht.Bins(2, 0, 12 * 500**2))
    result = ht.device("numba,serial").partial(event, len(x), x, 3.0, histograms)
    assert result.value == (9 * x @ x, 6 * x @ x)
    assert result.histograms[0].sums[1:-1].tolist() == [500, 208]


def test_an_error_outside_a_kernel():
    with pytest.raises(ht.OutOfRangeError, match="subscript 5 is out of range"):
        ht.grad(lambda x, data, k: x * data[k])(1.0, np.ones(3), 5)
