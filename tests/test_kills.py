"""A run that is killed anywhere resumes to the same files. `make kills` has many more cases."""

import sys
from pathlib import Path

import pytest

from benchmarks.kills import folders
from benchmarks.kills.mishaps import Case, survive
from benchmarks.kills.runs import Place

from .dispatch.launching import mpiexec
from .outside import python

COPYING = """
import itertools, shutil, sys
from benchmarks.kills.program import before_each_file_operation
from hetero.cli.application import main
from hetero_apps.hydro import checkpoint

checkpoint.INTERVAL, numbers = 0, itertools.count()
before_each_file_operation(lambda: shutil.copytree(".", f"../killed-{next(numbers)}"))
main()
"""


@pytest.mark.parametrize(
    "line",
    [
        "hydro in.nml --output end.npz",
        "threephoton --sampling adapted --beta-plus 0 --beta-minus 0 --events 2e4 "
        "--output result.json --unweighted 9 --output events.lhe",
    ],
    ids=["hydro", "threephoton"],
)
def test_between_any_two_file_operations(cli, tmp_path, monkeypatch, line):
    """A copy of the folder is what SIGKILL would have left of it just then."""
    arguments = *line.split(), "--checkpoint=saved", "--device=numba"
    (whole := tmp_path / "whole").mkdir()
    (whole / "in.nml").write_text("nstepmax=2, noutput=2, nx=6, ny=5")
    ended = python("-c", COPYING, *arguments, cwd=whole, path=[Path(__file__).parent.parent])
    assert ended.returncode == 0, ended.stderr
    expected, killed = folders.contents(whole), list(tmp_path.glob("killed-*"))
    assert len(killed) > 20
    for folder in killed:
        folders.require_whole(folder, expected, allow_hidden=True)
        monkeypatch.chdir(folder)
        assert cli(*arguments).status == 0
        assert folders.contents(folder) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="It needs util-linux.")
@pytest.mark.parametrize(("mishap", "ranks"), [("SIGKILL", 2), ("read-only", 1)])
def test_in_mid_work(mishap, ranks):
    places = Place("numba"), Place("numba", ranks)
    _, used_saved_work = survive(Case(mishap, "integrate", *places, "work", share=0.4, luck=0.9))
    assert used_saved_work


FAILING = """
from hetero.cli.application import main
from hetero.clusters.cluster import Cluster

Cluster.wait = lambda cluster, _: cluster.communicator.Send(b"", cluster.size)
main()
"""


def test_a_failed_message_is_one_line():
    ended = python("-c", FAILING, "threephoton", "--device=numba", launcher=mpiexec(2))
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert "Error: A message between ranks has failed" in ended.stderr
