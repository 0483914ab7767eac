"""Nothing is lost: not between threads, not after a fault, and not at the end of a program."""

import copy
import functools
import gc
import pickle
import runpy
import threading
import weakref
from collections import namedtuple

import numpy as np
import pytest

import hetero as ht
from hetero.compiler import source
from hetero.language.trees import field_names, leaves
from hetero_numba import machine

from .outside import python, required_device
from .tasks.pools import Gate, card, pool

PROGRAM = """
import sys
import numpy as np
import hetero as ht

def count(i, x):
    for _ in range(1 + i % 2):
        x[i] = i

@ht.host_task()
def fails():
    raise OSError("no luck")

log = open("log", "w")
log.write("kept")
cells = np.memmap("cells", np.int64, "w+", shape=10**6)
device, pool = ht.device(sys.argv[1]), ht.Pool(["serial", "serial"])
device.launch(count, len(cells), device.from_dlpack(cells))
pool.launch(fails, None)
device.launch(count, 11, device.zeros(10))
"""


@ht.kernel
def fill(i, x, value=1.0, step=0.0):
    x[i] = value + step * i


def cell(i, x):
    return x[i]


@pytest.mark.parametrize("spec", ["numba", "opencl:cpu"])
def test_the_end_of_a_program(tmp_path, monkeypatch, spec):
    required_device(spec)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "program.py").write_text(PROGRAM)
    ended = python("program.py", spec)
    assert ended.returncode > 0
    assert "no luck" in ended.stderr and "subscript 10 is out of range" in ended.stderr
    assert np.array_equal(np.fromfile("cells", np.int64), np.arange(10**6))
    assert (tmp_path / "log").read_text() == "kept"


@pytest.mark.parametrize("spec", ["serial", "numba", "opencl", "numba,numba"])
def test_each_thread_gets_its_own_error(spec):
    device, launched, checked = required_device(spec), threading.Event(), threading.Event()
    errors, on_host = [], np.zeros(10)
    device.launch(fill, 10, on_host)

    def careless():
        device.launch(fill, 11, device.zeros(10))
        launched.set()
        checked.wait(30)
        try:
            device.wait()
        except ht.OutOfRangeError as error:
            errors.append(error)

    (thread := threading.Thread(target=careless)).start()
    launched.wait(30)
    try:
        on_host[:] = 0
        device.launch(fill, 10, on_host)
        assert device.reduce(cell, 10, device.array(on_host)) == 10
        device.wait()
    finally:
        checked.set()
        thread.join()
    assert len(errors) == 1


def test_the_main_thread_hears_of_a_thread_that_has_ended():
    device = ht.device("numba")
    (thread := threading.Thread(target=device.launch, args=[fill, 11, device.zeros(10)])).start()
    thread.join()
    with pytest.raises(ht.OutOfRangeError):
        device.wait()


@pytest.mark.parametrize("spec", ["serial", "numba", "opencl", "numba,numba"])
def test_a_buffer_keeps_its_error_until_it_is_overwritten(spec):
    device = required_device(spec)
    x = device.zeros(20)
    device.launch(fill, 11, x[:10])
    for use in x.numpy, x.numpy, x[3:5].numpy, lambda: device.reduce(cell, 20, x):
        with pytest.raises(ht.OutOfRangeError):
            use()
    assert not x[10:].numpy().any()
    device.launch(fill, 10, x[:10])
    assert x.numpy().tolist() == [1] * 10 + [0] * 10


def test_a_native_kernel_beside_a_fault_runs_once():
    device = required_device("opencl")
    source = "kernel void once(global long *x) { x[get_global_id(0)] += 1; }"
    x = device.zeros(4, np.int64)
    device.launch(fill, 11, device.zeros(10))
    device.launch(ht.native(source, "once", x="inout"), 4, x)
    with pytest.raises(ht.OutOfRangeError):
        device.wait()
    assert x.numpy().tolist() == [1] * 4


@pytest.mark.parametrize("spec", ["numba", "numba,numba"])
def test_keywords_bind_to_the_kernels_parameters(spec):
    device, x = ht.device(spec), np.zeros(3)
    device.launch(fill, 3, x=x, step=2.0)
    assert x.tolist() == [1, 3, 5] and device.reduce(cell, 3, x=x) == 9
    for arguments, keywords, words in [
        ((x,), {"valeu": 1}, "Did you mean 'value'"),
        ((x,), {"x": x}, "two arguments for `x`"),
        ((), {"step": 1}, "lacks an argument for `x`"),
    ]:
        with pytest.raises(ht.InputError, match=words):
            device.launch(fill, 3, *arguments, **keywords)


