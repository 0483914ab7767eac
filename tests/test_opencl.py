"""The OpenCL backend, and through it what the runtime does for GPUs."""

import os
import signal
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest

import hetero as ht
from hetero.backend import staging
from hetero.runtime.launching import pace, spaces
from hetero.runtime.memory.allocator import Allocator
from hetero.runtime.reductions import joining
from hetero.selection.opening import open_device
from hetero.testing import assert_same_bits

from .outside import python, required_device

THREADS = "opencl:cpu:work_items=true"


@pytest.mark.parametrize(
    "options, complaint",
    [
        ("lanes=3", "1, 2, 4, 8 or 16"),
        ("work_items=maybe", "true or false"),
        ("group_size=64", "needs `work_items=true`"),
        ("work_items=true:lanes=4", "exclude each other"),
        ("work_items=true:group_size=99999", "at most 1024"),
        ("work_items=true:registers=64", "Only NVIDIA"),
    ],
)
def test_bad_options(options, complaint):
    required_device("opencl:cpu")
    with pytest.raises(ht.InputError, match=complaint):
        ht.device(f"opencl:cpu:{options}")


def test_no_runtime_gives_the_remedy(tmp_path):
    nothing = {"OCL_ICD_VENDORS": str(tmp_path), "POCL_DEVICES": "none", "CUDA_VISIBLE_DEVICES": ""}
    ended = python("-m", "hetero", "devices", **nothing)
    assert ended.returncode == 0
    assert "pocl-opencl-icd" in ended.stdout
    assert "cuda can't be used" in ended.stdout
    assert "nvidia-smi" in ended.stdout


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_is_refused():
    device = required_device("opencl:cpu")
    if not (child := os.fork()):
        refusals = 0
        try:
            for use in (lambda: ht.device("opencl"), lambda: device.zeros(1)):
                with pytest.raises(ht.HeteroError, match="fork"):
                    use()
                refusals += 1
        finally:
            os._exit(refusals)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_an_interrupted_process_ends_while_its_kernel_runs(tmp_path):
    required_device("opencl:cpu")
    script = """
        import hetero as ht

        def forever(i, x):
            while x[0] >= 0:
                x[1] += 1

        device = ht.device("opencl:cpu")
        device.launch(forever, 1, device.zeros(2))
        raise KeyboardInterrupt
    """
    (tmp_path / "script.py").write_text(dedent(script))
    ended = python(tmp_path / "script.py", launcher=["timeout", "100"])
    assert ended.returncode == -signal.SIGINT
    assert ended.stderr.endswith("KeyboardInterrupt\n")


def test_copies_share_a_small_ring(monkeypatch):
    monkeypatch.setattr(staging, "_PIECE_BYTES", 1024)
    monkeypatch.setattr(staging, "_RING_BYTES", 4096)
    queue, random = required_device("opencl:cpu").stream.queue.sibling(), np.random.default_rng(1)
    memory, model, downloads = queue.allocate(20_000), np.zeros(20_000, np.uint8), []
    queue.copy_in(memory, 0, model)
    for _ in range(100):
        start, size = random.integers(10_000), int(10 ** random.uniform(0, 4))
        data = random.integers(256, size=size, dtype=np.uint8)
        if random.random() < 0.5:
            queue.copy_in(memory, start, data)
            model[start : start + size], data[:] = data, 0
        else:
            downloads.append(
                (queue.copy_out(memory, start, data), data, model[start:][:size].copy())
            )
    for marker, data, expected in reversed(downloads):
        marker.wait()
        assert (data == expected).all()


def test_mapped_memory_is_the_hosts():
    queue = required_device("opencl:cpu").stream.queue.sibling()
    memory, host = queue.allocate_mapped(16)
    queue.copy_in(memory, 0, np.arange(16, dtype=np.uint8)).wait()
    assert host.tolist() == list(range(16))


