"""Real MPI ranks, all on this machine."""

import os

import numpy as np
import pytest

import hetero as ht

from ..outside import required_device
from .jobs import collect, collected, collectors, lookup
from .launching import COUNT, run


def assert_agreed(job, ranks, digest):
    assert job.status == 0, job.err
    assert [result["digest"] for result in job.results] == [digest] * ranks


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5])
def test_one_digest(ranks, digest):
    required_device("opencl")
    job = run("plain", "numba;opencl;numba:lanes=2,numba;auto;serial", ranks=ranks)
    assert_agreed(job, ranks, digest)
    shares = [ht.Share(*share) for share in job.results[-1]["shares"]]
    assert sum(share.indices for share in shares) == COUNT
    assert len({share.rank for share in shares}) >= min(ranks, 2)
    assert job.results[0]["mpi"] == (ranks > 1)


def test_single_process_needs_no_mpi(digest):
    job = run("plain", SLURM_NTASKS="8", SLURM_PROCID="0")  # as in a batch script, outside srun
    assert_agreed(job, 1, digest)
    assert not job.results[0]["mpi"]


def test_long_messages(digest):
    job = run("collectors", ranks=3)
    assert_agreed(job, 3, digest)
    expected = collected(ht.device("numba").partial(collect, COUNT, *collectors()))
    assert {result["collected"] for result in job.results} == {expected}


def test_ranks_share_the_cores_and_wait_without_them(digest):
    job = run("late master", ranks=2)
    assert_agreed(job, 2, digest)
    assert job.results[1]["gathered"] == [0, 1]
    assert job.results[1]["waiting"] < 0.5  # processor time, in two seconds of waiting
    if (cores := len(os.sched_getaffinity(0))) > 1:
        threads = [int(x["spec"].partition("threads=")[2] or 1) for x in job.results]
        assert sum(threads) <= cores


def test_failed_device(digest):
    job = run("broken device", ranks=3)
    assert_agreed(job, 3, digest)
    assert "of rank 2 has failed" in job.err


def test_late_answer_is_ignored(digest):
    assert_agreed(run("slow rank", ranks=2), 2, digest)


def test_stopped_rank(digest):
    job = run("stopped rank", ranks=3, HETERO_GRACE_SECONDS="2")
    # Open MPI 4 wakes a rank before it kills it, so the third may get to print as well.
    assert [result["rank"] for result in job.results][:2] == [0, 1]
    assert {result["digest"] for result in job.results} == {digest}
    assert all(ht.Share(*x).rank < 2 or not ht.Share(*x).indices for x in job.results[0]["shares"])
    assert job.status and "Ranks [2] have not answered" in job.err


def test_fault_reaches_every_rank(digest):
    with pytest.raises(ht.OutOfRangeError) as alone:
        ht.device("numba").reduce(lookup, COUNT, np.ones(COUNT // 2000))
    job = run("fault", ranks=3)
    assert_agreed(job, 3, digest)
    first_lines = {result["error"].splitlines()[0] for result in job.results}
    assert first_lines == {str(alone.value).splitlines()[0]}


@pytest.mark.parametrize(
    ("scenario", "status", "clue"),
    [
        ("other seed", 1, "Ranks 0 and 1 disagree on the job"),
        ("other setting", 1, "settings['scale'] is"),
        ("exception", 1, "ZeroDivisionError: on purpose"),
        ("early exit", 1, "Rank 1 has ended"),
        ("one fails", 2, "Error: on purpose"),
        ("all fail", 2, "Error: on purpose"),
    ],
)
def test_error_ends_all_ranks(scenario, status, clue):
    job = run(scenario, ranks=2)
    assert (job.status, job.results, job.err.count(clue)) == (status, [], 1), job.err


def test_launcher_of_another_mpi():
    job = run("plain", SLURM_STEP_NUM_TASKS="4", SLURM_PROCID="0")
    assert job.status and not job.results
    assert "started 4 processes" in job.err and "different MPIs" in job.err
