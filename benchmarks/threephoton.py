"""The γγγ generator against hand-written C++ or CUDA, on the same events."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import same_algebra
from harness import DEVICES, YARDSTICKS, Contender, Sample, output_of, race, report

import hetero as ht
from hetero_apps.threephoton import Parameters, generate
from hetero_apps.threephoton.run import Engine

BUILDS = {
    "cpu": ("threephoton_cpu.cpp", "g++ -std=c++17 -O3 -march=native -fno-math-errno -fopenmp"),
    "gpu": ("threephoton_gpu.cu", "nvcc -std=c++17 -O3 -arch=native"),
}
EVENTS = {"cpu": 1e8, "gpu": 1e10}


def yardstick(folder: Path, kind: str, events: int, program: Path) -> Contender:
    source, compiler = BUILDS[kind]
    output_of(*compiler.split(), folder / source, "-o", program)

    def run() -> Sample:
        printed = json.loads(output_of(program, str(events), str(Parameters.seed)))
        answer = printed["selected"], printed["cross_section_pb"]
        return Sample(printed["ns_per_event"] * 1e-9 * events, answer)

    return run


def generator(device: Engine, events: int, *, histograms: bool = False) -> Contender:
    def run() -> Sample:
        result = generate(Parameters(events=events), device, histograms=histograms)
        return Sample(result.seconds, (result.selected, result.cross_section.value))

    return run


def with_same_algebra(device: ht.Device, events: int) -> Contender:
    def run() -> Sample:
        start = time.perf_counter()
        answer = same_algebra.generate(device, events)
        return Sample(time.perf_counter() - start, answer)

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="specs (default: numba or cuda, and OpenCL)")
    parser.add_argument("--gpu", action="store_true", help="measure against CUDA, not C++")
    parser.add_argument("--events", type=float, help="default: 1e8, or 1e10 on a GPU")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--fast", action="store_true", help="also run with fast=True")
    parser.add_argument("--histograms", action="store_true", help="also fill the distributions")
    parser.add_argument(
        "--yardsticks",
        type=Path,
        action="append",
        help="a folder of yardsticks to use; if repeated, ratios are to the first",
    )
    options = parser.parse_args()
    kind = "gpu" if options.gpu else "cpu"
    events = -(-int(options.events or EVENTS[kind]) // 8) * 8  # whole vectors, for the yardstick

    with tempfile.TemporaryDirectory() as scratch:
        contenders = {}
        for number, folder in enumerate(options.yardsticks or [YARDSTICKS]):
            name = f"yardstick in {folder}" if options.yardsticks else "yardstick"
            contenders[name] = yardstick(folder, kind, events, Path(scratch, f"yardstick{number}"))
        for spec in options.devices or DEVICES[kind]:
            contenders[f"{spec}, same algebra"] = with_same_algebra(ht.device(spec), events)
            contenders[spec] = generator(ht.device(spec), events)
            if options.fast:
                contenders[f"{spec}, fast"] = generator(ht.device(spec, fast=True), events)
            if options.histograms:
                contenders[f"{spec}, histograms"] = generator(
                    ht.device(spec), events, histograms=True
                )
        seconds = race(contenders, options.rounds)
    report(f"γγγ, {events:.3g} events", seconds, "ns per event", lambda time: 1e9 * time / events)


if __name__ == "__main__":
    main()
