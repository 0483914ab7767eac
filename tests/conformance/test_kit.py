"""Every device passes the kit, and so does each other way in which a backend can lower kernels."""

import json
import shutil

import pytest

from hetero.testing import kit
from hetero.testing.plugin import device_specs

from ..outside import missing, python, required_device

# What depends on the lowering, as against the types and the backend's own plumbing.
LOWERING = ["launches", "arrays", "control", "atomics", "groups", "reductions", "errors"]
VARIANTS = {
    "opencl:cpu:work_items=true": LOWERING,
    "numba:lanes=1:threads=1": ["launches", "control", "groups", "reductions"],
    "numba:lanes=4:cpu=generic": ["arithmetic/float32", "math/exact_operations", *LOWERING],
}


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
    code = f"import sys; sys.modules.update({blocked}); from hetero.cli import main; main()"
    ended = python("-c", code, "conformance", "serial", "--only", "memory", "--json")
    assert json.loads(ended.stdout)["passed"] == len(kit.cases("memory"))


def test_unknown_case():
    ended = python("-m", "hetero", "conformance", "serial", "--only", "gruops")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "Did you mean 'groups'?" in ended.stderr


@pytest.mark.parametrize("lowering", ["work_items=true", "lanes=4"])
def test_oclgrind_finds_no_race_or_stray_access(tmp_path, lowering):
    if not shutil.which("oclgrind"):
        missing("Oclgrind is not installed: `apt install oclgrind`.")
    log = tmp_path / "log"
    names = ["control", "groups", "atomics", "arrays/gather_scatter_and_mask"]
    names += ["reductions/tuples_of_every_kind", "errors/every_kind_of_fault"]
    ended = python(
        *["-m", "hetero", "conformance", f"opencl:0:{lowering}"],
        *[f"--only={name}" for name in names],
        launcher=["oclgrind", "--data-races", "--log", log],
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert log.read_text() == ""  # Oclgrind's exit status says nothing
