"""Machines that are not this one: other systems, other drivers, containers and batch systems."""

import os
import struct
import warnings
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
import pytest
from cuda.bindings import driver as cu

import hetero as ht
import hetero_cuda
from hetero.clusters import ranks
from hetero.host import cores
from hetero_cuda import devices as cuda_devices
from hetero_numba import entries, machine
from hetero_opencl import cards
from hetero_opencl import devices as opencl_devices

from .outside import python, required_device

TRIPLES = {
    "aarch64-unknown-linux-gnu": b"\x7fELF",
    "arm64-apple-darwin23.0.0": b"\xcf\xfa\xed\xfe",
    "x86_64-apple-darwin23.0.0": b"\xcf\xfa\xed\xfe",
    "x86_64-pc-windows-msvc": b"\x7fELF",
}


def varied(i, x, counts):
    ht.atomic.add(counts, int(x[i]) % 4, 1)
    x[i] = np.exp(x[i]) if x[i] > 0 else ht.fma(x[i], x[i], np.rint(x[i]))


@pytest.mark.parametrize("triple", TRIPLES)
def test_code_is_generated_for_other_systems(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    kernel = ht.device("numba:lanes=4").source(varied, 9, np.zeros(9), np.zeros(4, np.int32))
    for text in (kernel, entries.text(triple)):
        code = machine.object_code(text, machine.Processor("generic", "", 2), triple)
        assert code.startswith(TRIPLES[triple])


WITHOUT_POSIX = """
import os, signal, sys
import multiprocessing.synchronize, concurrent.futures.thread, filelock, platformdirs, random, numba
for name in "fork register_at_fork sched_getaffinity geteuid getuid sysconf ST_NOEXEC".split():
    delattr(os, name)
for name in "SIGHUP SIGKILL SIGALRM SIGUSR1 SIGPIPE pthread_sigmask".split():
    delattr(signal, name)
sys.modules.update(fcntl=None, resource=None, termios=None)
from hetero.__main__ import main
main()
"""


def test_the_generator_needs_nothing_that_windows_lacks(tmp_path):
    (tmp_path / "hetero.toml").write_text('device = "numba,numba"')
    flags = "--events", "1e6", "--checkpoint", "run.checkpoint", "--output", "run.json"
    ended = python("-c", WITHOUT_POSIX, "threephoton", *flags, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert '"selected": 708602' in (tmp_path / "run.json").read_text()


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "200000 100000", "job/step/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/job", {"cpu.max": "800000 100000", "job/cpu.max": "250000 100000"}, 3),
        ("3:cpu,cpuacct:/docker/7f", {"cpu/cpu.cfs_quota_us": "400000"}, 4),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1"}, None),
        ("2:cpuset:/\n0::/", {}, None),
    ],
)
def test_quotas(tmp_path, monkeypatch, groups, files, expected):
    files = {"cpu/cpu.cfs_period_us": "100000", "../../../proc/self/cgroup": groups} | files
    (top := tmp_path / "sys/fs/cgroup").mkdir(parents=True)
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text + "\n")
    found = cores.quota(tmp_path)
    monkeypatch.setattr(cores, "quota", lambda: found)
    monkeypatch.setattr(cores, "own_cores", lambda: frozenset(range(64)))
    assert cores.core_count() == (expected or 64)


@pytest.mark.parametrize("spec", ["opencl:cpu", "opencl:cpu:work_items=true"])
def test_more_scalars_than_opencl_has_room_for(spec):
    def ends(i, out, numbers):
        out[i] = numbers[0] + numbers[-1]

    device, out, numbers = required_device(spec), np.zeros(3), tuple(np.arange(1.0, 200.0))
    device.launch(ends, 3, out, numbers)
    assert out.tolist() == [200] * 3
    assert "struct scalars scalars" not in device.source(ends, 3, out, numbers)


def card(number, name="Arc", extensions="", **answers):
    return SimpleNamespace(int_ptr=number, name=name, extensions=extensions, type=4, **answers)


