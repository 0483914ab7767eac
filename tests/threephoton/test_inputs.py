"""Parameters as people type them, in files and flags."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from hetero import InputError
from hetero_apps.threephoton import Parameters, read_parameters

EXPECTED = Parameters(events=200_000, energy=89, plane_cut=0.218, beta_plus=0.7, beta_minus=-0.3)
ITEMS = """200000 89. .9 0.9396D0 4.559e0 2.18d-1 7.297353079644818e-3 7.8125E-3 0.38937966e9
91.187 2.490 0.2319 0.03367 +0.7 -0.3 200 .false. FALSE""".split()  # noqa: SIM905
VALEURS = "".join(f"{item}\t'l''énergie, 2/3'\n" for item in ITEMS)
TOML = "events = 2e5\nenergy = 89\nplane_cut = 0.218\nbeta_plus = 0.7\nbeta_minus = -0.3\n"
STORED = json.dumps({"format": 1, "seed": 1, "parameters": asdict(EXPECTED)})


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("valeurs", VALEURS.encode("latin-1")),
        ("valeurs", VALEURS.replace("\n", "\r\n").encode("utf-8-sig")),
        ("valeurs", VALEURS.replace("\n", "\r").encode()),
        ("valeurs", VALEURS.replace("\n", "\n \n  ").encode() + b"more\n0,9 \xff\n"),
        ("valeurs.txt", ",\n".join(ITEMS).encode()),
        ("valeurs", VALEURS.replace("\t", "! ").encode()),
        ("valeurs", VALEURS.replace("\t", "").encode()),
        ("valeurs", ("# a title\n" + VALEURS.replace("89.", "\ufeff89 GeV, the energy")).encode()),
        ("run.toml", TOML.encode()),
        ("RUN.TOML", TOML.upper().replace("_", "-").replace("\n", "\r\n").encode("utf-8-sig")),
        ("run.toml", TOML.replace("0.218", "'2.18D-1' # é").encode("latin-1")),
        ("result.json", STORED.encode("utf-8-sig")),
        ("result.json", STORED.replace('"format": 1', '"format": 1.0').encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_spellings(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    assert read_parameters(tmp_path / name) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("valeurs", "", "has 0 values"),
        ("valeurs", "\n".join(ITEMS[:5]), "5 values, .* needs 18.* missing is plane_cut"),
        ("valeurs", VALEURS.replace("\n.9", "\n0,9"), "line 3: beam_cut is '0,9'.*decimal point"),
        ("valeurs", VALEURS.replace("200000", "200 000"), "line 1: events is .200 000"),
        ("valeurs", VALEURS.replace("7.8125E-3", "1/128"), "line 8: alpha_z is '1/128'"),
        ("valeurs", VALEURS.replace("7.8125E-3", "1 / 128"), "line 8: alpha_z is .1 / 128"),
        ("valeurs", VALEURS.replace("\n.9", "\n0, 9"), "line 3: beam_cut is .0, 9"),
        ("valeurs", VALEURS.replace("200000", "1 e7"), "line 1: events is .1 e7"),
        ("valeurs", VALEURS.replace("4.559e0", "4559 MeV"), "line 5: min_energy is .4559 MeV"),
        ("valeurs", VALEURS.replace("89.", "NaN"), "line 2: energy is 'NaN'"),
        ("valeurs", VALEURS.replace("FALSE", "maybe"), "line 18: .* true or false"),
        ("valeurs", "\0".join(VALEURS), "Save it as UTF-8"),
        ("valeurs", "0\n" * 5_000_001, "too large"),
        ("run.txt", TOML, "looks like TOML"),
        ("run.toml", "beam_cut = 0,9\n", "line 1.*'beam_cut = 0,9'.*decimal point"),
        ("run.toml", "enrgy = 90", "'enrgy'. Did you mean 'energy'"),
        ("run.toml", "energy = true", "energy is True, which is not a number"),
        ("run.toml", "energy = [1, 2]", "not a number"),
        ("run.toml", "energy = 90\nEnergy = 91", "line 2: .*twice"),
        ("run.toml", "energy = 90\n\nbins = 0", "line 3: bins is 0"),
        ("run.toml", "seed = 2\nenergy = ", "line 2: 'energy ='"),
        ("result.json", STORED.replace('"bins"', '"energy"'), "line 1: energy is given twice"),
        ("result.json", STORED.replace('"seed"', '"energy"', 1), "two values of energy"),
        ("run.toml", "a = " + "[" * 5000, "run.toml"),
        ("result.json", "{", "not JSON"),
        ("result.json", "[1]", "no format and parameters"),
        ("result.json", STORED.replace('"format": 1', '"format": 2'), "Upgrade"),
        ("result.json", STORED.replace('"format": 1', '"format": "2"'), "Upgrade"),
        ("result.json", STORED.replace('"format": 1', '"format": "hetero-map"'), "format is 'het"),
        ("result.json", STORED.replace('"seed": 1', '"seed": 2', 1), "two values of seed"),
    ],
    ids=lambda value: value[:12].strip("\0"),
)
def test_bad_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_parameters(tmp_path / name)


def test_a_switch_that_is_on_names_the_flag_to_use(tmp_path):
    (tmp_path / "valeurs").write_text("\n".join([*ITEMS[:16], ".TRUE.", "T"]))
    with pytest.warns(UserWarning) as caught:
        assert read_parameters(tmp_path / "valeurs") == EXPECTED
    events, histograms = (str(warning.message) for warning in caught)
    assert "--unweighted" in events
    assert "--histograms" in histograms


def test_an_empty_toml_file_gets_a_note(tmp_path):
    (tmp_path / "run.toml").touch()
    with pytest.warns(UserWarning, match="sets no parameter"):
        assert read_parameters(tmp_path / "run.toml") == Parameters()


def test_numbers_of_any_type_keep_every_digit():
    given = Parameters(events=np.int32(5), energy=np.float32(0.1), seed="18446744073709551615")
    assert (given.events, given.seed) == (5, 2**64 - 1)
    assert type(given.energy) is float


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--events 0", "events is '0'. It must be a whole number from 1"),
        ("--events 2.5", "whole number"),
        ("--events 1e999999999", "whole number"),
        ("--energy -91", "energy is '-91'"),
        ("--beta-plus nan", "beta_plus is 'nan'"),
        ("--beam-cut 0,9", "decimal point"),
        ("--beam-cut 1.5", "from 0 to 1"),
        ("--seed -1", "seed is '-1'"),
        ("--legacy --seed 3", "takes no seed"),
        ("--evnts 5", "--events"),
        ("--device nuba", "Did you mean 'numba'"),
        ("--device numba:thread=1", "Did you mean 'threads'"),
        ("absent.toml", "Can't read absent.toml"),
        ("--output result.xyz", "must end in .json"),
        ("--output absent/result.json", "Can't write absent/result.json"),
        ("--precision 0", "precision is '0'"),
        ("--min-energy 0", "diverges"),
        ("--beam-cut 1", "diverges"),
        ("--scan min_energy=4:0:3", "diverges"),
        ("--seed 18446744073709551616", "at most"),
        ("--events 1 --unweighted 2 --output events.lhe", "Raise events"),
        ("--scan energy=88:94", "NAME=FIRST:LAST:COUNT"),
        ("--scan enrgy=88:94:3", "Did you mean 'energy'"),
        ("--scan energy=-1:94:3", "energy is '-1'"),
        ("--scan energy=88:94:1e9", "from 2 to 1000"),
        ("--scan energy=88:94:3 --energy 90", "energy is scanned"),
        ("--scan energy=88:94:3 --histograms h.root", "not for a scan"),
        ("--histograms a.json --output a.json", "two outputs"),
        ("--histograms h.txt", ".root or .json"),
        ("--plot absent/a.pdf", "Can't write"),
        ("--unweighted 10", "--output events.lhe"),
        ("--output events.lhe", "--unweighted N"),
        ("--unweighted 0 --output events.lhe", "unweighted is '0'"),
        ("--unweighted 5 --output events.lhe --legacy", "legacy"),
        ("--unweighted 5 --output events.lhe --beam-cut 1", "diverges"),
    ],
)
def test_bad_flags_stop_before_the_run(cli, tmp_path, arguments, message):
    status, out, err = cli("threephoton", *arguments.split())
    assert (status, out) == (2, "")
    assert message in err
    assert err.count("Error") == 1
    assert not list(tmp_path.iterdir())
