"""A derivative that can't be taken is refused with the line and the reason, never given as 0."""

import inspect

import numpy as np
import pytest

import hetero as ht

without_rule = ht.custom_jvp(lambda x: x)


def of_an_integer(i, x, out):
    out[i] = ht.grad(lambda n: 2.0 * n)(i)  # here


def of_a_tuple(i, x, out):
    out[i] = ht.grad(lambda x: (x, x))(x)  # here


def of_a_complex_function(i, x, out):
    out[i] = ht.grad(lambda x: 1j * x)(x)  # here


def of_a_count(i, x, out):
    out[i] = ht.grad(lambda x: int(x))(x)  # here


def of_nothing(i, x, out):
    out[i] = ht.grad(lambda x: None)(x)  # here


def through_a_store(i, x, out):
    def f(x):
        out[i] = x  # here
        return out[i]

    out[i] = ht.grad(f)(x)


def through_an_atomic(i, x, out):
    def f(x):
        return ht.atomic.add(out, 0, x)  # here

    ht.grad(f)(x)


def through_an_outer_private_array(i, x, out):
    kept = ht.private(1, np.float64)

    def f(x):
        kept[0] += x  # here
        return kept[0]

    out[i] = ht.grad(f)(x)


def through_bits(i, x, out):
    def f(x):
        return np.float64(x).view(np.int64).view(np.float64)  # here

    out[i] = ht.grad(f)(x)


def of_many_inputs(i, x, out):
    out[i] = ht.grad(sum)((x,) * 65)[0]  # here


def of_a_missing_argument(i, x, out):
    out[i] = ht.grad(abs, argnums=1)(x)  # here


def with_other_tangents(i, x, out):
    out[i] = ht.jvp(sum, ((x, x),), (x, x))[1]  # here


def with_bare_primals(i, x, out):
    out[i] = ht.jvp(abs, x, 1.0)[1]  # here


def with_no_rule(i, x, out):
    out[i] = ht.grad(without_rule)(x)  # here


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (of_an_integer, "with respect to a value of type Python int"),
        (of_a_tuple, "returns a real number.*ht.jacobian"),
        (of_a_complex_function, "returns a Python complex"),
        (of_a_count, "returns a Python int"),
        (of_nothing, "returns no single number"),
        (through_a_store, "derivative would be lost"),
        (through_an_atomic, "derivative would be lost"),
        (through_an_outer_private_array, "derivative would be lost"),
        (through_bits, "bits have no derivative"),
        (of_many_inputs, "over 64 inputs.*forward mode is the wrong tool"),
        (of_a_missing_argument, "`argnums` is 1, but"),
        (with_other_tangents, "form of their primals"),
        (with_bare_primals, "takes two tuples"),
        (with_no_rule, "has no rule"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_refused(kernel, reason):
    lines, first = inspect.getsourcelines(kernel)
    (line,) = [first + k for k, text in enumerate(lines) if text.endswith("# here\n")]
    with pytest.raises(ht.KernelError, match=f"(?s){reason}.*, line {line}\n"):
        ht.device("serial").launch(kernel, 1, 1.0, np.zeros(1))


def test_refused_outside_a_kernel():
    def square(x):
        return x * x

    with pytest.raises(
        ht.KernelError, match=r"`square`.*with respect to a value of type Python int"
    ):
        ht.grad(square)(3)
    with pytest.raises(ht.InputError, match="can't take a dict"):
        ht.grad(square)({"x": 3.0})
