"""Profiles, traces and generated code."""

import json
import time

import numpy as np
import pytest

import hetero as ht
from hetero.cli.application import main

from .outside import required_device


@ht.kernel
def double(i, x):
    x[i] = 2 * x[i]


@ht.kernel
def element(i, x):
    return x[i]


def test_each_command_is_recorded_in_order(hetero_device):
    before = time.perf_counter()
    with ht.profile() as profile:
        x = hetero_device.array(np.ones(1000))
        for _ in range(3):
            hetero_device.launch(double, 1000, x)
        assert x.numpy().tolist() == [8] * 1000
    elapsed = time.perf_counter() - before
    hetero_device.launch(double, 1000, x)

    work = [record for record in profile.records if record.kind != "compile"]
    assert [(record.kind, record.name, record.nbytes) for record in work] == [
        ("copy", "to device", 8000),
        *[("kernel", "double", 0)] * 3,
        ("copy", "to host", 8000),
    ]
    assert all(record.seconds > 0 for record in work)
    assert sum(record.seconds for record in work) < elapsed
    assert all(-0.001 < record.start < elapsed for record in work)
    assert [hetero_device.info.spec, "kernel", "double", "3"] in [
        line.split()[:4] for line in str(profile).splitlines()
    ]


def test_compiling_is_recorded_once():
    def fresh(i, x):
        x[i] = 1

    with ht.profile() as outer:
        ht.device("serial").launch(fresh, 1, np.zeros(1))
        with ht.profile() as inner:
            ht.device("serial").launch(fresh, 1, np.zeros(1))
    assert [x.kind for x in outer.records if x.name == "fresh"] == ["compile", "kernel", "kernel"]
    assert [x.kind for x in inner.records] == ["kernel"]


def test_the_command_line_writes_a_trace(tmp_path, capsys):
    path = tmp_path / "trace.json"
    command = ["threephoton", "--events", "50", "--device", "serial", "--json", "--trace"]
    with pytest.raises(SystemExit, match="0"):
        main([*command, str(path)])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["events"] == 50
    assert "total ms" in printed.err
    events = json.loads(path.read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {"kernel", "compile", "copy"} <= {span["cat"] for span in spans}
    assert all(span["ts"] >= 0 and span["dur"] > 0 for span in spans)
    assert [x["args"]["name"] for x in events if x["name"] == "process_name"] == ["serial"]

    with pytest.raises(SystemExit, match="2"):
        main([*command, str(tmp_path / "missing" / "trace.json")])
    assert not capsys.readouterr().out


def test_generated_code_quotes_its_python_and_runs_nothing():
    device, x = required_device("opencl"), np.ones(4)
    assert "x[i] = 2 * x[i] */" in device.source(double, 4, x)
    assert "return x[i] */" in device.source(element, 4, x, op="max")
    assert x.tolist() == [1] * 4
    with pytest.raises(ht.InputError, match="generates no code"):
        ht.device("serial").source(double, 4, x)
