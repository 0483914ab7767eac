"""The files in stored/ were written by releases of hetero, and every later one must open them.

Never write them again. A new version of a format gets a new file beside the old.
"""

import csv
import json
import math
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

import hetero as ht
from hetero_kernels import integrate, load_map, random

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


def product(index):
    row, column = index
    return row * column


def along_rows(**options):
    return ht.device("numba").reduce(product, (3, COUNT), axis=1, **options)


def test_a_checkpoint_along_an_axis(stored):
    saved = (path := Path(stored("axis-2.checkpoint"))).read_bytes()
    assert along_rows(checkpoint=path).tolist() == [k * COUNT * (COUNT - 1) // 2 for k in range(3)]
    assert path.read_bytes() == saved  # any new work would have been added


def decay(x, rate):
    return math.exp(-rate * x[0]) * x[1]


def integral(**options):
    limits = [(0, math.inf), (0, 1)]
    return integrate(ht.device("numba"), decay, limits, 2.0, evaluations=10**4, **options)


def test_an_integrals_checkpoint(stored):
    saved = (path := Path(stored("integrate-2.checkpoint"))).read_bytes()
    found = integral(checkpoint=path)
    assert abs(found.value - 1 / 4) < 4 * found.error < 0.01
    assert path.read_bytes() == saved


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


def test_the_generators_adapted_checkpoint(cli, stored):
    result = stored("threephoton-adapted-1.json")
    path = stored("threephoton-adapted-2.checkpoint")
    resumed, _ = document(cli, "threephoton", result, "--checkpoint", path)
    assert [(x["spec"], x["events"]) for x in resumed["devices"]] == [("checkpoint", 100_000)]
    assert resumed["digest"] == json.loads(Path(result).read_text())["digest"]
    assert abs(resumed["cross_section_pb"] - 13.965) < 3 * resumed["error_pb"] < 0.2


def assert_repeated(before, after):
    """All that was stored but the timings and the digest, which a release may change."""
    if isinstance(before, dict):
        for key in before.keys() - {"devices", "ns_per_event", "compile_seconds", "digest"}:
            assert_repeated(before[key], after[key])
    elif isinstance(before, list):
        for pair in zip(before, after, strict=True):
            assert_repeated(*pair)
    else:
        assert after == (pytest.approx(before, rel=1e-12) if isinstance(before, float) else before)


@pytest.mark.parametrize("name", ["threephoton", "threephoton-adapted", "threephoton-scan"])
def test_the_generators_result(cli, stored, name):
    before = json.loads(Path(path := stored(f"{name}-1.json")).read_text())
    assert_repeated(before, document(cli, "threephoton", path)[0])


def test_the_generators_table(cli, stored):
    def rows(path):
        found = csv.DictReader(Path(path).read_text().splitlines())
        return [{x: float(y) if "_pb" in x else y for x, y in row.items()} for row in found]

    document(cli, "threephoton", stored("threephoton-scan-1.json"), "--output", "now.csv")
    assert_repeated(rows(stored("threephoton-scan-1.csv")), rows("now.csv"))


@EACH_FORMAT
def test_hydros_checkpoint(cli, stored, tmp_path, version):
    (settings := tmp_path / "blast.nml").write_text(BLAST.format(20))
    resumed, notes = document(
        cli, "hydro", settings, "--checkpoint", stored(f"hydro-{version}.checkpoint")
    )
    fresh, _ = document(cli, "hydro", settings)
    assert "at step 10" in notes
    assert (resumed["steps"], resumed["time"]) == (20, pytest.approx(fresh["time"], rel=1e-12))


def test_hydros_series_of_frames(cli, stored, tmp_path):
    (settings := tmp_path / "blast.nml").write_text(BLAST.format("10 noutput=10"))
    document(cli, "hydro", settings, "--checkpoint", "saved")
    Path(stored("hydro-1.pvd")).replace("Hydro.pvd")
    settings.write_text(BLAST.format("20 noutput=10"))
    document(cli, "hydro", settings, "--checkpoint", "saved")
    listed = [x.get("file") for x in ET.parse("Hydro.pvd").iter("DataSet")]
    assert listed == [f"Dep/Hydro_000{k}.vti" for k in (1, 2, 3)]


def test_hydros_final_state(cli, stored, tmp_path):
    (settings := tmp_path / "blast.nml").write_text(BLAST.format(10))
    document(cli, "hydro", settings, "--output", "now.npz")
    with np.load(stored("hydro-1.npz")) as before, np.load("now.npz") as now:
        assert before["format"] == 1
        for name in before:
            assert now[name] == pytest.approx(before[name], rel=1e-12)


def weight_of(i, trained):
    (x,), weight = trained.point(random.uniform2(7, i, 0)[:1])
    return 3 * x * x * weight


def test_a_trained_map(stored):
    trained = load_map(stored("map-1.json"))
    assert ht.device("numba").reduce(weight_of, 10**5, trained) == pytest.approx(10**5, rel=0.01)