def test_which_opencl_card_is_which(monkeypatch):
    both = "cl_khr_pci_bus_info cl_khr_device_uuid"
    nvidia = {"pci_domain_id_nv": 0, "pci_bus_id_nv": 0x3B, "pci_slot_id_nv": 8}
    expected = {
        "pci:0000:01:00": card(1, extensions=both),
        "pci:0000:02:00": card(2, extensions=both),
        "uuid:" + "03" * 16: card(3, "NVIDIA A100 MIG 1g.5gb", both),
        "uuid:" + "04" * 16: card(4, extensions="cl_khr_device_uuid"),
        "pci:0000:3b:01": card(5, extensions="cl_nv_device_attribute_query", **nvidia),
    }

    def query(device, name):
        k = device.int_ptr
        return bytes([k] * 16) if name == 0x106A else struct.pack("4I", 0, k, 0, 0)

    monkeypatch.setattr(cards, "query", query)
    assert list(map(cards.hardware_of, expected.values())) == list(expected)

    listed = [*expected.values(), card(6), card(7)]
    platforms = [
        SimpleNamespace(name="One for each", version="3.0", get_devices=lambda x=x: [x])
        for x in listed * 2
    ]
    monkeypatch.setattr(opencl_devices.cl, "get_platforms", lambda: platforms)
    assert opencl_devices.installed() == listed


def test_the_query_that_pyopencl_lacks_reaches_the_runtime():
    required_device("opencl:cpu")
    device, compute_units = opencl_devices.installed()[0], 0x1002
    assert struct.unpack_from("I", cards.query(device, compute_units)) == (
        device.max_compute_units,
    )


@pytest.fixture
def driver(monkeypatch):
    """Pretends that there is a driver of some version, with two parts of one card."""

    def pretend(version, compiler):
        answers = {
            "cuInit": lambda _: (0,),
            "cuDriverGetVersion": lambda: (0, version),
            "cuDeviceGetCount": lambda: (0, 2),
            "cuDeviceGetName": lambda *_: (0, b"NVIDIA H100 MIG 1g.10gb\0"),
            "cuDeviceGetUuid": lambda k: (0, SimpleNamespace(bytes=bytes([k] * 16))),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(cu, name, answer)
        monkeypatch.setattr(cuda_devices, "attribute", lambda *_: 0)
        monkeypatch.setattr(cuda_devices, "architecture", lambda _: 90)
        monkeypatch.setattr(cuda_devices, "version", lambda: (compiler, 0))
        monkeypatch.setattr(hetero_cuda, "has_card", lambda: True)
        return hetero_cuda.CudaBackend().devices()

    return pretend


@pytest.mark.parametrize(("version", "compiler"), [(12020, 12), (13000, 12), (13000, 13)])
def test_cuda_12_and_13_are_listed(driver, version, compiler):
    one, other = driver(version, compiler)
    assert (one.problem, other.problem) == ("", "")
    assert one.hardware != other.hardware


@pytest.mark.parametrize(("version", "clue"), [(12080, r"\[cuda12\]"), (11080, "525 or later")])
def test_a_card_that_is_passed_over_is_warned_of(driver, version, clue):
    driver(version, 13)
    with warnings.catch_warnings(action="error"):
        with pytest.raises(UserWarning, match=f"is not used. .*{clue}"):
            ht.device("auto")
        assert ht.device("numba").backend == "numba"
    with pytest.raises(ht.DeviceUnavailableError, match=clue):
        ht.device("cuda:1")


def test_the_shell_of_an_interactive_step_runs_a_program_alone(monkeypatch):
    step = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "PMI_RANK": "0", "PMI_SIZE": "4"}
    for name, value in (step | {"SLURM_PTY_PORT": "40001"}).items():
        monkeypatch.setenv(name, value)
    assert ht.cluster("numba").size == 1
    monkeypatch.setenv("SLURM_TASK_PID", str(os.getpid()))
    assert ranks._launched() == (0, 4)
