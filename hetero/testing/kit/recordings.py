"""A replay gives the bits and the errors of its launches."""

import numpy as np

import hetero as ht
from hetero.language.types import Array, Integer, Real
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, raises


@ht.kernel
def _square(i: Integer, x: Array) -> Real:
    return x[i] * x[i]


@ht.kernel
def _grow(i: Integer, x: Array, total: Array) -> None:
    x[i] += 1 / (total[0] + i)


@case("atomics")
def like_launches(device: ht.Device) -> None:
    def step(x: ht.Buffer, total: ht.Buffer) -> None:
        device.reduce(_square, len(x), x, out=total)
        device.launch(_grow, len(x), x, total)

    replayed, launched = ((device.array(np.ones(150)), device.zeros(1)) for _ in range(2))
    with device.record() as recording:
        step(*replayed)
    recording.replay(11)
    for _ in range(11):
        step(*launched)
    assert_same_bits(replayed, launched, "after a replay, the buffers")


@ht.kernel
def _walk(i: Integer, place: Array, trail: Array) -> None:
    place[i] += 1
    trail[i, place[i]] = 1


@case("atomics")
def fault_names_its_repetition(device: ht.Device) -> None:
    place, trail = device.zeros(1, np.int64), device.zeros((1, 300))
    with device.record() as recording:
        device.launch(_walk, 1, place, trail)
    with raises(ht.OutOfRangeError, "trail", "repetition 300 of 1000"):
        recording.replay(1000).wait()
