"""Plants faults in a copy of the compiler, one at a time, and shows that the fuzzer finds each."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from .progress import Progress

ROOT = Path(__file__).parents[2]


class Fault(NamedTuple):
    file: str
    right: str
    wrong: str
    family: str = "scalars"
    """The one that is tried, to save time."""
    spec: str = "numba:lanes=4"


FAULTS = {
    "floored-division": Fault(
        "hetero/compiler/division.py",
        'op("lt", op("xor", remainder, b), 0))',
        'op("lt", op("and", remainder, b), 0))',
    ),
    "narrowing-casts-cancel": Fault(
        "hetero/compiler/folding.py", "wide.bits >= narrow.bits and (", "True and ("
    ),
    "else-assumes-the-condition": Fault(
        "hetero/compiler/intervals.py",
        "self.body(otherwise, (condition, False))",
        "self.body(otherwise, (condition, True))",
    ),
    "unmasked-scatter": Fault(
        "hetero/compiler/lowering/vector_memory.py",
        "builder.store(memory, offsets, v.vector(statement.value), v.mask())",
        "builder.store(memory, offsets, v.vector(statement.value))",
    ),
    "lanes-that-left-a-loop": Fault(
        "hetero/compiler/lowering/vectors.py",
        "if self._blended[old] != self._depth:",
        "if self._blended[old] is None:",
    ),
    "stride-of-a-difference": Fault(
        "hetero/compiler/lowering/divergence.py", "stride = a - b", "stride = a + b"
    ),
    "unsigned-shift-in-c": Fault(
        "hetero/compiler/render/expressions.py", '"rem", "shr", "lt"', '"rem", "lt"', spec="opencl"
    ),
    "local-array-not-cleared": Fault(
        "hetero/compiler/races/zeros.py", "        if whole:\n", "        if False:\n", "groups"
    ),
    "stale-array-expression": Fault(
        "hetero/compiler/frontend/array_values/ledger.py",
        "if any(harmful) and overlap(",
        "if sum(harmful) > 1 and overlap(",
        "arrays",
    ),
    "end-of-a-shared-fold": Fault(
        "hetero/compiler/teams/vectors.py",
        'builder.when(op("lt", rest, end))',
        'builder.when(op("lt", op("add", rest, 1), end))',
        "teams",
    ),
    "slope-of-fma": Fault(
        "hetero/language/derivatives/operations.py",
        "(primals[1], primals[0], ONE)",
        "(primals[0], primals[1], ONE)",
        "derivatives",
    ),
    "replay-drops-repetitions": Fault(
        "hetero/runtime/launching/recording.py",
        "strict=True)] * repetitions,",
        "strict=True)] * min(repetitions, 4),",
        "recordings",
    ),
}


def hunt(fault, flags):
    """The progress of a run that stops at its first failure."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("hetero", "backends", "tests/fuzz"):
            shutil.copytree(ROOT / part, Path(folder, part))
        shutil.copy(ROOT / "tests/__init__.py", Path(folder, "tests"))
        path, state = Path(folder, fault.file), Path(folder, "state.json")
        path.write_text(path.read_text().replace(fault.right, fault.wrong))
        command = [sys.executable, "-m", "tests.fuzz", fault.spec, "--family", fault.family]
        command += ["--first-failure", "--kernels", "2000", "--state", state, *flags]
        paths = os.pathsep.join([folder, f"{folder}/backends", os.environ.get("PYTHONPATH", "")])
        environment = os.environ | {"PYTHONPATH": paths}
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        return Progress.read(state)


def fails_unplanted(fault, seed, flags):
    sound = fault._replace(wrong=fault.right)
    return bool(hunt(sound, [*flags, "--seed", seed, "--seeds", "1", "--jobs", "1"]).failures)


def main():
    epilog = "Other options go to `python -m tests.fuzz`."
    parser = argparse.ArgumentParser("python -m tests.fuzz.planted", None, __doc__, epilog)
    parser.add_argument("--fault", action="append", choices=FAULTS, help="may be repeated")
    options, flags = parser.parse_known_args()
    missed = 0
    for name in options.fault or FAULTS:
        progress = hunt(FAULTS[name], flags)
        ending = "found" if progress.failures else "MISSED"
        if progress.failures and fails_unplanted(FAULTS[name], min(progress.failures), flags):
            ending = "HIDDEN by another failure"
        missed += ending != "found"
        print(f"{name}: {ending} in {progress.kernels} kernels", flush=True)
        for seed, complaint in sorted(progress.failures.items())[:1]:
            shown = complaint if "--shrink" in flags else complaint.partition("\n")[0]
            print(f"    seed {seed}: {shown}", flush=True)
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
