"""Hydro against the scalar yardstick and on two ranks, and Himeno against a triad."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bandwidth import FACTOR, triad
from harness import (
    DEVICES,
    MPIEXEC,
    YARDSTICKS,
    Contender,
    Sample,
    digest_as_answer,
    output_of,
    race,
    report,
    timed,
)

import hetero as ht
from hetero.cli.console import print_table
from hetero_apps.himeno import Himeno
from hetero_apps.himeno.solver import BYTES_PER_POINT, FLOPS_PER_POINT
from hetero_apps.hydro import Settings, Simulation

ONE_CORE = "numba:threads=1"
BLAST = {"tend": 1e9, "dx": 0.05, "testcase": 1, "courant_factor": 0.8}
"""As in the original's input files."""
MEMORY_CELLS = 3000


def hydro_command(folder: Path, cells: int, steps: int, spec: str) -> list[str | Path]:
    settings = BLAST | {"nx": cells, "ny": cells, "nstepmax": steps}
    file = folder / f"{cells}.nml"
    file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return [sys.executable, "-m", "hetero", "hydro", file, "--device", spec, "--json"]


def hydro_process(*command: str | Path) -> Contender:
    def run() -> Sample:
        printed = json.loads(output_of(*command))
        return Sample(1e-9 * printed["ns_per_cell_update"], digest_as_answer(printed["digest"]))

    return run


def scalar_yardstick(folder: Path, yardsticks: Path) -> Contender:
    source = yardsticks / "threephoton_cpu.cpp"
    if "SCALAR" not in source.read_text(encoding="utf-8"):
        raise SystemExit(f"{source} has no scalar form. Give --yardsticks another folder.")
    flags = "-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-DSCALAR"
    output_of("g++", *flags, source, "-o", folder / "scalar")

    def run() -> Sample:
        printed = json.loads(output_of(folder / "scalar", "2000000", "1"))
        return Sample(1e-9 * printed["ns_per_event"], ())

    return run


def hydro_on_cores(folder: Path, yardstick: Contender, cells: int, steps: int, rounds: int) -> None:
    command = hydro_command(folder, cells, steps, ONE_CORE)
    alone, pair = hydro_process(*command), hydro_process(MPIEXEC, "-n", "2", *command)
    title = f"Hydro, {cells} × {cells}"

    core = {"scalar yardstick": yardstick, "one core": _unchecked(alone)}
    report(title, race(core, rounds), "ns per event or cell update", lambda time: 1e9 * time)
    ranks = race({"one rank": alone, "two ranks": pair}, rounds, tolerance=0)
    report(title, ranks, "ns per cell update", lambda time: 1e9 * time)


def hydro_on_gpus(specs: Sequence[str], cells: int, steps: int, rounds: int) -> None:
    def contender(spec: str) -> Contender:
        def run() -> Sample:
            simulation = Simulation(settings, ht.cluster(spec))
            simulation.run()
            seconds = 1e-9 * (simulation.ns_per_cell_update or 0) * cells**2 * steps
            return Sample(seconds, digest_as_answer(simulation.digest()))

        return run

    settings = Settings(nx=cells, ny=cells, nstepmax=steps, **BLAST)  # type: ignore[arg-type]
    seconds = race({spec: contender(spec) for spec in specs}, rounds, tolerance=0)
    report(f"Hydro, {cells} × {cells}, {steps} steps", seconds, "seconds", lambda time: time)


def hydro_memory(folder: Path) -> None:
    """The peak of a run that writes its state in every way, less that of a tiny one."""

    def peak_bytes(cells: int) -> int:
        outputs = "--output", folder / "end.npz", "--checkpoint", folder / f"{cells}.saved"
        command = [*hydro_command(folder, cells, 2, "numba"), *outputs]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            raise SystemExit(
                "Hydro failed, so its memory can't be measured. See its message above."
            )
        return 1024 * usage.ru_maxrss

    copies = (peak_bytes(MEMORY_CELLS) - peak_bytes(16)) / (32 * MEMORY_CELLS**2)
    title = f"Hydro, {MEMORY_CELLS} × {MEMORY_CELLS}"
    print_table((title, "copies of the state"), [("peak memory", f"{copies:.2f}")])
    print()


def himeno(spec: str, size: str, iterations: int, rounds: int) -> None:
    """The triad moves as many bytes as the iterations do, so the times compare directly."""
    problem = Himeno(size, ht.cluster(spec))
    device, points = problem.grid.device, math.prod(problem.grid.shape)
    length = BYTES_PER_POINT * points // 24
    arrays = [device.zeros(length) for _ in range(3)]

    def triads() -> None:
        for _ in range(iterations):
            device.launch(triad, length, *arrays, FACTOR)
        device.wait()

    contenders = {
        "triad": timed(triads, tuple),
        f"Himeno {size}": timed(lambda: problem.iterate(iterations), tuple),
    }
    seconds, updates = race(contenders, rounds), points * iterations
    report(spec, seconds, "GB/s", lambda time: 1e-9 * BYTES_PER_POINT * updates / time)
    gflops = 1e-9 * FLOPS_PER_POINT * updates / statistics.median(seconds[f"Himeno {size}"])
    print(f"That is {gflops:.4g} GFLOP/s.\n")


def _unchecked(contender: Contender) -> Contender:
    """For a race between different problems."""
    return lambda: contender()._replace(answer=())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="specs (default: numba or cuda, and OpenCL)")
    parser.add_argument("--gpu", action="store_true", help="the targets for a GPU")
    parser.add_argument("--cells", type=int, help="along a side; default: 1000, or 4091 on a GPU")
    parser.add_argument("--size", default="L", help="Himeno's")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--yardsticks", type=Path, default=YARDSTICKS, help="their folder")
    options = parser.parse_args()
    specs = options.devices or DEVICES["gpu" if options.gpu else "cpu"]

    if options.gpu:
        hydro_on_gpus(specs, options.cells or 4091, 100, options.rounds)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yardstick = scalar_yardstick(Path(scratch), options.yardsticks)
            hydro_on_cores(Path(scratch), yardstick, options.cells or 1000, 20, options.rounds)
            hydro_memory(Path(scratch))
    for spec in specs:
        himeno(spec, options.size, 100 if options.gpu else 5, options.rounds)


if __name__ == "__main__":
    main()
