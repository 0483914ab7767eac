"""Running a sample in plain Python and on devices."""

import re
import runpy
import tempfile
import traceback
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hetero as ht

from . import plain, slopes
from .views import Views

AS_PYTHON, UNDECIDED, MISMATCH = "as in Python", "no smooth point", "mismatch"


class Verdict(NamedTuple):
    """On one kernel."""

    complaint: str
    """What went wrong, with its kind on the first line; empty if all is well."""
    ending: str = MISMATCH
    """`AS_PYTHON`, `UNDECIDED`, or the class of the error that every device ended in."""
    specs: tuple = ()
    """The devices that ran it."""


def verdicts(sample, devices, numbers=None):
    """All devices must do the same, to the bit and to the word: what Python does, or an error.

    `devices` are by spec. What Python can't confirm to the bit of a lone device is put to `serial`.
    """
    with _module(sample) as module:
        trial = _Trial(sample, module)
        return {k: trial.verdict(k, devices) for k in numbers or sample.kernels}


@contextmanager
def _module(sample):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "sample.py")).write_text(sample.source)
        yield runpy.run_path(str(path))


class _Trial:
    def __init__(self, sample, module):
        self.sample, self.module = sample, module
        given = sample.arguments.items()
        self.arguments = {k: eval(x, module) if isinstance(x, str) else x for k, x in given}
        self.views = Views(self.arguments, sample.layout)
        self.is_batch = "batch" in module

    def verdict(self, number, devices):
        """What is refused alone may compile in a batch, whose other kernels fix some lengths."""
        was_batch, verdict = self.is_batch, self.attempt(number, devices)
        return self.attempt(number, devices) if was_batch != self.is_batch else verdict

    def attempt(self, number, devices):
        specs, first, ending = list(devices), None, AS_PYTHON
        for spec in specs:
            try:
                outcome = self.outcome(devices.get(spec) or ht.device(spec), number)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1].name
                details = error if isinstance(error, ht.HeteroError) else traceback.format_exc(-4)
                return Verdict(f"{spec} raises {type(error).__name__} in {place}\n{details}")
            if first is None:
                first = outcome
                if isinstance(outcome, str):
                    ending = outcome.partition(":")[0]
                elif difference := self.disagreement(number, outcome):
                    return Verdict(f"{spec} differs from Python\n{difference}")
                elif difference is None:
                    ending = UNDECIDED
                is_confirmed = ending == AS_PYTHON and self.is_exact(outcome)
                if not is_confirmed and specs == [spec] != ["serial"]:
                    specs.append("serial")
            elif difference := _difference(outcome, first):
                return Verdict(f"{spec} differs from {specs[0]}\n{difference}")
        return Verdict("", ending, tuple(specs))

    def is_exact(self, outcome):
        """Whether Python's agreement vouches for every bit."""
        has_float_sum = any(isinstance(x, np.inexact) for x in outcome.get("the sum", ()))
        return not (self.sample.family == "derivatives" or has_float_sum or outcome["near"].any())

    def disagreement(self, number, outcome):
        if self.sample.family == "derivatives":
            return slopes.disagreement(self.sample, number, outcome)
        arguments = self.arguments | _arrays(self.arguments)
        return plain.disagreement(self.module, self.sample, number, arguments, outcome)

    def outcome(self, device, number):
        """All that a run leaves behind: its arrays and result, or else its error."""
        try:
            return (
                self.recorded(device, number) if self.sample.replays else self.run(device, number)
            )
        except ht.LaunchError as error:
            return _worded(error)
        except ht.KernelError as error:
            if not self.is_batch:
                return _worded(error)
            self.is_batch = False  # one kernel's refusal must not hide the others
            return self.outcome(device, number)

    def issue(self, device, number, arguments, **options):
        """`serial` compiles nothing, so a batch would save it no time."""
        is_alone = device.spec == "serial" or not self.is_batch
        name, which = (f"kernel{number}", ()) if is_alone else ("batch", (number,))
        method = device.reduce if self.sample.results else device.launch
        return method(self.module[name], self.sample.space, *which, *arguments.values(), **options)

    def run(self, device, number):
        result = self.issue(device, number, arguments := self.views.fresh())
        device.wait()
        assert self.views.gaps_are_intact(), "memory between the views was written"
        return _arrays(arguments) | ({"the sum": result} if self.sample.results else {})

    def recorded(self, device, number):
        """The outcome of the launches, which a replay must have too."""
        replay = self.sample.replays[number]
        launched, replayed = (self.on_buffers(device, replay, x) for x in (False, True))
        difference = _difference(replayed, launched)
        assert not difference, f"the replay differs from the launches: {difference}"
        return launched

    def on_buffers(self, device, replay, is_recorded):
        buffers = {name: device.array(x) for name, x in _arrays(self.arguments).items()}
        sums = tuple(device.zeros(1, _summed(kind)) for kind in self.sample.results)
        arguments, options, turn = self.arguments | buffers, {"out": sums} if sums else {}, 0
        try:
            if is_recorded:
                with device.record() as recording:
                    for k in replay.numbers:
                        self.issue(device, k, arguments, **options)
                recording.replay(replay.times).wait()
            else:
                for turn in range(replay.times):  # noqa: B007
                    for k in replay.numbers:
                        self.issue(device, k, arguments, **options)
                        device.wait()
        except ht.LaunchError as error:
            found = re.search(r"\nIn repetition (\d+)", str(error))
            return f"{_worded(error)}\nIn repetition {found[1] if found else turn + 1}"
        outcome = {name: buffer.numpy() for name, buffer in buffers.items()}
        return outcome | ({"the sum": tuple(x.numpy()[0] for x in sums)} if sums else {})


def _summed(kind):
    return np.zeros(1, kind.removeprefix("np.")).sum().dtype


def _arrays(arguments):
    return {name: x.copy() for name, x in arguments.items() if isinstance(x, np.ndarray)}


def _worded(error):
    """What is left is the same for a kernel alone and in its batch."""
    text = re.split(r"\n(?:Launched at|In repetition)", str(error))[0]
    return f"{type(error).__name__}: " + re.sub(r"kernel `(batch|kernel\d+)`", "kernel", text)


def _difference(outcome, other):
    if not (isinstance(outcome, str) or isinstance(other, str)):
        return plain.difference(outcome, other)
    endings = [x if isinstance(x, str) else "no error" for x in (outcome, other)]
    return "" if endings[0] == endings[1] else "\nand not: ".join(endings)
