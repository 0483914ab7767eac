"""What a reduction computes, apart from over which indices: its kernel's account, and the rest."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hetero.compiler.identity.account import Account
from hetero.compiler.identity.jobs import SUMMARY, Identity, differences, homes_of, identity_of
from hetero.compiler.identity.texts import Catalogue, hashed, shortened
from hetero.errors import InputError
from hetero.language.structures import by_fields
from hetero.language.trees import branches, field_names, is_tree
from hetero.runtime.collecting.collectors import Collector
from hetero.runtime.launching.wrapper import described, position_of
from hetero.runtime.memory.buffer import Buffer
from hetero.runtime.memory.exchange import from_host, is_foreign, is_on_card
from hetero.runtime.reductions.reduction import Reduction

_SMALL_BYTES = 1 << 12


class Job:
    """It keeps no argument alive. Only with `all_arrays` do the larger arrays' contents count."""

    def __init__(self, account: Account, reduction: Reduction, *, all_arrays: bool) -> None:
        self._account, self._all_arrays = account, all_arrays
        self._name, self._parameters = described(reduction.function)
        catalogue = account.catalogue.copy()
        self._arguments = [
            dict(self._leaves(catalogue, argument, "")) for argument in reduction.arguments
        ]
        self._others = {
            "the kernel": self._name,
            "the op": catalogue.text(reduction.op, "the op"),
            "the op's identity": catalogue.text(reduction.identity, "the op's identity"),
            **reduction.terms,
        }

    @cached_property
    def identity(self) -> Identity:
        summary = hashed(repr((self._others, self._arguments)))
        return self._without(()) | {SUMMARY: summary}

    @property
    def homes(self) -> Identity:
        return homes_of(self._account)

    def require_same(self, other: "Job", differing: Collection[str]) -> None:
        """Refuse to merge the results of two jobs, but for the parameters that are `differing`."""
        excused = [position_of(x, self._name, self._parameters) for x in differing]
        if found := differences(self._without(excused), other._without(excused), "in the other"):
            raise InputError(
                f"These partial results are of different jobs: {found}. If an argument is meant to "
                "differ, as a piece of the data would, name it in `differing=`."
            )

    def _without(self, excused: Collection[int]) -> dict[str, str]:
        names = [*self._parameters, *map(str, range(len(self._parameters), len(self._arguments)))]
        found = self._others | {"the number of arguments": str(len(self._arguments))}
        for position, (name, leaves) in enumerate(zip(names, self._arguments, strict=False)):
            if position not in excused:
                found |= {f"the argument {name}{path}": text for path, text in leaves.items()}
        return found | identity_of(self._account)

    def _leaves(self, catalogue: Catalogue, value: Any, path: str) -> Iterator[tuple[str, str]]:
        if is_tree(type(value := by_fields(value))):
            yield path, f"a tuple of {len(branches(value))}"
            fields = field_names(type(value))
            for k, item in enumerate(branches(value)):
                yield from self._leaves(
                    catalogue, item, path + (f".{fields[k]}" if fields else f"[{k}]")
                )
        elif isinstance(value, Collector):
            yield path, shortened(value.described())
        elif not is_foreign(value):
            yield path, catalogue.text(value, path)
        elif self._all_arrays or getattr(value, "nbytes", 0) <= _SMALL_BYTES:
            yield path, _contents(value)


def _contents(array: Any) -> str:
    if isinstance(array, Buffer):
        array = array.numpy()
    host = np.from_dlpack(array, device="cpu") if is_on_card(array) else from_host(array)
    cells = np.ascontiguousarray(host, host.dtype.newbyteorder("<"))
    return f"{cells.dtype}{[*host.shape]} #{hashed(cells.reshape(-1).view(np.uint8).data)}"
