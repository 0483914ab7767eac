"""A failed task cancels its dependants, and the profile shows who depends on whom."""

import json
import re
import threading

import pytest

import hetero as ht
from hetero.pool.tasks import placement

from .pools import PATIENCE, Gate, add, assign, pool


@ht.host_task(source="in", target="inout")
def fails(source, target):
    raise OSError("the disk is full")


@pytest.mark.parametrize(
    ("work", "kind", "words"),
    [(assign, ht.OutOfRangeError, "index 2"), (fails, ht.TaskError, "`fails`.*disk is full")],
)
def test_a_failure_cancels_dependants_alone_and_names_its_line(anywhere, work, kind, words):
    source, spoiled, next_, last, apart = (anywhere.array([1, 1]) for _ in range(5))
    log = []
    anywhere.launch(work, 3, source, spoiled)  # the culprit
    anywhere.launch(assign, 2, spoiled, next_)
    cancelled = anywhere.launch(ht.host_task(x="in")(lambda x: log.append(x)), None, next_)
    anywhere.launch(lambda i, x, y: ht.atomic.add(y, i, x[i]), 2, next_, last)
    anywhere.launch(add, 2, 1, apart)
    anywhere.launch(add, 2, 1, source)
    with pytest.raises(kind, match=words) as raised:
        anywhere.wait()
    assert re.search(r"Launched at .*test_failures.py:\d+\n.*# the culprit$", str(raised.value))
    assert str(raised.value).count("Launched at") == 1
    with pytest.raises(kind):
        cancelled.wait()
    assert not log
    assert [x.numpy().tolist() for x in (apart, source)] == [[2, 2], [2, 2]]
    for lacking in spoiled, last, last[1:], last:
        with pytest.raises(kind, match="until it is overwritten"):
            lacking.numpy()

    spoiled.write(5)
    anywhere.launch(assign, 2, spoiled, last)
    assert last.numpy().tolist() == [5, 5]


def test_a_host_tasks_exception_is_the_cause(anywhere):
    x = anywhere.zeros(1)
    anywhere.launch(fails, None, x, x)
    with pytest.raises(ht.TaskError) as raised:
        x.numpy()
    assert isinstance(raised.value.__cause__, OSError)
    anywhere.wait()


def test_the_first_failure_of_the_program_is_raised(twins):
    x, y, z = (twins.zeros(1) for _ in range(3))
    with Gate() as gate:
        twins.launch(gate.increment, None, x)
        first = twins.launch(fails, None, x, x)
        twins.launch(add, 1, 1, z, after=[first])
        twins.launch(add, 2, 1, y)
    with pytest.raises(ht.TaskError):
        twins.wait()
    with pytest.raises(ht.TaskError):
        z.numpy()


def test_a_host_task_that_waits_for_its_pool_fails_instead_of_hanging(twins):
    twins.launch(ht.host_task()(lambda: twins.wait()), None)
    with pytest.raises(ht.TaskError, match="can't wait for a pool"):
        twins.wait()


def test_the_profile_draws_the_graph(anywhere, tmp_path):
    x, y = anywhere.zeros(4), anywhere.zeros(4)
    quoted = ht.host_task(x="in")(lambda x: None)
    quoted.name = 'say "hi"'
    with ht.profile() as profile:
        anywhere.launch(add, 4, 1, x)
        anywhere.launch(assign, 2, x[:2], y[:2])
        anywhere.launch(assign, 2, x[2:], y[2:])
        anywhere.launch(quoted, None, y)
        anywhere.launch(add, 1, 1, x[3:])
        anywhere.wait()
    profile.write_graph(tmp_path / "tasks.dot")
    text = (tmp_path / "tasks.dot").read_text()
    edges = ["0 -> 1", "0 -> 2", "1 -> 3", "2 -> 3", "0 -> 4", "2 -> 4"]
    assert re.findall(r"\d -> \d", text) == edges
    assert re.search(r'3 \[label="say \\"hi\\"\\n.*test_failures.py:\d+"', text)


def test_each_member_has_a_timeline(twins, tmp_path):
    meeting = threading.Barrier(2, timeout=PATIENCE)  # so that one member can't run both
    meet = ht.alternatives(ht.host_task()(lambda: meeting.wait()))
    with ht.profile() as profile:
        for _ in range(2):
            twins.launch(meet, None)
        twins.launch(ht.host_task()(lambda: None), None)
        twins.wait()
    profile.write_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert names == {"numba:threads=1 #1", "numba:threads=1 #2", "host"}


def test_a_brief_task_that_fails_in_the_caller_still_raises_at_the_wait(monkeypatch):
    monkeypatch.setattr(placement, "_BRIEF_SECONDS", 1.0)
    twins = pool()
    x, y = twins.zeros(2), twins.zeros(2)
    for _ in range(8):
        twins.launch(add, 2, 1, x).wait()
    failed = twins.launch(add, 3, 1, x)  # the culprit
    assert failed.done()
    twins.launch(assign, 2, x, y)
    with pytest.raises(ht.OutOfRangeError, match="# the culprit"):
        twins.wait()
    with pytest.raises(ht.OutOfRangeError):
        y.numpy()
