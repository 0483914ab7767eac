"""Exchange with CuPy and PyTorch, whose work is slow and on side streams, to test the order."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest

import hetero as ht

SIZE = 1 << 24
ROUNDS = 200


@ht.kernel
def increment(index, x):
    x[index] += 1


@ht.kernel
def element(i, x):
    return x[i]


@pytest.fixture(params=["cupy", "torch"])
def library(request, cuda):
    module = pytest.importorskip(request.param)
    if request.param == "cupy":
        return SimpleNamespace(
            zeros=module.zeros,
            from_dlpack=module.from_dlpack,
            from_interface=module.asarray,
            side_stream=lambda: module.cuda.Stream(non_blocking=True),
        )
    return SimpleNamespace(
        zeros=lambda shape: module.zeros(shape, dtype=module.float64, device="cuda"),
        from_dlpack=module.from_dlpack,
        from_interface=lambda buffer: module.as_tensor(buffer, device="cuda"),
        side_stream=lambda: module.cuda.stream(module.cuda.Stream()),
    )


def address(array):
    return array.__cuda_array_interface__["data"][0]


def test_import_waits_for_the_producers_stream(cuda, library):
    cuda.reduce(element, SIZE, cuda.zeros(SIZE))
    with library.side_stream():
        array = library.zeros(SIZE)
        for _ in range(ROUNDS):
            array += 1
        buffer = cuda.from_dlpack(array)
    assert cuda.reduce(element, SIZE, buffer) == ROUNDS * SIZE
    assert address(buffer) == address(array)


def test_the_interfaces_stream_is_waited_for(cuda):
    cupy = pytest.importorskip("cupy")
    cuda.reduce(element, SIZE, cuda.zeros(SIZE))
    with cupy.cuda.Stream(non_blocking=True):
        array = cupy.zeros(SIZE)
        for _ in range(ROUNDS):
            array += 1
        interface = SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__)
        assert cuda.reduce(element, SIZE, interface) == ROUNDS * SIZE


@pytest.mark.parametrize("way", ["from_dlpack", "from_interface"])
def test_export_follows_the_launches_and_keeps_the_memory(cuda, library, way):
    buffer = cuda.zeros(SIZE)
    for _ in range(ROUNDS):
        cuda.launch(increment, SIZE, buffer)
    with library.side_stream():
        array = getattr(library, way)(buffer[1::2])
        assert float(array.min()) == ROUNDS
    assert address(array) == address(buffer) + 8
    del buffer
    gc.collect()
    cuda.zeros(SIZE).numpy()
    assert float(array.sum()) == ROUNDS * SIZE // 2


def test_strided_arrays_are_arguments_and_can_be_copied(cuda, library):
    array = library.zeros((4, 6))
    cuda.launch(increment, (3, 4), array.T[::2])
    assert array.tolist() == [[1, 0] * 3] * 4
    assert cuda.array(array[:, :2], np.int8).numpy().tolist() == [[1, 0]] * 4
    assert cuda.from_dlpack(library.zeros((0, 3))).numpy().shape == (0, 3)


def test_other_memories_are_refused(cuda, library):
    with pytest.raises(ht.InputError, match="in a card's memory"):
        ht.device("numba").from_dlpack(library.zeros(4))
    with pytest.raises(ht.InputError, match="can't reach the host's memory"):
        cuda.from_dlpack(np.zeros(4))
    with pytest.raises(BufferError, match="host can't reach"):
        np.asarray(cuda.zeros(4), copy=False)
