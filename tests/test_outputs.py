"""What commands do to files: they replace none by mistake, and write all that can be written."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import hetero as ht
from hetero.cli import replacing, require_writable
from hetero_apps.threephoton import Parameters, command, generate, unweight

from .dispatch.launching import mpiexec
from .outside import python

GENERATE = "threephoton", "--events", "1e4", "--device", "numba"
HYDRO = "hydro", "in.nml", "--device", "numba"


def contents():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


@pytest.fixture(autouse=True)
def inputs(cli):
    Path("in.nml").write_text("nstepmax=2, nx=40, ny=40")
    Path("r.json").write_text('{"format": 1, "parameters": {}}')


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("threephoton r.json --output r.json", "replace the input"),
        ("threephoton r.json --histograms soft.json", "replace the input"),
        ("threephoton soft.json --checkpoint hard.json", "replace the input"),
        ("compare r.json --trace here/r.json", "replace the input"),
        ("hydro in.nml --trace in.nml", "replace the input"),
        ("himeno XS --trace hetero.toml", "replace the input"),
        ("threephoton --output t.json --trace here/t.json", "two outputs"),
        ("gallery julia --output t.png --trace t.png", "two outputs"),
        ("threephoton --output loop.json", "Can't write loop.json"),
        ("threephoton loop.json --output t.json", "Can't read loop.json"),
        ("hydro in.nml --checkpoint loop.json", "Can't write loop.json"),
        ("himeno XS --trace here", "not a regular file"),
    ],
)
def test_a_clash_is_refused_before_the_run(cli, arguments, message):
    Path("hetero.toml").write_text('device = "numba"')
    for link, target in ("soft.json", "r.json"), ("loop.json", "loop.json"), ("here", "."):
        Path(link).symlink_to(target)
    Path("hard.json").hardlink_to("r.json")
    before = contents()
    status, out, err = cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert contents() == before


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode_and_its_links(mode):
    Path("r.json").chmod(mode)
    Path("link").symlink_to("r.json")
    with replacing(Path("link")) as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o777 & ~mode
    assert (Path("r.json").read_text(), Path("r.json").stat().st_mode & 0o777) == ("new", mode)


def test_an_output_whose_folder_has_gone_costs_no_other(cli, monkeypatch):
    def removing(*arguments, **options):
        shutil.rmtree("gone")
        return generate(*arguments, **options)

    monkeypatch.setattr(command, "generate", removing)
    Path("gone").mkdir()
    later = "--output=a.csv", "--output=a.lhe", "--unweighted=5", "--trace=t.json"
    status, out, err = cli(*GENERATE, "--output=gone/a.json", *later)
    assert (status, "σ = " in out) == (1, True)
    assert err.startswith("Error: Can't write gone/a.json: No such file")
    assert contents().keys() == {"in.nml", "r.json", "a.csv", "a.lhe", "t.json"}


def test_a_full_log_costs_no_file(cli, monkeypatch):
    with Path("/dev/full").open("w", buffering=1) as full:
        monkeypatch.setattr(sys, "stdout", full)
        status, _, err = cli(*GENERATE, "--output=a.json", "--output=a.lhe", "--unweighted=5")
    assert status == 1
    assert err.endswith("Error: standard output: No space left on device.\n")
    assert json.loads(Path("a.json").read_text())["events"] == 10**4
    assert Path("a.lhe").read_text().count("<event>") == 5


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python 3.11 would store it cut short
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("arguments", "too_large"),
    [
        ([*GENERATE, "--scan=energy=90:91:2", "--plot=big.pdf"], ["big.pdf"]),
        (
            [*GENERATE, "--histograms=big.root", "--output=big.lhe", "--unweighted=99"],
            ["big.root", "big.lhe"],
        ),
        ([*HYDRO, "--output=big.npz", "--plot=big.svg"], ["big.npz", "big.svg"]),
    ],
)
def test_each_file_over_the_limit_is_one_line(cli, arguments, too_large):
    for name in too_large:
        Path(name).write_text("old")
    before = contents()
    with files_of_at_most(5000):
        status, out, err = cli(*arguments, "--json")
    assert (status, json.loads(out)["format"]) == (1, 1)
    assert err.splitlines() == [f"Error: Can't write {x}: File too large." for x in too_large]
    assert contents() == before


@pytest.mark.parametrize("arguments", [HYDRO, [*GENERATE, "--scan=energy=90:91:9"]])
def test_a_checkpoint_that_cannot_be_saved_costs_no_result(cli, arguments):
    with files_of_at_most(5000):
        status, out, err = cli(*arguments, "--checkpoint=saved", "--json")
    assert (status, json.loads(out)["format"], err.count("\n")) == (1, 1, 1)
    assert "saved: File too large" in err


def test_frames_that_cannot_be_written_do_not_stop_the_run(cli):
    Path("in.nml").write_text("nstepmax=4, noutput=1, nx=40, ny=40")
    with files_of_at_most(5000):
        status, out, err = cli(*HYDRO, "--json")
    assert (status, json.loads(out)["steps"]) == (1, 4)
    assert err == "Error: Can't write Dep/Hydro_0001.vti: File too large.\n"


WRITER = """
import sys, time
from pathlib import Path
from hetero.cli import replacing
with replacing(Path("r.json")) as scratch:
    scratch.write_text("half")
    print(flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_writer_that_is_ended_leaves_nothing_for_long(number):
    before = contents()
    with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        require_writable(Path("r.json"))
        assert b"half" in contents().values()  # its writer is alive
        writer.send_signal(number)
    if number == signal.SIGKILL:
        require_writable(Path("other.json"))  # as the next run does
    assert contents() == before


def test_ctrl_c_during_the_imports_is_quiet():
    arguments = [sys.executable, "-X", "importtime", "-m", "hetero", *GENERATE]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "numpy" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130


COPIES = """
import sys
from hetero.cli.application import main
from hetero.clusters.ranks import rank
main([word.replace("RANK", str(rank())) for word in sys.argv[1:]])
"""


def test_independent_copies_write_their_own_files(cli, monkeypatch):
    monkeypatch.setenv("PMI_RANK", "1")
    monkeypatch.setenv("PMI_SIZE", "2")
    device = ht.device("numba")
    unweight(generate(Parameters(events=100), device), 3, device).write("own.lhe")
    assert Path("own.lhe").read_text().count("<event>") == 3
    done = cli("gallery", "julia", "--size=9", "--device=numba", "--json")
    assert json.loads(done.out)["output"] == "julia.png"
    assert Path("julia.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flag", "message"), [("--output=RANK.json", "--output 1.json"), ("--seed=RANK", "other")]
)
def test_copies_of_a_collective_command_are_refused(flag, message):
    ended = python("-c", COPIES, *GENERATE, flag, launcher=mpiexec(2))
    assert (ended.returncode, ended.stdout, ended.stderr.count("Error:")) == (2, "", 1)
    assert f"Rank 1 was given {message}" in ended.stderr
