"""Saving, resuming and extending; and the files that are refused."""

import random
import runpy
import shutil
import signal
import time

import numpy as np
import pytest

import hetero as ht
from hetero.runtime.reductions import checkpoint

from ..outside import required_device
from .jobs import cell, collect, collected, collectors, lookup, noise
from .launching import COUNT, ended, run, started

pytestmark = pytest.mark.usefixtures("short_chunks")

BLOCK = ht.BLOCK


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def device():
    return ht.device("numba")


def resumed(partial):
    return sum(share.indices for share in partial.shares if share.spec == "checkpoint")


def interrupt_halfway(done, total):
    if 2 * done > total:
        raise KeyboardInterrupt


@pytest.mark.parametrize(("first", "second"), [("numba", "numba,numba"), ("numba,numba", "opencl")])
def test_resumes_on_other_devices(path, digest, first, second):
    with pytest.raises(KeyboardInterrupt):
        ht.device(first).reduce(noise, COUNT, 1, checkpoint=path, progress=interrupt_halfway)
    result = required_device(second).partial(noise, COUNT, 1, checkpoint=str(path))
    assert result.digest == digest
    assert COUNT / 2 < resumed(result) < COUNT


@pytest.mark.parametrize(
    ("kernel", "before", "after", "kept"),
    [
        (noise, 3 * BLOCK + 5, 3 * BLOCK + 5, 3 * BLOCK + 5),
        (noise, 3 * BLOCK + 5, 3 * BLOCK + 6, 3 * BLOCK),
        (noise, 3 * BLOCK, 90 * BLOCK, 3 * BLOCK),
        (noise, 5, 2 * BLOCK, 0),
        (noise, range(7, 2 * BLOCK + 1), range(7, 9 * BLOCK), 2 * BLOCK - 7),
        (noise, range(7, 100), range(9, 102), 0),
        (noise, range(-9, 4 * BLOCK, 2), range(-9, 9 * BLOCK, 2), 2 * BLOCK),
        (cell, (3, 100), (8, 100), 300),
    ],
)
def test_extends(device, path, kernel, before, after, kept):
    device.reduce(kernel, before, 1, checkpoint=path)
    result = device.partial(kernel, after, 1, checkpoint=path)
    assert (result.digest, resumed(result)) == (device.partial(kernel, after, 1).digest, kept)
    assert resumed(device.partial(kernel, after, 1, checkpoint=path)) == result.count


def test_extends_histograms_and_records(device, path):
    device.partial(collect, 30_100, *collectors(), checkpoint=path)
    result = device.partial(collect, 100_000, *collectors(), checkpoint=path)
    assert resumed(result) == BLOCK
    assert collected(result) == collected(device.partial(collect, 100_000, *collectors()))


