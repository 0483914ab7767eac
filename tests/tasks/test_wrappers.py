"""Host tasks, accumulation, alternatives and native source mean the same on a device and a pool."""

from typing import NamedTuple

import numpy as np
import pytest

import hetero as ht

from ..outside import required_device
from .pools import add, fill

OPENCL = """
__kernel void axpy(float a, __global const float *x, __global float *y) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    y[i] += a * x[i];
}
"""
CUDA = """
extern "C" __global__ void axpy(float a, const float *x, float *y) {
    size_t i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}
"""


def axpy(source):
    return ht.native(source, "axpy", a="float32", x="in", y="inout")


class Pair(NamedTuple):
    left: object
    right: object


@ht.host_task(terms="in", total="out")
def add_pair(terms, total, log):
    total[...] = terms.left + terms.right
    log.append(total.shape)


def test_a_host_task_joins_the_kernels(anywhere):
    x, log = anywhere.array(np.arange(12).reshape(4, 3)), []
    anywhere.launch(add, x.shape, 1, x)
    anywhere.launch(add_pair, None, Pair(x[:, 0], x[::-1, 1]), x[:, 2], log)
    anywhere.launch(add, x.shape, 1, x)
    assert x.numpy().tolist() == [[2, 3, 13], [5, 6, 13], [8, 9, 13], [11, 12, 13]]
    assert log == [(4,)]


def test_numpy_arrays_are_written_before_launch_returns(anywhere):
    host, x = np.zeros(3), anywhere.array([1.0, 2.0, 3.0])
    anywhere.launch(add_pair, None, Pair(x, x), host, [])
    assert host.tolist() == [2, 4, 6]

    def swap(i, a, b):
        a[i], b[i] = b[i], a[i]

    anywhere.launch(swap, 3, host[::-1], x)
    assert (host.tolist(), x.numpy().tolist()) == ([3, 2, 1], [6, 4, 2])


def test_an_input_is_read_only(anywhere):
    anywhere.launch(ht.host_task(x="in")(lambda x: x.fill(1)), None, anywhere.zeros(1))
    with pytest.raises(ht.TaskError, match="read-only"):
        anywhere.wait()


@pytest.mark.parametrize("shape", [(3,), (2, 1, 2, 3)])
def test_accumulation_adds_each_partial_in_order(anywhere, shape):
    @ht.host_task(total="inout")
    def twice(term, total):
        total += term
        total += term

    total, expected = anywhere.array(np.ones(shape)), 1.0
    for term in 1e-16, 0.1, 1e16, -1e16:
        anywhere.launch(ht.accumulating(twice, "total"), None, term, total)
        expected += term + term
    assert (total.numpy() == expected).all()


def test_a_backend_beats_a_kind_and_a_kind_the_default():
    def writing(value):
        return ht.host_task(x="out")(lambda _, x: x.fill(value))

    def result(spec, **others):
        device = ht.device(spec)
        x = device.zeros(1)
        device.launch(ht.alternatives(fill, **others), 1, 1, x)
        return x.numpy()

    for spec in "numba", "numba,numba":
        assert result(spec, gpu=writing(2), serial=writing(3)) == 1
        assert result(spec, cpu=writing(2), serial=writing(3)) == 2
        assert result(spec, cpu=writing(2), numba=writing(3)) == 3
        with pytest.raises(ht.InputError, match="no implementation for numba"):
            result(spec, cpu=None)


@pytest.fixture(params=["opencl", "opencl,numba", "cuda", "cuda,numba"])
def native(request):
    """A device or pool, and native source that only one of its devices takes."""
    if request.param.startswith("opencl"):
        required_device("opencl")
    elif not any(info.backend == "cuda" for info in ht.devices()):
        pytest.skip("There is no GPU.")
    return ht.device(request.param), OPENCL if request.param.startswith("opencl") else CUDA


