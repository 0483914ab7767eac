"""`hetero threephoton` and `hetero compare`, as users run them."""

import csv
import json
import re
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import hetero as ht
from hetero_apps.threephoton import Parameters, compare, generate

from ..outside import missing, python


@pytest.fixture
def run(cli):
    def document(*arguments, device="numba"):
        status, out, err = cli("threephoton", *arguments, "--device", device, "--json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    return document


def test_table(cli):
    status, out, err = cli("threephoton", "--events", "1e6", "--device", "numba")
    assert (status, err) == (0, "")
    assert "1000000 events, 708602 selected" in out
    assert "σ = 11.311673950875 ± 0.008857 pb" in out
    assert all(word in out for word in ("e⁻(L) e⁺(R)", "beta_min ", "significance", "numba"))


def test_flags_win_over_the_file_and_a_stored_result_repeats_its_run(run):
    Path("run.toml").write_text("events = 1e5\nenergy = 89\nplane_cut = 0.218\nbeta_plus = 9\n")
    flags = "--beta-plus", "0.7", "--beta-minus", "-0.3", "--seed", "2"
    first = run("run.toml", *flags, "--output", "result.json")
    assert (first["events"], first["selected"], first["seed"]) == (10**5, 63485, 2)
    assert first["cross_section_pb"] == pytest.approx(1.055378463575, rel=1e-11)
    assert first["terms"]["qed"]["pb"] == pytest.approx(0.6216258983822, rel=1e-11)
    assert [(one["spec"], one["events"]) for one in first["devices"]] == [("numba", 10**5)]
    assert json.loads(Path("result.json").read_text()) == first
    assert run("result.json")["digest"] == first["digest"]
    assert run("result.json", "--seed", "3")["digest"] != first["digest"]


def test_cuts_that_pass_nothing_give_zero_and_a_note(cli, run):
    flags = "--events", "1000", "--min-energy", "40"
    status, out, err = cli("threephoton", *flags, "--output", "res.dat", "--output", "a.csv")
    assert status == 0
    assert "σ = 0 ± 0 pb" in out
    assert "No event passed the cuts" in err
    assert run(*flags)["beta_min"] is None


def test_one_event_has_no_error(run):
    assert run("--events", "1")["error_pb"] is None


def test_a_stored_result_is_repeated_in_its_mode(cli, run):
    fast = run("--events", "1e5", "--fast", "--output", "fast.json")
    exact = run("fast.json", "--no-fast")
    assert (fast["fast"], exact["fast"]) == (True, False)
    assert run("fast.json")["digest"] == fast["digest"] != exact["digest"]
    del fast["fast"]  # as release 0.1.0 stored it
    Path("old.json").write_text(json.dumps(fast))
    assert "The digest is not that in old.json" in cli("threephoton", "old.json").err


def test_res_dat_has_the_originals_figures(run):
    run("--legacy", "--output", "res.dat")
    lines = Path("res.dat").read_text().splitlines()
    assert len(lines) == 59
    assert lines[3] == " ... apres coupure              : 7082165"
    label, sigma = lines[19].split(":")
    assert label == " Section Efficace          (pb) "
    assert float(sigma) == pytest.approx(11.303932414677, rel=1e-12)
    assert lines[25].startswith(" Incert. Stat. Sign. B+(pb-1/2) : 0.00214264100")
    assert lines[36] == "  1  4  0.0000000e+00  0.0000000e+00  2.5832332e-04"
    assert lines[52] == "     2  4.1807280e+00  7.2982845e-04  1.7456970e-04"


def test_the_originals_stream_takes_constant_memory():
    device = ht.device("numba")
    generate(Parameters(events=1, legacy=True), device)
    tracemalloc.start()
    try:
        generate(Parameters(events=4_000_000, legacy=True), device)  # 192 MB of numbers
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("legacy", [False, True])
def test_progress_rises_to_the_total(legacy):
    seen = []
    parameters = Parameters(events=1_200_001, legacy=legacy)
    generate(parameters, ht.device("numba"), progress=lambda *both: seen.append(both))
    assert seen == sorted(seen)
    assert seen[-1] == (1_200_001, 1_200_001)


@pytest.mark.parametrize("stream", ["--no-legacy", "--legacy"])
def test_precision_stops_at_the_same_count_anywhere(run, stream):
    result = run("--precision", "1e-3", stream, "--output", "result.json")
    assert 0.97e-3 < result["error_pb"] / result["cross_section_pb"] <= 1e-3
    pooled = run("--precision", "1e-3", stream, device="numba:threads=1,numba:threads=1")
    for other in (pooled, run("result.json")):
        assert (other["events"], other["digest"]) == (result["events"], result["digest"])


@pytest.mark.parametrize(
    ("flags", "events"), [(["--events", "100001"], 100_001), (["--min-energy", "40"], 2**26)]
)
def test_a_precision_out_of_reach_is_reported(cli, flags, events):
    status, out, err = cli("threephoton", "--precision", "1e-5", *flags, "--output", "r.json")
    stored = json.loads(Path("r.json").read_text())
    assert (status, stored["events"], stored["short_of_goal"]) == (1, events, True)
    assert "short of the precision of 1e-05" in out
    assert f"Stopped at {events} events" in err


@pytest.mark.parametrize(
    ("flags", "blocks"), [([], 36), (["--histograms", "h.json"], 36), (["--legacy"], 32)]
)
def test_a_checkpoint_is_extended_to_the_same_bits(cli, run, flags, blocks):
    """The last, incomplete block is done again; or the last stretch of the original's stream."""
    saved = *flags, "--checkpoint", "run.ckpt"
    run("--events", "600001", *saved)
    extended = run("--events", "700001", *saved)
    shares = {one["spec"]: one["events"] for one in extended["devices"]}
    assert shares == {"checkpoint": blocks * ht.BLOCK, "numba": 700_001 - blocks * ht.BLOCK}
    files = [path.read_bytes() for path in Path().glob("*.json")]
    assert extended["digest"] == run("--events", "700001", *flags)["digest"]
    assert files == [path.read_bytes() for path in Path().glob("*.json")]
    status, _, err = cli("threephoton", "--energy", "90", *saved)
    assert status == 2
    assert "another job" in err


def resumed(document):
    return sum(one["events"] for one in document["devices"] if one["spec"] == "checkpoint")


@pytest.mark.parametrize(
    ("first", "second", "blocks", "device"),
    [
        ("--events=3e6", "--precision=4e-4", 183, "numba"),
        ("--events=3e6", "--precision=1e-3", 32, "numba"),
        ("--events=3e6", "--events=2e6", 64, "numba"),
        ("--precision=1e-3", "--events=3e6", 38, "numba:threads=1,numba:threads=1"),
        ("--precision=4e-4", "--events=3e6", 128, "numba"),
    ],
)
def test_saved_events_serve_any_goal(run, first, second, blocks, device):
    before = run(first, "--checkpoint=saved", "--output=first.json", device=device)
    after = run(second, "--checkpoint=saved", device=device)
    assert resumed(before) == 0
    assert resumed(after) >= blocks * ht.BLOCK
    assert sum(one["events"] for one in after["devices"]) == after["events"]
    assert after["digest"] == run(second)["digest"]
    for goal in first, "first.json":
        again = run(goal, "--checkpoint=saved")
        assert (again["digest"], resumed(again)) == (before["digest"], before["events"])


def test_a_checkpoint_says_what_stands_in_the_way(cli, run):
    flags = "threephoton", "--events=1e4", "--checkpoint=saved"
    run(*flags[1:])
    assert "histograms" in cli(*flags, "--histograms=h.json").err
    with ht.Checkpoint("held") as other_run:
        other_run.load()
        status, out, err = cli(*flags, "--checkpoint=held")
    assert (status, out, "in use by another run" in err) == (2, "", True)


def test_a_checkpoint_takes_a_scan_to_a_finer_precision(run):
    flags = "--scan", "energy=90:91:2", "--checkpoint", "run.ckpt"
    run(*flags, "--precision", "3e-3")
    points = run(*flags, "--precision", "1e-3")["points"]
    assert all("checkpoint" in str(point["devices"]) for point in points)
    assert points[1]["digest"] == run("--energy", "91", "--precision", "1e-3")["digest"]


def under_mpi(*arguments):
    launcher = Path(sys.executable).with_name("mpiexec")
    if not launcher.exists():
        missing("The extra `mpi` is not installed.")
    return python("-m", "hetero", "threephoton", *arguments, launcher=[launcher, "-n", "2"])


def test_ranks_print_once_and_write_the_same_files(run):
    flags = "--events", "3000001", "--unweighted", "3000", "--output"
    alone = run(*flags, "alone.lhe")
    ranks = under_mpi(*flags, "ranks.lhe", "--device", "numba", "--json")
    assert ranks.returncode == 0, ranks.stderr
    assert json.loads(ranks.stdout)["digest"] == alone["digest"]
    assert ranks.stderr.count("Wrote 3000 events") == 1
    assert Path("ranks.lhe").read_bytes() == Path("alone.lhe").read_bytes()


@pytest.mark.parametrize("flag", ["--events=0", "--evnts=1", "--output=absent/a.json"])
def test_ranks_report_bad_input_once(flag):
    ranks = under_mpi(flag)
    assert (ranks.returncode, ranks.stdout, ranks.stderr.count("Error:")) == (2, "", 1)


def test_scan(cli, run):
    flags = "--events", "1e4", "--scan", "energy=89.187:93.187:5"
    points = run(*flags, "--output", "scan.csv", "--output", "scan.json")["points"]
    with Path("scan.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["energy"] for row in rows] == ["89.187", "90.187", "91.187", "92.187", "93.187"]
    sigmas = [float(row["cross_section_pb"]) for row in rows]
    assert sigmas == [point["cross_section_pb"] for point in points]
    assert max(sigmas) == sigmas[2] == pytest.approx(11.175804951632, rel=1e-11)
    assert [point["compile_seconds"] for point in points[1:]] == [0] * 4
    assert [point["digest"] for point in run("scan.json")["points"]] == [r["digest"] for r in rows]
    assert re.search(r"91\.187 +11\.176 ± 0\.088", cli("threephoton", *flags).out)


def test_compare(cli):
    devices = "--device", "serial", "--device", "numba"
    status, out, _ = cli("compare", "--events", "101", *devices, "--json")
    serial, numba = json.loads(out)["devices"]
    assert status == 0
    assert (serial["spec"], serial["digest"]) == ("serial", numba["digest"])
    assert numba["speed_up"] == pytest.approx(
        serial["speed_up"] * serial["ns_per_event"] / numba["ns_per_event"]
    )


def test_compare_cuts_a_slow_device_short_and_fails_on_a_mismatch(cli, monkeypatch):
    def second_is_slow_and_wrong(parameters, device, **_):
        if device.spec == "numba":
            return replace(generate(parameters, device), seconds=0.1)
        return replace(generate(replace(parameters, seed=2), ht.device("numba")), seconds=3.0)

    monkeypatch.setattr(compare, "generate", second_is_slow_and_wrong)
    status, out, err = cli("compare", "--device", "numba", "--device", "serial")
    assert status == 1
    assert "2441 events" in out
    assert "serial and numba disagree" in err


def test_the_pace_of_a_scan_is_that_of_all_its_points(cli):
    out = cli("threephoton", "--scan", "events=1e3:1e5:3", "--device", "numba").out
    seconds, pace = re.search(r"(\S+) s at (\S+) ns", out.replace(",", "")).groups()
    assert float(pace) == pytest.approx(1e9 * float(seconds) / 151_500, rel=0.02)


@pytest.fixture
def pages(cli, monkeypatch):
    """Gives the figures that `--plot` puts in a PDF."""

    def draw(*flags):
        figures, save = [], Figure.savefig

        def keep(figure, *arguments, **options):
            figures.append(figure)
            save(figure, *arguments, **options)

        monkeypatch.setattr(Figure, "savefig", keep)
        assert cli("threephoton", "--events=1e4", "--bins=10", "--plot=a.pdf", *flags).status == 0
        return figures

    return draw


@pytest.mark.parametrize(
    ("flags", "scale"),
    [
        (["--beta-minus=0"], "log"),
        (["--energy=86", "--beta-plus=0.02"], "linear"),  # the interference is negative
        (["--min-energy=40"], "linear"),  # no event passes
    ],
)
def test_plots_hide_nothing(pages, flags, scale):
    figures = pages(*flags)
    (across,) = (page.axes[0] for page in figures if "phi" in page.axes[0].get_xlabel())
    assert across.get_yscale() == scale
    *parts, total = (curve.get_data().values for curve in across.patches)
    assert (len(parts), across.patches[-1].get_label()) == (3, "total")
    assert total == pytest.approx(sum(parts))
    maps = figures[-1]
    renderer = FigureCanvasAgg(maps).get_renderer()
    title = maps.texts[0].get_window_extent(renderer)
    assert not any(title.overlaps(axes.get_tightbbox(renderer)) for axes in maps.axes)


def test_the_plot_of_a_scan_says_what_is_fixed_and_covers_no_point(pages):
    (figure,) = pages("--scan=pair_cut=0.5:0.9:5", "--energy=90")
    assert "90 GeV" in figure.get_suptitle()
    (axes,) = figure.axes
    legend = axes.get_legend().get_window_extent(FigureCanvasAgg(figure).get_renderer())
    assert legend.y0 > axes.transData.transform(axes.lines[0].get_xydata())[:, 1].max()
