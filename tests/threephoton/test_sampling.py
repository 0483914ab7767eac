"""Adapted sampling, against flat sampling where that works and known values where it doesn't."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hetero as ht
from hetero.testing import assert_compatible
from hetero_apps.threephoton import Parameters, generate, unweight

QED = Parameters(events=10**5, beta_plus=0, beta_minus=0)
SHARP = replace(QED, beam_cut=0.9999, min_energy=0.01)
FLAGS = "--beam-cut=0.9999", "--min-energy=0.01", "--beta-plus=0", "--beta-minus=0"


@pytest.fixture(scope="module")
def device():
    return ht.device("numba")


def document(cli, *arguments):
    status, out, err = cli("threephoton", *arguments, "--device=numba", "--json")
    return status, json.loads(out), err


@pytest.mark.parametrize(
    ("beam_cut", "min_energy", "sigma"),
    [(0.99, 1, 4.653), (0.999, 0.1, 13.965), (0.9999, 0.01, 27.85)],
)
def test_a_thousandth_is_soon_reached_near_the_poles(device, beam_cut, min_energy, sigma):
    result = generate(
        replace(QED, beam_cut=beam_cut, min_energy=min_energy), device, precision=1e-3
    )
    assert result.cross_section.value == pytest.approx(sigma, rel=4 * math.sqrt(2) * 1e-3)
    assert result.parameters.events < 2e6 and result.to_json()["sampling"] == "adapted"


def test_both_samplings_give_the_same_terms(device):
    parameters = Parameters(events=10**6, energy=89, beam_cut=1, plane_cut=0.5, pair_cut=1)
    flat, adapted = (generate(replace(parameters, sampling=x), device) for x in ("flat", "adapted"))
    assert flat.digest != adapted.digest
    for name, term in flat.terms.items():
        assert_compatible(*term, *adapted.terms[name])


def test_the_choice_follows_from_the_parameters():
    assert Parameters().sampled == replace(SHARP, legacy=True).sampled == "flat"
    assert replace(SHARP, alpha=0, min_energy=0).sampled == "flat"
    assert SHARP.sampled == Parameters(energy=1e4).sampled == "adapted"
    for wrong in {"legacy": True}, {"min_energy": 0}, {"sampling": "vegas"}:
        with pytest.raises(ht.InputError, match="sampling"):
            replace(SHARP, **{"sampling": "adapted"} | wrong)


def test_a_coarse_precision_is_honest(cli):
    _, result, _ = document(cli, *FLAGS, "--seed=4", "--precision=0.1")
    assert abs(result["cross_section_pb"] - 27.85) < 3 * result["error_pb"]


def test_a_precision_is_not_reached_while_a_few_weights_dominate():
    with pytest.warns(UserWarning, match="flat sampling|A few weights"):
        result = generate(replace(SHARP, seed=4, sampling="flat"), precision=0.5, max_events=10**5)
    assert result.cross_section.relative_error < 0.5 and result.short_of_goal
    assert result.parameters.events == 10**5


@pytest.mark.parametrize("goal", ["--events=1e4", "--precision=0.1"])
def test_weights_beyond_float64_give_no_result(cli, tmp_path, goal):
    status, out, err = cli("threephoton", "--min-energy=1e-200", goal, "--output=result.json")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert "Raise min_energy" in err


def test_what_was_stored_flat_stays_flat(cli):
    _, flat, _ = document(cli, *FLAGS, "--events=2e4", "--sampling=flat", "--checkpoint=flat.ckpt")
    _, resumed, _ = document(cli, *FLAGS, "--events=2e4", "--checkpoint=flat.ckpt")
    del flat["sampling"], flat["parameters"]["sampling"]  # as the first release wrote it
    Path("old.json").write_text(json.dumps(flat))
    _, repeated, warned = document(cli, "old.json")
    assert resumed["digest"] == repeated["digest"] == flat["digest"]
    assert resumed["sampling"] == repeated["sampling"] == "flat"
    assert "flat sampling seldom meets" in " ".join(warned.split())


def test_an_adapted_run_resumes_and_repeats(cli):
    document(cli, *FLAGS, "--events=2e4", "--checkpoint=run.ckpt")
    _, longer, _ = document(cli, *FLAGS, "--events=5e4", "--checkpoint=run.ckpt", "--output=a.json")
    assert longer["devices"][0]["spec"] == "checkpoint"
    assert document(cli, "a.json")[1]["digest"] == longer["digest"]


def test_unweighted_events_follow_the_histograms(device):
    result = generate(replace(SHARP, events=10**6, bins=10), device, histograms=True)
    spectrum = result.histograms["cos_3e_qed"]
    shares = spectrum.values() * 0.2 / result.cross_section.value
    assert shares.sum() == pytest.approx(1, rel=1e-12)

    events = unweight(result, 10**4, device)
    photons = np.concatenate([*events.batches()])
    softest = photons[..., 3].argmin(axis=1)
    _, _, z, e = photons[range(len(photons)), softest].T
    for counts, expected in (
        (np.histogram(z / e, 10, (-1, 1))[0], shares),
        (np.bincount(softest), 1 / 3),
    ):
        assert (abs(counts - 10**4 * expected) < 4 * np.sqrt(10**4 * expected)).all()
    assert events.efficiency > 0.2
