"""The distributions and the unweighted events, against NumPy's histograms of the same events."""

import gzip
import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import hist
import numpy as np
import pylhe
import pytest
import uhi.io.json
import uproot
from matplotlib.image import imread

import hetero as ht
from hetero.testing import assert_compatible, assert_same_bits
from hetero_apps.threephoton import Parameters, generate, unweight
from hetero_apps.threephoton.distributions import largest_parts
from hetero_apps.threephoton.event import generate_event, setup_for
from hetero_apps.threephoton.streams import stream_for

from ..outside import required_device

OFF_PEAK = Parameters(events=100_003, energy=89, beta_plus=0.7, beta_minus=-0.3, bins=20)
FLAGS = "--events", "100003", "--energy", "89", "--beta-plus", "0.7", "--beta-minus", "-0.3"
PARTS = "qed", "beta_plus", "beta_minus"
POOL = "numba:threads=1,numba:threads=1"


@pytest.fixture(scope="module")
def result():
    return generate(OFF_PEAK, ht.device("numba"), histograms=True)


@ht.kernel
def record(index, stream, setup, photons, terms):
    event = generate_event(index, stream, setup)
    for k, p in enumerate(event.photons):
        photons[index, k, 0], photons[index, k, 1], photons[index, k, 2] = p.x, p.y, p.z
    for k, term in enumerate(event.terms):
        terms[index, k] = term


def events_of(parameters):
    """The photons' three-momenta, and the three parts of each weight."""
    setup = setup_for(parameters)
    photons, terms = np.empty((parameters.events, 3, 3)), np.empty((parameters.events, 5))
    ht.device("numba").launch(
        record, parameters.events, stream_for(parameters), setup, photons, terms
    )
    qed, plus, minus, interference, _ = (terms * setup.factors).T
    return photons, dict(zip(PARTS, (qed, plus + interference, minus), strict=True))


def observables(photons, electron):
    def unit(vectors):
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)

    energies = np.linalg.norm(photons, axis=-1)
    order = np.argsort(-energies)
    a, b, c = unit(np.take_along_axis(photons, order[..., None], 1)).swapaxes(0, 1)
    return {
        **{f"energy_{k + 1}": np.sort(energies)[:, 2 - k] for k in range(3)},
        **{f"cos_{k + 1}e": photon @ electron for k, photon in enumerate((a, b, c))},
        "cos_12": np.vecdot(a, b),
        "cos_13": np.vecdot(a, c),
        "cos_23": np.vecdot(b, c),
        "cos_12_across": np.vecdot(unit(np.cross(a, electron)), unit(np.cross(b, electron))),
        "cos_n": abs(unit(np.cross(a, b)) @ electron),
    }


def cell(histogram):
    return np.prod([axis.widths[0] for axis in histogram.axes])


def part_of(name):
    return next(part for part in PARTS if name.endswith(part))


def test_each_histogram_equals_numpys_and_sums_to_its_part(result):
    photons, weights = events_of(OFF_PEAK)
    values, n = observables(photons, [-1, 0, 0]), OFF_PEAK.events
    assert len(result.histograms) == (11 + 4) * 3
    for name, histogram in result.histograms.items():
        weight = weights[part_of(name)]
        sample = [values[axis.name] for axis in histogram.axes]
        edges = [axis.edges for axis in histogram.axes]
        mean, square = (np.histogramdd(sample, edges, weights=weight**k)[0] / n for k in (1, 2))
        area = cell(histogram)
        np.testing.assert_allclose(histogram.values() * area, mean, rtol=1e-10, err_msg=name)
        variance = (square - mean**2) / (n - 1)
        np.testing.assert_allclose(histogram.variances() * area**2, variance, rtol=1e-9)
        total = histogram.values().sum() * area
        assert total == pytest.approx(result.parts[part_of(name)], rel=1e-12)


@pytest.mark.parametrize("spec", ["opencl", POOL])
def test_histograms_have_the_same_bits_anywhere(result, spec):
    other = generate(OFF_PEAK, required_device(spec), histograms=True)
    assert other.digest == result.digest == generate(OFF_PEAK, ht.device("numba")).digest
    for name, histogram in result.histograms.items():
        assert_same_bits(other.histograms[name].values(), histogram.values())
        assert_same_bits(other.histograms[name].variances(), histogram.variances())


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"min_energy": 25, "beam_cut": 0.1},
        {"min_energy": 0.01, "beam_cut": 0.9999, "pair_cut": 1},
        {"beam_cut": 1, "plane_cut": 0.3},
        {"energy": 1000, "beta_plus": -1e-4, "beta_minus": 0},
    ],
)
def test_the_fixed_point_scale_holds_every_weight(changes):
    parameters = OFF_PEAK.updated(changes)
    for weights, bound in zip(
        events_of(parameters)[1].values(), largest_parts(parameters), strict=True
    ):
        assert abs(weights).max() <= bound <= 2**32 * abs(weights).max()


@pytest.mark.parametrize("path", ["h.json", "a:b.ROOT"])
def test_histogram_files(cli, result, path):
    assert cli("threephoton", *FLAGS, "--bins", "20", "--histograms", path).status == 0
    if path.endswith(".json"):
        stored = json.loads(Path(path).read_text(), object_hook=uhi.io.json.object_hook)
        read = {name: hist.Hist(histogram) for name, histogram in stored.items()}
    else:
        with uproot.open({path: None}) as root:
            assert json.loads(str(root["result"]))["digest"] == result.digest
            read = {name: root[name].to_hist() for name in result.histograms}
    for name, histogram in result.histograms.items():
        np.testing.assert_array_equal(read[name].view(), histogram.view())
        np.testing.assert_allclose(read[name].axes[-1].edges, histogram.axes[-1].edges)