def test_fewer_indices_are_fine_until_work_would_be_lost(device, path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        device.reduce(noise, 10**12, 1, checkpoint=path, progress=interrupt)
    result = device.partial(noise, 10**8, 1, checkpoint=path)
    assert resumed(result) and result.digest == device.partial(noise, 10**8, 1).digest
    with pytest.raises(ht.InputError, match="Ask for 100,000,000 or more"):
        device.reduce(noise, 10**8 - 1, 1, checkpoint=path)


def test_key_takes_many_reductions(device, path):
    calls = [(range(BLOCK), 1), (range(BLOCK, 5 * BLOCK), 1), (range(BLOCK), 2)]
    kept = ht.Checkpoint(path, key="scan 1")
    first = [device.partial(noise, *call, checkpoint=kept) for call in calls]
    again = [device.partial(noise, *call, checkpoint=kept) for call in calls]
    assert [(x.digest, resumed(x)) for x in again] == [(x.digest, x.count) for x in first]
    assert not any(map(resumed, first))
    with pytest.raises(ht.InputError, match="another job"):
        device.reduce(noise, BLOCK, 1, checkpoint=ht.Checkpoint(path, key="scan 2"))


@pytest.mark.parametrize(
    "other",
    [
        lambda device, **kept: device.reduce(lookup, 1000, np.ones(2) * 2, **kept),
        lambda device, **kept: device.reduce(lookup, 1000, np.ones(2, "f4"), **kept),
        lambda device, **kept: device.reduce(lookup, 1000, np.ones(2), op="max", **kept),
        lambda device, **kept: device.reduce(lookup, range(0, 2000, 2), np.ones(2), **kept),
        lambda device, **kept: device.reduce(lambda i, x: x[0], 1000, np.ones(2), **kept),
        lambda _, **kept: ht.device("numba", fast=True).reduce(lookup, 1000, np.ones(2), **kept),
    ],
)
def test_other_job_is_refused(device, path, other):
    device.reduce(lookup, 1000, np.ones(2), checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(ht.InputError, match="another job"):
        other(device, checkpoint=path)
    assert path.read_bytes() == saved


SETTINGS = {"scale": 2}


def scaled_by_a_setting(i):
    return SETTINGS["scale"] * i


def test_the_refusal_names_what_differs(device, path, monkeypatch):
    assert device.reduce(scaled_by_a_setting, 100_000, checkpoint=path) == 9999900000
    monkeypatch.setitem(SETTINGS, "scale", 3)
    with pytest.raises(ht.InputError, match=r"SETTINGS\['scale'\] is 3, and 2 in the file"):
        device.reduce(scaled_by_a_setting, 100_000, checkpoint=path)
    named = path.with_name("named")
    device.reduce(noise, 1, 1, checkpoint=ht.Checkpoint(named, {"plots": False}))
    with pytest.raises(ht.InputError, match="plots is True, and False in the file"):
        device.reduce(noise, 1, 1, checkpoint=ht.Checkpoint(named, {"plots": True}))


def test_a_key_excuses_no_captured_value_and_no_other_lambda(path):
    def times(factor):
        def kernel(i):
            return factor * i

        return kernel

    device, kept = ht.device("serial"), ht.Checkpoint(path, key="one")
    kernels = times(2), times(3), lambda i: 4 * i, lambda i: 5 * i
    for saved in 0, 10:
        results = [device.partial(kernel, 10, checkpoint=kept) for kernel in kernels]
        assert [(x.value, resumed(x)) for x in results] == [(45 * k, saved) for k in (2, 3, 4, 5)]


def test_a_key_tells_namesakes_apart(path):
    def model(factor, module):
        source = path.with_name(f"{module}.py")
        source.write_text(f"def weight(i):\n    return {factor} * i\n")
        return runpy.run_path(str(source), run_name=module)["weight"]

    device, kept = ht.device("serial"), ht.Checkpoint(path, key="one")
    for factor, module in (2, "light"), (3, "heavy"):
        weight = model(factor, module)
        assert device.reduce(weight, 10, checkpoint=kept) == 45 * factor
        assert device.reduce(lambda i, f: f(i), 10, weight, checkpoint=kept) == 45 * factor


def test_a_block_holds_the_file_and_a_sequence_of_jobs(device, path):
    def run(*seeds):
        with ht.Checkpoint(path, interval=1000) as held:
            done = [resumed(device.partial(noise, 100, seed, checkpoint=held)) for seed in seeds]
            with pytest.raises(ht.InputError, match="in use by another run"):
                device.reduce(noise, 100, 1, checkpoint=path)
        return done

    assert (run(1, 2), run(1, 2, 3)) == ([0, 0], [100, 100, 0])
    with pytest.raises(ht.InputError, match="seed is 5, and 2 in the file"):
        run(1, 5)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def emits(i, kept):
    if i % 1000 == 0:
        kept.emit(i)


def test_records_that_overflowed_resume_with_more_room(device, path):
    device.partial(emits, 2 * BLOCK, ht.Records(int, 40), checkpoint=path)
    with pytest.raises(ht.KernelOverflowError):
        device.partial(emits, 4 * BLOCK, ht.Records(int, 40), checkpoint=path)
    result = device.partial(emits, 4 * BLOCK, ht.Records(int, 100), checkpoint=path)
    assert resumed(result) == 2 * BLOCK
    assert result.records[0].tolist() == list(range(0, 4 * BLOCK, 1000))


def test_damaged_file_is_refused(device, path):
    device.reduce(noise, 100, 1, checkpoint=path)
    sound = path.read_bytes()
    damaged = [sound[:length] for length in range(0, len(sound), 31)]
    damaged += [
        sound[:k] + bytes([sound[k] ^ 2]) + sound[k + 1 :] for k in range(0, len(sound), 13)
    ]
    for contents in [*damaged, b"[]", b'["hetero-checkpoint"]', bytes(range(256))]:
        path.write_bytes(contents)
        with pytest.raises(ht.InputError, match="left as it is"):
            device.reduce(noise, 100, 1, checkpoint=path)
        assert path.read_bytes() == contents


def test_other_releases(device, path, monkeypatch):
    device.reduce(noise, 100, 1, checkpoint=path)
    monkeypatch.setattr(checkpoint, "NUMERICS", checkpoint.NUMERICS + 1)
    with pytest.warns(UserWarning, match="last bits will differ"):
        assert resumed(device.partial(noise, 100, 1, checkpoint=path)) == 100
    monkeypatch.setattr(checkpoint, "_VERSION", 1)
    with pytest.raises(ht.InputError, match="Use the release that wrote it"):
        device.reduce(noise, 100, 1, checkpoint=path)


def test_bad_requests(device, tmp_path, path):
    def writes(i, out):
        out[i] = 1
        return 1

    for where in tmp_path, tmp_path / "no" / "folder", 7, "":
        with pytest.raises(ht.InputError):
            device.reduce(noise, 10**15, 1, checkpoint=where)
    for options in {"interval": -1}, {"interval": float("nan")}, {"key": 1}:
        with pytest.raises(ht.InputError):
            ht.Checkpoint(path, **options)
    with pytest.raises(ht.InputError, match="may run twice"):
        device.reduce(writes, 1, np.zeros(1), checkpoint=path)


def test_lost_folder_costs_no_result(device, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    with pytest.warns(UserWarning, match="Can't save"):
        options = {"checkpoint": folder / "run", "progress": lambda *_: shutil.rmtree(folder)}
        assert device.reduce(noise, 100, 1, **options)[1] == 100


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves(device, path, digest, number, ranks):
    with started("pause", "numba", path, ranks=ranks) as process:
        done = int(process.stdout.readline().split()[1])
        process.send_signal(number)
        stopped = ended(process)
    assert stopped.status and not stopped.results
    result = device.partial(noise, COUNT, 1, checkpoint=path)
    assert (result.digest, resumed(result)) == (digest, done)


@pytest.mark.parametrize("wanted", [3, 20])
def test_kills(device, path, wanted):
    count, chance, kills = 400_000_001, random.Random(0), 0
    digest = device.partial(noise, count, 1).digest
    while kills < wanted:
        specs = chance.choice(["numba:threads=1", "numba:lanes=4,numba"])
        with started("crawl", specs, path, count=count) as process:
            process.stdout.readline()
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
            killed = ended(process)
        assert killed.status in (0, -signal.SIGKILL), killed.err
        kills += not killed.results
        if killed.results:  # a fast machine gets to the end sooner
            assert killed.results[0]["digest"] == digest
            path.unlink()
    last = run("plain", "numba", path, ranks=2, count=count).results[0]
    assert last["digest"] == digest
    assert last["shares"][0][2] == "checkpoint"
