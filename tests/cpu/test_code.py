"""What is particular to the CPU backend: its processors and its threads."""

import llvmlite.binding as llvm
import numpy as np
import pytest

import hetero as ht
from hetero_numba import machine
from hetero_numba.background import Background

from ..outside import python


def divergent(i, x, out):
    n, total = i, 0.0
    while n > 1:
        n = n // 2 if n % 2 else n - 1
        total += np.exp(x[n]) % 0.3
    out[i] = total


@pytest.mark.parametrize(
    ("triple", "cpu", "lanes", "register"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", 16, "zmm"),
        ("x86_64-unknown-linux-gnu", "haswell", 8, "ymm"),
        ("x86_64-unknown-linux-gnu", "x86-64", 4, "xmm"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", 4, ".2d"),
    ],
)
def test_the_same_text_becomes_vector_code_for_each_processor(triple, cpu, lanes, register):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    text = ht.device(f"numba:lanes={lanes}").source(divergent, 1, np.zeros(1), np.zeros(1))
    target = llvm.Target.from_triple(triple).create_target_machine(cpu)
    assembly = target.emit_assembly(machine.optimised(text, target)).splitlines()
    assert any("mul" in line and register in line for line in assembly)


def signed(i, x, y, chosen):
    a, b = 3 * x[i], 5 * y[i]
    y[i] = 7 * (np.copysign(a, b) if chosen[i] else b)


def with_a_field(i, x, y, chosen):
    a, b = 3 * x[i], 5 * y[i]
    y[i] = 7 * ((b & ~0xFF0) | (a & 0xFF0) if chosen[i] else a)


def with_a_field_by_xor(i, x, y, chosen):
    a, b = 3 * x[i], 5 * y[i]
    y[i] = 7 * (b ^ ((a ^ b) & 0xFF0) if chosen[i] else b)


@pytest.mark.parametrize(
    ("kernel", "dtype"), [(signed, "f4"), (with_a_field, "i4"), (with_a_field_by_xor, "i8")]
)
def test_no_merge_of_bits_becomes_the_instruction_that_llvm_gets_wrong(kernel, dtype):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    x, y = np.random.default_rng(1).integers(-9999, 9999, (2, 40)).astype(dtype)
    device, chosen, expected = ht.device("numba:lanes=16"), x % 3 == 0, y.copy()
    text = device.source(kernel, 40, x, y, chosen)
    target = llvm.Target.from_triple("x86_64-unknown-linux-gnu").create_target_machine("znver4")
    assembly = target.emit_assembly(machine.optimised(text, target)).splitlines()
    assert any("zmm" in line for line in assembly)
    assert not [line for line in assembly if "vpternlog" in line and "{%k" in line]
    for i in range(40):
        kernel(i, x, expected, chosen)
    device.launch(kernel, 40, x, y, chosen)
    assert np.array_equal(y, expected)


def test_every_level_that_this_machine_runs_gives_the_bits_of_serial():
    x, expected = np.linspace(-3, 3, 75), np.zeros(75)
    ht.device("serial").launch(divergent, 75, x, expected)
    for level in machine.choices():
        out = np.zeros(75)
        ht.device(f"numba:cpu={level}").launch(divergent, 75, x, out)
        assert np.array_equal(out, expected), level


def test_more_threads_than_cores_run_each_index_once_in_each_of_many_launches():
    def count(i, cells):
        cells[i] += 1

    device = ht.device("numba:threads=5")
    cells, sizes = device.zeros(200_000, "int32"), np.arange(1, 200_000, 499)
    for size in sizes:
        device.launch(count, size, cells)
    expected = len(sizes) - np.searchsorted(sizes, np.arange(200_000), side="right")
    assert np.array_equal(cells.numpy(), expected)


FRAGMENTED = """
import mmap
import numpy as np
import hetero as ht

def halve(i, x):
    x[i] = x[i] % 3.5 / 2

device = ht.device("numba")
device.launch(halve, 1, np.ones(1))
# Leave the address space no gaps but single pages, with walls of 3 GB between them.
walls, gaps = [], []
for _ in range(12):
    walls.append(mmap.mmap(-1, 3 << 30, mmap.MAP_PRIVATE, prot=0))
    walls += [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(1500)]
    gaps.append(walls.pop(-2))
walls += [mmap.mmap(-1, mmap.PAGESIZE) for _ in range(1500)]
gaps.clear()
for dtype in ("float32", "float64"):
    x = np.arange(6, dtype=dtype)[::2]
    device.launch(halve, 3, x)
    print(x.tolist())
"""


def test_code_loads_into_a_fragmented_address_space(tmp_path):
    (script := tmp_path / "fragmented.py").write_text(FRAGMENTED)
    assert python(script).stdout.splitlines() == ["[0.0, 1.0, 0.25]"] * 2


@pytest.mark.parametrize("skip", [0, 3])
def test_an_output_too_large_for_the_caches_is_written_whole_however_it_is_aligned(skip):
    def ramp(i, out):
        out[i] = i

    device, size = ht.device("numba"), 9_000_001
    out = device.zeros(size + skip)
    device.launch(ramp, size, out[skip:])
    assert np.array_equal(out.numpy(), np.r_[np.zeros(skip), np.arange(size)])


def counted(i, x, n):
    for j in range(i, n):
        if x[j] > 0:
            x[i] = np.sin(x[j])


def left_early(i, x, n):
    for _ in range(n):
        if x[i] > 1:
            break


def loaded_length(i, x, n):
    for _ in range(int(x[i])):
        x[i] = 0


def waiting(i, x, n):
    while x[i] > 0:
        pass


@pytest.mark.parametrize("kernel", [counted, left_early, loaded_length, waiting])
def test_only_a_launch_whose_length_is_known_stays_in_the_caller(kernel, monkeypatch):
    device, handed = ht.device("numba"), []
    x, submit = device.zeros(8), Background.submit
    monkeypatch.setattr(Background, "submit", lambda *a: handed.append(1) or submit(*a))
    for _ in range(20):
        device.launch(kernel, 1, x, 7).wait()
    assert len(handed) < 10 if kernel is counted else len(handed) == 20
    handed.clear()
    device.launch(kernel, 1, x, 8).wait()
    assert handed
