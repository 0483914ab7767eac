"""The compile cache is never stale, survives damage and crowds, and keeps to its cap."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import hetero as ht
from hetero.host import cache

from .outside import python, required_device

SCRIPT = """
import os, sys
import numpy as np
import hetero as ht
from helpers import scaled

OFFSET = int(os.environ.get("OFFSET", 0))

@ht.kernel
def kernel(i, out):
    first, second, third = 1, 2, 3
    for k in range(i):
        if k % 2:
            first, second, third = second, third, first + k
    out[i] = scaled(first + second + third) + OFFSET

out = np.zeros(3, int)
ht.device(sys.argv[1]).launch(kernel, 3, out)
print(out[2])
"""

ROWS = """
import sys
import numpy as np
import hetero as ht

BOTH, *LENGTHS = map(int, sys.argv[1:])

def kernel(i, a, b, out):
    row = 2 * a[i]
    out[i] = row.sum()
    if len(row) != 3:
        if BOTH:
            out[i] += (2 * b[i]).sum()

for length in LENGTHS:
    out = np.zeros(4)
    ht.device("numba").launch(kernel, 4, np.ones((4, length)), np.ones((4, 5)), out)
    print(out[0])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HETERO_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run(tmp_path, folder):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "helpers.py").write_text("def scaled(x):\n    return 10 * x\n")

    def run(spec="numba", **environment):
        ended = python("-B", tmp_path / "script.py", spec, **environment)
        assert (ended.returncode, ended.stderr) == (0, "")
        return int(ended.stdout)

    return run


def entries(folder):
    return {path.name: path.stat().st_ino for path in folder.iterdir()}


@pytest.mark.parametrize("spec", ["numba", "opencl:work_items=true"])
def test_second_process_compiles_nothing(run, folder, spec):
    required_device(spec)
    assert run(spec, PYTHONHASHSEED="1") == 70
    first = entries(folder)
    assert run(spec, PYTHONHASHSEED="2") == 70
    assert entries(folder) == first != {}
    for path in folder.iterdir():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert run(spec) == 70


def test_never_stale(run, tmp_path):
    assert [run(), run(OFFSET="5")] == [70, 75]
    (tmp_path / "helpers.py").write_text("def scaled(x):\n    return 20 * x\n")
    assert run() == 140


def test_a_value_that_only_some_shapes_read_may_change(tmp_path, folder):
    (tmp_path / "rows.py").write_text(ROWS)
    for both, lengths, totals in ((0, (100, 3), "200.0 6.0"), (1, (100,), "210.0")):
        ended = python("-B", tmp_path / "rows.py", *map(str, (both, *lengths)))
        assert (ended.stderr, ended.stdout.split()) == ("", totals.split())


def test_eight_processes_fill_one_cache(run, folder):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, ["numba"] * 8)) == [70] * 8
    crowded = entries(folder)
    run()
    assert entries(folder) == crowded
    assert not any(name.startswith(".") for name in crowded)


def test_cache_that_cannot_be_written(run, folder):
    folder.write_text("a file, which even root can't use as a folder")
    assert run() == 70


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"?"])
def test_damaged_entry_is_built_again(folder, damage):
    cache.cached(["key"], lambda: b"old")
    (path,) = folder.glob("*.hetero1")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.cached(["key"], lambda: b"new") == b"new"
    assert cache.load(["key"]) == b"new"


def test_parts_of_a_key_do_not_run_together(folder):
    cache.store(["ab", "c"], b"one")
    assert cache.load(["a", "bc"]) is None


def test_cap_evicts_the_least_recently_used_and_nothing_else(folder, monkeypatch):
    monkeypatch.setenv("HETERO_CACHE_MB", "0.0079")
    for key in "abc":
        cache.store([key], bytes(1000))
    (folder / "notes.txt").write_bytes(bytes(9000))
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    assert cache.load(["a"]) and cache.load(["c"])
    cache.store(["d"], bytes(1000))
    assert [key for key in "abcd" if cache.load([key])] == ["a", "c", "d"]
    assert (folder / "notes.txt").exists()


@pytest.mark.parametrize("cap", ["lots", "nan", "-1"])
def test_bad_cap(folder, monkeypatch, cap):
    monkeypatch.setenv("HETERO_CACHE_MB", cap)
    with pytest.raises(ht.InputError, match="HETERO_CACHE_MB"):
        cache.store(["key"], b"")


def test_storing_seldom_scans_and_keeps_to_the_cap(folder, monkeypatch):
    monkeypatch.setenv("HETERO_CACHE_MB", "0.2")
    scans, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scans.append(path) or scandir(path))
    for k in range(400):
        cache.store([str(k)], bytes(968))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 201_000
        if k == 199:
            assert len(scans) == 1  # of a folder that has no tally yet
    assert len(scans) <= 6


def test_entries_that_others_could_have_written_are_not_loaded(folder):
    cache.store(["key"], b"old")
    (path,) = folder.glob("*.hetero1")
    path.chmod(0o666)
    assert cache.cached(["key"], lambda: b"new") == cache.load(["key"]) == b"new"
    folder.chmod(0o777)
    assert cache.cached(["key"], lambda: b"own") == cache.load(["key"]) == b"own"
    (folder / f"user-{os.geteuid()}").chmod(0o777)
    assert cache.cached(["key"], lambda: b"built") == b"built"
    assert cache.load(["key"]) is None


def test_an_entry_under_another_name_is_not_loaded(folder):
    cache.store(["a"], b"a")
    cache.store(["b"], b"b")
    first, second = folder.glob("*.hetero1")
    first.replace(second)
    assert (cache.load(["a"]), cache.load(["b"])) == (None, None)
