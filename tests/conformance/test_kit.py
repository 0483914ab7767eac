"""Every device passes the kit, and so does each other way in which a backend can lower kernels."""

import json
import shutil

import pytest

from hetero.testing import kit
from hetero.testing.plugin import device_specs
from hetero_numba.machine import choices

from ..outside import missing, python, required_device

REDUCTION = "reductions/custom_operator_and_writes"
# Each runs the cases that depend on what it changes.
VARIANTS = {
    "opencl:cpu:work_items=true": [
        "launches/tails",
        "groups",
        "reductions",
        "errors",
        "wraps/periodic",
    ],
    "numba:lanes=1:threads=1": ["launches/tails", "control", "groups", "errors"],
}
if "x86-64-v3" in choices():
    VARIANTS["numba:cpu=x86-64-v3:lanes=8"] = ["launches/tails", "arrays", "control", "wraps"]
    VARIANTS["numba:cpu=x86-64"] = ["arrays/gather_scatter_and_mask", "math/exact_operations"]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        plan = dict.fromkeys(device_specs(metafunc.config), ())
        if not metafunc.config.getoption("hetero_device"):
            plan |= VARIANTS
        runs = [(spec, case) for spec, names in plan.items() for case in kit.cases(*names)]
        metafunc.parametrize("spec, case", runs, ids=[f"{s}-{case.name}" for s, case in runs])


def test_case(spec, case):
    outcome = case.run(required_device(spec))
    if outcome.status == "skipped":
        pytest.skip(outcome.detail)
    if outcome.status == "failed":
        pytest.fail(outcome.detail, pytrace=False)


def test_division_in_a_process_without_opencl():
    """An OpenCL runtime may swallow SIGFPE for its whole process, and so hide a missing guard."""
    ended = python("-m", "hetero", "conformance", "numba", "--only", "arithmetic/known_traps")
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.splitlines()[0].split() == ["passed", "arithmetic/known_traps"]
    assert ended.stdout.splitlines()[1].endswith(": 1 passed")


def test_kit_needs_no_test_libraries():
    blocked = "dict.fromkeys(['pytest', 'mpmath', 'scipy', 'hypothesis'])"
    start = "from hetero.cli.application import main; main()"
    code = f"import sys; sys.modules.update({blocked}); {start}"
    ended = python("-c", code, "conformance", "serial", "--only", "memory", "--json")
    assert json.loads(ended.stdout)["passed"] == len(kit.cases("memory"))


def test_unknown_case():
    ended = python("-m", "hetero", "conformance", "serial", "--only", "gruops")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "Did you mean 'groups'?" in ended.stderr


# Two reads race by design, so those runs look for stray accesses only: a launch reads the status
# that a fault lowers, and a vector's idle lanes gather cell 0 and discard it.
@pytest.mark.parametrize(
    ("lowering", "checks", "names"),
    [
        ("work_items=true", ["--data-races"], ["control", "atomics", "groups", REDUCTION]),
        ("work_items=true", [], ["errors/every_kind_of_fault", "errors/fault_before_a_barrier"]),
        ("lanes=4", [], ["arrays/subscript_patterns", "control/idle_lanes", REDUCTION]),
    ],
    ids=["races", "faults", "vectors"],
)
def test_oclgrind_finds_nothing(tmp_path, lowering, checks, names):
    if not shutil.which("oclgrind"):
        missing("Oclgrind is not installed: `apt install oclgrind`.")
    log = tmp_path / "log"
    ended = python(
        *["-m", "hetero", "conformance", f"opencl:0:{lowering}"],
        *[f"--only={name}" for name in names],
        launcher=["oclgrind", *checks, "--log", log],
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert log.read_text() == ""  # Oclgrind's exit status says nothing