@pytest.mark.parametrize("key", [np.s_[...], np.s_[1:], np.s_[::2, 1:7]])
def test_native_source_runs_on_buffers_and_views(native, key):
    device, source = native
    host_x, host_y = np.arange(80, dtype=np.float32).reshape(2, 4, 10)
    x, y = device.array(host_x), device.array(host_y)
    device.launch(axpy(source), y[key].shape, 2, x[key], y[key])
    device.launch(axpy(source), ht.groups(5, 8), 1, x, y)
    host_y[key] += 2 * host_x[key]
    host_y += host_x
    assert (y.numpy() == host_y).all()
    device.launch(axpy(source), 40, -1, y, host_y)
    assert not host_y.any()


def test_mistakes_in_native_source_are_explained(native):
    device, source = native
    x = device.zeros(4, "float32")
    with pytest.raises(ht.KernelError, match="no_such_name"):
        device.launch(axpy(source.replace("x[i]", "no_such_name")), 4, 1, x, x)
    for work, space, arguments, words in [
        (axpy(source), 4, (x, x, x), "needs a float32 for `a`|not declared"),
        (axpy(source), 4, (1, x), "takes one each of: a, x, y"),
        (axpy(source), 4, (1, (x,), x), "takes one each of: a, x, y"),
        (axpy(source), 4, ("two", x, x), "needs a float32 for `a`"),
        (axpy(source), range(1, 4), (1, x, x), "counts from 0"),
        (ht.native(source, "axpy", x="in", y="inout"), 4, (x, x), "3"),
    ]:
        with pytest.raises(ht.InputError, match=words):
            device.launch(work, space, *arguments).wait()


def test_a_backend_without_native_source_says_so(anywhere):
    x = anywhere.zeros(4, "float32")
    with pytest.raises(ht.KernelError, match="no native source"):
        anywhere.launch(axpy(OPENCL), 4, 1, x, x)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: ht.host_task(x="input")(lambda x: None), "Did you mean 'in"),
        (lambda: ht.host_task(totl="in")(lambda total: None), "Did you mean 'total'"),
        (lambda: ht.host_task(x="in")(42), "Wrap it"),
        (lambda: ht.accumulating(add), "Name the parameters"),
        (lambda: ht.accumulating(add, "index"), "no positional parameter 'index'"),
        (lambda: ht.alternatives(add, cuad=add), "Did you mean 'cuda'"),
        (lambda: ht.alternatives(), "empty"),
        (lambda: ht.alternatives(ht.accumulating(add, "x")), "To accumulate"),
        (lambda: ht.native(b"", "axpy"), "is text"),
        (lambda: ht.native("", "axpy", x="input"), "`x='input'`"),
    ],
)
def test_a_wrong_declaration_is_refused(mistake, words):
    with pytest.raises(ht.InputError, match=words):
        mistake()


def test_wrong_arguments_are_refused_at_the_launch(anywhere):
    x, foreign = anywhere.zeros(1), ht.device("serial").zeros(1)
    for launch, words in [
        ((add_pair, None, x, x, x), "not declared"),
        ((add_pair, None, 1.5, x, []), "needs an array for `terms`"),
        ((add_pair, None, x, foreign, []), "another device"),
        ((add, 1, 1, foreign), "another device"),
        ((ht.accumulating(add, "x"), 1, 1, 2), "needs an array for `x`"),
        ((add, None, 1, x), "Give a count"),
    ]:
        with pytest.raises(ht.InputError, match=words):
            anywhere.launch(*launch)
    with pytest.raises(ht.InputError, match="another device"):
        foreign.device.launch(add, 1, 1, x)
    anywhere.wait()


def test_a_host_task_waits_for_an_upload_that_is_queued_behind_a_kernel():
    def spin(i, turns, x):
        for _ in range(turns):
            x[i] = x[i] * 0.5 + 1

    device, seen = ht.device("numba"), []
    last = ht.host_task(x="in")(lambda x: seen.append(x[-1]))
    for value in 1, 2, 3:
        device.launch(spin, 1, 10**7, device.zeros(1))
        device.launch(last, None, device.array(np.full(4 * 10**6, value)))
    assert seen == [1, 2, 3]
