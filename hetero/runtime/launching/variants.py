"""What has been prepared for a kernel. The kernel holds it, so both are freed together."""

import weakref
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, TypeVar

from hetero.language.kernel import Kernel

_V = TypeVar("_V")

_MOST_PROGRAMS = 128
_MOST_PLANS = 512


class Variants:
    """Every key begins with whoever the entry is for, such as a device."""

    def __init__(self) -> None:
        self.programs: dict[Hashable, Any] = {}
        """By types."""
        self.plans: dict[Hashable, Any] = {}
        """By types and space."""
        self.premises: dict[Any, None] = {}
        """All those of the programs."""
        _all.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Some picklers take a function's attributes along."""
        return dict, ()

    def keep_program(self, key: Hashable, value: _V) -> _V:
        remember(self.programs, key, value, _MOST_PROGRAMS)
        return value

    def keep_plan(self, key: Hashable, value: _V) -> _V:
        with suppress(TypeError):  # such as for a shape given as a list
            remember(self.plans, key, value, _MOST_PLANS)
        return value


_all: weakref.WeakSet[Variants] = weakref.WeakSet()


def variants_of(kernel: Any) -> Variants:
    """Afterwards it is `kernel.hetero_variants`, which is quicker to get."""
    holder: Any = (kernel if isinstance(kernel, Kernel) else Kernel(kernel)).function
    if not isinstance(found := vars(holder).get("hetero_variants"), Variants):
        found = Variants()
    holder.hetero_variants = kernel.hetero_variants = found
    return found


def forget_plans() -> None:
    """Have every kernel's next launch ask again for the settings that tuning has found."""
    for variants in tuple(_all):
        variants.plans.clear()


def remember(table: dict[Any, _V], key: Hashable, value: _V, most: int) -> None:
    """Add to a cache, which forgets its older half when it is full."""
    if len(table) >= most:
        for old in list(table)[: most // 2]:
            table.pop(old, None)
    table[key] = value
