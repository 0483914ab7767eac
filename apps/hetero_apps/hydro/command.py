"""`hetero hydro`"""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import hetero as ht
from hetero.cli import (
    DeviceOption,
    FastOption,
    Files,
    JsonOption,
    collective,
    note,
    print_json,
    print_table,
    progress_bar,
)
from hetero_apps.checks import require_extra
from hetero_apps.hydro.checkpoint import Saver
from hetero_apps.hydro.frames import Frames
from hetero_apps.hydro.namelist import read_settings
from hetero_apps.hydro.simulation import Simulation

FORMAT = 1
_BAR_STEPS = 1000


def _path(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


@collective
def hydro(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The settings, as a .nml file.")],
    output: Annotated[Path | None, _path("FILE.npz", "Write the final state.")] = None,
    plot: Annotated[Path | None, _path("FILE", "Draw it, as .png, .pdf or .svg.")] = None,
    frames: Annotated[Path, _path("FOLDER", "Where the VTK frames go.")] = Path(),
    checkpoint: Annotated[Path | None, _path("PATH", "Save the run here, and resume it.")] = None,
    device: DeviceOption = None,
    fast: FastOption = None,
    as_json: JsonOption = False,
    *,
    files: Files,
) -> None:
    """Run the Hydro benchmark: gas dynamics in two dimensions."""
    files.reads(file)
    settings = read_settings(file)
    if not settings.has_end:
        raise ht.InputError(f"{file}: nothing says when to stop. Set tend or nstepmax.")
    if settings.tend == 0:
        warnings.warn(f"tend is 0, so no step is taken. Set it in {file}.", stacklevel=1)
    files.writes("--output", output, ".npz")
    files.writes("--plot", plot, ".png", ".pdf", ".svg")
    files.writes("--checkpoint", checkpoint)
    if plot:
        require_extra("plot", "--plot", "matplotlib")
    files.require_one_job(settings)

    cluster = ht.cluster(device, fast=fast)
    simulation = Simulation(settings, cluster)
    film = Frames(simulation, frames, files)
    saver = Saver(checkpoint, cluster, simulation, film, files) if checkpoint else None
    with saver.holding() if saver else nullcontext():
        if is_resumed := bool(saver and saver.resume()):
            note(f"Resuming from {checkpoint} at step {simulation.clock.steps}.")
        elif saver and film.wanted:
            saver.save()  # or a run that is killed early could not claim its frames
        film.choose_series(checkpoint, is_resumed)
        with saver.catching_signals() if saver else nullcontext():
            _run(simulation, film, saver)
    if saver and not simulation.finished:
        outlook = "It was not saved" if saver.is_behind else "The same command resumes the run"
        note(f"Stopped after step {simulation.clock.steps}. {outlook}.")
        raise typer.Exit(128 + saver.signal)
    fields = simulation.fields() if output or plot else None
    if fields:
        files.write(output, lambda scratch: _save(fields, simulation, scratch))
    _report(simulation, cluster.size, as_json)
    if fields and plot:
        ending = plot.name.lower().rpartition(".")[2]
        files.write(plot, lambda scratch: scratch.write_bytes(_picture(fields, simulation, ending)))


def _run(simulation: Simulation, frames: Frames, checkpoint: Saver | None) -> None:
    """Go on to the end, or until a signal has been answered with a save."""
    settings = simulation.settings
    with progress_bar("Simulating") as progress:

        def pause() -> bool:
            if progress:
                clock = simulation.clock
                done = max(clock.time / settings.end_time, clock.steps / settings.nstepmax)
                progress(int(min(done, 1) * _BAR_STEPS), _BAR_STEPS)
            return frames.due() or bool(checkpoint and checkpoint.due())

        if frames.due():
            frames.write()
        while not (simulation.finished or (checkpoint and checkpoint.signal)):
            simulation.run(pause)
            if frames.due():
                frames.write()
            if checkpoint and (checkpoint.due() or simulation.finished):
                checkpoint.save()


def _report(simulation: Simulation, ranks: int, as_json: bool) -> None:
    clock, speed, digest = simulation.clock, simulation.ns_per_cell_update, simulation.digest()
    settings, spec = simulation.settings, simulation.grid.device.spec
    if as_json:
        print_json(
            {
                "format": FORMAT,
                "settings": asdict(settings),
                "steps": clock.steps,
                "time": clock.time,
                "digest": digest,
                "ns_per_cell_update": speed,
                "device": spec,
                "fast": simulation.grid.device.fast,
                "ranks": ranks,
            }
        )
        return
    rows = [
        ("cells", f"{settings.nx} × {settings.ny}"),
        ("steps", str(clock.steps)),
        ("time", f"{clock.time:.10g}"),
        ("digest", digest),
        ("ns per cell update", "none taken" if speed is None else f"{speed:.4g}"),
        ("device", spec),
        ("ranks", str(ranks)),
    ]
    print_table(("", ""), rows, labels=2)


def _save(fields: Mapping[str, Any], simulation: Simulation, path: Path) -> None:
    steps, time, *_ = simulation.clock
    arrays: dict[str, Any] = {**fields, "time": time, "steps": steps, "format": FORMAT}
    with path.open("wb") as file:
        np.savez(file, **arrays)


def _picture(fields: Mapping[str, Any], simulation: Simulation, ending: str) -> bytes:
    from hetero_apps.hydro import plots

    steps, time, *_ = simulation.clock
    return plots.plot(fields, simulation.settings.dx, f"t = {time:.5g}, step {steps}", ending)
