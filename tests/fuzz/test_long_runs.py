"""A long run can be stopped, taken up again, and added to others, and faults can be planted."""

import subprocess
import sys

import pytest

from .planted import FAULTS, ROOT
from .progress import Progress
from .total import total


def test_a_run_goes_on_from_its_state(tmp_path):
    state = tmp_path / "state.json"
    settings = {"families": ["scalars"], "seed": 5, "size": 2, "batch": 3}
    Progress(settings, next_seed=8, unfinished=[6]).save(state)
    flags = "serial --family scalars --seed 5 --size 2 --batch 3 --seeds 2 --jobs 1 --state"
    command = [sys.executable, "-m", "tests.fuzz", *flags.split(), state]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.stdout.endswith("6 kernels of 2 seeds, 0 failed\n"), run.stderr
    after = Progress.resumed(state, settings)
    assert (after.next_seed, after.unfinished, after.kernels) == (9, [], 6)
    with pytest.raises(SystemExit, match="Give those, or another file"):
        Progress.resumed(state, settings | {"size": 3})


def test_runs_add_up_unless_they_share_seeds(tmp_path):
    paths = {first: tmp_path / f"{first}.json" for first in (0, 10, 9)}
    for first, path in paths.items():
        counts = {"family groups: as in Python": 40 + first}
        Progress({"seed": first}, first + 10, counts=counts).save(path)
    assert total([paths[10], paths[0]]).kernels == 90
    with pytest.raises(SystemExit, match="share seeds"):
        total([paths[0], paths[9]])


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_each_fault_has_one_place_to_be_planted(fault):
    assert (ROOT / fault.file).read_text().count(fault.right) == 1
