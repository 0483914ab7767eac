"""Filling halos: from the far side of a rank's own cells, or from its neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.clusters.cluster import Cluster
from hetero.clusters.grid.partition import Partition
from hetero.language.types import Array, Index, Integer
from hetero.runtime.memory.buffer import Buffer

_TAGS = {-1: 1, 1: 2}
"""By the way that a message goes: on a ring of two ranks, both neighbours are the same one."""


class Exchange:
    """The filling of some fields' halos, under way. Each field has an axis of components first."""

    def __init__(
        self, cluster: Cluster, partition: Partition, fields: Sequence[Buffer], axes: Sequence[int]
    ) -> None:
        self._cluster, self._partition = cluster, partition
        self._requests: list[Any] = []
        self._arriving: list[tuple[Buffer, NDArray[Any]]] = []
        if not partition.halo or not partition.cells[0]:
            return
        for field in fields:
            for axis in sorted(axes, reverse=True):  # so that the rows carry their corners along
                if axis == 0 and partition.owners > 1:
                    self._swap_rows(field)
                elif partition.periodic[axis]:
                    self._wrap(field, axis)

    @property
    def pending(self) -> bool:
        """Whether some rows of the halos wait for `finish`."""
        return bool(self._arriving)

    def finish(self) -> None:
        self._cluster.wait(self._requests)
        for halo, values in self._arriving:
            halo.write(values)

    def _swap_rows(self, field: Buffer) -> None:
        halo, own = self._partition.halo, self._partition.cells[0]
        for direction, edge in ((-1, own.start), (1, own.stop - halo)):
            if (other := self._partition.neighbour(direction)) is None:
                continue
            leaving = field[:, edge : edge + halo].numpy()
            arriving, beyond = np.empty_like(leaving), edge + direction * halo
            self._arriving.append((field[:, beyond : beyond + halo], arriving))
            self._requests += [
                self._cluster.communicator.Irecv(arriving, other, _TAGS[-direction]),
                self._cluster.communicator.Isend(leaving, other, _TAGS[direction]),
            ]

    def _wrap(self, field: Buffer, axis: int) -> None:
        partition, space = self._partition, list(self._partition.local_shape)
        space[axis] = 2 * partition.halo
        field.device.launch(
            wrap_around, tuple(space), field, axis, partition.halo, partition.shape[axis]
        )


def wrap_around(index: Index, field: Array, axis: Integer, halo: Integer, length: Integer) -> None:
    """Along `axis`, the index counts through the layers of the halos on both sides."""
    ghost = index[axis] if index[axis] < halo else index[axis] + length
    target, source = [
        tuple(position if k == axis else i for k, i in enumerate(index))
        for position in (ghost, (ghost - halo) % length + halo)
    ]
    for component in field:
        component[target] = component[source]
