"""Random kernels that share their arguments and their space, and so can share a compilation."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Replay(NamedTuple):
    """A recording of the launches of some kernels."""

    numbers: tuple
    times: int


@dataclass(frozen=True)
class Sample:
    family: str
    preamble: str
    kernels: dict
    """For each number k, the text that defines `kernel{k}` and its own helpers."""
    space: object
    arguments: dict
    """Arrays, numbers, and as text what only the sample's module can make."""
    results: tuple = ()
    """For a reduction, the types that each kernel returns."""
    layout: int | None = 0
    """The seed for the arrays' places and strides. With None, they are contiguous."""
    replays: dict = field(default_factory=dict)
    """The recording that begins with each kernel, if the sample is to be recorded."""

    @property
    def source(self):
        """Of a module whose `batch` runs the kernel that its first argument names.

        So each kernel has a launch of its own, and an error in one hides nothing in the others.
        """
        texts, names = [self.preamble, *self.kernels.values()], ", ".join(self.arguments)
        if len(self.kernels) > 1:
            *tested, last = self.kernels
            lines = [f"def batch(index, which, {names}):"]
            for k in tested:
                lines += [f"    {'el' * (k != tested[0])}if which == {k}:"]
                lines += [f"        return kernel{k}(index, {names})"]
            lines += ["    else:", f"        return kernel{last}(index, {names})"]
            texts.append("\n".join(lines))
        return "\n\n\n".join(text.strip() for text in texts if text.strip()) + "\n"

    def only(self, numbers):
        replays = {
            k: Replay(tuple(x for x in replay.numbers if x in numbers), replay.times)
            for k, replay in self.replays.items()
            if k in numbers
        }
        return replace(self, kernels={k: self.kernels[k] for k in numbers}, replays=replays)

    def launches(self, number):
        """The kernels that run, in order, to try one."""
        numbers, times = self.replays.get(number, ((number,), 1))
        return numbers * times
