"""`hetero hydro`: its outputs, its checkpoints, and ranks."""

import json
import signal
import sys
import xml.etree.ElementTree as ET
from dataclasses import asdict, replace
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

from hetero_apps.hydro import Settings, Simulation, checkpoint

from ..dispatch.launching import mpiexec
from ..outside import python
from . import textbook
from .textbook import FIELDS, assert_same_gas

RUN = Settings(tend=100, nstepmax=30, nx=19, ny=11, dx=0.05, boundary_down=3, boundary_up=3)


def write_input(settings):
    Path("in.nml").write_text("".join(f"{key}={x}\n" for key, x in asdict(settings).items()))


@pytest.fixture
def hydro(cli):
    def run(*options, **changes):
        write_input(replace(RUN, **changes))
        return cli("hydro", "in.nml", "--device", "numba", *options)

    return run


@pytest.fixture
def answer(hydro):
    def run(*options, **changes):
        status, out, err = hydro("--json", *options, **changes)
        assert status == 0, err
        return outcome(out)

    return run


def outcome(out):
    return [json.loads(out)[key] for key in ("steps", "time", "digest")]


def frames(folder=".", index="Hydro.pvd"):
    """Each frame's time and cell arrays, read as VTK's file format describes."""
    for entry in ET.parse(Path(folder, index)).iter("DataSet"):
        head, data = Path(folder, entry.get("file")).read_bytes().split(b"<AppendedData", 1)
        image, data = ET.fromstring(head + b"</VTKFile>")[0], data.split(b"_", 1)[1]
        assert image.get("WholeExtent").split() == ["0", "19", "0", "11", "0", "0"]
        assert image.get("Spacing").split() == ["0.05"] * 3
        fields = {}
        for array in image.find("Piece/CellData"):
            start = int(array.get("offset"))
            count = int.from_bytes(data[start : start + 8], "little") // 8
            fields[array.get("Name")] = np.frombuffer(data, "<f8", count, start + 8).reshape(11, 19)
        yield float(entry.get("timestep")), fields


def test_the_json_and_the_arrays(hydro):
    status, out, _ = hydro("--json", "--output", "end.npz")
    document, arrays, (state, time, _) = json.loads(out), np.load("end.npz"), textbook.solve(RUN)
    assert status == 0
    assert_same_gas(arrays, state)
    assert document["steps"] == arrays["steps"] == 30
    assert document["time"] == arrays["time"] == pytest.approx(time, rel=1e-12)
    assert document["ns_per_cell_update"] > 0
    assert document["digest"] in hydro().out
    assert {path.name for path in Path().iterdir()} == {"in.nml", "end.npz"}


def test_no_steps_without_an_end_time(hydro):
    status, out, err = hydro("--json", tend=0)
    assert (status, json.loads(out)["steps"]) == (0, 0)
    assert "tend is 0" in err


def test_a_number_of_steps_is_an_end(cli):
    Path("in.nml").write_text("nstepmax=100")
    assert json.loads(cli("hydro", "in.nml", "--device", "numba", "--json").out)["steps"] == 100
    Path("in.nml").write_text("nx=100")
    assert cli("hydro", "in.nml") == (
        2,
        "",
        "Error: in.nml: nothing says when to stop. Set tend or nstepmax.\n",
    )


def test_a_second_run_leaves_the_frames_of_the_first(hydro, answer):
    answer("--checkpoint", "first", noutput=10)
    before = {path: path.read_bytes() for path in [Path("Hydro.pvd"), *Path("Dep").iterdir()]}
    assert "Hydro-2.pvd" in hydro("--checkpoint", "second", noutput=10, nstepmax=10, testcase=1).err
    answer("--checkpoint", "second", noutput=10, testcase=1)
    assert before == {path: path.read_bytes() for path in before}
    *_, (_, last) = second = list(frames(index="Hydro-2.pvd"))
    assert len(second) == 4
    assert_same_gas(last, textbook.solve(replace(RUN, testcase=1))[0])


def test_an_index_lists_only_frames_that_exist(answer):
    answer("--checkpoint", "saved", "--frames", "a", noutput=5, nstepmax=10)
    answer("--checkpoint", "saved", "--frames", "b", noutput=5, nstepmax=20)
    answer("--checkpoint", "saved", "--frames", "a", noutput=5)
    for folder, steps in ("a", [0, 5, 10, 25, 30]), ("b", [15, 20]):
        expected = [textbook.solve(replace(RUN, nstepmax=n))[1] for n in steps]
        assert [time for time, _ in frames(folder)] == pytest.approx(expected)


def test_frames_every_few_steps(answer):
    assert answer("--frames", "a & b", noutput=7) == answer()
    for steps, (time, fields) in zip((0, 7, 14, 21, 28), frames("a & b"), strict=True):
        state, expected, _ = textbook.solve(replace(RUN, nstepmax=steps))
        assert_same_gas(fields, state)
        assert time == pytest.approx(expected, rel=1e-12)


def test_frames_at_intervals_of_time(answer):
    answer(dtoutput=0.02, noutput=1)
    times = [textbook.solve(replace(RUN, tend=0.02 * k))[1] for k in range(5)]
    end = textbook.solve(RUN)[1]
    assert [time for time, _ in frames()] == pytest.approx(times[: int(end / 0.02) + 1])


