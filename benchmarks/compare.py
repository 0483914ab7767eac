"""hetero beside hand-written code and its Python peers, taking turns, with every answer checked.

A whole run replaces the results, table and chart in docs/figures. A partial one only prints, unless
it is given an --output.
"""

import argparse
import datetime
import math
import platform
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from harness import Contender, Sample, race
from peers import tables
from peers.energy import SECONDS_NEEDED, energy_counter, watts_during
from peers.results import Measurement, Results
from peers.task import SPECS, Task
from peers.workers import ENTRANTS, AbsentError, Worker
from peers.workloads import WORKLOADS, Workload

import hetero as ht
from hetero.cli.console import note
from hetero.host.files import replacing

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def replaying(sample: Sample) -> Contender:
    return lambda: sample


def measure(name: str, workload: Workload, task: Task, workers: Sequence[Worker]) -> Measurement:
    contenders = {worker.entrant.name: worker.contender(name, task) for worker in workers}
    if workload.cold:
        contenders = {entrant: replaying(run()) for entrant, run in contenders.items()}
    right = {"NumPy": replaying(Sample(0, workload.answer(task.size)))} if workload.answer else {}
    seconds = race(right | contenders, workload.rounds, workload.tolerance)
    times = {entrant: seconds[entrant] for entrant in contenders}
    return Measurement(workload.title, workload.what.format(size=task.size), times)


def energies(
    card: ht.DeviceInfo, task: Task, times: Measurement, workers: Sequence[Worker]
) -> dict[str, float]:
    """Joules per 10⁹ events, for the entrants that have just run γγγ."""
    counter, joules = energy_counter(card.hardware), {}
    if counter is None:
        note("The energy is left out: it needs nvidia-ml-py, and a GPU that reports it.")
        return {}
    for worker in workers:
        name = worker.entrant.name
        long = replace(task, repeats=math.ceil(SECONDS_NEEDED / times.medians[name]))
        worker.prepare("threephoton", long)
        watts, sample = watts_during(worker.contender("threephoton", long), counter)
        joules[name] = watts * sample.seconds * 1e9 / task.size
    return joules


def compare(kind: str, names: Sequence[str], quick: bool) -> Results:
    info = ht.device(SPECS[kind]).info
    results = Results(
        hardware=info.name,
        date=datetime.date.today().isoformat(),
        roles={entrant.name: entrant.role for entrant in ENTRANTS[kind]},
        versions={"Python": platform.python_version()},
    )
    with ExitStack() as stack:
        jobs: dict[Worker, list[str]] = {}
        for worker in [stack.enter_context(Worker(entrant)) for entrant in ENTRANTS[kind]]:
            entrant = worker.entrant
            try:
                results.versions[entrant.package], jobs[worker] = worker.introduce()
            except AbsentError as error:
                results.absent[entrant.name] = str(error)
                note(f"{entrant.name} is absent: {error}")
        for name in sorted(set(names), key=list(WORKLOADS).index):
            workload = replace(WORKLOADS[name], rounds=1) if quick else WORKLOADS[name]
            task = replace(workload.cpu if kind == "cpu" else workload.gpu, kind=kind)
            task = replace(task, size=workload.quick_size) if quick else task
            workers = [worker for worker in jobs if name in jobs[worker]]
            note(f"{workload.title}…")
            times = results.workloads[name] = measure(name, workload, task, workers)
            note("; ".join(f"{entrant} {x:.3g} s" for entrant, x in times.medians.items()))
            if (kind, name) == ("gpu", "threephoton"):
                results.joules_per_billion_events.update(energies(info, task, times, workers))
    cold_last = sorted(results.workloads.items(), key=lambda item: WORKLOADS[item[0]].cold)
    return replace(results, workloads=dict(cold_last))


def publish(results: Results, folder: Path, kind: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    picture = f"{kind}.svg"
    texts = {f"{kind}.json": results.to_json(), f"{kind}.md": tables.page(results, picture)}
    for name, text in texts.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    from peers import chart  # here, so that the workers do not load matplotlib

    with replacing(folder / picture) as scratch:
        chart.draw(results, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="against CUDA, CuPy, Dr.Jit and Warp")
    parser.add_argument("--only", nargs="+", action="extend", choices=WORKLOADS)
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that all works")
    parser.add_argument("--output", type=Path, metavar="FOLDER")
    parser.add_argument("--redraw", action="store_true", help="use the stored results")
    options = parser.parse_args()
    kind, folder = "gpu" if options.gpu else "cpu", options.output or FIGURES

    if options.redraw:
        results = Results.read(folder / f"{kind}.json")
    else:
        try:
            results = compare(kind, options.only or list(WORKLOADS), options.quick)
        except ht.HeteroError as error:
            raise SystemExit(str(error)) from None
    print(tables.overview(results))
    if options.output or not (options.only or options.quick):
        publish(results, folder, kind)


if __name__ == "__main__":
    main()
