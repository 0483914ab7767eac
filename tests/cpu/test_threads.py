"""The CPU backend on each of numba's threading layers, and under numba's settings."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from ..outside import python

LAYERS = ["omp", "workqueue", *["tbb"] * (platform.machine() == "x86_64")]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_program_that_uses_both(layer):
    ended = python(
        Path(__file__).with_name("beside_numba.py"),
        NUMBA_THREADING_LAYER=layer,
        NUMBA_NUM_THREADS="3",
        LD_LIBRARY_PATH=str(Path(sys.prefix, "lib")),  # where pip puts TBB
    )
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout) == {
        "imported_early": False,
        "layer": layer,
        "start_method": None,
        "shared": True,
        "shared_when_masked": False,
        "shared_when_limited": False,
        "mask": 3,
        "beside": True,
        "threads": True,
        "fork": 0,
        "after_ctrl_c": True,
    }


SETTINGS = """
import sys
import numpy as np
import hetero as ht

def halve(i, x):
    x[i] /= 2

for backend in ("serial", "numba"):
    ht.selection.opening.listed_by(backend)
ht.device("serial")
assert "numba" not in sys.modules
device, x = ht.device("numba:threads=8"), np.ones(10**6)
sys.modules["hetero_numba.internals"].Pool.run = None  # so that sharing a launch would fail
device.launch(halve, len(x), x)
print(x.sum(), "<4 x double>" in device.source(halve, 9, x))
"""

FLUSHING = """
import ctypes, sys
import numpy as np
import hetero as ht

def quarter(i, x):
    x[i] *= 0.25

tiny, big, small = 3e-308, np.full(10**6, 3e-308), np.full(3, 3e-308)
expected = np.float64(tiny * 0.25).view(np.int64)
ctypes.CDLL(sys.argv[1])
device = ht.device("numba")
device.launch(quarter, 3, small)
right = (small.view(np.int64) == expected).all()
for _ in range(6):
    device.launch(quarter, len(big), x := big.copy())
    right &= (x.view(np.int64) == expected).all()
print(right, np.float64(tiny * 0.25).view(np.int64))
"""

FORKED_FIRST = """
import os, signal
import numba

numba.get_num_threads()
if not os.fork():
    signal.alarm(60)
    import hetero as ht
    print(ht.device("numba").reduce(lambda i: i, 10**6), flush=True)
    os._exit(0)
os.wait()
"""


def run(folder, script, *arguments, **environment):
    (folder / "script.py").write_text(script)
    ended = python(folder / "script.py", *arguments, **environment)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.split()


def test_numbas_variables_apply_and_only_this_backend_imports_it(tmp_path):
    printed = run(tmp_path, SETTINGS, NUMBA_NUM_THREADS="1", NUMBA_CPU_NAME="generic")
    assert printed == ["500000.0", "True"]


def test_denormals_are_kept_in_a_process_that_flushes_them_and_its_mode_is_put_back(tmp_path):
    library = tmp_path / "fast.so"
    startup = subprocess.check_output(["cc", "-print-file-name=crtfastmath.o"], text=True).strip()
    subprocess.run(["cc", "-shared", "-o", library, startup], check=True)  # what -Ofast links in
    assert run(tmp_path, FLUSHING, library, NUMBA_NUM_THREADS="2") == ["True", "0"]


def test_a_child_whose_parent_used_numba_alone(tmp_path):
    assert run(tmp_path, FORKED_FIRST, NUMBA_THREADING_LAYER="omp") == ["499999500000"]


def test_a_missing_layer_is_named():
    ended = python("-m", "hetero", "conformance", "numba", NUMBA_THREADING_LAYER="fibres")
    assert ended.returncode == 2
    assert "NUMBA_THREADING_LAYER" in ended.stderr
