"""Unweighting and Les Houches files for a process of the user's, read back by `pylhe`."""

import math
from pathlib import Path

import numpy as np
import pylhe
import pytest
from scipy import stats

import hetero as ht
from hetero_kernels import random
from hetero_kernels.events import Particle, unweight
from hetero_kernels.phase_space import Momentum

from ..outside import python

BEAMS = [(11, 5.0), (-11, 5.0)]


def event(index, offset, size):
    """The weight is size × (u − offset), and u is the first quark's p_z."""
    u = random.stream(1, index).random()
    across = math.sqrt(16 - u * u)
    return size * (u - offset), (
        Particle(11, Momentum(5, 0, 0, 5), status=-1),
        Particle(-11, Momentum(5, 0, 0, -5), status=-1),
        Particle(23, Momentum(10, 0, 0, 0), status=2),
        Particle(4, Momentum(5, across, 0, u), mothers=(3, 3), colours=(501, 0)),
        Particle(-4, Momentum(5, -across, 0, -u), mothers=(3, 3), colours=(0, 501)),
    )


def test_negative_weights_keep_their_sign(tmp_path):
    events = unweight(ht.device("numba"), event, 2000, 0.25, 2.0, search=10**5)
    sigma, error = events.cross_section
    assert abs(sigma - 0.5) < 4 * error < 0.01
    assert events.efficiency == pytest.approx(0.625 / (1.2 * 1.5), rel=0.01)

    path = tmp_path / "events.lhe.gz"
    events.write_lhe(path, BEAMS, generator=('a<"b">', "1&2"), notes={"run": "</header>"})
    file = pylhe.LHEFile.fromfile(path)
    assert (file.init.initInfo.weightingStrategy, file.init.procInfo[0].xSection) == (-3, sigma)
    read = list(file.events)
    u = np.array([x.particles[3].pz for x in read])
    assert [x.eventinfo.weight for x in read] == np.sign(u - 0.25).tolist() and len(u) == 2000
    assert (
        stats.kstest((u - 0.25) * abs(u - 0.25), stats.uniform(-1 / 16, 10 / 16).cdf).pvalue > 1e-3
    )
    lines = [(p.id, p.status, p.mother1, p.mother2, p.color1, p.m) for p in read[-1].particles]
    assert lines[1:4] == [(-11, -1, 0, 0, 0, 0), (23, 2, 1, 2, 0, 10), (4, 1, 3, 3, 501, 3)]
    assert read[0].eventinfo.scale == 10


@pytest.mark.parametrize(
    ("size", "kind", "words"), [(0.0, ht.InputError, "weight 0"), (math.nan, AssertionError, "NaN")]
)
def test_weights_that_give_no_events(size, kind, words):
    with pytest.raises(kind, match=words):
        unweight(ht.device("numba"), event, 1, 0.25, size, search=1)


def test_wrong_beams_write_nothing(tmp_path):
    events = unweight(ht.device("numba"), event, 1, 0.0, 1.0, search=1)
    with pytest.raises(ht.InputError, match="PDG code and energy"):
        events.write_lhe(tmp_path / "events.lhe", (11, -11))
    assert not [*tmp_path.iterdir()]


def test_the_matrix_element_method_finds_the_mass():
    run = python(str(Path(__file__).parents[2] / "examples" / "matrix_element_method.py"))
    assert run.returncode == 0, run.stderr
