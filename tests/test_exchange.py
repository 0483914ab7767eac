"""Sharing arrays with other libraries on the host, and the capsules that are made for cards."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import hetero as ht
from hetero.runtime.memory import dlpack


@ht.kernel
def increment(index, x):
    x[index] += 1


class Foreign:
    """An array of some other library, which speaks DLPack only."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture
def host_device(hetero_device):
    """Each device that works in the host's memory, and `numba` in place of the others."""
    return hetero_device if hetero_device.info.capabilities.host_memory else ht.device("numba")


def test_a_view_shows_the_launches_so_far_and_outlives_its_buffer(host_device):
    expected = np.arange(24.0).reshape(4, 6)
    buffer = host_device.array(expected)
    host_device.launch(increment, buffer.shape, buffer)
    view = np.from_dlpack(buffer[1:, ::-2])
    assert view.tolist() == (expected + 1)[1:, ::-2].tolist()
    assert np.shares_memory(view, np.asarray(buffer, copy=False))
    assert not np.shares_memory(view, np.asarray(buffer))
    assert not np.shares_memory(view, np.from_dlpack(buffer, copy=True))
    del buffer
    host_device.zeros((4, 6)).numpy()
    assert view.tolist() == (expected + 1)[1:, ::-2].tolist()


def test_a_foreign_array_is_used_where_it_lies(host_device):
    parent = np.zeros((4, 6))
    buffer = host_device.from_dlpack(Foreign(parent.T[::2]))
    host_device.launch(increment, buffer.shape, buffer).wait()
    assert parent.tolist() == [[1, 0] * 3] * 4
    parent.flags.writeable = False
    with pytest.raises(ht.InputError, match="read-only"):
        host_device.launch(increment, parent.shape, host_device.from_dlpack(parent))
    assert not np.from_dlpack(host_device.from_dlpack(parent)).flags.writeable


def test_a_foreign_array_is_an_argument_on_any_device(hetero_device):
    array = np.zeros((2, 2))
    hetero_device.launch(increment, (2, 2), Foreign(array))
    assert array.tolist() == [[1, 1], [1, 1]]
    assert np.from_dlpack(hetero_device.array(array), device="cpu").tolist() == array.tolist()


@pytest.mark.parametrize(
    "array", [[1, 2], np.zeros(2, ">f8"), np.zeros(2, "f2"), np.zeros((1,) * 7)]
)
def test_what_cannot_be_shared_is_refused(array):
    with pytest.raises(ht.InputError):
        ht.device("serial").from_dlpack(array)


def test_a_fault_is_raised_before_its_output_is_shared(host_device):
    buffer = host_device.zeros((2, 2))
    host_device.launch(increment, (3, 2), buffer)
    with pytest.raises(ht.OutOfRangeError):
        np.from_dlpack(buffer)


def test_shared_buffers(hetero_device):
    capabilities = hetero_device.info.capabilities
    if not (capabilities.host_memory or capabilities.mapped_memory):
        with pytest.raises(ht.InputError, match="can't share memory"):
            hetero_device.shared(4)
        return
    buffer = hetero_device.shared((2, 2))
    view = np.from_dlpack(buffer)
    view[0] = 5
    hetero_device.launch(increment, (2, 2), buffer).wait()
    assert view.tolist() == [[6, 6], [1, 1]]


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_cards_capsule_keeps_its_layout_and_its_owner(max_version):
    def capsule(owner):
        return dlpack.to_capsule(dlpack.Described(owner.__array_interface__, owner), 3, max_version)

    array = np.zeros((4, 6), np.complex64)[1:, ::2]
    offer = type("Offer", (), {"__dlpack__": lambda self, **_: capsule(array)})
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(offer())

    layout = {key: array.__array_interface__[key] for key in ("shape", "strides", "typestr")}
    taken, alive = dlpack.from_capsule(capsule(array)), weakref.ref(array)
    assert taken.__array_interface__.items() >= layout.items()
    assert taken.__array_interface__["data"][0] == array.ctypes.data
    array = None
    gc.collect()
    assert alive() is not None
    del taken
    assert alive() is None


@pytest.mark.parametrize("spec", ["numba", "numba,serial"])
@pytest.mark.parametrize("values", [[300], [[1], [1, 2]], ["a"]])
def test_values_that_make_no_array_are_an_input_error(spec, values):
    device = ht.device(spec)
    with pytest.raises(ht.InputError, match="no array"):
        device.array(values, "uint8")
    with pytest.raises(ht.InputError, match="no array"):
        device.zeros(1, "uint8").write(values)


def test_a_capsule_from_before_version_1_is_writable():
    array = np.zeros(5)[::-2]
    old = Foreign(array)
    old.__dlpack__ = lambda stream=None: array.__dlpack__()
    ht.device("numba").launch(increment, 3, old)
    assert array.tolist() == [1, 1, 1]


@pytest.mark.parametrize("copy", [True, False, None])
def test_a_capsule_says_whether_it_is_a_copy(copy):
    capsule = ht.device("numba").zeros(3).__dlpack__(max_version=(1, 0), copy=copy)
    tensor = dlpack._capsule_pointer(capsule, b"dltensor_versioned")
    major, _, _, flags = (ctypes.c_uint64 * 4).from_address(tensor)
    assert (major % 2**32, flags) == (1, 2 if copy else 0)
