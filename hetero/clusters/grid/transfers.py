"""Whole fields to and from the host, a batch of rows at a time. Components come first in each."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero.clusters.cluster import Cluster
from hetero.clusters.grid.partition import Partition
from hetero.runtime.memory.buffer import Buffer

_TAG = 3


def scatter(partition: Partition, values: NDArray[Any], field: Buffer) -> None:
    """Write this rank's rows of `values`, which have no halo, to `field`."""
    margins = [(0, 0)] + [(partition.halo, partition.halo)] * (len(partition.shape) - 1)
    for rows in partition.batches(partition.rank):
        for component, source in enumerate(values):
            _rows_of(partition, field[component], rows).write(
                np.pad(source[rows.start : rows.stop], margins)
            )


def gather(cluster: Cluster, partition: Partition, field: Buffer) -> NDArray[Any] | None:
    if cluster.rank:
        for _, _, values in _own_batches(partition, field):
            cluster.wait([cluster.communicator.Isend(values, 0, _TAG)])
        return None
    whole = np.empty((len(field), *partition.shape), field.dtype)
    for component, rows, values in _own_batches(partition, field):
        whole[component, rows.start : rows.stop] = values
    for rank in range(1, cluster.size):
        for rows in partition.batches(rank):
            parts = whole[:, rows.start : rows.stop]
            cluster.wait([cluster.communicator.Irecv(part, rank, _TAG) for part in parts])
    return whole


def digest(cluster: Cluster, partition: Partition, field: Buffer) -> str:
    """Rows are hashed apart, so that only their hashes travel."""
    hashes = [hashlib.sha256() for _ in partition.rows_of(partition.rank)]
    first = partition.rows_of(partition.rank).start
    for _, rows, values in _own_batches(partition, field):
        if values.dtype.kind in "fc":
            parts = values.view(values.real.dtype)
            parts[np.isnan(parts)] = np.nan  # devices differ in the NaNs that they make
        for row, cells in zip(rows, values, strict=True):
            hashes[row - first].update(cells)
    mine = b"".join(row.digest() for row in hashes)
    return hashlib.sha256(b"".join(cluster.allgather(mine))).hexdigest()[:16]


def _own_batches(partition: Partition, field: Buffer) -> Iterator[tuple[int, range, NDArray[Any]]]:
    inner = [slice(axis.start, axis.stop) for axis in partition.cells[1:]]
    for rows in partition.batches(partition.rank):
        for component in range(len(field)):
            padded = _rows_of(partition, field[component], rows).numpy()
            yield component, rows, np.ascontiguousarray(padded[:, *inner])


def _rows_of(partition: Partition, component: Buffer, rows: range) -> Buffer:
    return component[rows.start - partition.origin[0] : rows.stop - partition.origin[0]]
