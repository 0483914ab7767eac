"""Who gets which card and how many cores, on an imaginary machine with two GPUs and 16 cores."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from hetero.backend import Capabilities, DeviceInfo
from hetero.clusters import choosing
from hetero.clusters.allotment import Claim, allot
from hetero.host.cores import Quota
from hetero.selection import choices as selection
from hetero.selection.config import Settings
from hetero.selection.specs import parse_specs

CORES = frozenset(range(16))
MACHINE = [
    DeviceInfo("serial", "", "", "cpu", priority=-1),
    DeviceInfo("numba", "", "", "cpu", priority=20),
    DeviceInfo("opencl", "0", "", "cpu", priority=10),
    *(
        DeviceInfo("opencl", f"{k + 1}", "", "gpu", hardware=f"pci:{k}", priority=30)
        for k in (0, 1)
    ),
    *(DeviceInfo("cuda", f"{k}", "", "gpu", hardware=f"pci:{k}", priority=40) for k in (0, 1)),
]


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setattr(selection, "core_count", lambda: len(CORES))
    monkeypatch.setattr(choosing, "quota", lambda: None)
    monkeypatch.setattr(choosing, "own_cores", lambda: CORES)
    monkeypatch.setattr(selection, "listed_by_all", lambda: MACHINE)
    monkeypatch.setattr(selection, "listed_by", lambda x: [y for y in MACHINE if y.backend == x])


def placed(*specs):
    """The devices of ranks that ask for `specs`."""
    claims = {}

    def choose(rank):
        def allgather(claim):
            claims[rank] = claim
            return [claims.get(other, claim) for other in range(len(specs))]

        arrived = SimpleNamespace(Test=lambda: True)
        node = SimpleNamespace(rank=rank, allgather=allgather, Ibarrier=lambda: arrived)
        choices = choosing._among_ranks(parse_specs(specs[rank]), Settings(), node)
        return ",".join(
            x.candidates[0].spec + "".join(f"*{y}" for y in x.options_for(x.candidates[0]).values())
            for x in choices
        )

    return [[choose(rank) for rank in range(len(specs))] for _ in range(2)][1]


@pytest.mark.parametrize(
    ("specs", "expected"),
    [
        (["auto"], ["cuda:0,cuda:1"]),
        (["auto"] * 2, ["cuda:0", "cuda:1"]),
        (["auto"] * 4, ["cuda:0", "cuda:1", "numba*7", "numba*7"]),
        (["all"], ["cuda:0,cuda:1,numba*14"]),
        (["all"] * 3, ["cuda:0,numba*5", "cuda:1,numba*4", "numba*5"]),
        (["numba"], ["numba"]),
        (["numba"] * 3, ["numba*6", "numba*5", "numba*5"]),
        (["numba"] * 17, ["numba*1"] * 17),
        (["numba,numba"], ["numba*8,numba*8"]),
        (["cuda:0,numba"], ["cuda:0,numba*15"]),
        (["numba:threads=12"] * 2, ["numba*12"] * 2),
        (["cuda"] * 3, ["cuda:0", "cuda:1", "cuda:0"]),
        (["opencl:gpu"] * 2, ["opencl:1", "opencl:2"]),
        (["cuda:0", "cuda:0", "numba"], ["cuda:0", "cuda:0", "numba*14"]),
    ],
)
def test_placement(specs, expected):
    assert placed(*specs) == expected


def test_what_the_launcher_has_shared_out_stays_so():
    claims = [
        Claim(frozenset(range(4)), frozenset(["pci:1"]), "always"),
        Claim(frozenset(range(4, 16)), frozenset(["pci:0"]), "always"),
    ]
    assert allot(claims) == [(4, {"pci:1"}), (12, {"pci:0"})]


def test_ranks_under_one_quota_share_it():
    job, other = (Claim(CORES, frozenset(), "always", Quota(*x)) for x in [(5, "a"), (2, "b")])
    assert [share.cores for share in allot([job, other, job])] == [3, 2, 2]


def test_ranks_leave_out_a_card_without_float64(monkeypatch):
    whole = Capabilities(float64=True, atomics=True)
    cpu, card = replace(MACHINE[1], capabilities=whole), MACHINE[3]
    monkeypatch.setattr(selection, "listed_by_all", lambda: [cpu, card])
    with pytest.warns(UserWarning, match=r"opencl:1\) is left out: it lacks float64"):
        assert placed("auto", "auto") == ["numba*8"] * 2
    assert placed("all") == ["numba*15,opencl:1"]
