"""Allocating and copying."""

import numpy as np

import hetero as ht
from hetero.testing.bits import assert_same_bits
from hetero.testing.kit.case import case, raises
from hetero.testing.kit.samples import TYPES, operands, scattered


@case()
def round_trip(device: ht.Device) -> None:
    for kind in TYPES:
        assert_same_bits(device.array(operands(kind)), operands(kind), kind.__name__)
    for shape in [(0,), (1,), (3,), (5, 0), (2, 3, 4), (2, 3, 1, 5), (1_000_003,)]:
        host = scattered(np.uint8, shape)
        assert_same_bits(device.array(host), host, f"an array of shape {shape}")


@case()
def buffers_are_separate(device: ht.Device) -> None:
    buffers = [device.array(np.full(size, size, np.int16)) for size in range(1, 40)]
    for size, buffer in enumerate(buffers, 1):
        assert_same_bits(buffer, np.full(size, size, np.int16), f"buffer {size}")


@case()
def download_is_a_copy(device: ht.Device) -> None:
    buffer = device.array(np.arange(100))
    first = buffer.numpy()
    first[:] = -1
    second = buffer.numpy()
    assert_same_bits(second, np.arange(100), "after editing a download, the buffer")
    buffer.write(np.zeros(100, np.int64))
    device.wait()
    assert_same_bits(second, np.arange(100), "after writing the buffer, an earlier download")


@case()
def upload_is_a_copy(device: ht.Device) -> None:
    host = np.arange(300_000)
    made, written = device.array(host), device.empty(host.shape, host.dtype)
    written.write(host)
    host[::-1] = -1
    assert_same_bits(made, np.arange(300_000), "after editing its source, a new buffer")
    assert_same_bits(written, np.arange(300_000), "after editing its source, a written buffer")


@case()
def any_host_layout(device: ht.Device) -> None:
    host = scattered(np.float64, (6, 7))
    layouts = {
        "Fortran-ordered": np.asfortranarray(host),
        "strided": host[::-2, 1::3],
        "byte-swapped": host.astype(host.dtype.newbyteorder()),
        "broadcast": np.broadcast_to(host[0], (4, 7)),
    }
    for name, array in layouts.items():
        assert_same_bits(device.array(array), array, f"a {name} array")


@case()
def copies_at_an_offset(device: ht.Device) -> None:
    host = scattered(np.uint8, 100)
    buffer = device.array(host)
    for start, stop in [(0, 1), (3, 10), (17, 17), (33, 100)]:
        host[start:stop] = start
        buffer[start:stop].write(host[start:stop])
        assert_same_bits(buffer[start + 1 :], host[start + 1 :], f"buffer[{start + 1}:]")
    assert_same_bits(buffer, host, "buffer")


@case()
def running_out_is_harmless(device: ht.Device) -> None:
    with raises(ht.DeviceMemoryError):
        device.empty(2**50, np.uint8)
    assert_same_bits(device.array(np.arange(5)), np.arange(5), "the next buffer")


@case()
def items_are_assigned(device: ht.Device) -> None:
    expected = np.zeros((3, 4), np.int16)
    buffer = device.zeros_like(device.array(expected + 1))
    for cells in (expected, buffer):
        cells[0], cells[-1, -1], cells[1, 1:3] = 7, 8, (5, 6)
    assert_same_bits(buffer, expected, "the buffer")
