"""Array expressions: views, values, folds, tables and scratch memory, against NumPy."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, like_python, raises
from hetero.testing.kit.samples import scattered

_SQUARES = np.arange(40, dtype=np.int16) ** 2


def _whole_numbers(*shape: int) -> Array:
    """Their sums and products are exact, so NumPy's order gives the same."""
    return np.random.default_rng(17).integers(-9, 10, shape).astype(np.float64)


@ht.kernel
def _small_matrices(i: Integer, m: Array, v: Array) -> None:
    turned = v[i]
    for _ in range(i % 3):
        turned = m[i] @ turned + np.cross(turned, (1, 2, 3)) + 0.5
    m[i] = m[i] @ m[i].T + np.outer(turned, v[i]) + 0.25
    v[i, ::-1] = turned


@case()
def small_arrays(device: ht.Device) -> None:
    like_python(device, _small_matrices, 19, _whole_numbers(19, 3, 3), _whole_numbers(19, 3))


@ht.kernel
def _rows(i: Integer, a: Array, out: Array) -> None:
    doubled = a[i] * 2 + _SQUARES[: a.shape[1]]
    a[i, 1:] = a[i, :-1]
    out[i, 0], out[i, 1] = doubled[i:].max(), np.argmin(doubled[::-2])
    out[i, 2] = a[i, _SQUARES[: i % 6]].argmax() if i % 6 else -1


@case()
def views_and_values(device: ht.Device) -> None:
    like_python(device, _rows, 19, _whole_numbers(19, 37), np.zeros((19, 3)))


@ht.kernel
def _prefix_sums(i: Integer, x: Array, lengths: Array, out: Array) -> None:
    out[i] = x[: lengths[i]].sum()


@ht.kernel
def _element(i: Integer, x: Array) -> Array:
    return x[i]


@case()
def order_of_folds(device: ht.Device) -> None:
    lengths, x = np.array([1, 16, 17, 200, ht.BLOCK + 3]), scattered(np.float64, ht.BLOCK + 3)
    expected = [device.reduce(_element, n, x) if n > 16 else x[:n].cumsum()[-1] for n in lengths]
    device.launch(_prefix_sums, len(lengths), x, lengths, out := np.zeros(len(lengths)))
    assert_same_bits(out, np.array(expected), "the sums of slices")


@ht.kernel
def _centred(i: Integer, a: Array, at: Array, out: Array) -> None:
    a[i] -= a[i].min()
    out[i] += a[i] @ a[i, at] + a[i].argmax()


@case()
def rows_that_a_team_shares(device: ht.Device) -> None:
    a, at = _whole_numbers(7, 45), np.arange(45)[::-1].copy()
    like_python(device, _centred, 7, a, at, np.ones(7))
    at[[20, 21, 40]] = 99, 98, 97
    with raises(IndexError, "index 0", "subscript 99"):
        device.launch(_centred, 7, a, at, np.ones(7))


@ht.kernel
def _reversed_totals(i: Integer, a: Array) -> None:
    a[i] = np.cumsum(a[i])[::-1] + 0.5


@case()
def scratch_memory(device: ht.Device) -> None:
    like_python(device, _reversed_totals, 3, _whole_numbers(3, 2100))


@ht.kernel
def _stored_slices(i: Integer, a: Array, lengths: Array) -> None:
    a[i, : lengths[i]] = a[i, -3:]


@case()
def shapes_that_do_not_broadcast(device: ht.Device) -> None:
    with raises(ValueError, "index 1", "broadcast", "a[i, -3:]"):
        device.launch(_stored_slices, 2, np.zeros((2, 20)), np.array([3, 5]))
