"""A distributed grid, as users see it."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray

from hetero.clusters.cluster import Cluster
from hetero.clusters.grid import transfers
from hetero.clusters.grid.halos import Exchange
from hetero.clusters.grid.partition import Partition
from hetero.errors import InputError
from hetero.language.trees import leaves
from hetero.language.types import Function
from hetero.runtime.device import Device
from hetero.runtime.launching.arguments import flatten
from hetero.runtime.launching.prepared import PreparedLaunch
from hetero.runtime.launching.wrapper import Wrapper
from hetero.runtime.memory.buffer import Buffer, as_array
from hetero.runtime.memory.loans import Loan
from hetero.runtime.reductions.on_device import RunningReduction
from hetero.runtime.reductions.partial import Partial
from hetero.runtime.reductions.reduction import Reduction

Exchanged: TypeAlias = Buffer | Sequence[Buffer] | Literal[False]

_MORE_RANKS = "To use several devices, start a rank for each."


class Grid:
    """A 2D or 3D space whose first axis is shared out among the ranks of a cluster.

    A *field* is a buffer with this rank's cells and `halo` more on every side, after an optional
    first axis of components. Every rank must make the same calls, in the same order.
    """

    def __init__(
        self,
        where: Cluster | Device,
        shape: Sequence[int],
        *,
        halo: int = 1,
        periodic: bool | Sequence[bool] = False,
    ) -> None:
        self._cluster = cluster = _as_cluster(where)
        self._partition = partition = Partition.checked(
            shape, halo, periodic, cluster.rank, cluster.size
        )
        self.device = cluster.device
        """The one that holds this rank's fields."""
        self.shape = partition.shape
        """That of the whole grid, without the halo."""
        self.halo = partition.halo
        """The number of extra cells on every side."""
        self.rows = partition.rows_of(cluster.rank)
        """This rank's rows, by their numbers in the whole grid."""
        self.local_shape = partition.local_shape
        """The shape of a field, without its components."""
        self.cells = partition.cells
        """The indices in a field of this rank's own cells: a range for each axis."""
        self.origin = partition.origin
        """What to add to an index in a field to get that in the whole grid."""

    def __repr__(self) -> str:
        return f"<grid of shape {self.shape}, with rows {self.rows} on {self.device.spec}>"

    def zeros(self, dtype: DTypeLike = "float64", components: int | None = None) -> Buffer:
        """A new field of zeros."""
        leading = () if components is None else (components,)
        return self.device.zeros((*leading, *self.local_shape), dtype)

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A new field with this rank's part of `values`, which cover the whole grid.

        They may cover its halo too; if not, the halo starts as zeros.
        """
        whole, rows = as_array(values, dtype), self.rows
        leading, shape = whole.shape[: -len(self.shape)], whole.shape[-len(self.shape) :]
        padded = tuple(length + 2 * self.halo for length in self.shape)
        if len(leading) > 1 or shape not in (self.shape, padded):
            raise InputError(
                f"Values of shape {whole.shape} don't fit this grid. Give {self.shape}, or "
                f"{padded} with the halo, after at most one axis of components."
            )
        if shape == padded:
            own = slice(rows.start, rows.stop + 2 * self.halo)
            return self.device.array(whole[:, own] if leading else whole[own])
        field = self.zeros(whole.dtype, *leading)
        transfers.scatter(self._partition, whole if leading else whole[None], self._stacked(field))
        return field

    def gather(self, field: Buffer) -> NDArray[Any] | None:
        """The whole field, without its halo, on rank 0; None on the others."""
        whole = transfers.gather(self._cluster, self._partition, self._stacked(field))
        return whole if whole is None or field.ndim > len(self.shape) else whole[0]

    def digest(self, field: Buffer) -> str:
        """A hash of the bits of the whole field, without its halo. All NaNs count as one."""
        return transfers.digest(self._cluster, self._partition, self._stacked(field))

    def exchange(self, *fields: Buffer, axis: int | None = None) -> None:
        """Fill the fields' halos, along one axis or all, but for those at a non-periodic edge."""
        axes = range(len(self.shape))
        if axis is not None and axis not in axes:
            raise InputError(f"This grid has the axes 0 to {axes[-1]}, not {axis!r}.")
        self._exchange(fields, axes if axis is None else [axis]).finish()

    def bands(self, *fields: Buffer) -> Iterator[range]:
        """Exchange halos, and yield the rows of `cells` in bands, each once its halo is there.

        The first band needs no other rank, so what is launched for it overlaps the messages.
        """
        own, halo = self.cells[0], self.halo
        exchange = self._exchange(fields, range(len(self.shape)))
        if not exchange.pending:
            yield from filter(None, [own])
            return
        low, high = (halo * (self._partition.neighbour(side) is not None) for side in (-1, 1))
        inner = own[low : max(low, len(own) - high)]
        yield from filter(None, [inner])
        exchange.finish()
        yield from filter(None, [own[:low], own[low + len(inner) :]])

    def launch(self, kernel: Function, *arguments: Any, exchange: Exchanged = ()) -> None:
        """Run a kernel for each of `cells`, with fresh halos in the fields that it reads there.

        `exchange` names more fields to exchange, or is False to leave every halo as it is.
        """
        bands: Iterable[range] = filter(None, self.cells[:1])
        if exchange is False or not self._partition.exchanged_axes:
            self.exchange(*self._fields(exchange, ()))
        elif isinstance(kernel, Wrapper):  # which may read any cell
            buffers = [x for x in leaves(arguments) if isinstance(x, Buffer)]
            bands = self.bands(*self._fields(exchange, buffers))
        else:
            buffers, scalars = list[Buffer](), list[Any]()
            loan = Loan(self.device, self.device.heap, arguments)
            types = flatten(loan.arguments, scalars, buffers)
            plan = self.device.planner.plan(kernel, self.cells, types, buffers, scalars)
            prepared = plan.prepared
            fields = self._fields(exchange, self._reached(prepared, buffers, arguments))
            if prepared.is_proven and not prepared.may_overlap(buffers):
                bands = self.bands(*fields)
            else:  # the check for races must see all the rows together
                self.exchange(*fields)
        for rows in bands:
            self.device.launch(kernel, (rows, *self.cells[1:]), *arguments)

    def reduce(
        self,
        kernel: Function,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        exchange: Exchanged = (),
    ) -> Any:
        """Like `launch`, but combine what the kernel returns over the cells of all ranks."""
        return self.start_reduce(kernel, *arguments, op=op, identity=identity, exchange=exchange)()

    def start_reduce(
        self,
        kernel: Function,
        *arguments: Any,
        op: str | Function = "sum",
        identity: Any = None,
        exchange: Exchanged = (),
    ) -> Callable[[], Any]:
        """Like `reduce`, but without waiting: it returns a function that gives the result."""
        # The space spans the whole grid, in this rank's indices. So its rows have the same numbers
        # on every rank, and join in one order however many ranks there are.
        first, rows_each = -self.origin[0], math.prod(self.shape[1:-1])
        space = range(first, first + self.shape[0]), *self.cells[1:]
        job = RunningReduction(Reduction(kernel, space, arguments, op, identity), self.device)
        chunks, most = [], job.reduction.largest_chunk
        reached = self._reached(job.plan.prepared, job.buffers, arguments)
        for band in self.bands(*self._fields(exchange, reached)):
            units = range((band.start - first) * rows_each, (band.stop - first) * rows_each)
            chunks += [job.submit(units[k : k + most]) for k in range(0, len(units), most)]
        if chunks and job.escort.acquit:  # so that the next is not checked too
            chunks[-1].event.wait()
            job.escort.acquit()

        @functools.cache
        def result() -> Any:
            total = functools.reduce(Partial.merge, [c.result() for c in chunks], job.nothing())
            job.finish()
            if self._cluster.size > 1:
                parts = map(total.restored, self._cluster.allgather(total.to_bytes()))
                total = functools.reduce(Partial.merge, parts)
            return total.value

        return result

    def _reached(
        self, prepared: PreparedLaunch, buffers: Sequence[Buffer], arguments: Any
    ) -> list[Buffer]:
        """The buffers among the arguments that a kernel may read where a halo is exchanged."""
        if not (axes := self._partition.exchanged_axes):
            return []
        own, given = buffers[len(buffers) - prepared.arrays :], set(map(id, leaves(arguments)))
        reached = (
            own[k] for k, along in prepared.program.reach.items() if axes.intersection(along)
        )
        return [buffer for buffer in reached if id(buffer) in given]

    def _fields(self, exchange: Exchanged, reached: Sequence[Buffer]) -> list[Buffer]:
        """Those to exchange, each once."""
        fields = (
            [] if exchange is False else [*_several(exchange), *filter(self._is_field, reached)]
        )
        return list({id(field): field for field in fields}.values())

    def _is_field(self, field: Any) -> bool:
        axes = len(self.shape)
        shape = field.shape if isinstance(field, Buffer) else ()
        return shape[-axes:] == self.local_shape and len(shape) <= axes + 1

    def _exchange(self, fields: Sequence[Buffer], axes: Sequence[int]) -> Exchange:
        return Exchange(self._cluster, self._partition, [self._stacked(x) for x in fields], axes)

    def _stacked(self, field: Buffer) -> Buffer:
        """A field with an axis of components, whether or not it has one."""
        if not self._is_field(field):
            raise InputError(
                f"{field!r:.80} is no field of this grid. Make one with its `zeros` or `array`."
            )
        return field if field.ndim > len(self.shape) else field.reshape(1, *field.shape)


def _as_cluster(where: object) -> Cluster:
    if isinstance(where, Cluster):
        if len(where.devices) > 1:
            unused = f"A grid uses one device a rank, so only {where.device.spec} of {where.spec}"
            warnings.warn(f"{unused} will work. {_MORE_RANKS}", stacklevel=3)
        return where
    if isinstance(where, Device):
        return Cluster([where], lambda: where, None)
    raise InputError(f"A grid lives on one device or `ht.cluster()`, not {where!r}. {_MORE_RANKS}")


def _several(fields: Buffer | Sequence[Buffer]) -> Sequence[Buffer]:
    return fields if isinstance(fields, tuple | list) else [fields]  # type: ignore[list-item]