def test_a_pool_of_specs_refuses_by_name_what_it_cannot_do():
    required_device("opencl")
    both = ht.Pool(["numba", "opencl"])
    assert both.reduce(cell, 3, np.ones(3)) == 3
    with pytest.raises(ht.InputError, match="no `from_dlpack`"):
        both.from_dlpack(np.ones(3))


@pytest.mark.parametrize("spec", ["numba", "numba,numba"])
def test_masks_copies_and_pickles(spec):
    device = ht.device(spec)
    with pytest.raises(ht.InputError, match="mask"):
        device.array(np.ma.array([1.0, 2.0], mask=[0, 1]))
    x = device.zeros(2)
    for duplicate in copy.copy(x), copy.deepcopy([x])[0]:
        duplicate.write(1)
    assert not x.numpy().any()
    with pytest.raises(ht.InputError, match="can't be pickled"):
        pickle.dumps(x)
    assert pickle.loads(pickle.dumps(fill)) is fill
    assert pickle.loads(pickle.dumps(ht.kernel(cell))).function is cell


def test_arrays_at_known_addresses_are_taken_as_they_are_now():
    device, x = ht.device("numba"), np.zeros(6)
    for view in x, x, x[:3], x[::-2], x.view(np.int64):
        x[:] = 0
        device.launch(fill, len(view), view)
        assert view.tolist() == [1] * len(view) and np.count_nonzero(x) == len(view)
    x.flags.writeable = False
    with pytest.raises(ht.InputError, match="read-only"):
        device.launch(fill, 6, x)


@pytest.mark.parametrize("spec", ["serial", "numba", "numba,numba"])
def test_a_dropped_kernel_is_freed_with_its_code(spec):
    def kernel(i, x):
        x[i] = 2
        return i

    device, alive = ht.device(spec), weakref.ref(kernel)
    device.launch(kernel, 2, device.zeros(2)).wait()
    getattr(device, "devices", [device])[0].reduce(kernel, 2, np.zeros(2))
    del kernel
    gc.collect()
    assert alive() is None


def test_a_syntax_tree_lasts_as_long_as_its_function(tmp_path):
    (path := tmp_path / "cell.py").write_text("def kernel(i):\n    return i\n", encoding="utf-8")
    kernel = runpy.run_path(str(path))["kernel"]
    tree = weakref.ref(source.definition(kernel))
    source._definitions.cache_clear()
    path.unlink()
    gc.collect()
    assert source.definition(kernel) is tree()
    del kernel
    gc.collect()
    assert tree() is None


def test_classes_that_are_defined_again_do_not_pile_up():
    first = weakref.ref(cls := namedtuple("Pair", "a b"))
    for _ in range(1000):
        assert leaves(cls(1, 2)) == (1, 2) and field_names(cls) == ("a", "b")
        cls = namedtuple("Pair", "a b")
    gc.collect()
    assert first() is None


def test_code_outlives_the_linker_that_loaded_it(monkeypatch):
    monkeypatch.setattr(machine, "_LIBRARIES_PER_LINKER", 1)
    device, x = ht.device("numba"), np.zeros(1)
    kernels = [ht.kernel(lambda i, x: x[i] + 1), ht.kernel(lambda i, x: x[i] + 2)]
    for _ in range(2):
        assert [device.reduce(kernel, 1, x) for kernel in kernels] == [1, 2]
        gc.collect()


def test_a_mapped_function_is_freed_too():
    def double(x):
        return 2 * x

    device, alive = ht.device("serial"), weakref.ref(double)
    assert device.map(double, 3) == 6
    assert device.map(functools.wraps(double)(lambda x: 3 * x), 3) == 9
    del double
    gc.collect()
    assert alive() is None


def test_an_out_array_keeps_the_cells_that_a_host_task_leaves():
    half = ht.host_task(x="out")(lambda x: np.add(x[:2], 1, out=x[:2]))
    twins, lone = pool(), card()
    x, y = twins.array([5, 6, 7]), lone.array([5, 6, 7])
    with Gate() as gate:
        twins.launch(gate.copy, None, x, twins.zeros(3))
        twins.launch(half, None, x)
    lone.launch(half, None, y)
    assert x.numpy().tolist() == y.numpy().tolist() == [6, 7, 7]


def test_an_undeclared_numpy_argument_is_waited_for():
    x = np.zeros(1)
    late = ht.host_task()(lambda x: threading.Event().wait(0.05) or x.fill(1))
    ht.device("numba,numba").launch(late, None, x)
    assert x == 1
