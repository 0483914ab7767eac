"""The example backend installs and passes the kit; broken on purpose, it fails the right case."""

import json
import shutil
from pathlib import Path

import pytest

from ..outside import install, missing, python, required_device

EXAMPLE = Path(__file__).parents[2] / "examples" / "hetero-openmp"


@pytest.fixture(scope="module")
def hetero(tmp_path_factory):
    """The command line, with the example and the flawed backends installed."""
    if not shutil.which("cc"):
        missing("There is no C compiler: `apt install gcc`.")
    site = tmp_path_factory.mktemp("site")
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    installed = python("-m", "pip", "install", *options, EXAMPLE)
    assert installed.returncode == 0, installed.stderr
    flawed = Path(__file__).with_name("flawed_backend.py").read_text(encoding="utf-8")
    install(site, "flawed_backend", flawed, {"flawed": "FlawedBackend"})
    return lambda *arguments, **env: python("-m", "hetero", *arguments, path=[site], **env)


def test_example_passes_the_kit(hetero):
    ended = hetero("conformance", "openmp")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert "skipped" not in ended.stdout


def test_example_gives_the_generators_digest(hetero):
    runs = [
        json.loads(hetero("threephoton", "--events", "40001", "--device", spec, "--json").stdout)
        for spec in ("openmp", "numba")
    ]
    assert runs[0]["digest"] == runs[1]["digest"]


def test_example_without_a_compiler(hetero):
    ended = hetero("conformance", "openmp", CC="no-such-compiler")
    assert ended.returncode == 2
    assert "Install a C compiler" in ended.stderr


@pytest.mark.parametrize(
    ("flaw", "case", "clue"),
    [
        ("contraction", "launches/no_contraction", "ulp apart"),
        ("truncation", "arithmetic/signed_integers", "`a // b`"),
        ("lost_tail", "launches/tails", "is np.int32(0), not np.int32(1)"),
        ("no_barrier", "groups/barriers_order_local_and_global_memory", "elements differ"),
        ("aliased_download", "memory/download_is_a_copy", "after editing a download"),
    ],
)
def test_kit_fails_a_flawed_backend(hetero, flaw, case, clue):
    if flaw == "no_barrier":
        required_device("opencl:cpu")
    which = "remote" if flaw in ("no_barrier", "aliased_download") else "host"
    only = ["--only", case, "--only", "concurrency/events"]
    ended = hetero("conformance", f"flawed:{which}:flaw={flaw}", *only, "--json")
    assert ended.returncode == 1, ended.stderr
    report = json.loads(ended.stdout)
    assert (report["failed"], report["not_run"]) == (1, 1)
    assert clue in report["cases"][0]["detail"]


def test_missing_capability_is_a_visible_skip(hetero):
    ended = hetero("conformance", "flawed:inexact", "--only", "arithmetic/float32")
    assert ended.returncode == 0
    assert ended.stdout.split()[:2] == ["skipped", "arithmetic/float32"]
    assert "lacks exact_float32" in ended.stdout