def test_the_pool_reuses_blocks_and_gives_them_up_for_a_larger_one():
    live = []

    def allocate(nbytes):
        if sum(map(len, live)) + nbytes > 10_000:
            raise ht.DeviceMemoryError(f"no room for {nbytes}")
        live.append(bytearray(nbytes))
        return live[-1]

    pool = Allocator(SimpleNamespace(allocate=allocate, free=live.remove), host_memory=False)
    pool.give_back(first := pool.take(5000))
    assert pool.take(4990).memory is first.memory
    pool.give_back(first)
    assert pool.take(9999).nbytes >= 9999
    with pytest.raises(ht.DeviceMemoryError, match="no room for 5001"):
        pool.take(5001)


def test_a_long_launch_is_cut_by_the_devices_timing(monkeypatch):
    def count(i, x, rounds):
        for _ in range(rounds):
            x[i] += 1

    monkeypatch.setattr(pace, "_SAFE_ITEMS", 512)
    monkeypatch.setattr(pace, "_SECONDS", 100)
    device = open_device(required_device(THREADS).info, {"work_items": "true"}, fast=False)
    x, pieces = device.zeros(5000), []
    with ht.profile() as profile:
        for _ in range(2):
            device.launch(count, 5000, x, 3).wait()
            pieces.append(sum(record.kind == "kernel" for record in profile.records) - sum(pieces))
    assert pieces[0] > pieces[1] == 1
    assert set(x.numpy()) == {6}


def of_every_kind(i):
    x = 1 / (i % 1001 + 3)
    return x, np.float32(x), x + 2j * x, np.complex64(x - 1j), i


def narrow(index):
    return np.int8(index[0] % 100 - index[1]), index[0] > 20


@pytest.mark.parametrize(
    "kernel, space, op",
    [
        (of_every_kind, range(3 * ht.BLOCK - 5, 25 * ht.BLOCK + 7), "sum"),
        (narrow, (1337, 3), "min"),
    ],
)
def test_records_joined_on_the_device_are_the_hosts(monkeypatch, kernel, space, op):
    monkeypatch.setattr(joining, "_FEWEST", 2)
    expected = ht.device("numba").partial(kernel, space, op=op)
    with ht.profile() as profile:
        found = [required_device(THREADS).partial(kernel, space, op=op) for _ in range(2)]
    assert "_join_records" in str(profile)
    for partial in found:
        assert [x[:3] for x in partial.subtrees] == [x[:3] for x in expected.subtrees]
        assert_same_bits(partial.value, expected.value)
    for _ in range(3):
        assert_same_bits(required_device(THREADS).reduce(kernel, space, op=op), expected.value)


def count_visits(index, visits):
    visits[index] += 1


@pytest.mark.parametrize("shape", [(1,), (5003,), (3, 2500), (700, 9), (2, 3, 700), (5, 300)])
def test_threads_that_take_turns_visit_each_index_once(monkeypatch, shape):
    monkeypatch.setattr(spaces, "_THREADS", 700)
    device = required_device(THREADS)
    visits = device.zeros(shape, np.int32)
    device.launch(count_visits, shape, visits)
    assert (visits.numpy() == 1).all()
    first = ", ".join(["0"] * (len(shape) - 1) + [str(shape[-1])])
    with pytest.raises(IndexError, match=rf"at index \({first},?\)|at index {first},"):
        device.launch(count_visits, (*shape[:-1], 3 * shape[-1]), visits).wait()


def test_an_item_takes_its_own_branch_after_loops_with_barriers():
    def sum_then_scan(group, x):
        tree, half = group.local(15, float), 8
        for item in group.items():
            tree[item] = x[item]
        while half:
            for item in group.items():
                if item < min(half, 15 - half):
                    tree[item] += tree[item + half]
            half >>= 1
        x[0] = tree[0]
        rows, row, reach = group.local((2, 15), float), 0, 1
        for item in group.items():
            rows[0, item] = rows[1, item] = x[item]
        while reach < 15:
            for item in group.items():
                own = rows[row, item]
                rows[1 - row, item] = own + rows[row, item - reach] if item >= reach else own
            row, reach = 1 - row, 2 * reach
        before = group.private(float)
        for item in group.items():
            before[item] = rows[row, item - 1] if item else -1.0
        for item in group.items():
            x[item] = before[item]

    x = np.ones(15)
    required_device(THREADS).launch(sum_then_scan, ht.groups(1, 15), x)
    assert x.tolist() == [-1, *range(15, 29)]
