"""A kernel past a stated limit is refused, and one within it runs."""

import numpy as np
import pytest

import hetero as ht


def run(device, kernel):
    out = np.zeros(2)
    device.launch(kernel, 2, np.ones(2), out)
    return out.tolist()


def chain(length, calls):
    """Helpers f1 … f<length>, of which each calls the one before `calls` times."""
    step = "def f{0}(x):\n    return " + "f{1}(" * calls + "x" + ")" * calls + "\n"
    return "def f0(x):\n    return x + 1\n" + "".join(step.format(k + 1, k) for k in range(length))


def nested_ifs(depth):
    heads = "".join(f"{' ' * k}if a[i] > -{k}:\n" for k in range(depth))
    return f"{heads}{' ' * depth}out[i] = 1"


@pytest.mark.parametrize(
    "helpers",
    [
        "def f(x):\n    return 1 if x < 1 else x * f(x - 1)",
        "def f(x):\n    return g(x)\ndef g(x):\n    return f(x)",
        "def f(x):\n    return f((x, x))",
    ],
)
def test_recursion_is_refused(device, kernel_of, helpers):
    with pytest.raises(ht.KernelError, match=r"(?i)recurs"):
        run(device, kernel_of("out[i] = f(a[i])", helpers))


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ("out[i] = f40(a[i])", chain(40, calls=2)),
        ("out[i] = sum([a[i] * k for k in range(10**12)])", ""),
        ("out[i] = len((a[i],) * 10**12)", ""),
        ("t = (i, a[i])\nfor k in range(10**12):\n    out[i] += t[k % 2]", ""),
        ("t = (i,)\n" + "t = t + t\n" * 50 + "out[i] = len(t)", ""),
        ("out[i] = len([0 for p in range(9999) for q in range(9999) if p < 0])", ""),
    ],
    ids=["inlining", "comprehension", "repetition", "unrolling", "doubling", "no operations"],
)
def test_too_many_operations(kernel_of, body, helpers):
    with pytest.raises(ht.KernelError, match=r"50,000 operations|400,000 steps"):
        run(ht.device("numba"), kernel_of(body, helpers))


@pytest.mark.parametrize("body", ["out[i] = f70(a[i])", nested_ifs(70)], ids=["helpers", "ifs"])
def test_too_deep(device, kernel_of, body):
    with pytest.raises(ht.KernelError, match="60"):
        run(device, kernel_of(body, chain(70, calls=1)))


def test_just_within_the_limits(device, kernel_of):
    assert run(device, kernel_of("out[i] = f55(a[i])", chain(55, calls=1))) == [2, 2]
    assert run(device, kernel_of(nested_ifs(55))) == [1, 1]
    private = "p = ht.private(4096, np.int8)\np[4095 - i] = 3\nout[i] = p[4095]"
    assert run(device, kernel_of(private)) == [3, 0]


def test_long_expression(device, kernel_of):
    assert run(device, kernel_of("out[i] = a[i]" + " + 1" * 150)) == [151, 151]


def test_long_constant_loop_is_not_unrolled(device, kernel_of):
    body = "for k in range(10**15):\n    if k > 2:\n        break\n    out[i] += k"
    assert run(device, kernel_of(body)) == [3, 3]


@pytest.mark.parametrize("size", [1025, (32, 33), 0, -1, 2.0])
def test_group_size(size):
    with pytest.raises(ht.InputError, match="size"):
        ht.groups(1, size)


def test_an_axis_too_long_for_exact_ints_is_refused(device, kernel_of):
    huge = np.broadcast_to(np.int8(1), 2**60)
    with pytest.raises(ht.InputError, match=r"2\*\*47"):
        device.launch(kernel_of("out[i] = 64 * len(a)"), 1, huge, np.zeros(1))


def test_the_limit_on_numbers_counts_the_kernels_own(device):
    def total(i, numbers):
        return numbers[0] + numbers[-1]

    assert device.reduce(total, (2, 3), (0.5,) * 448) == 6
    with pytest.raises(ht.InputError, match=r"hold 449 numbers.*limit is 448"):
        device.reduce(total, 2, (0.5,) * 447 + (1j,))


def test_a_reduced_kernel_has_private_arrays_of_any_size(device):
    def total(i, x):
        row, large = ht.private(x.shape[1], np.float64), ht.private(4096, np.complex128)
        row[-1], large[i] = 2, 1
        return row[-1] + large[i].real

    assert device.reduce(total, 3, np.zeros((2, 40))) == 9
