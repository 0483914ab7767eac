"""Files of settings, rewritten at random in the ways that people type them.

Each gives the clean file's settings or a refusal that names the line at fault, never other
settings. Half of the files have one *slip*; the others must be read.
"""

import json
import random
import re
from dataclasses import asdict

import pytest

from hetero import InputError
from hetero_apps.hydro import Settings, read_settings
from hetero_apps.threephoton import Parameters, read_parameters

FILES = 400
GENERATOR = Parameters(
    events=200_000, energy=89.5, beam_cut=0.8, plane_cut=0.218, beta_plus=0.7, beta_minus=-0.3
)
HYDRO = Settings(tend=2.5, nstepmax=2000, nx=48, ny=32, dx=0.05, testcase=1, scheme="plmde")
HYDRO_KEYS = "tend", "nstepmax", "nx", "ny", "dx", "testcase", "scheme"
UNITS = {"energy": "GeV", "min_energy": "GeV", "z_mass": "GeV/c²", "dx": "m", "tend": "s"}
REMARKS = ["as in the paper", "(to be checked)", "à revoir", "- see the notes"]


def number(dice, value):
    """Another spelling of the same value."""
    if isinstance(value, bool):
        return dice.choice([".false.", "F", "FALSE"])
    if isinstance(value, str):
        return dice.choice([value, value.upper(), f"'{value}'", f'"{value}"'])
    exponent = f"{value:.17e}".replace("e", dice.choice("eEdD"))
    return dice.choice([repr(value), f"{value:+}", exponent, re.sub(r"^0\.", ".", repr(value))])


def slipped(dice, value):
    """The value as no plain number: a reader that stops early would take another."""
    if isinstance(value, bool | str):
        return dice.choice([f"{value}?", f"not {value}", ""]) or "?"
    mantissa, exponent = f"{value:.16e}".split("e")
    return dice.choice(
        [
            f"{value:.20f}".replace(".", dice.choice([",", ", ", " ,", ". ", " ."])),
            mantissa + dice.choice([" e", " E", " d", " x 10^", " * 10**", "×10^"]) + exponent,
            f"{2 * value!r}" + dice.choice(["/2", " / 2", "/ 2", " /2", " over 2", " * .5"]),
            f"{value / 1000!r}" + dice.choice(["k", " k", " thousand", " (k)"]),
            f"{value * 100!r}" + dice.choice(["%", " %", " per cent"]),
            f"{value * 1000!r}" + dice.choice([" MeV", " mm", " [ms]", "MeV"]),
            f"{value + 1!r}" + dice.choice([" - 1", "-1", " − 1"]),
        ]
    )


def spelled(dice, key):
    return dice.choice([key, key.upper(), key.title(), key.replace("_", "-")])


def space(dice):
    return dice.choice(["", " ", "  ", "\t"])


def valeurs(dice, values, slip):
    items = [*list(values.items())[:16], ("print", False), ("fill", False)]
    for key, value in items:
        text = slipped(dice, value) if key == slip else number(dice, value)
        unit = dice.choice(["", f" {UNITS[key]}", f" ({UNITS[key]})"]) if key in UNITS else ""
        remark = dice.choice(["", ",", "\t'l''énergie, 2/3'", " ! 7", " # 1/2", *REMARKS])
        yield [key], f"{text}{unit} {remark}"


def toml(dice, values, slip):
    for key, value in dice.sample(sorted(values.items()), len(values)):
        text = dice.choice([json.dumps(value), f"'{number(dice, value)}'"])
        if key == slip:
            text = dice.choice(["{}", "'{}'", f"{text} GeV", f"{text}, bins = 7"])
            text = text.format(slipped(dice, value))
        remark = dice.choice(["", " # energy = 7", "# à revoir"])
        yield [key], f"{spelled(dice, key)}{space(dice)}={space(dice)}{text}{remark}"


def stored(dice, values, slip):
    yield [], '{"format": 1, "parameters": {'
    for last, (key, value) in enumerate(values.items(), 1 - len(values)):
        text = dice.choice([json.dumps(value), f'"{number(dice, value)}"'])
        if key == slip:
            text = dice.choice(["{}", '"{}"', f"{text} GeV"]).format(slipped(dice, value))
        yield [key], f'"{spelled(dice, key)}"{space(dice)}:{space(dice)}{text}{"," if last else ""}'
    yield [], "}}"


def namelist(dice, values, slip):
    def assignment(key):
        name, text = spelled(dice, key), number(dice, values[key])
        if key == slip:
            wrong = name[:-1] + "q" if len(name) > 2 else name + name[-1]
            forms = [f"{name} {text}", f"{name}: {text}", f"{wrong}={text}", f"set {name}={text}"]
            return dice.choice([*forms, *4 * [f"{name}={slipped(dice, values[key])}"]])
        unit = dice.choice(["", f" {UNITS[key]}"]) if key in UNITS else ""
        remark = dice.choice(["", "", f" {dice.choice(REMARKS)},"])
        return f"{name}{space(dice)}={space(dice)}{text}{unit}{remark}"

    yield [], dice.choice(["", "A blast in a corner", "==== 2D run ====", "&RUN"])
    keys = dice.sample(HYDRO_KEYS, len(HYDRO_KEYS))
    while keys:
        some = [keys.pop() for _ in range(min(len(keys), dice.randint(1, 3)))]
        line = dice.choice([", ", ",", " ", "; ", "\t"]).join(map(assignment, some))
        end = dice.choice(["", ",", " /", " &END", " ! nx=7", " # ny 7", " /* dx=7 */"])
        yield some, dice.choice(["", "", "&MESH "]) + line + end


def saved(dice, path, rows, slip):
    """Write the lines as some editor would, and give the number of the one with the slip."""
    lines, at_fault = [], None
    for keys, line in rows:
        lines += [space(dice)] * (dice.random() < 0.2)
        lines.append(dice.choice(["", "", " ", "\t", "\ufeff"]) + line + space(dice))
        at_fault = len(lines) if slip in keys else at_fault
    text = dice.choice(["\n", "\r\n", "\r"]).join(lines + [""] * dice.randint(0, 2))
    path.write_bytes(text.encode(dice.choice(["utf-8", "utf-8-sig"])))
    return at_fault


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "typed", "read", "clean", "keys"),
    [
        ("valeurs", valeurs, read_parameters, GENERATOR, list(asdict(GENERATOR))[:16]),
        ("run.toml", toml, read_parameters, GENERATOR, list(asdict(GENERATOR))[:17]),
        ("run.json", stored, read_parameters, GENERATOR, list(asdict(GENERATOR))[:17]),
        ("run.nml", namelist, read_settings, HYDRO, HYDRO_KEYS),
    ],
    ids=["valeurs", "toml", "json", "namelist"],
)
def test_a_file_gives_its_settings_or_the_line_at_fault(tmp_path, name, typed, read, clean, keys):
    path, refused = tmp_path / name, 0
    for seed in range(FILES):
        dice = random.Random(seed)
        slip = dice.choice(keys) if seed % 2 else None
        values = {key: x for key, x in asdict(clean).items() if key in keys}
        at_fault = saved(dice, path, typed(dice, values, slip), slip)
        try:
            assert read(path) == clean, path.read_text()
        except InputError as error:
            assert f"{path}: line {at_fault}: " in str(error), path.read_text()
            refused += 1
    assert refused > 0.45 * FILES
