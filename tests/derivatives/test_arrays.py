"""Derivatives of arrays, in arrays and through them."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hetero as ht
from hetero.testing import assert_same_bits

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=40)


def differences(function, x):
    """The Jacobian under plain NumPy, by Richardson's rule."""
    steps = 1e-3 * np.eye(x.size).reshape(-1, *x.shape)
    near, far = ([function(x + k * h) - function(x - k * h) for h in steps] for k in (1, 2))
    slopes = np.moveaxis((8 * np.array(near) - far) / 12e-3, 0, -1)
    return slopes.reshape(slopes.shape[:-1] + x.shape)


@ht.kernel
def jacobians(i, function, x, out):
    out[i] = ht.jacobian(function)(x[i])


def softmax(x):
    e = np.exp(x - x.max())
    return e / e.sum()


def linear_algebra(m):
    a = m @ m.T + np.eye(2)
    solution = np.linalg.solve(a, np.array([1.0, m[0, 0]]))
    others = np.linalg.det(a) + np.trace(np.linalg.inv(a)) + np.linalg.cholesky(a)[1, 0]
    return np.linalg.norm(solution) + others


def likelihood(p):
    pulls = (DATA - p[0]) / np.exp(p[1])
    return np.sum(pulls**2) / 2 + pulls.std() + np.polyval(p, DATA).mean()


def stepped(v):
    for _ in range(int(3 + abs(v[0]))):
        v = v + 0.1 * np.cross(v, v[::-1] ** 2)
    return np.interp(v[0], np.array([-9.0, 0, 9]), np.sort(v))


def in_place(x):
    cells, sums = np.zeros(20), ht.private(2, np.float64)
    for k in range(20):
        cells[k] = x[k % 2] * k if k % 3 else 0.0
    cells[1:] += cells[:-1] ** 2
    for k in range(20):
        sums[int(cells[k] > 1)] += np.sqrt(abs(cells[k]))
    return sums[0] * sums[1] + np.cumsum(cells)[7]


def waves(x):
    z = np.exp(1j * x) * np.array([1, 2j, 3])
    z[0] *= z[1]
    return np.vdot(z, z[::-1]).real + abs(z).sum() + z.imag.prod()


def long_input(x):
    return x[0] * x[-1] + x[int(abs(x[1])) + 9] ** 2


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (softmax, (3,)),
        (linear_algebra, (2, 2)),
        (likelihood, (2,)),
        (stepped, (3,)),
        (in_place, (2,)),
        (waves, (3,)),
        (long_input, (17,)),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_jacobian(function, shape):
    x = np.random.default_rng(1).normal(size=(2, *shape))
    outside = np.array([ht.jacobian(function)(row) for row in x])
    assert_allclose(outside, [differences(function, row) for row in x], rtol=1e-7, atol=1e-9)
    for spec in ("numba", "serial")[: 1 + (function is in_place)]:  # serial is what ran outside
        out = np.zeros_like(outside)
        ht.device(spec).launch(jacobians, len(x), function, x, out)
        assert_same_bits(out, outside, spec)


def test_hessian_and_jvp():
    def form(x, a):
        product = np.zeros(2)
        product += a @ x
        return x @ product

    x, a = np.array([1.0, 2]), np.array([[1.0, 2], [3, 4]])
    assert ht.hessian(form)(x, a).tolist() == (a + a.T).tolist()
    value, tangent = ht.jvp(lambda x: x * x, (np.arange(100.0),), (np.ones(100),))
    assert (value[-1], tangent.tolist()) == (99**2, [*range(0, 200, 2)])


@dataclass(frozen=True)
class Line:
    normal: np.ndarray
    offset: float

    def distance(self, point, *, scale=1.0):
        return scale * (self.normal @ point - self.offset)


def test_a_dataclass_with_an_array_and_keywords():
    line, point = Line(np.float32([1, 2]), 3.0), np.array([5.0, 7])
    slopes = ht.grad(Line.distance)(line, point, scale=2.0)
    assert (slopes.normal.tolist(), slopes.normal.dtype, slopes.offset) == ([10, 14], "f4", -2)


@ht.custom_jvp
def length(v, weights, floor=0.0):
    return np.sqrt(weights @ v**2) + floor


@length.defjvp
def _(primals, tangents):
    v, weights, _ = primals
    return length(*primals), 10 * (weights * v) @ tangents[0] + tangents[1].sum() + tangents[2]


def test_custom_jvp_and_stop_gradient():
    def function(v):
        return length(v, weights=np.ones(2), floor=v[0]) + v @ ht.stop_gradient(v)

    x, out = np.array([[3.0, 4]]), np.zeros((1, 2))
    ht.device("numba").launch(jacobians, 1, function, x, out)
    assert out[0].tolist() == ht.grad(function)(x[0]).tolist() == [34, 44]


def test_a_function_may_change_its_input_which_is_a_copy():
    def function(v):
        v *= 2
        v[0] *= v[1]
        return v.sum()

    x = np.array([1.0, 2])
    assert (ht.grad(function)(x).tolist(), x.tolist()) == ([8, 6], [1, 2])


@pytest.mark.parametrize("spec", ["serial", "numba"])
def test_a_gradient_in_an_array_can_be_reduced(spec):
    def event(i, p, x):
        def cost(p):
            return (p[0] + p[1] * x[i]) ** 2

        return ht.value_and_grad(cost)(p), ht.hessian(cost)(p)

    device, p, x = ht.device(spec), np.array([1.0, 2]), np.arange(4.0)
    (value, slopes), curvature = device.reduce(event, len(x), p, x)
    assert (value, slopes.tolist(), curvature.tolist()) == (84, [32, 68], [[8, 12], [12, 28]])
    assert device.reduce(event, 0, p, x)[1].tolist() == [[0, 0], [0, 0]]


def test_too_long_an_input_is_refused():
    with pytest.raises(ht.KernelError, match="forward mode is the wrong tool"):
        ht.grad(np.sum)(np.ones(65))
