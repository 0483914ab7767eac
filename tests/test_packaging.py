"""The wheel runs the generator by itself: no checkout, no extras and no C compiler."""

import json
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
EXTRAS = "pyopencl cuda mpi4py hist matplotlib mplhep uhi uproot scipy mpmath pytest"

# -S keeps out the editable install's path file; the libraries are then added back by hand.
HETERO = f"""
import sys
sys.path[1:1] = ["site"]
sys.path.append({sysconfig.get_path("platlib")!r})
sys.modules.update(dict.fromkeys({EXTRAS.split()}))
import hetero.cli.application
assert "site/hetero" in hetero.cli.application.__file__
hetero.cli.application.main()
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")

    def hetero(*arguments):
        return subprocess.run(
            [sys.executable, "-S", "-c", HETERO, *arguments],
            cwd=folder,
            env={"PATH": "", "HETERO_CACHE_DIR": str(folder / "cache")},
            capture_output=True,
            text=True,
            timeout=300,
        )

    return hetero


def test_the_generator_runs(installed):
    run = installed("threephoton", "--events", "1e6", "--json")
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert result["selected"] == 708602
    assert result["cross_section_pb"] == pytest.approx(11.311673950875, rel=1e-11)


@pytest.mark.parametrize(
    ("arguments", "extra"), [(["--device", "opencl"], "[opencl]"), (["--plot", "a.pdf"], "[plot]")]
)
def test_a_missing_extra_is_named(installed, arguments, extra):
    run = installed("threephoton", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    assert extra in run.stderr