@pytest.mark.parametrize("testcase", [0, 3])
def test_a_picture(answer, testcase):
    answer("--plot", "gas.png", testcase=testcase)
    assert matplotlib.image.imread("gas.png").std() > 0.05


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        (["--output", "end.txt"], {}, ".npz"),
        (["--output", "nowhere/end.npz"], {}, "Can't write"),
        (["--plot", "gas.doc"], {}, ".png"),
        (["--output", "end.npz", "--checkpoint", "end.npz"], {}, "two outputs"),
        (["--frames", "in.nml"], {"noutput": 1}, "--frames"),
        (["--checkpoint", "in.nml"], {}, "replace the input"),
        (["--trace", "in.nml"], {}, "replace the input"),
        ([], {"nx": 10**7, "ny": 10**7}, "Lower nx or ny"),
    ],
)
def test_refusals(hydro, options, changes, message):
    status, out, err = hydro(*options, **changes)
    assert (status, out) == (2, "")
    assert message in err


def test_a_blow_up_fails_and_writes_nothing(hydro):
    status, out, err = hydro("--output", "end.npz", dx=1e-200)
    assert (status, out) == (1, "")
    assert "step 1" in err and "(9, 5)" in err
    assert not Path("end.npz").exists()


@pytest.mark.parametrize("first", [9, 10, 30])
def test_a_finished_run_extends_with_the_same_bits(answer, first):
    answer("--checkpoint", "saved", nstepmax=first, noutput=5)
    assert answer("--checkpoint", "saved", noutput=5) == answer("--frames", "whole", noutput=5)
    assert [time for time, _ in frames()] == [time for time, _ in frames("whole")]


@pytest.fixture
def disturbed(hydro, monkeypatch):
    """Runs with a checkpoint, and calls `disturb` as step 13 begins."""
    time_step = Simulation._time_step

    def run(disturb):
        def disturbed_time_step(simulation):
            if simulation.clock.steps == 12:
                disturb()
            return time_step(simulation)

        with monkeypatch.context() as patch:
            patch.setattr(Simulation, "_time_step", disturbed_time_step)
            return hydro("--checkpoint", "saved")

    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run(hydro, answer, disturbed, number):
    assert disturbed(lambda: signal.raise_signal(number))[:2] == (128 + number, "")
    status, out, err = hydro("--checkpoint", "saved", "--json")
    assert (status, outcome(out)) == (0, answer())
    assert "at step 13" in err


def test_a_crash_loses_only_the_steps_since_the_last_save(hydro, answer, disturbed, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    assert disturbed(lambda: sys.exit(9)).status == 9
    status, out, err = hydro("--checkpoint", "saved", "--json")
    assert (status, outcome(out)) == (0, answer())
    assert "at step 12" in err


@pytest.mark.parametrize(
    ("damage", "changes", "message"),
    [
        (bytes, {"scheme": "plmde"}, "scheme is 'plmde', and 'muscl' in the file"),
        (bytes, {"nstepmax": 29}, "past this run's end"),
        (bytes, {"tend": 1e-3}, "past this run's end"),
        (lambda data: b"", {}, "damaged"),
        (lambda data: data[:-8], {}, "damaged"),
        (lambda data: data[:-8] + bytes(8), {}, "damaged"),
        (lambda data: data.replace(b'"clock": [30', b'"clock": [20'), {}, "damaged"),
        (lambda data: data.replace(b'"version": 2', b'"version": 3'), {}, "later release"),
    ],
)
def test_a_wrong_checkpoint_is_refused_and_kept(hydro, answer, damage, changes, message):
    answer("--checkpoint", "saved")
    contents = damage(Path("saved").read_bytes())
    Path("saved").write_bytes(contents)
    status, _, err = hydro("--checkpoint", "saved", **changes)
    assert status == 2
    assert message in err
    assert Path("saved").read_bytes() == contents


@pytest.mark.parametrize(("ranks", "down", "up"), [(2, 3, 3), (3, 1, 2), (4, 2, 1)])
def test_ranks_resume_a_run_with_the_same_bits(answer, ranks, down, up):
    changes = {"boundary_down": down, "boundary_up": up, "noutput": 15}
    changes |= {"boundary_left": 3, "boundary_right": 3}
    expected = answer("--output", "alone.npz", "--frames", "alone", **changes)
    answer("--checkpoint", "saved", nstepmax=3, **changes)
    write_input(replace(RUN, **changes))
    options = "--device", "numba", "--json", "--checkpoint", "saved", "--output", "ranks.npz"
    ended = python("-m", "hetero", "hydro", "in.nml", *options, launcher=mpiexec(ranks))
    assert ended.returncode == 0, ended.stderr
    assert outcome(ended.stdout) == expected == answer("--checkpoint", "saved", **changes)
    for name in FIELDS:
        assert (np.load("ranks.npz")[name] == np.load("alone.npz")[name]).all()
        assert (list(frames())[2][1][name] == np.load("alone.npz")[name]).all()
