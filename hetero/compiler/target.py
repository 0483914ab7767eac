"""What the compiler needs to know about a device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

C_MATH = frozenset(
    {"exp", "expm1", "log", "log1p", "power", "hypot", "erf", "arctan2"}
    | {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"}
)
"""The `Target.native_math` of a device that has C's math library."""

GPU_TUNABLE: Mapping[str, Sequence[int]] = {
    "group_size": (64, 128, 256, 512, 1024),
    "group_width": (16, 32, 64, 128, 256),
    "registers": (32, 64, 96, 128, 168),
}
"""The `Queue.tunable` of a GPU."""


@dataclass(frozen=True)
class Target:
    """How a device runs a work-group. Nothing here can change a result in the default mode."""

    work_items: bool = False
    """True for a GPU's way, a thread for each item; False if one thread runs a whole group."""
    lanes: int = 1
    """Without `work_items`: how many items a thread runs at once, as vectors. A power of two."""
    fixed_lanes: bool = False
    """Whether `lanes` was asked for. If not, loops that would lose by vectors run without them."""
    group_size: int = 256
    """With `work_items`: the threads in a group, where the program leaves that open."""
    group_width: int = 256
    """With `work_items`: how many of those lie along the last axis of a 2D or 3D space."""
    registers: int = 0
    """With `work_items`: the most registers that a thread may use; 0 leaves it to the backend."""
    sub_group: int = 0
    """With `work_items`: the threads that `Dialect.sub_group_barrier` can hold; 0 without one."""
    has_teams: bool = True
    """False keeps each index to one thread or lane, and so keeps barriers out of its loops."""
    team: int = 1
    """Set by the runtime: how many threads, or lanes, share the maps and folds of one index."""
    team_in_scratch: bool = False
    """Set by the runtime: whether a team's arrays are too large for local memory."""
    max_group_size: int = 1024
    local_bytes: int = 1 << 18
    """The most memory that the `group.local` arrays of one group may take."""
    float64: bool = True
    """Set by the runtime, from the device's capabilities."""
    native_math: frozenset[str] = frozenset()
    """The functions, by their NumPy names, that fast mode takes from the device."""

    def __repr__(self) -> str:
        """The same in every process, as the cache's keys must be. A set's own is not."""
        return f"Target({vars(self) | {'native_math': sorted(self.native_math)}})"