def test_plots(cli):
    assert cli("threephoton", *FLAGS, "--bins", "20", "--plot", "all.pdf").status == 0
    assert b"/Count 15" in Path("all.pdf").read_bytes()
    assert cli("threephoton", "--events=1e4", "--scan=energy=88:94:5", "--plot=a.png").status == 0
    pixels = imread("a.png")[..., :3]
    assert (np.ptp(pixels, axis=-1) > 0.3).sum() > 1000  # the parts' coloured curves


def test_les_houches_file(cli):
    status, out, err = cli("threephoton", *FLAGS, "--unweighted=300", "--output=a.lhe.gz", "--json")
    assert status == 0
    assert "Wrote 300 events" in err
    file = pylhe.LHEFile.fromfile("a.lhe.gz")
    (process,), events = file.init.procInfo, list(file.events)
    assert [process.xSection, process.error] == [
        json.loads(out)[key] for key in ("cross_section_pb", "error_pb")
    ]
    (generator,) = file.init.generators
    assert (generator.name, generator.version) == ("hetero threephoton", version("hetero"))
    assert (file.init.initInfo.beamA, file.init.initInfo.energyA) == (11, 44.5)
    assert [event.eventinfo.weight for event in events] == [1] * 300
    for event in events:
        assert [p.id for p in event.particles] == [11, -11, 22, 22, 22]
        momenta = np.array([(p.px, p.py, p.pz, p.e) for p in event.particles])
        assert momenta[0].tolist() == [0, 0, 44.5, 44.5]
        assert abs(momenta[:2].sum(axis=0) - momenta[2:].sum(axis=0)).max() < 1e-9
        assert (abs(momenta[2:, 2]) <= 0.9 * momenta[2:, 3]).all()


@pytest.mark.parametrize("spec", ["opencl", POOL])
def test_the_file_is_the_same_anywhere(result, tmp_path, spec):
    unweight(result, 2000, ht.device("numba")).write(tmp_path / "a.lhe.gz")
    unweight(result, 2000, required_device(spec)).write(tmp_path / "b.lhe.gz")
    contents = (tmp_path / "a.lhe.gz").read_bytes()
    assert contents == (tmp_path / "b.lhe.gz").read_bytes()
    assert gzip.decompress(contents).count(b"<event>") == 2000


def test_unweighted_events_follow_the_weighted_distributions():
    device, count = ht.device("numba"), 40_000
    weighted = generate(replace(OFF_PEAK, events=10**6, seed=2), device, histograms=True)
    batches = unweight(
        replace(weighted, parameters=weighted.parameters.updated({"seed": 3})), count, device
    ).batches()
    events_per_pb = count / weighted.cross_section.value
    for name, values in observables(np.concatenate(list(batches))[..., :3], [0, 0, 1]).items():
        parts = [weighted.histograms[f"{name}_{part}"] for part in PARTS]
        scale = events_per_pb * cell(parts[0])
        expected = scale * sum(part.values() for part in parts)
        error = scale * sum(np.sqrt(part.variances()) for part in parts)
        counts, _ = np.histogram(values, parts[0].axes[0].edges)
        assert_compatible(counts, np.sqrt(expected), expected, error)


SOFT = Parameters(
    events=10**4, beta_plus=0, beta_minus=0, beam_cut=0.99, min_energy=1, sampling="flat"
)


@pytest.mark.filterwarnings("ignore:.*flat sampling")
def test_a_small_sample_is_the_start_of_a_larger_one():
    device = ht.device("numba")
    result = generate(SOFT, device)
    small, large = (np.concatenate([*unweight(result, n, device).batches()]) for n in (10, 1000))
    assert_same_bits(small, large[:10])


@pytest.mark.filterwarnings("ignore:.*flat sampling")
@pytest.mark.parametrize("events", [10**4, 10**6])
def test_the_maximum_covers_the_run_and_all_but_a_thousandth_of_the_cross_section(events):
    weights = events_of(replace(SOFT, events=10**6))[1]["qed"]
    (maximum,) = unweight(generate(replace(SOFT, events=events), ht.device("numba")), 1).maxima
    assert maximum >= weights[:events].max()
    assert np.maximum(weights - maximum, 0).sum() < 1e-3 * weights.sum()


def test_a_weight_over_the_assumed_maximum_raises_it(cli, monkeypatch):
    monkeypatch.setattr("hetero_kernels.events._LEAST_YIELD", 1)
    flags = "--events=1e4", "--beta-plus=0", "--beta-minus=0", "--unweighted=3000", "--output=a.lhe"
    assert "Weights exceeded the assumed maximum" in cli("threephoton", *flags).err
    header = Path("a.lhe").read_text().split("<threephoton>")[1].split("</threephoton>")[0]
    record = json.loads(header)["unweighting"]
    trials = int(0.9 * 3000 / record["efficiency"])
    _, weights = events_of(Parameters(events=trials, beta_plus=0, beta_minus=0))
    assert record["exceeded_maxima_pb"][0] < weights["qed"].max() <= record["maximum_weight_pb"]


def test_nothing_to_unweight(cli):
    status, _, err = cli(
        "threephoton", "--events=99", "--min-energy=40", "--unweighted=1", "--output=a.lhe"
    )
    assert status == 2
    assert "no events to unweight" in err
    assert not Path("a.lhe").exists()
