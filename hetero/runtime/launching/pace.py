"""How many groups go into one launch.

A GPU can't be interrupted within a launch, and one that drives a display kills a launch after a few
seconds. So long work is cut into launches, by the device's own timing of earlier ones.
"""

from hetero.backend import Marker, Program

MAX_GROUPS = 2**22

_SECONDS = 0.2
_SAFE_OPERATIONS = 2**35
"""What a small GPU does in that time."""
_SAFE_ITEMS = 2**20
"""With loops of unknown length: a few times the threads that a large GPU runs at once."""
_TRUSTED = 16
"""One in so many large launches is timed."""


class Pace:
    """The size of one program's launches."""

    def __init__(self, program: Program) -> None:
        if not program.target.work_items:
            items = MAX_GROUPS  # a CPU can stop between any two groups
        elif program.bounded:
            items = _SAFE_OPERATIONS // program.facts.operations
        else:
            items = _SAFE_ITEMS
        self.safe = min(MAX_GROUPS, max(1, items // program.items))
        """So many groups may always go into one launch."""
        self._groups = self.safe
        self._untimed = 0
        self._sample: tuple[int, Marker] | None = None

    def allows(self, groups: int) -> bool:
        """Whether to launch more than are `safe`, untimed. Arguments change, so trust wears off."""
        self._untimed += 1
        return groups == self.next_size(groups) and self._untimed % _TRUSTED != 0

    def next_size(self, left: int) -> int:
        """How many of the groups that are `left` to launch now."""
        if self._sample and self._sample[1].done():
            groups, marker = self._sample
            self._sample = None
            if (times := marker.times()) and times[1] > times[0]:
                self._groups = int(groups * _SECONDS / (times[1] - times[0]))
        return min(left, max(self.safe, self._groups), MAX_GROUPS)

    def observe(self, groups: int, marker: Marker) -> None:
        """Take note of a launch that was timed."""
        if self._sample is None and groups >= self.safe:
            self._sample = groups, marker
