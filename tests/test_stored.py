"""The files in stored/ were written by releases of hetero, and every later one must open them.

Never write them again. A new version of a format gets a new file beside the old.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hetero as ht
from hetero_kernels import load_map, random

pytestmark = pytest.mark.filterwarnings("ignore:.*rounds differently")

EACH_FORMAT = pytest.mark.parametrize("version", [1, 2])
COUNT = 3 * ht.BLOCK
BLAST = "&RUN tend=100 nstepmax={} / &MESH nx=6 ny=5 dx=0.05 /"


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copy(Path(__file__).parent / "stored" / name, tmp_path / name)


def observe(i, seed, spectrum, rare):
    u = random.uniform4(seed, i, 0)[0]
    spectrum.fill(i % 4, weight=0.5)
    if i % 10_000 == 0:
        rare.emit(i)
    return i, u


def observed(count, **options):
    collectors = ht.Histograms(ht.Bins(4, 0, 4), max_weight=1), ht.Records(int, 10)
    return ht.device("numba").partial(observe, count, 7, *collectors, **options)


@EACH_FORMAT
def test_a_reductions_checkpoint(stored, version):
    partial = observed(COUNT, checkpoint=stored(f"reduction-{version}.checkpoint"))
    assert (partial.shares[0].spec, partial.shares[0].indices) == ("checkpoint", 2 * ht.BLOCK)
    assert partial.value == (COUNT * (COUNT - 1) // 2, pytest.approx(observed(COUNT).value[1]))
    assert partial.histograms[0].sums.tolist() == [0, *[COUNT / 8] * 4, 0]
    assert np.array_equal(partial.records[0], np.arange(0, COUNT, 10_000))


def test_records_of_format_1_take_a_larger_capacity(stored):
    collectors = ht.Histograms(ht.Bins(4, 0, 4), max_weight=1), ht.Records(int, 99)
    path = stored("reduction-1.checkpoint")
    partial = ht.device("numba").partial(observe, COUNT, 7, *collectors, checkpoint=path)
    assert partial.shares[0].indices == 2 * ht.BLOCK


SETTINGS = {"scale": 2}


def scaled(i):
    return SETTINGS["scale"] * i


def test_format_1_is_checked_where_its_hash_was_blind(stored, monkeypatch):
    device, saved = ht.device("numba"), (path := Path(stored("dict-1.checkpoint"))).read_bytes()
    with monkeypatch.context() as changed, pytest.raises(ht.InputError, match="another job"):
        changed.setitem(SETTINGS, "scale", 3)
        device.reduce(scaled, 100_000, checkpoint=path)
    assert path.read_bytes() == saved
    partial = device.partial(scaled, 200_000, checkpoint=path)
    assert (partial.value, partial.shares[0].indices) == (200_000 * 199_999, 6 * ht.BLOCK)


def document(cli, *arguments):
    status, out, err = cli(*arguments, "--device", "numba", "--json")
    assert status == 0, err
    return json.loads(out), err


@EACH_FORMAT
def test_the_generators_checkpoint(cli, stored, version):
    path = stored(f"threephoton-{version}.checkpoint")
    result, _ = document(cli, "threephoton", "--events", "1e6", "--checkpoint", path)
    assert {"spec": "checkpoint", "events": 6 * ht.BLOCK}.items() <= result["devices"][0].items()
    assert result["selected"] == 708602
    assert result["cross_section_pb"] == pytest.approx(11.311673950875, rel=1e-12)


def test_the_generators_checkpoint_of_a_precision(cli, stored):
    path = stored("threephoton-precision-1.checkpoint")
    for goal in "--precision=1e-3", "--events=622592":
        result, _ = document(cli, "threephoton", goal, "--checkpoint", path)
        assert [(x["spec"], x["events"]) for x in result["devices"]] == [("checkpoint", 622592)]
        assert result["selected"] == 440772


def test_the_generators_result(cli, stored):
    path = stored("threephoton-1.json")
    before, (after, _) = json.loads(path.read_text()), document(cli, "threephoton", path)
    assert before.keys() <= after.keys()
    assert before["parameters"].items() <= after["parameters"].items()
    assert after["cross_section_pb"] == pytest.approx(before["cross_section_pb"], rel=1e-12)


@EACH_FORMAT
def test_hydros_checkpoint(cli, stored, tmp_path, version):
    (settings := tmp_path / "blast.nml").write_text(BLAST.format(20))
    resumed, notes = document(
        cli, "hydro", settings, "--checkpoint", stored(f"hydro-{version}.checkpoint")
    )
    fresh, _ = document(cli, "hydro", settings)
    assert "at step 10" in notes
    assert (resumed["steps"], resumed["time"]) == (20, pytest.approx(fresh["time"], rel=1e-12))


def weight_of(i, trained):
    (x,), weight = trained.point(random.uniform2(7, i, 0)[:1])
    return 3 * x * x * weight


def test_a_trained_map(stored):
    trained = load_map(stored("map-1.json"))
    assert ht.device("numba").reduce(weight_of, 10**5, trained) == pytest.approx(10**5, rel=0.01)
