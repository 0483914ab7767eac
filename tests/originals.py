"""Whole files of the original programs, which are not ours to ship. The other tests have figures.

`ORIGINALS=folder pytest tests/originals.py`, with the files in `threephoton/` and `hydro/` there.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import hetero as ht
from hetero_apps.hydro import Settings, Simulation, read_settings
from hetero_apps.threephoton import Parameters, read_parameters

from .hydro.textbook import FIELDS, assert_same_gas

THREEPHOTON, HYDRO = (Path(os.environ["ORIGINALS"], x).resolve() for x in ("threephoton", "hydro"))


def test_res_dat(cli, tmp_path):
    def untimed(path):
        text = re.sub(r"(Temps.*:).*", r"\1", path.read_text().split("\n", 1)[1])
        return re.sub(r"\d+\.\d{10,}", lambda number: f"{float(number[0]):.10g}", text)

    output = tmp_path / "res.dat"
    status, _, err = cli("threephoton", THREEPHOTON / "valeurs", "--legacy", "--output", output)
    assert status == 0, err
    assert untimed(output) == untimed(THREEPHOTON / "res.dat")


@pytest.mark.filterwarnings("error")
def test_input_files():
    assert read_parameters(THREEPHOTON / "valeurs") == Parameters()
    assert read_parameters(THREEPHOTON / "valeurs-f77") == Parameters(events=100_000)
    assert read_settings(HYDRO / "input_250x125_corner.nml") == Settings(
        tend=200, dtoutput=2, nx=250, ny=125, dx=0.05, testcase=1, courant_factor=0.8
    )


@pytest.mark.parametrize("name", ["corner_muscl", "centre_plmde"])
def test_hydros_fields(name):
    simulation = Simulation(read_settings(HYDRO / f"{name}.nml"), ht.device("numba"))
    simulation.run()
    original = np.load(HYDRO / f"{name}.npz")
    assert_same_gas(simulation.fields(), np.array([original[field] for field in FIELDS]))
